"""Verifying: the best few hypotheses at twice the resolution, and against their own luck."""

from libc.math cimport fabs, log, sqrt
from libc.string cimport memcmp

from photoalign._core.features.patch_descriptors cimport COARSE_EDGES, FINE, FINE_EDGES, SCAN, Level
from photoalign._core.imgproc.homography cimport Homography, side_of
from photoalign._core.prepare cimport whole
from photoalign._core.recognition.context cimport FREE, map_to_original
from photoalign._core.recognition.hypotheses cimport (
    MOST_HYPOTHESES, MOST_RIVALS, SCANNED, VERIFIED, Depth, leaders, supposing,
)
from photoalign._core.recognition.photometry cimport compare_photometry
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.recognition.scoring cimport compute_similarity
from photoalign._core.registration.edge_alignment cimport edge_score
from photoalign._core.retrieval.class_votes cimport sum_class_votes
from photoalign._core.snapshot cimport want
from photoalign._core.views.occlusion cimport Claims
from photoalign._core.views.view_model cimport (
    FINE_PART, PARTS, aim, aspect_of, has_part, middle_score, null_score, refitted, rescore,
)

cdef enum:
    FEW = 3  # hypotheses that get a null score, which takes four times as long as a score


cdef bint is_at_hand(Context* context, int number, Part part) noexcept nogil:
    """Whether a part of a look has been fetched. If not, the report asks for it."""
    if has_part(context.table.looks[number], part):
        return True
    want(context.report, number * <int>PARTS + <int>part)
    return False


cdef void measure(Context* context, Hypothesis* hypothesis, Depth depth,
                  bint with_null) noexcept nogil:
    """Fill in what is still missing at one depth."""
    cdef Level level = SCAN if depth == SCANNED else FINE
    if hypothesis.depth < depth:
        hypothesis.scores[<int>depth] = rescore(
            hypothesis.look, hypothesis.placement, level, &context.extractor) - hypothesis.cost
        hypothesis.depth, hypothesis.rescaling = depth, compute_rescaling(context, hypothesis)
        context.report.work.verified += 1
    if hypothesis.middle_scores[<int>depth] == 1 and not (hypothesis.look.masked
                                                          or hypothesis.look.hollow):
        hypothesis.middle_scores[<int>depth] = middle_score(
            hypothesis.look, hypothesis.placement, level, &context.extractor)
    if with_null and hypothesis.null_scores[<int>depth] < 0:
        hypothesis.null_scores[<int>depth] = null_score(
            hypothesis.look, hypothesis.placement, level, &context.extractor)


cdef void measure_appearance(Context* context, Hypothesis* hypothesis) noexcept nogil:
    """Add the votes and, unless a grey image needs no more than its patches, the photometry."""
    cdef const Claims* claims = context.matcher.claims
    cdef Claims no_claims = Claims(whole(&context.extractor.probe.picture), NULL, 0)
    cdef Homography window = aim(&hypothesis.look.view, hypothesis.placement)
    hypothesis.votes = sum_class_votes(&context.team[0].ballot.class_votes, hypothesis.owner,
                                       map_to_original(context, window))
    if not hypothesis.has_photometry and (hypothesis.edges.elastic >= 0 or claims != NULL
                                          or context.original.picture.channels > 1):
        hypothesis.has_photometry = True
        hypothesis.photometry = compare_photometry(
            &hypothesis.look.thumbnail, &context.original, map_to_original(context, window), window,
            claims if claims else &no_claims)


cdef float compute_rescaling(const Context* context, const Hypothesis* hypothesis) noexcept nogil:
    """Return how far it is from its enrolled size, in pixels or as a fraction of the frame."""
    cdef double side = side_of(hypothesis.placement)
    cdef double enrolled = sqrt(<double>hypothesis.look.view.frame_width
                                * hypothesis.look.view.frame_height)
    return min(fabs(log(side * context.shrunk / enrolled)), fabs(log(side / side_of(context.home))))


cdef void measure_edges(Context* context, Hypothesis* hypothesis) noexcept nogil:
    if hypothesis.edges.elastic < 0:
        hypothesis.edges = edge_score(&context.matcher, &context.extractor, hypothesis.look,
                                      FINE_EDGES, hypothesis.placement)
    if hypothesis.coarse_edges < 0:
        hypothesis.coarse_edges = edge_score(&context.matcher, &context.extractor, hypothesis.look,
                                             COARSE_EDGES, hypothesis.placement).elastic


cdef void score_patches(Context* context, Hypothesis* hypothesis) noexcept nogil:
    """Measure a new hypothesis at both depths, without its luck or its edges."""
    hypothesis.scores[0] = rescore(hypothesis.look, hypothesis.placement, SCAN,
                                   &context.extractor) - hypothesis.cost
    measure(context, hypothesis, VERIFIED, False)


