"""The table of proposers: every way to find poses, behind one interface."""

from libc.math cimport INFINITY, sqrt

from photoalign._core.decide cimport top
from photoalign._core.features.patch_descriptors cimport COARSE_EDGES
from photoalign._core.imgproc.homography cimport stretch
from photoalign._core.prepare cimport whole
from photoalign._core.proposals.anchors cimport search_anchors
from photoalign._core.proposals.keypoint_matching cimport ELECTED, count_votes, list_placements
from photoalign._core.proposals.local_search cimport search_frame, search_nearby
from photoalign._core.proposals.proposal_list cimport MOST_PROPOSALS, Proposal, bar, offer
from photoalign._core.proposals.proposal_options cimport PROPOSAL
from photoalign._core.recognition.context cimport FIXED, FREE, NEAR, TURN, Context
from photoalign._core.recognition.contour_candidates cimport (
    Candidates, add_by_tiles, add_candidates, offer_candidate, start_candidates, turn_on_circle,
)
from photoalign._core.recognition.contour_peaks cimport A_CIRCLE
from photoalign._core.recognition.hypotheses cimport (
    MOST_HYPOTHESES, Hypotheses, Hypothesis, best_scan,
)
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.recognition.refinement cimport (
    ANCHOR_REFINEMENT, EdgeRefinement, PatchRefinement, must_stop, refine_all, refine_all_by_edges,
    refine_contours,
)
from photoalign._core.recognition.verification cimport is_at_hand
from photoalign._core.registration.edge_alignment cimport edge_score
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.retrieval.class_votes cimport sum_view_votes
from photoalign._core.retrieval.view_table cimport (
    Group, LookTable, NarrowedTable, has_view, is_narrowed, narrow,
)
from photoalign._core.views.occlusion cimport Claims
from photoalign._core.views.view_model cimport FINE_PART, Look, refitted, shape_differs

cdef enum:
    ANGLE_COUNT = 40
    # The views that proposals must be spread over, so that a busy texture cannot take them all.
    MIN_PROPOSED_VIEWS = 6
    # Bounds on the views and window shapes that are searched, and so on an impostor's time.
    MAX_SEARCHED_VIEWS = 24
    MAX_SEARCHED_GROUPS = 8
    MAX_CIRCLES = 3


