"""From proposals to refined and verified hypotheses, and whether those settle the matter."""

from libc.string cimport memcmp

from photoalign._core.features.patch_descriptors cimport (
    COARSE, COARSE_EDGES, FINE, FINE_EDGES, SCAN,
)
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.proposals.proposal_list cimport Proposal, offer
from photoalign._core.recognition.coarse_ranking cimport scan
from photoalign._core.recognition.context cimport FREE, in_scale
from photoalign._core.recognition.context cimport TURN
from photoalign._core.recognition.decision cimport is_certain, is_plain, needs_edges, rank_classes
from photoalign._core.recognition.hypotheses cimport (
    SCANNED, VERIFIED, Hypothesis, add, best_scan, clear, supposing,
)
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.recognition.rivals cimport keep_rivals
from photoalign._core.recognition.verification cimport is_at_hand, verify, verify_scan
from photoalign._core.registration.edge_alignment cimport EdgeScores
from photoalign._core.registration.motion_model cimport AFFINE, SIMILARITY
from photoalign._core.registration.patch_alignment cimport refine_by_edges, refine_placement
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.retrieval.near_duplicates cimport (
    TURNED, are_near_duplicates, count_near_duplicates,
)
from photoalign._core.views.view_model cimport FINE_PART, Look, aspect_of, has_part, rescore

cdef float MIN_SETTLED_SIMILARITY = 0.65  # a round part that is 25 degrees out reaches 0.56
cdef float MIN_ROTATION = 0.02  # in radians; a match with less lies as it was enrolled


cdef enum:
    ALIGNED = 6  # proposals that are refined: by contours,
    COARSELY_REFINED = 12  # and by edges
    FINELY_REFINED = 6

cdef float MIN_UNSHARED_SIMILARITY = 0.4

ANCHOR_REFINEMENT = EdgeRefinement(search_cost=RECOGNITION.frame_cost,
                                   min_score=RECOGNITION.worth_at_anchor,
                                   is_rigid=True, keeps_all=False)


cdef bint has_duplicate_at_large(const Search* search) noexcept nogil:
    """Whether a near duplicate of the best look may lie at a placement that has not been tried."""
    cdef const Hypothesis* ranked = search.ranking.items
    cdef int k, kind, missing = 0
    if search.context.table.classes == 1:
        return False
    # A plain part has no keypoints to know its twins by, and one of those may have this very size.
    if ranked.look.plain and not search.sought[<int>TURNED] and (
            ranked.rescaling > RECOGNITION.taught_size):
        return True
    for kind in range(2):
        if not search.sought[kind]:
            missing += count_near_duplicates(search.context.table, ranked.number, kind)
    for k in range(1, search.ranking.count):
        missing -= ranked[k].similarity >= RECOGNITION.all_but_tied * ranked.similarity
    return missing > 0


cdef inline bint may_be_shared_design(const Search* search) noexcept nogil:
    """Whether the best view fits only in part, while the other classes lack their own poses.

    A logo or a layout that several classes share does that. Keypoints tell them apart.
    """
    cdef const Context* context = search.context
    return (context.mode == FREE and context.table.classes > 1 and not context.registering
            and not search.sought[<int>TURNED]
            and search.ranking.items[0].similarity < MIN_UNSHARED_SIMILARITY)


cdef bint settle_by_scan(Search* search) noexcept nogil:
    """Rank what has been scanned. True if that is plain."""
    if search.with_edges:
        return False
    verify_scan(search.context, search.hypotheses)
    rank_classes(search.context.model, search.hypotheses, SCANNED, search.ranking)
    return is_plain(search.ranking) and not (
        may_be_shared_design(search) or has_duplicate_at_large(search) or may_be_rotated(search))


cdef bint is_worth_fetching(const Hypotheses* hypotheses) noexcept nogil:
    cdef int k
    for k in range(hypotheses.count):
        if (hypotheses.items[k].by_edges
                or hypotheses.items[k].scores[0] > RECOGNITION.worth_fetching):
            return True
    return False


cdef bint may_be_rotated(const Search* search) noexcept nogil:
    """A round outline matches at any angle, so a weak match must wait for the other rotations."""
    cdef const Hypothesis* best = &search.ranking.items[0]
    return (search.context.mode >= TURN and not search.sought[<int>TURNED] and best.look.masked
            and not best.look.varied and not search.context.registering
            and best.similarity < MIN_SETTLED_SIMILARITY
            and best.placement.m[1] ** 2 > (MIN_ROTATION * best.placement.m[0]) ** 2)


