"""The order of the work: propose, refine and verify, cheapest first, until certain."""

from libc.string cimport memcpy

from photoalign._core.proposals.keypoint_matching cimport SHORTLISTED
from photoalign._core.proposals.proposal_list cimport Proposals
from photoalign._core.recognition.coarse_ranking cimport WHOLE_TEMPLATE, scan, scan_look
from photoalign._core.recognition.context cimport FIXED, FREE, NEAR, TURN
from photoalign._core.recognition.decision cimport certainty, is_located
from photoalign._core.recognition.hypotheses cimport MOST_HYPOTHESES, clear
from photoalign._core.recognition.proposers cimport (
    NEEDS_VERIFICATION, PROPOSER_COUNT, SETTLED, Outcome, Proposer, get_proposer,
    propose_by_keypoints, refine_keypoint_proposals,
)
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.recognition.refinement cimport (
    FEW, LARGE, Search, must_stop, settle_by_scan, settle_by_verifying,
)
from photoalign._core.retrieval.near_duplicates cimport SHIFTED, TURNED
from photoalign._core.retrieval.view_table cimport LookTable, NarrowedTable, is_narrowed, narrow
from photoalign._core.runtime.arena cimport raised
from photoalign._core.types cimport PA_CANCELLED, PA_INCOMPLETE

cdef enum:
    MAX_EXHAUSTIVE_VIEWS = 4096  # of more, only a shortlist is searched
    FALLBACK_CLASS_COUNT = 24  # verified when no proposer has led to a credible hypothesis


cdef void scan_reference_pose(Search* search, int block_count) noexcept nogil:
    cdef Context* context = search.context
    scan(context, context.home, 0, context.aspect, RECOGNITION.other_shape, block_count,
         search.hypotheses)


cdef bint settle_by_partial_scan(Search* search) noexcept nogil:
    """Scan the views at their reference pose, on ever more blocks. True if that is unambiguous."""
    cdef Context* context = search.context
    cdef int block_count = 1 if context.table.listed > LARGE else 2
    while context.prune and block_count <= 4:
        scan_reference_pose(search, block_count)
        if settle_by_scan(search):
            return True
        block_count *= 4
    return False


cdef bint settle_outcome(Search* search, Outcome outcome) noexcept nogil:
    """Verify if a proposer asks for it. True if nothing more need be tried."""
    return outcome == SETTLED or must_stop(search.context) or (
        outcome == NEEDS_VERIFICATION and settle_by_verifying(search, FEW))


cdef void narrow_search(Search* search, NarrowedTable* storage) noexcept nogil:
    """Keep the views that the index has shortlisted, and those that have scanned best."""
    cdef Context* context = search.context
    cdef int view_indexes[SHORTLISTED + MOST_HYPOTHESES]
    cdef int index
    memcpy(view_indexes, context.ballot.shortlist, SHORTLISTED * sizeof(int))
    for index in range(search.hypotheses.count):
        view_indexes[SHORTLISTED + index] = search.hypotheses.items[index].number
    context.table = narrow(context.table, view_indexes, SHORTLISTED + search.hypotheses.count,
                           storage)


cdef bint settle_by_index(Search* search, NarrowedTable* storage) noexcept nogil:
    """Try the views that the keypoint index shortlists. True if that is certain."""
    cdef Context* context = search.context
    cdef const LookTable* table = context.table
    cdef Proposals proposals
    cdef int thorough
    for thorough in range(1 + context.limits_fetching):
        context.ballot.thorough = thorough
        propose_by_keypoints(search, &proposals)
        context.ballot.thorough = False
        narrow_search(search, storage)
        search.sought[:] = [True, True]
        if settle_outcome(search, refine_keypoint_proposals(search, &proposals)):
            return True
        search.sought[:] = [False, False]
        context.table = table
    if context.limits_fetching:  # a light from the side may leave no keypoint as it was
        scan_reference_pose(search, 1)
        narrow_search(search, storage)
    return False


cdef bint settle_by_proposers(Search* search) noexcept nogil:
    cdef Context* context = search.context
    cdef const Proposer* proposer
    cdef bint is_scattered = context.mode == FREE and context.table.scattered
    cdef int index
    for index in range(PROPOSER_COUNT):
        proposer = get_proposer(index, is_scattered)
        if not proposer.mode_mask >> <int>context.mode & 1:
            continue
        if (proposer.is_skipped_once_located or is_scattered and search.sought[<int>SHIFTED]) and (
                is_located(search.ranking, context.home, context.aspect)):
            break
        search.sought[<int>SHIFTED] |= proposer.covers_shifts
        search.sought[<int>TURNED] |= proposer.covers_rotations or (
            proposer.covers_shifts and context.mode == TURN)
        if settle_outcome(search, proposer.add_hypotheses(search)):
            return True
    return False


cdef void run_stages(Search* search, NarrowedTable* storage) noexcept nogil:
    cdef Context* context = search.context
    cdef bint is_indexed = context.table.index and context.prune
    context.limits_fetching = is_indexed and context.table.count > MAX_EXHAUSTIVE_VIEWS
    if not context.limits_fetching and settle_by_partial_scan(search):
        return
    if is_indexed and settle_by_index(search, storage):
        return
    scan_reference_pose(search, WHOLE_TEMPLATE)
    if settle_by_scan(search) or context.extractor.status or settle_by_proposers(search):
        return
    if not search.hypotheses.count:
        scan_look(context, 0, context.home, 0, search.hypotheses)
    search.with_edges = True
    cdef bint is_lost = (certainty(search.ranking) < RECOGNITION.credible
                         and not is_narrowed(context.table))
    settle_by_verifying(search, FALLBACK_CLASS_COUNT if is_lost else FEW)


cdef pa_status run_cascade(Context* context, Candidates* candidates, Hypotheses* hypotheses,
                           Hypotheses* ranking) noexcept nogil:
    """Fill the hypotheses, and rank their classes."""
    cdef const LookTable* table = context.table
    cdef NarrowedTable storage
    cdef Search search
    search.context, search.hypotheses, search.ranking = context, hypotheses, ranking
    search.candidates, search.with_edges = candidates, False
    # In clutter, something often passes for a view until keypoints have found the real one.
    search.enough = (RECOGNITION.found if context.registering
                     else RECOGNITION.plain if context.mode == FREE else RECOGNITION.certain)
    search.sought[:] = [context.mode == FIXED, context.mode <= NEAR]
    context.ballot.class_votes.count = 0
    clear(hypotheses)
    run_stages(&search, &storage)
    context.table = table
    if context.report.wanted_count:
        return PA_INCOMPLETE
    return PA_CANCELLED if raised(context.cancel) else context.extractor.status