cdef void start_proposals(Proposals* proposals, const Context* context, int budget) noexcept nogil:
    proposals.count = 0
    proposals.each = max(budget // min(context.table.count, MIN_PROPOSED_VIEWS), 1)


cdef inline float get_local_search_cost(const Context* context) noexcept nogil:
    return RECOGNITION.free_nearby_cost if context.mode == FREE else RECOGNITION.nearby_cost


cdef int list_best_scanned(const Hypotheses* hypotheses, int max_count,
                           int* view_indexes) noexcept nogil:
    cdef float scores[MOST_HYPOTHESES]
    cdef const Hypothesis* hypothesis
    cdef int index, count
    for index in range(hypotheses.count):
        hypothesis = &hypotheses.items[index]
        scores[index] = -1 if hypothesis.by_edges else hypothesis.scores[0]
    count = top(scores, hypotheses.count, max_count, view_indexes)
    for index in range(count):
        view_indexes[index] = hypotheses.items[view_indexes[index]].number
    return count


cdef int list_best_voted(Context* context, int* view_indexes) noexcept nogil:
    """List up to ELECTED views with the most support near the centre of the image."""
    sum_view_votes(&context.ballot.class_votes, stretch(
        context.original.picture.width, context.original.picture.height, 0, 0),
        context.table.count, context.previews)
    cdef int count = top(context.previews, context.table.count, ELECTED, view_indexes)
    while count and not context.previews[view_indexes[count - 1]] > 0:
        count -= 1
    return count


cdef Outcome refine_leader(Search* search) noexcept nogil:
    """What the scan does not accept has more often moved than been badly lit."""
    cdef Context* context = search.context
    cdef const Hypothesis* best = search.ranking.items
    cdef Proposals proposals
    if (not search.ranking.count or best.evidence >= 1 or context.registering
            or context.mode in (FIXED, TURN) or context.mode == FREE and context.table.scattered):
        return NEEDS_VERIFICATION
    start_proposals(&proposals, context, 1)
    if best.scores[0] > RECOGNITION.worth_a_scan:
        offer(&proposals, &best.look.view, Proposal(1, best.number, best.placement))
    if refine_all(search, &proposals, PatchRefinement(
            budget=1, search_cost=get_local_search_cost(context), min_score=INFINITY,
            min_relative_score=1, starts_coarse=False, counts_inliers=False, rescan_blocks=4)):
        return SETTLED
    # A leader that has moved must not be verified before its rivals have moved too.
    return NEEDS_NEXT_PROPOSER if best.cost else NEEDS_VERIFICATION


cdef void search_reference_pose(Search* search, int angle_count, double radius,
                                Proposals* proposals) noexcept nogil:
    cdef Context* context = search.context
    cdef int leading[MAX_SEARCHED_GROUPS]
    cdef int index, rank, count = list_best_scanned(search.hypotheses, MAX_SEARCHED_GROUPS, leading)
    cdef const Group* group
    cdef bint is_selected
    for index in range(context.table.group_count):
        group = context.table.groups + index
        is_selected = context.mode != FREE or context.table.group_count <= MAX_SEARCHED_GROUPS
        for rank in range(0 if is_selected else count):
            is_selected |= has_view(context.table.looks[leading[rank]], group.view)
        if is_selected and not (context.mode == FREE
                                and shape_differs(group.view, context.aspect, 0.02)):
            search_nearby(&context.extractor, group, context.shifted, context.home, angle_count,
                          radius, proposals, context.cancel)


cdef Outcome add_shifts(Search* search) noexcept nogil:
    cdef Proposals proposals
    start_proposals(&proposals, search.context, 4)
    search_reference_pose(search, 1, RECOGNITION.reach, &proposals)
    return SETTLED if refine_all(search, &proposals, PatchRefinement(
        budget=4, search_cost=get_local_search_cost(search.context), min_score=INFINITY,
        min_relative_score=1, starts_coarse=False, counts_inliers=False, rescan_blocks=0)
    ) else NEEDS_VERIFICATION


cdef Outcome refine_coarse_proposals(Search* search, const Proposals* proposals, int budget,
                                     float search_cost) noexcept nogil:
    # Among the many poses of a wide search two outlines may pass a scan, so none settles it.
    refine_all(search, proposals, PatchRefinement(
        budget=budget, search_cost=search_cost, min_score=RECOGNITION.likely,
        min_relative_score=RECOGNITION.promising, starts_coarse=True, counts_inliers=False,
        rescan_blocks=0))
    return NEEDS_VERIFICATION


cdef Outcome add_rotations_within(Search* search, double radius) noexcept nogil:
    cdef Proposals proposals
    start_proposals(&proposals, search.context, 8)
    search_reference_pose(search, ANGLE_COUNT, radius, &proposals)
    return refine_coarse_proposals(search, &proposals, 8, get_local_search_cost(search.context))


cdef Outcome add_rotations(Search* search) noexcept nogil:
    return add_rotations_within(search, 0)


cdef Outcome add_shifted_rotations(Search* search) noexcept nogil:
    """With a free placement, only in an indexed gallery, whose keypoints may misplace a view."""
    cdef const LookTable* table = search.context.table
    if search.context.mode == FREE and not (table.index or is_narrowed(table)):
        return NEEDS_NEXT_PROPOSER
    return add_rotations_within(search, RECOGNITION.reach)


cdef Outcome add_deformed(Search* search, const int* view_indexes, int count,
                          EdgeRefinement options) noexcept nogil:
    """Try views at their reference pose, by edges that may shift: another piece or viewpoint."""
    cdef Context* context = search.context
    cdef const Look* view
    cdef Proposals proposals
    cdef Proposal proposal
    cdef int index
    start_proposals(&proposals, context, 1)
    for index in view_indexes[:count]:
        view = context.table.looks[index]
        if shape_differs(&view.view, context.aspect, RECOGNITION.other_shape) or (
                context.limits_fetching
                and best_scan(search.hypotheses, index) < RECOGNITION.worth_fetching):
            continue
        if is_at_hand(context, index, FINE_PART):
            proposal = Proposal(0, index, refitted(&view.view, context.home, context.aspect))
            proposal.score = edge_score(&context.matcher, &context.extractor, view, COARSE_EDGES,
                                        proposal.placement).elastic
            if proposal.score > bar(&proposals):
                offer(&proposals, &view.view, proposal)
    if not must_stop(context):
        refine_all_by_edges(search, &proposals, options)
    return NEEDS_VERIFICATION


cdef Outcome add_scanned_views(Search* search) noexcept nogil:
    cdef int view_indexes[MAX_SEARCHED_VIEWS]
    cdef int count = list_best_scanned(search.hypotheses, MAX_SEARCHED_VIEWS, view_indexes)
    return add_deformed(search, view_indexes, count, EdgeRefinement(
        search_cost=get_local_search_cost(search.context), min_score=RECOGNITION.worth_at_home,
        is_rigid=False, keeps_all=False))


cdef Outcome add_voted_views(Search* search) noexcept nogil:
    cdef int view_indexes[ELECTED]
    cdef int count = list_best_voted(search.context, view_indexes)
    return add_deformed(search, view_indexes, 0 if search.context.registering else count,
                        EdgeRefinement(search_cost=get_local_search_cost(search.context),
                                       min_score=0, is_rigid=False, keeps_all=True))


cdef Outcome add_anchored(Search* search) noexcept nogil:
    cdef Context* context = search.context
    cdef Proposals proposals
    start_proposals(&proposals, context, 8)
    proposals.each = max(proposals.each, 2)
    search_anchors(&context.anchors, &context.extractor, context.table, &proposals, context.cancel)
    refine_all_by_edges(search, &proposals, ANCHOR_REFINEMENT)
    return NEEDS_VERIFICATION


cdef void propose_by_keypoints(Search* search, Proposals* proposals) noexcept nogil:
    """Fit a homography for the views with the most votes, anywhere and near the centre."""
    cdef Context* context = search.context
    cdef int view_indexes[2 * ELECTED]
    cdef Proposal proposal
    cdef int index
    count_votes(&context.ballot, &context.extractor, &context.original, context.table,
                context.cancel)
    cdef int count = top(context.ballot.votes, context.table.count, ELECTED, view_indexes)
    cdef int elected_count = count
    count += list_best_voted(context, view_indexes + count)
    start_proposals(proposals, context, 1)
    for index in range(count):
        if index >= elected_count and contains(view_indexes, elected_count, view_indexes[index]):
            continue
        if list_placements(&context.ballot, context.table.looks[view_indexes[index]],
                           view_indexes[index], &proposal, 1):
            offer(proposals, &context.table.looks[proposal.number].view, proposal)


cdef Outcome refine_keypoint_proposals(Search* search, const Proposals* proposals) noexcept nogil:
    refine_all(search, proposals, PatchRefinement(
        budget=ELECTED, search_cost=RECOGNITION.frame_cost, min_score=2 * PROPOSAL.least_inliers,
        min_relative_score=0, starts_coarse=True, counts_inliers=True, rescan_blocks=0))
    return NEEDS_VERIFICATION


cdef Outcome add_keypoint_matches(Search* search) noexcept nogil:
    cdef Proposals proposals
    if not search.context.registering:
        search.enough = RECOGNITION.certain
    if search.context.ballot.class_votes.count:
        return NEEDS_NEXT_PROPOSER  # the index has proposed them already
    propose_by_keypoints(search, &proposals)
    return refine_keypoint_proposals(search, &proposals)


cdef inline bint contains(const int* values, int count, int value) noexcept nogil:
    while count and values[count - 1] != value:
        count -= 1
    return count > 0


cdef Outcome add_contour_matches(Search* search) noexcept nogil:
    """Find a small object at any rotation and scale, as `find` does."""
    cdef Context* context = search.context
    cdef Candidates* candidates = search.candidates
    cdef Claims no_claims = Claims(whole(&context.extractor.probe.picture), NULL, 0)
    cdef Proposals aligned, rotated
    cdef int index, circle_count = 0
    if not candidates:
        return NEEDS_NEXT_PROPOSER
    start_candidates(candidates, context, False)
    add_candidates(candidates, context, &no_claims, MAX_SEARCHED_VIEWS)
    if not must_stop(context) and add_by_tiles(candidates, context, &no_claims,
                                               RECOGNITION.tiled_pixels / 2):
        count_votes(&context.ballot, &context.extractor, &context.original, context.table,
                    context.cancel)
    aligned.count, aligned.each, rotated.count, rotated.each = 0, 1, 0, 2
    for index in range(0 if must_stop(context) else candidates.count):
        if (candidates.best[index].score < REGISTRATION.clear_contour
                and candidates.best[index].inliers < RECOGNITION.clear_inliers):
            continue
        if candidates.best[index].number != A_CIRCLE:
            offer_candidate(context, candidates.best + index, &aligned)
        elif circle_count < MAX_CIRCLES:
            turn_on_circle(context, candidates.best + index, 1, &rotated)
            circle_count += 1
    refine_contours(search, &aligned, &rotated)
    return NEEDS_VERIFICATION


cdef Outcome add_sliding_windows(Search* search, bint is_small) noexcept nogil:
    """Slide the coarse patches of the views with the most votes over the whole image."""
    cdef Context* context = search.context
    cdef int view_indexes[MAX_SEARCHED_VIEWS]
    cdef NarrowedTable storage
    cdef Proposals proposals
    cdef int index, count = top(context.ballot.votes, context.table.count, MAX_SEARCHED_VIEWS,
                                view_indexes)
    cdef const LookTable* table = narrow(context.table, view_indexes, count, &storage)
    start_proposals(&proposals, context, MOST_PROPOSALS)
    # The time grows with the views, and with the inverse square of the smallest size.
    for index in range(min(table.group_count, MAX_SEARCHED_GROUPS)):
        search_frame(&context.extractor, &context.canvas, table.groups + index, context.shrunk,
                     PROPOSAL.smallest_upright * sqrt(count), is_small, &proposals, context.cancel)
    return refine_coarse_proposals(search, &proposals, MOST_PROPOSALS, RECOGNITION.frame_cost)


cdef Outcome add_large_windows(Search* search) noexcept nogil:
    return add_sliding_windows(search, False)


cdef Outcome add_small_windows(Search* search) noexcept nogil:
    return add_sliding_windows(search, True)


cdef enum:
    IN_NEAR = 1 << <int>NEAR
    IN_TURN = 1 << <int>TURN
    IN_FREE = 1 << <int>FREE
    IN_ALL = 1 << <int>FIXED | IN_NEAR | IN_TURN | IN_FREE

# Cheapest first. The columns are those of Proposer.
cdef Proposer PROPOSERS[PROPOSER_COUNT]
PROPOSERS[:] = [
    Proposer(refine_leader, IN_ALL, False, False, False),
    Proposer(add_shifts, IN_NEAR | IN_FREE, True, False, False),
    Proposer(add_scanned_views, IN_NEAR | IN_FREE, True, False, False),
    Proposer(add_rotations, IN_TURN | IN_FREE, True, False, False),
    Proposer(add_anchored, IN_TURN | IN_FREE, True, False, False),
    Proposer(add_keypoint_matches, IN_FREE, True, True, False),
    Proposer(add_voted_views, IN_FREE, True, True, False),
    Proposer(add_shifted_rotations, IN_TURN | IN_FREE, True, True, False),
    Proposer(add_contour_matches, IN_FREE, True, True, True),
    Proposer(add_large_windows, IN_FREE, True, True, True),
    Proposer(add_small_windows, IN_FREE, True, True, True),
]
# Where the enrolled objects lay anywhere, their reference pose is tried late.
cdef int[PROPOSER_COUNT] SCATTERED_ORDER = [0, 4, 5, 6, 1, 2, 3, 7, 8, 9, 10]


cdef const Proposer* get_proposer(int index, bint is_scattered) noexcept nogil:
    return &PROPOSERS[SCATTERED_ORDER[index] if is_scattered else index]
