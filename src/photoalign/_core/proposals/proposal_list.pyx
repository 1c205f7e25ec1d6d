"""The best few placements that a proposer has seen."""

from photoalign._core.imgproc.homography cimport corner_distance
from photoalign._core.proposals.proposal_options cimport PROPOSAL
from photoalign._core.views.view_model cimport aim


cdef void offer(Proposals* proposals, const View* view, Proposal proposal) noexcept nogil:
    """Insert a proposal that clears the bar.

    It displaces a lesser one on the same peak, or its look's least if that look has its share of
    the room, or else the least of all.
    """
    cdef int k, place = -1, own = 0
    for k in range(proposals.count):
        if proposals.best[k].number == proposal.number:
            place, own = k, own + 1
            if corner_distance(aim(view, proposals.best[k].placement),
                               aim(view, proposal.placement)) < PROPOSAL.same_peak:
                own = MOST_PROPOSALS
                break
    if own < proposals.each:
        proposals.count = min(proposals.count + 1, MOST_PROPOSALS)
        place = proposals.count - 1
    elif proposals.best[place].score >= proposal.score:
        return
    while place > 0 and proposals.best[place - 1].score < proposal.score:
        proposals.best[place] = proposals.best[place - 1]
        place -= 1
    proposals.best[place] = proposal
