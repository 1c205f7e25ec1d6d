"""Examining a site: the candidates that lie on one place.

They are rivals there, and are refined, verified and decided as the hypotheses of a whole picture
are. The outcome depends on them and on the claims that the site meets, and on nothing else.
"""

from libc.math cimport fabs, log

from photoalign._core.detection.detection_options cimport DETECTION
from photoalign._core.features.patch_descriptors cimport open_picture
from photoalign._core.imgproc.homography cimport (
    Point, apply, bounds, compose, corner_distance, inverse, side_of, stretch,
)
from photoalign._core.proposals.proposal_list cimport Proposals
from photoalign._core.proposals.proposal_options cimport PROPOSAL
from photoalign._core.recognition.answer cimport name_ranking, report_geometry
from photoalign._core.recognition.buffers cimport buffers_of
from photoalign._core.recognition.context cimport Context
from photoalign._core.recognition.contour_candidates cimport (
    offer_candidate, offer_rivals, turn_on_circle,
)
from photoalign._core.recognition.contour_peaks cimport A_CIRCLE
from photoalign._core.recognition.decision cimport certainty, list_scores
from photoalign._core.recognition.hypotheses cimport Hypotheses, Hypothesis, clear
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.recognition.refinement cimport run_site
from photoalign._core.recognition.scoring cimport log_decision
from photoalign._core.recognition.verification cimport is_at_hand
from photoalign._core.registration.contour_alignment cimport (
    Agreement, Pyramid, agreement, nearest_design,
)
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.retrieval.extents cimport to_contour
from photoalign._core.retrieval.view_table cimport LookTable, look_within_class
from photoalign._core.runtime.thread_pool cimport scratch_of
from photoalign._core.views.occlusion cimport boxes_meet, claim_of
from photoalign._core.views.view_model cimport DESIGN_PART, POSE_PART, aim

cdef float EXACT_FIT = 0.9  # as a rigid edge score
cdef float SURE = 2  # with less evidence, a site is given a second start


cdef Homography placement_of(const LookTable* table, const Candidate* candidate) noexcept nogil:
    return compose(candidate.placed, to_contour(table.looks[candidate.number]))


cdef Homography outline_of(const LookTable* table, const Candidate* candidate) noexcept nogil:
    if candidate.number == A_CIRCLE:
        return compose(candidate.placed, stretch(1, 1, -0.5, -0.5))
    return aim(&table.looks[candidate.number].view, placement_of(table, candidate))


cdef Site site_of(const Scene* scene, int first) noexcept nogil:
    cdef Site site
    site.first, site.again, site.claims = first, -1, False
    if first >= 0:
        site.box = bounds(outline_of(scene.buffers.context.table, scene.candidates.best + first))
    return site


cdef Claims claims_near(const Scene* scene, Box box, int worker, int but=-1) noexcept nogil:
    """They last until that worker asks again."""
    cdef Claims claims = Claims(scene.candidates.pyramid.frame,
                                <const Claim**>scratch_of(scene.near, worker), 0)
    cdef int k
    for k in range(scene.claim_count):
        if k != but and boxes_meet(scene.claimed[k].box, box):
            claims.near[claims.count], claims.count = scene.claimed + k, claims.count + 1
    return claims


cdef bint share_site(const Candidate* a, const Candidate* b) noexcept nogil:
    cdef Point p = apply(a.placed, 0, 0), q = apply(b.placed, 0, 0)
    cdef double side = side_of(a.placed)
    return ((p.x - q.x) ** 2 + (p.y - q.y) ** 2 < (RECOGNITION.site_reach * side) ** 2
            and fabs(log(side_of(b.placed) / side)) < RECOGNITION.site_zoom)


cdef inline bint is_rival(const Candidate* first, const Candidate* other) noexcept nogil:
    return other == first or other.score > RECOGNITION.site_share * first.score


cdef int next_member(const Scene* scene, int first, int after, bint* circled) noexcept nogil:
    """The next candidate that is settled with the first, or -1. `circled` starts as False.

    A lesser look, or a second circle, has its turn if these come to nothing.
    """
    cdef const Candidate* best = scene.candidates.best
    cdef int k
    for k in range(after + 1, scene.candidates.count):
        if scene.states[k] != WAITING or not share_site(best + first, best + k):
            continue
        if best[k].number != A_CIRCLE:
            if is_rival(best + first, best + k) or best[k].number == best[first].number:
                return k
        elif not circled[0]:
            circled[0] = True
            return k
    return -1


cdef void propose_members(const Scene* scene, Context* context, int first, Proposals* aligned,
                          Proposals* turned) noexcept nogil:
    cdef const Candidate* best = scene.candidates.best
    cdef bint circled = False
    cdef int k = next_member(scene, first, first - 1, &circled)
    while k >= 0:
        if best[k].number == A_CIRCLE:
            turn_on_circle(context, best + k, 1, turned)
        elif is_rival(best + first, best + k):
            offer_candidate(context, best + k, aligned)
        k = next_member(scene, first, k, &circled)


