"""Finding every object: the sites are examined best first, and each find claims its pixels.

Idle workers examine sites before their turn. Such an outcome is dropped if an earlier site then
changes what it rests on, so the answer is that of one worker going in order.
"""

from libc.math cimport fabs
from libc.string cimport memset

from photoalign._core.detection.candidate_clusters cimport (
    DONE, WAITING, claims_near, examine, judge_ranking, next_member, share_site, site_of,
)
from photoalign._core.detection.detection_options cimport DETECTION
from photoalign._core.features.patch_descriptors cimport open_picture
from photoalign._core.imgproc.homography cimport Homography, Point, apply, side_of
from photoalign._core.prepare cimport Box
from photoalign._core.proposals.keypoint_matching cimport discount_claimed, skip_voting
from photoalign._core.recognition.cascade cimport run_cascade
from photoalign._core.recognition.context cimport Context, hear_team
from photoalign._core.recognition.contour_candidates cimport (
    MOST_CANDIDATES, add_by_tiles, add_candidates, expect_copies, start_candidates,
)
from photoalign._core.recognition.contour_peaks cimport A_CIRCLE, Candidate
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.recognition.refinement cimport must_stop
from photoalign._core.recognition.verification cimport is_at_hand
from photoalign._core.registration.contour_alignment cimport Agreement, agreement, agreement_within
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.runtime.arena cimport raised, take
from photoalign._core.runtime.thread_pool cimport idle_workers, parallel_for, take_scratch
from photoalign._core.snapshot cimport MOST_FOUND
from photoalign._core.types cimport PA_CANCELLED, PA_INCOMPLETE, PA_OK
from photoalign._core.views.occlusion cimport Claim, Claims, boxes_meet
from photoalign._core.views.view_model cimport FINE_PART, POSE_PART

cdef enum:
    ALL_SWEPT = 64  # looks; of more, keypoints elect some in each round
    LOOKED_OVER = 256  # candidates, for sites to examine ahead


cdef void lay_out_finder(Finder* finder, Buffers* buffers, Arena* arena) noexcept nogil:
    cdef Scene* scene = &finder.scene
    scene.buffers, scene.candidates = buffers, buffers.candidates
    scene.states = <unsigned char*>take(arena, MOST_CANDIDATES)
    scene.claimed = <Claim*>take(arena, MOST_FOUND * sizeof(Claim))
    scene.near = take_scratch(arena, MOST_FOUND * sizeof(Claim*))
    scene.scores = take_scratch(arena, buffers.context.table.classes * sizeof(float))
    finder.claimants = <Claimant*>take(arena, MOST_FOUND * sizeof(Claimant))
    finder.found = <Found*>take(arena, MOST_FOUND * sizeof(Found))
    finder.count = scene.claim_count = 0


cdef inline bint is_over(const Scene* scene) noexcept nogil:
    return must_stop(&scene.buffers.context) or scene.claim_count == MOST_FOUND


cdef bint is_worth_examining(const Scene* scene, const Site* site, int failures) noexcept nogil:
    """By the share of its contour's visible part that is found, after so many empty sites."""
    cdef const Candidate* each = scene.candidates.best + site.first
    cdef Claims claims = claims_near(scene, site.box, 0)
    cdef Agreement seen = agreement(&scene.candidates.pyramid, &each.design.fine, each.placed,
                                    &claims)
    return seen.visible > REGISTRATION.least_visible and max(
        seen.found / seen.visible, each.score * seen.visible) > (
        0 if each.inliers >= RECOGNITION.clear_inliers else REGISTRATION.clear_contour
        if failures > RECOGNITION.failed_sites else REGISTRATION.worth_examining)


cdef inline bint is_clear(const Candidate* candidate) noexcept nogil:
    return (candidate.score > REGISTRATION.clear_contour
            or candidate.inliers >= RECOGNITION.clear_inliers)


cdef bint is_covered(const Finder* finder, const Site* site) noexcept nogil:
    """Whether a site that has been examined ahead is this one, or will outdate it."""
    cdef const Candidate* best = finder.scene.candidates.best
    cdef const Site* other
    cdef int k
    for k in range(finder.ahead_count):
        other = &finder.ahead[k]
        if other.first <= site.first and boxes_meet(other.box, site.box) and (
                other.claims or share_site(best + other.first, best + site.first)):
            return True
    return False


cdef bint meets_any(Box box, const Box* others, int count) noexcept nogil:
    cdef int k
    for k in range(count):
        if boxes_meet(box, others[k]):
            return True
    return False


cdef inline Box middle_of(Box box) noexcept nogil:
    return Box(box.top + box.height / 2, box.left + box.width / 2, 0, 0)