cdef bint settle_by_verifying(Search* search, int classes) noexcept nogil:
    """Verify and rank the best classes. True if that is certain, or pictures must be fetched."""
    # Verifying derives more from a look, which every look of a vast gallery would come to hold.
    if search.context.limits_fetching and not is_worth_fetching(search.hypotheses):
        verify_scan(search.context, search.hypotheses)
        rank_classes(search.context.model, search.hypotheses, SCANNED, search.ranking)
        return False
    if not verify(search.context, search.hypotheses, classes, search.with_edges):
        return True
    rank_classes(search.context.model, search.hypotheses, VERIFIED, search.ranking)
    keep_rivals(search.ranking, search.context.home)
    if not search.with_edges and needs_edges(search.ranking):
        search.with_edges = True
        return settle_by_verifying(search, classes)
    return is_certain(search.ranking, search.enough) and not (
        may_be_shared_design(search) or has_duplicate_at_large(search) or may_be_rotated(search))


cdef void refine(Search* search, Proposal proposal, const PatchRefinement* options,
                 float* best) noexcept nogil:
    """Refine and add a proposal. If it is the `best` yet, scan the other looks there too."""
    cdef Context* context = search.context
    cdef const Look* look = context.table.looks[proposal.number]
    cdef float cost = options.search_cost, inliers = options.counts_inliers * proposal.score
    context.report.work.refined += 1
    proposal.placement = in_scale(context, look, proposal.placement)
    if options.starts_coarse:
        refine_placement(&context.extractor, look, COARSE, False, &proposal.placement)
    cdef float score = refine_placement(&context.extractor, look, SCAN,
                                        cost == RECOGNITION.frame_cost,
                                        &proposal.placement)
    if score <= cost and not inliers:
        return
    cdef Hypothesis new = supposing(context.table, proposal.number, proposal.placement, cost)
    cdef bint is_improvement = score - cost > best_scan(search.hypotheses, proposal.number)
    new.scores[0], new.inliers = score - cost, inliers
    add(search.hypotheses, &new)
    if is_improvement and score > best[0]:
        best[0] = score
        scan(context, proposal.placement, cost, aspect_of(&look.view), 0.02,
             0 if not context.prune else 4 if context.table.listed > LARGE
             else options.rescan_blocks, search.hypotheses)


cdef bint refine_all(Search* search, const Proposals* proposals,
                     PatchRefinement options) noexcept nogil:
    """Refine proposals by their patches: all that may matter. True if the answer is then plain."""
    cdef const Look** looks = search.context.table.looks
    cdef const Proposal* first = &proposals.best[0]
    cdef float best = RECOGNITION.worth_a_scan
    cdef bint plain = False, may_be_duplicate
    cdef int k
    for k in range(proposals.count):
        if raised(search.context.cancel):
            break
        may_be_duplicate = (
            first[k].score > max(options.min_score, options.min_relative_score * first.score)
            or are_near_duplicates(looks[first.number].signature, looks[first[k].number].signature))
        if may_be_duplicate or not plain and k < options.budget:
            refine(search, first[k], &options, &best)
            plain = settle_by_scan(search)
    return plain


cdef void refine_all_by_edges(Search* search, const Proposals* proposals,
                              EdgeRefinement options) noexcept nogil:
    """Refine proposals on the coarse edge field, and the best of them on the fine one."""
    cdef Context* context = search.context
    cdef Proposals refined
    cdef Proposal proposal
    cdef Hypothesis new
    cdef const Look* look
    cdef int k
    cdef EdgeScores scores
    refined.count, refined.each = 0, 1
    for k in range(min(proposals.count, COARSELY_REFINED)):
        if not options.keeps_all and proposals.best[k].score < max(
                RECOGNITION.worth_refining * proposals.best[0].score, options.min_score):
            break
        proposal, look = proposals.best[k], context.table.looks[proposals.best[k].number]
        if is_at_hand(context, proposal.number, FINE_PART) and not raised(context.cancel):
            context.report.work.refined += 1
            proposal.placement = in_scale(context, look, proposal.placement)
            scores = refine_by_edges(
                &context.matcher, &context.extractor, look, COARSE_EDGES,
                SIMILARITY if look.plain else AFFINE, 2, &proposal.placement)
            proposal.score = scores.rigid if options.is_rigid else scores.elastic
            offer(&refined, &look.view, proposal)
    for k in range(0 if context.report.wanted_count else refined.count):
        if not options.keeps_all and (k == FINELY_REFINED or refined.best[k].score
                                      < refined.best[0].score - RECOGNITION.worth_fine_edges):
            break
        new = supposing(context.table, refined.best[k].number, refined.best[k].placement,
                        options.search_cost)
        new.edges = refine_by_edges(&context.matcher, &context.extractor, new.look, FINE_EDGES,
                                    SIMILARITY if new.look.plain else AFFINE, 1, &new.placement)
        new.scores[0] = rescore(new.look, new.placement, SCAN, &context.extractor) - new.cost
        new.by_edges = search.with_edges = True
        add(search.hypotheses, &new)


