from photoalign._core.proposals.proposal_list cimport Proposals
from photoalign._core.recognition.refinement cimport Search


cdef enum Outcome:
    SETTLED  # the answer is unambiguous, or the search must stop
    NEEDS_VERIFICATION
    NEEDS_NEXT_PROPOSER


cdef struct Proposer:
    # One way to add refined hypotheses to a search.
    Outcome (*add_hypotheses)(Search* search) noexcept nogil
    int mode_mask  # a bit for each Mode in which it runs
    bint covers_shifts, covers_rotations  # at which a near duplicate may have been enrolled
    bint is_skipped_once_located


cdef enum:
    PROPOSER_COUNT = 11


cdef const Proposer* get_proposer(int index, bint is_scattered) noexcept nogil
cdef void propose_by_keypoints(Search* search, Proposals* proposals) noexcept nogil
cdef Outcome refine_keypoint_proposals(Search* search, const Proposals* proposals) noexcept nogil