cdef void examine_fresh(void* job, int item, int worker) noexcept nogil:
    cdef Finder* finder = <Finder*>job
    if not must_stop(finder.scene.buffers.context.team[worker]):
        examine(&finder.scene, &finder.ahead[finder.fresh + item], worker)


cdef void examine_ahead(Finder* finder, int first, int failures) noexcept nogil:
    """Examine one site and, for idle workers, the next that seem sure to be."""
    cdef const Scene* scene = &finder.scene
    cdef Site site = site_of(scene, first)
    cdef Box likely[LOOKED_OVER]  # to be claimed before the next sites have their turn
    cdef int k, count = is_clear(scene.candidates.best + first)
    finder.fresh = min(finder.ahead_count, MOST_AHEAD - 1)
    finder.ahead[finder.fresh], finder.ahead_count, likely[0] = site, finder.fresh + 1, site.box
    for k in range(first + 1, min(first + LOOKED_OVER, scene.candidates.count)):
        if finder.ahead_count == MOST_AHEAD or not idle_workers():
            break
        site = site_of(scene, k)
        if scene.states[k] != WAITING or meets_any(middle_of(site.box), likely, count):
            continue
        if not is_worth_examining(scene, &site, failures):
            continue
        if not (meets_any(site.box, likely, count) or is_covered(finder, &site)):
            finder.ahead[finder.ahead_count], finder.ahead_count = site, finder.ahead_count + 1
        if is_clear(scene.candidates.best + k):
            likely[count], count = site.box, count + 1
        else:
            failures += 1
    parallel_for(examine_fresh, finder, finder.ahead_count - finder.fresh)
    hear_team(&scene.buffers.context)


cdef Site outcome_at(Finder* finder, int first, int failures) noexcept nogil:
    cdef int k
    for k in range(finder.ahead_count):
        if finder.ahead[k].first == first:
            return finder.ahead[k]
    examine_ahead(finder, first, failures)
    return finder.ahead[finder.fresh]


cdef void settle_site(Finder* finder, const Site* site) noexcept nogil:
    """Mark its candidates done, and drop the outcomes that it outdates."""
    cdef const Candidate* best = finder.scene.candidates.best
    cdef const Site* other
    cdef bint circled = False
    cdef int k, kept, member = next_member(&finder.scene, site.first, site.first - 1, &circled)
    while member >= 0:
        finder.scene.states[member], kept = DONE, 0
        for k in range(finder.ahead_count):
            other = &finder.ahead[k]
            if not (other.first <= site.first or share_site(best + other.first, best + member)
                    or site.claims and boxes_meet(site.claim.box, other.box)):
                finder.ahead[kept], kept = other[0], kept + 1
        finder.ahead_count = kept
        member = next_member(&finder.scene, site.first, member, &circled)


cdef inline bint is_reported(const Found* found) noexcept nogil:
    return found.match.known or found.match.ambiguous > 0


cdef void record_claim(Finder* finder, const Site* site) noexcept nogil:
    if not site.claims:
        return
    cdef int k = finder.scene.claim_count if site.again < 0 else site.again
    finder.scene.claimed[k], finder.claimants[k] = site.claim, site.claimant
    finder.scene.claim_count += site.again < 0
    if is_reported(&site.found):
        finder.found[finder.count], finder.claimants[k].found = site.found, finder.count
        finder.count += 1
        expect_copies(finder.scene.candidates, &finder.scene.buffers.context, site.claimant.design,
                      side_of(site.claimant.placed))


cdef void ask_ahead(const Scene* scene, int first) noexcept nogil:
    """Want at once all that the clear candidates need, since each want starts the search again."""
    cdef const Candidate* each
    cdef int k
    for k in range(first, scene.candidates.count):
        each = scene.candidates.best + k
        if each.number != A_CIRCLE and each.score > REGISTRATION.clear_contour:
            is_at_hand(&scene.buffers.context, each.number, FINE_PART)
            is_at_hand(&scene.buffers.context, each.number, POSE_PART)


cdef void examine_from(Finder* finder, int first) noexcept nogil:
    cdef Scene* scene = &finder.scene
    cdef Site site
    cdef int k, failures = 0
    ask_ahead(scene, first)
    memset(scene.states + first, WAITING, scene.candidates.count - first)
    finder.ahead_count = 0
    for k in range(first, scene.candidates.count):
        if scene.states[k] != WAITING or is_over(scene):
            continue
        site = site_of(scene, k)
        if is_worth_examining(scene, &site, failures):
            site = outcome_at(finder, k, failures)
            settle_site(finder, &site)
            record_claim(finder, &site)
            failures = 0 if site.claims else failures + 1