cdef void verify_one(Context* context, Hypothesis* hypothesis) noexcept nogil:
    """Measure all that there is of a hypothesis whose look is at hand."""
    if hypothesis.null_scores[0] < 0:
        hypothesis.scores[0] = rescore(hypothesis.look, hypothesis.placement, SCAN,
                                       &context.extractor) - hypothesis.cost
    measure(context, hypothesis, SCANNED, True)
    measure(context, hypothesis, VERIFIED, True)
    measure_edges(context, hypothesis)


cdef void measure_all(Context* context, Hypothesis** chosen, int count,
                      bint with_null) noexcept nogil:
    """A placement at a time, so that the probe's features are extracted once for each."""
    cdef int depth, i, k
    for depth in range(<int>VERIFIED + 1):
        for i in range(count):
            for k in range(i, count):
                if memcmp(&chosen[k].placement, &chosen[i].placement, sizeof(Homography)) == 0:
                    measure(context, chosen[k], <Depth>depth, with_null)


cdef void verify_scan(Context* context, Hypotheses* hypotheses) noexcept nogil:
    """Measure the luck of the class that scanned best, and of the next if it might matter."""
    cdef Hypothesis* best[2]
    cdef int k
    for k in range(leaders(hypotheses, 2, best)):
        if k == 0 or best[k].scores[0] > max(RECOGNITION.close * best[0].scores[0],
                                             RECOGNITION.plain * RECOGNITION.enough):
            measure(context, best[k], SCANNED, True)


cdef inline float total(const Hypothesis* hypothesis) noexcept nogil:
    return (hypothesis.scores[0] + hypothesis.scores[1]) / 2


cdef inline float tied_with(float score) noexcept nogil:
    return max(RECOGNITION.all_but_tied * score, RECOGNITION.more_than_luck)


cdef int list_proposed(Hypotheses* hypotheses, Hypothesis** proposed) noexcept nogil:
    """List those that edges or many keypoints support, however they scan, and count them."""
    cdef float max_inliers = 0
    cdef int index, count = 0
    for index in range(hypotheses.count):
        max_inliers = max(max_inliers, hypotheses.items[index].inliers)
    for index in range(hypotheses.count):
        if hypotheses.items[index].by_edges or 2 * hypotheses.items[index].inliers > max_inliers:
            proposed[count], count = hypotheses.items + index, count + 1
    return count


cdef bint verify(Context* context, Hypotheses* hypotheses, int classes,
                 bint with_edges) noexcept nogil:
    """Verify so many of the classes that scanned best, and any that are all but tied.

    False if the pictures of some must be fetched first. The report then lists them.
    """
    cdef Hypothesis* chosen[MOST_HYPOTHESES]
    cdef int i, k, count = leaders(hypotheses, MOST_RIVALS + 1, chosen)
    while count > classes and chosen[count - 1].scores[0] <= tied_with(chosen[0].scores[0]):
        count -= 1
    hypotheses.crowded, count = count > MOST_RIVALS, min(count, MOST_RIVALS)
    for k in range(count):
        is_at_hand(context, chosen[k].number, FINE_PART)
    cdef Hypothesis* proposed[MOST_HYPOTHESES]
    cdef int proposed_count = list_proposed(hypotheses, proposed)
    for k in range(proposed_count):
        is_at_hand(context, proposed[k].number, FINE_PART)
    if context.report.wanted_count:
        return False
    if classes > FEW:
        measure_all(context, chosen, count, False)
        for k in range(1, count):
            for i in range(k, 0, -1):
                if total(chosen[i]) > total(chosen[i - 1]):
                    chosen[i], chosen[i - 1] = chosen[i - 1], chosen[i]
        while count > FEW and total(chosen[count - 1]) < tied_with(total(chosen[0])):
            count -= 1
    measure_all(context, chosen, count, True)
    for k in range(count if with_edges else 0):
        measure_edges(context, chosen[k])
    measure_all(context, proposed, proposed_count, True)
    for k in range(proposed_count if with_edges else 0):
        measure_edges(context, proposed[k])
    for k in range(hypotheses.count):
        if hypotheses.items[k].null_scores[<int>VERIFIED] >= 0:
            measure_appearance(context, hypotheses.items + k)
    return True


cdef bint verify_every_look(Context* context, const Hypotheses* hypotheses, const Hypothesis* best,
                            float* scores) noexcept nogil:
    """Write every class's score in full: at its own best placement, or else at the `best` one.

    Edges count only for a close likeness, so only the listed looks have theirs compared.
    """
    cdef Hypothesis each
    cdef int k
    for k in range(context.table.count):
        is_at_hand(context, k, FINE_PART)
    if context.report.wanted_count:
        return False
    for k in range(context.table.classes):
        scores[k] = 0
    for k in range(hypotheses.count + context.table.count):
        if k < hypotheses.count:
            each = hypotheses.items[k]
            verify_one(context, &each)
        else:
            each = supposing(context.table, k - hypotheses.count, best.placement, best.cost)
            if scores[each.owner]:
                continue
            if context.mode == FREE:
                each.placement = refitted(&each.look.view, best.placement,
                                          aspect_of(&best.look.view))
            score_patches(context, &each)
        scores[each.owner] = max(scores[each.owner], compute_similarity(&each, VERIFIED))
    return True
