"""The list that the stages pass to each other."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from photoalign._core.imgproc.homography cimport Point, apply, inverse
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.views.view_model cimport aim


cdef Hypothesis supposing(const LookTable* table, int number, Homography placement,
                          float cost) noexcept nogil:
    """A hypothesis that has not been scored yet."""
    cdef Hypothesis new
    memset(&new, 0, sizeof(new))
    new.look, new.number, new.owner = table.looks[number], number, table.owners[number]
    new.placement, new.cost, new.depth = placement, cost, SCANNED
    new.class_count = table.classes
    new.null_scores[:] = [-1, -1]
    new.middle_scores[:] = [1, 1]
    new.edges.elastic = new.coarse_edges = -1
    return new


cdef void clear(Hypotheses* hypotheses) noexcept nogil:
    hypotheses.count, hypotheses.bar, hypotheses.crowded = 0, -INFINITY, False


cdef float best_scan(const Hypotheses* hypotheses, int number) noexcept nogil:
    """The score that a new hypothesis for that look must beat."""
    cdef float best = hypotheses.bar
    cdef int k
    for k in range(hypotheses.count):
        if hypotheses.items[k].number == number and not hypotheses.items[k].by_edges:
            best = max(best, hypotheses.items[k].scores[0])
    return best


cdef inline float merit(const Hypothesis* hypothesis) noexcept nogil:
    if hypothesis.by_edges:
        return 1 + (hypothesis.edges.rigid + hypothesis.edges.elastic) / 2
    return hypothesis.scores[0] + RECOGNITION.inlier_weight * hypothesis.inliers


cdef Hypothesis* weakest(Hypotheses* hypotheses) noexcept nogil:
    cdef Hypothesis* least = hypotheses.items
    cdef int k
    for k in range(hypotheses.count):
        if merit(hypotheses.items + k) <= merit(least):
            least = hypotheses.items + k
    return least


cdef void add(Hypotheses* hypotheses, const Hypothesis* new) noexcept nogil:
    """Keep each look's best hypothesis by patches, and by edges. A full list drops its weakest."""
    if merit(new) <= hypotheses.bar:
        return
    cdef int k = 0
    while k < hypotheses.count and (hypotheses.items[k].number != new.number
                                    or hypotheses.items[k].by_edges != new.by_edges):
        k += 1
    if k < hypotheses.count and merit(new) <= merit(hypotheses.items + k):
        return
    if k == MOST_HYPOTHESES:
        weakest(hypotheses)[0] = new[0]
    else:
        hypotheses.items[k], hypotheses.count = new[0], max(hypotheses.count, k + 1)
    if hypotheses.count == MOST_HYPOTHESES:
        hypotheses.bar = merit(weakest(hypotheses))


cdef int leaders(Hypotheses* hypotheses, int most, Hypothesis** best) noexcept nogil:
    """Point to the hypothesis that scanned best of each of the `most` best classes, in order."""
    cdef Hypothesis* each
    cdef int k, place, count = 0
    for k in range(hypotheses.count):
        each, place = hypotheses.items + k, 0
        while place < count and best[place].owner != each.owner:
            place += 1
        if place == count < most:
            count += 1
        else:
            place = min(place, most - 1)
            if each.scores[0] <= best[place].scores[0]:
                continue
        while place and each.scores[0] > best[place - 1].scores[0]:
            best[place] = best[place - 1]
            place -= 1
        best[place] = each
    return count


cdef double compute_offset(Homography inner, Homography outer) noexcept nogil:
    """Return the distance between the centres of two windows, as a fraction of `outer`'s side."""
    cdef Point centre = apply(inner, 0.5, 0.5), point = apply(inverse(outer), centre.x, centre.y)
    return max(fabs(point.x - 0.5), fabs(point.y - 0.5))


cdef bint are_disjoint(const Hypothesis* first, const Hypothesis* second) noexcept nogil:
    """Whether they lie so far apart that both can be true."""
    cdef Homography a = aim(&first.look.view, first.placement)
    cdef Homography b = aim(&second.look.view, second.placement)
    return min(compute_offset(a, b), compute_offset(b, a)) > RECOGNITION.apart
