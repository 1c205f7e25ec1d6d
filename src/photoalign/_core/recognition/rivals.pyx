"""Which ranked classes compete: not another object elsewhere, nor the same in another size."""

from libc.math cimport exp

from photoalign._core.imgproc.homography cimport side_of
from photoalign._core.recognition.decision cimport score_margin
from photoalign._core.recognition.hypotheses cimport Hypothesis, are_disjoint, compute_offset
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.views.view_model cimport aim


cdef inline Homography outline_of(const Hypothesis* hypothesis) noexcept nogil:
    return aim(&hypothesis.look.view, hypothesis.placement)


cdef bint lie_apart(const Hypothesis* a, const Hypothesis* b) noexcept nogil:
    return min(a.evidence, b.evidence) > RECOGNITION.certain and are_disjoint(a, b)


cdef double prominence(const Hypothesis* hypothesis, Homography home) noexcept nogil:
    """People put what they mean in the middle, and close to the camera."""
    cdef Homography outline = outline_of(hypothesis)
    return side_of(outline) * hypothesis.similarity * exp(
        -(compute_offset(outline, home) / RECOGNITION.central) ** 2)


cdef bint displaces(const Hypothesis* a, const Hypothesis* b, Homography home) noexcept nogil:
    """Whether `b` is no rival of `a`, and the lesser of the two."""
    return lie_apart(a, b) and prominence(a, home) > prominence(b, home)


cdef bint has_truer_size(const Hypothesis* a, const Hypothesis* b) noexcept nogil:
    """Whether `a` fits about as well as `b`, and it alone at its taught size."""
    cdef bint fits_closely = (a.edges.rigid > RECOGNITION.plain_edges
                              or a.scores[0] > RECOGNITION.unrivalled)
    return (fits_closely and a.similarity > RECOGNITION.all_but_tied * b.similarity
            and not lie_apart(a, b)
            and a.rescaling < RECOGNITION.taught_size < b.rescaling - a.rescaling)


cdef void keep_rivals(Hypotheses* ranking, Homography home) noexcept nogil:
    """Put first the object that the picture is of, and drop the classes that do not dispute it."""
    cdef Hypothesis* ranked = ranking.items
    cdef Hypothesis* each
    cdef int k, count = 1
    for k in range(1, ranking.count):
        if displaces(ranked + k, ranked, home) or has_truer_size(ranked + k, ranked):
            ranked[0], ranked[k] = ranked[k], ranked[0]
    for k in range(1, ranking.count):
        each = ranked + k
        each.resized = has_truer_size(ranked, each)
        # A plain part has no mark that a second look could go by.
        if not (displaces(ranked, each, home) or each.resized and each.look.plain):
            each.margin = score_margin(ranked, each)
            ranked[count], count = each[0], count + 1
    ranking.count, ranked.margin = min(count, ranking.count), 0
