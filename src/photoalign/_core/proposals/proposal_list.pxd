from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.views.view_model cimport View


cdef enum:
    MOST_PROPOSALS = 24


cdef struct Proposal:
    # A promising look and placement. Only one proposer's scores compare with each other.
    float score
    int number
    Homography placement


cdef struct Proposals:
    Proposal best[MOST_PROPOSALS]
    int count
    int each  # the most that one look may have


cdef inline float bar(const Proposals* proposals) noexcept nogil:
    return proposals.best[MOST_PROPOSALS - 1].score if proposals.count == MOST_PROPOSALS else 0


cdef void offer(Proposals* proposals, const View* view, Proposal proposal) noexcept nogil