cdef void run_rounds(Finder* finder) noexcept nogil:
    """List candidates in what is unclaimed and examine them, for as long as that claims more."""
    cdef Scene* scene = &finder.scene
    cdef Context* context = &scene.buffers.context
    cdef Claims claims
    cdef int first, claimed = -1
    while not is_over(scene):
        first = scene.candidates.count
        claims = claims_near(scene, scene.candidates.pyramid.frame, 0)
        if claimed == scene.claim_count:
            if add_by_tiles(scene.candidates, context, &claims, RECOGNITION.tiled_pixels):
                examine_from(finder, first)
            return
        claimed = scene.claim_count
        if claimed:
            discount_claimed(&context.ballot, context.table, &claims, context.cancel)
        add_candidates(scene.candidates, context, &claims, ALL_SWEPT)
        examine_from(finder, first)


cdef void settle_doubts(Finder* finder) noexcept nogil:
    cdef Scene* scene = &finder.scene
    cdef Site site
    cdef int k
    memset(scene.states, WAITING, scene.candidates.count)
    for k in range(scene.claim_count):
        if finder.claimants[k].doubtful >= 0 and not is_over(scene):
            site = site_of(scene, finder.claimants[k].doubtful)
            site.box, site.again = scene.claimed[k].box, k
            examine(scene, &site, 0)
            record_claim(finder, &site)


cdef void seek_one(Finder* finder) noexcept nogil:
    """A light from the side may leave nothing of a contour, and patches still find one object."""
    cdef Buffers* buffers = finder.scene.buffers
    cdef Context* context = &buffers.context
    cdef Claims none = Claims(finder.scene.candidates.pyramid.frame, NULL, 0)
    cdef Site site = site_of(&finder.scene, -1)
    open_picture(&context.extractor, &context.extractor.probe)
    context.matcher.claims, context.matcher.filled = &none, False
    if run_cascade(context, NULL, buffers.hypotheses, buffers.ranking) == PA_OK:
        judge_ranking(&finder.scene, &none, 0, &site)
        record_claim(finder, &site)


cdef bint is_part_of(const Finder* finder, int inner, int outer) noexcept nogil:
    """Whether one object lies within a larger one, whose own edges are all there beneath it."""
    cdef const Claimant* larger = finder.claimants + outer
    cdef Homography placed = finder.claimants[inner].placed
    cdef Point middle = apply(placed, 0, 0)
    middle = apply(finder.scene.claimed[outer].to_window, middle.x, middle.y)
    cdef double share = side_of(placed) / side_of(larger.placed)
    cdef double off_centre = max(fabs(middle.x - 0.5), fabs(middle.y - 0.5))
    if share > DETECTION.part_size or off_centre > 0.5 - share / 3:
        return False
    cdef Agreement beneath = agreement_within(&finder.scene.candidates.pyramid, &larger.design.fine,
                                              larger.placed, finder.scene.claimed + inner)
    return beneath.found > REGISTRATION.clear_contour * beneath.visible > 0


cdef void drop_parts(Finder* finder) noexcept nogil:
    """A gear's hub is no washer."""
    cdef int i, k
    for i in range(finder.scene.claim_count):
        for k in range(finder.scene.claim_count if finder.claimants[i].found >= 0 else 0):
            if (boxes_meet(finder.scene.claimed[i].box, finder.scene.claimed[k].box)
                    and is_part_of(finder, i, k)):
                finder.found[finder.claimants[i].found].match.known = False
                finder.found[finder.claimants[i].found].match.ambiguous = 0
    k = 0
    for i in range(finder.count):
        finder.found[k], k = finder.found[i], k + is_reported(finder.found + i)
    finder.count = k


cdef void sort_found(Finder* finder) noexcept nogil:
    cdef Found* found = finder.found
    cdef int i, k
    for k in range(1, finder.count):
        i = k
        while i and found[i].match.confidence > found[i - 1].match.confidence:
            found[i], found[i - 1] = found[i - 1], found[i]
            i -= 1


cdef pa_status find_objects(Finder* finder, const Probe* probe,
                            float min_confidence) noexcept nogil:
    cdef Scene* scene = &finder.scene
    cdef Context* context = &scene.buffers.context
    scene.probe, scene.min_confidence = probe, min_confidence
    # At a fixed scale nothing is tilted, so keypoints would only elect.
    cdef bint voting = not context.extractor.fixed_scale or context.table.count > ALL_SWEPT
    if not voting:
        skip_voting(&context.ballot, context.table)
    start_candidates(scene.candidates, context, voting)
    run_rounds(finder)
    settle_doubts(finder)
    if not scene.claim_count and not is_over(scene):
        seek_one(finder)
    drop_parts(finder)
    sort_found(finder)
    if context.report.wanted_count:
        return PA_INCOMPLETE
    return PA_CANCELLED if raised(context.cancel) else context.extractor.status
