"""Deciding: from a probe's scores to its candidates, its confidence and "none of these"."""

from cpython.object cimport PyObject_GenericSetAttr

from photoalign._core.placement cimport angle_and_scale
from photoalign._core.types cimport PA_CANDIDATES


cdef int top(const float* scores, int classes, int most, int* best) noexcept nogil:
    """List up to `most` classes, highest score first and the earlier of equals first."""
    cdef int k, place, count = 0
    for k in range(classes):
        if count == most and not scores[k] > scores[best[most - 1]]:
            continue
        count = min(count + 1, most)
        place = count - 1
        while place > 0 and scores[k] > scores[best[place - 1]]:
            best[place] = best[place - 1]
            place -= 1
        best[place] = k
    return count


cdef void rank(const float* scores, int classes, pa_match* match) noexcept nogil:
    """Fill in the candidates and the nearest class."""
    cdef int k
    match.count = top(scores, classes, PA_CANDIDATES, match.candidates)
    for k in range(match.count):
        match.scores[k] = scores[match.candidates[k]]
    match.ambiguous = 0
    match.detail[:] = [0, 0, 0, 0]
    match.nearest = match.candidates[0]
    for k in range(classes):
        if scores[k] < match.scores[0]:
            return
    if classes > 1:
        match.nearest = -1


cdef void promote(pa_match* match, int number, const float* scores) noexcept nogil:
    """Make one class the first candidate."""
    cdef int k = 0
    while k < match.count - 1 and match.candidates[k] != number:
        k += 1
    while k:
        match.candidates[k], match.scores[k] = match.candidates[k - 1], match.scores[k - 1]
        k -= 1
    match.candidates[0], match.scores[0] = number, scores[number]


cdef void settle(pa_match* match, float confidence, float min_confidence) noexcept nogil:
    match.confidence = min(confidence, 1) if confidence > 0 else 0
    match.known = (match.nearest >= 0 and not match.ambiguous and match.confidence > 0
                   and match.confidence >= min_confidence)


cdef void decide_by_margin(const float* scores, int classes, float floor, float ceiling,
                           float min_confidence, pa_match* match) noexcept nogil:
    """Rank, and take as confidence how much of the rival's misfit the best class removes.

    `ceiling` is the score of a perfect fit. The rival is the runner-up or, if it does better, a
    blank picture, which scores `floor`: a black or featureless probe is never a match.
    """
    rank(scores, classes, match)
    cdef float rival = max(floor, match.scores[1]) if classes > 1 else floor
    cdef int tied = 1
    while tied < match.count and match.scores[tied] == match.scores[0]:
        tied += 1
    if tied > 1 and match.scores[0] > floor:
        match.ambiguous = tied
    settle(match, (match.scores[0] - rival) / (ceiling - rival) if ceiling > rival else 0,
           min_confidence)


cdef void place_in_frame(pa_match* match, int frame_height, int frame_width, int height,
                         int width) noexcept nogil:
    """Set the placement of an object that fills the probe as it filled the enrolled frame."""
    cdef float across = <float>width / frame_width, down = <float>height / frame_height
    match.placement[:] = [across, 0, (across - 1) / 2, 0, down, (down - 1) / 2, 0, 0, 1]
    match.centre[:] = [(width - 1) / 2.0, (height - 1) / 2.0]


cdef tuple described(const pa_match* match, int look, list labels):
    """The fields of a Match, in order. The last is the bytes of pa_match from `detail` on."""
    nearest = labels[match.nearest] if match.nearest >= 0 else None
    cdef list candidates = [
        (labels[match.candidates[k]], match.scores[k]) for k in range(match.count)]
    cdef list ambiguous = [labels[match.candidates[k]] for k in range(match.ambiguous)]
    return (match.known, nearest if match.known else None, nearest, match.confidence,
            tuple(candidates), tuple(ambiguous), look,
            (<const char*>match.detail)[:15 * sizeof(float)])


def pose_of(list matrix, double x, double y):
    """The angle and scale, at a point of the probe, of a homography's nine numbers."""
    cdef double[9] h = matrix
    return angle_and_scale(h, x, y)


def instances(type frozen, list rows):
    """Make a frozen dataclass with slots from each tuple of fields, without its slow __init__."""
    cdef tuple names = frozen.__slots__
    cdef tuple fields
    cdef Py_ssize_t i
    made = []
    for fields in rows:
        made.append(instance := object.__new__(frozen))
        for i in range(len(names)):
            PyObject_GenericSetAttr(instance, names[i], fields[i])
    return made


def by_margin(const float[:, ::1] scores, const float[::1] floors, float ceiling,
              float min_confidence, list labels, frame, shape):
    """Decide on scores that were computed apart; return the fields of each row's Match."""
    cdef pa_match match
    matches = []
    for i in range(scores.shape[0]):
        decide_by_margin(&scores[i, 0], <int>scores.shape[1], floors[i], ceiling, min_confidence,
                         &match)
        place_in_frame(&match, frame[0], frame[1], shape[0], shape[1])
        matches.append(described(&match, 0, labels))
    return matches