cdef void add_aligned(Search* search, Proposal proposal, float* best) noexcept nogil:
    cdef Context* context = search.context
    cdef Hypothesis new = supposing(context.table, proposal.number, proposal.placement,
                                    RECOGNITION.frame_cost)
    cdef PatchRefinement options = PatchRefinement(
        budget=1, search_cost=RECOGNITION.frame_cost, min_score=0, min_relative_score=0,
        starts_coarse=False, counts_inliers=False, rescan_blocks=0)
    if not new.look.plain:
        refine(search, proposal, &options, best)
    if (new.look.plain or new.look.varied) and is_at_hand(context, proposal.number, FINE_PART):
        new.edges = refine_by_edges(&context.matcher, &context.extractor, new.look, FINE_EDGES,
                                    AFFINE, not new.look.plain, &new.placement)
        new.scores[0] = rescore(new.look, new.placement, SCAN, &context.extractor) - new.cost
        new.by_edges = search.with_edges = True
        add(search.hypotheses, &new)


cdef void refine_contours(Search* search, const Proposals* aligned,
                          const Proposals* turned) noexcept nogil:
    """Refine what was aligned by its contour, and what was turned on a circle."""
    cdef float best = RECOGNITION.worth_a_scan
    cdef int k
    for k in range(min(aligned.count, ALIGNED)):
        add_aligned(search, aligned.best[k], &best)
    if turned.count:
        refine_all_by_edges(search, turned, ANCHOR_REFINEMENT)


cdef void run_site(Context* context, const Proposals* aligned, const Proposals* turned,
                   Hypotheses* hypotheses, Hypotheses* ranking) noexcept nogil:
    """Add what was proposed for one place, by contours and about an anchor. Verify and rank."""
    cdef Search search = Search(context, NULL, hypotheses, ranking, RECOGNITION.plain, False,
                                [True, True])
    cdef int k
    for k in range(hypotheses.count):
        search.with_edges |= hypotheses.items[k].edges.elastic >= 0
    clear(ranking)
    context.matcher.filled = False
    refine_contours(&search, aligned, turned)
    if context.report.wanted_count or not hypotheses.count:
        return
    if not settle_by_verifying(&search, FEW) and not search.with_edges:
        search.with_edges = True
        settle_by_verifying(&search, FEW)


cdef void polish(Context* context, Hypotheses* ranking, int count) noexcept nogil:
    """Refine the placements of the first classes as finely as their templates allow."""
    cdef Hypothesis* best = ranking.items
    cdef Hypothesis* each
    cdef Homography shared = best.placement
    cdef bint tilted
    cdef int k
    for k in range(count):
        each = best + k
        tilted = each.cost == RECOGNITION.frame_cost
        if k and memcmp(&each.placement, &shared, sizeof(Homography)) == 0 and (
                each.similarity > RECOGNITION.same_place * best.similarity):
            each.placement = best.placement
        elif each.look.plain and has_part(each.look, FINE_PART):
            refine_by_edges(&context.matcher, &context.extractor, each.look, FINE_EDGES, SIMILARITY,
                            2, &each.placement)
        elif not each.by_edges or each.scores[0] > REGISTRATION.real_match:
            refine_placement(&context.extractor, each.look, SCAN, tilted, &each.placement)
            if has_part(each.look, FINE_PART):
                refine_placement(&context.extractor, each.look, FINE, tilted, &each.placement)