cdef void offer_turns(const Scene* scene, Context* context, int first,
                      Proposals* aligned) noexcept nogil:
    """Offer the first candidate's look at the best of its other poses."""
    cdef const Candidate* best = scene.candidates.best
    cdef bint circled = False
    cdef int k = next_member(scene, first, first, &circled)
    while k >= 0:
        if best[k].number == best[first].number and is_rival(best + first, best + k) and (
                corner_distance(best[k].placed, best[first].placed) > PROPOSAL.same_peak):
            offer_candidate(context, best + k, aligned)
        k = next_member(scene, first, k, &circled)


cdef void offer_alternatives(const Scene* scene, Context* context, int first,
                             const Hypotheses* ranking, Proposals* aligned) noexcept nogil:
    """After a first ranking: other turns if it is weak, and the look-alikes of what is there."""
    cdef const Candidate* candidate = scene.candidates.best + first
    cdef const Hypothesis* best = &ranking.items[0]
    cdef float evidence = best.evidence if ranking.count else 0
    # Of an object that is nearly symmetric, the clearest contour may be that of a wrong turn.
    # A part of a long, textureless one fits nearly as well as the whole.
    if candidate.score > REGISTRATION.clear_contour and (
            evidence < SURE or best.look.plain and best.edges.rigid < EXACT_FIT):
        offer_turns(scene, context, first, aligned)
    if evidence > RECOGNITION.credible:
        offer_rivals(scene.candidates, context, best.number, best.placement, aligned)
    elif candidate.score > REGISTRATION.sure_contour:
        offer_rivals(scene.candidates, context, candidate.number,
                     placement_of(context.table, candidate), aligned)


cdef void judge_ranking(const Scene* scene, const Claims* claims, int worker,
                        Site* site) noexcept nogil:
    """Decide on the worker's ranking. An object that cannot be named claims its place too.

    Plain parts that overlap each spoil the other's edges. So a plain part whose contour is there
    makes a doubtful claim, to be examined again once its neighbours have made theirs.
    """
    cdef Buffers* buffers = buffers_of(scene.buffers, worker)
    cdef Context* context = &buffers.context
    cdef Hypothesis* best = buffers.ranking.items
    cdef Found* found = &site.found
    if buffers.ranking.count:
        log_decision(context.model, buffers.hypotheses, buffers.ranking.depth,
                     context.original.picture.width / context.home.m[0])
    if context.report.wanted_count or not buffers.ranking.count or (
            best.evidence < RECOGNITION.credible and not best.look.plain):
        return
    cdef float* scores = <float*>scratch_of(scene.scores, worker)
    list_scores(buffers.hypotheses, buffers.ranking.depth, context.table.classes, scores)
    cdef Box detail = name_ranking(buffers, scene.probe, scene.min_confidence, best.look.plain,
                                   scores, &found.match)
    if not (is_at_hand(context, best.number, DESIGN_PART)
            & is_at_hand(context, best.number, POSE_PART)):
        return
    cdef Homography placed = compose(best.placement, inverse(to_contour(best.look)))
    cdef const Pyramid* pyramid = &scene.candidates.pyramid
    cdef const Design* design = nearest_design(pyramid, best.look, placed)
    cdef Agreement seen = agreement(pyramid, &design.fine, placed, claims)
    if seen.visible < (DETECTION.plain_visible if best.look.plain else REGISTRATION.least_visible):
        return
    cdef bint doubtful = (not found.match.known and best.look.plain and site.first >= 0
                          and site.again < 0
                          and seen.found > REGISTRATION.sure_contour * seen.visible)
    cdef bint ambiguous = buffers.ranking.count > 1 and min(best[0].evidence, best[1].evidence) >= 1
    if found.match.known or found.match.ambiguous:
        report_geometry(buffers, best, scene.probe, detail, True, &found.match)
        found.look = look_within_class(context.table, best.number)
    site.claims = found.match.known or ambiguous or doubtful
    site.claim = claim_of(best.look, aim(&best.look.view, best.placement))
    site.claimant = Claimant(design, placed, -1, site.first if doubtful else -1)


cdef void examine(const Scene* scene, Site* site, int worker) noexcept nogil:
    cdef Buffers* buffers = buffers_of(scene.buffers, worker)
    cdef Context* context = &buffers.context
    cdef const Candidate* candidate = scene.candidates.best + site.first
    cdef Claims claims = claims_near(scene, site.box, worker, site.again)
    cdef Proposals aligned, turned
    aligned.count, aligned.each, turned.count, turned.each = 0, 1, 0, 2
    open_picture(&context.extractor, &context.extractor.probe)  # to forget the last site
    context.matcher.claims = &claims
    propose_members(scene, context, site.first, &aligned, &turned)
    clear(buffers.hypotheses)
    run_site(context, &aligned, &turned, buffers.hypotheses, buffers.ranking)
    aligned.count = turned.count = 0
    if candidate.number == A_CIRCLE:
        # The clearest circle about a coin may be that of its shadow, or of its seat.
        if candidate.score > REGISTRATION.sure_contour and certainty(buffers.ranking) < SURE:
            turn_on_circle(context, candidate, DETECTION.inner_circle, &turned)
    else:
        offer_alternatives(scene, context, site.first, buffers.ranking, &aligned)
    if aligned.count or turned.count:
        run_site(context, &aligned, &turned, buffers.hypotheses, buffers.ranking)
    judge_ranking(scene, &claims, worker, site)
    context.matcher.claims = NULL
