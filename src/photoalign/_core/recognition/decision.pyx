"""Deciding: how sure each class's best hypothesis is, how far the first leads, and the answer.

Evidence and margins are in units of what suffices. A match needs one of each, and the weaker of the
two, x, gives the confidence x / (1 + x).
"""

from libc.string cimport memset

from photoalign._core.decide cimport promote, rank, settle
from photoalign._core.imgproc.homography cimport side_of
from photoalign._core.proposals.proposal_options cimport PROPOSAL
from photoalign._core.recognition.hypotheses cimport SCANNED, clear
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.recognition.scoring cimport (
    compute_evidence, compute_patch_evidence, compute_score, compute_similarity,
)
from photoalign._core.retrieval.near_duplicates cimport are_near_duplicates
from photoalign._core.types cimport PA_CANDIDATES
from photoalign._core.views.view_model cimport aim, shape_differs


cdef float score_margin(const Hypothesis* first, const Hypothesis* second) noexcept nogil:
    if first.resized != second.resized:
        return RECOGNITION.plain * (second.resized - first.resized)
    return first.score - second.score


cdef void rank_classes(const ScoreModel* model, const Hypotheses* hypotheses, Depth depth,
                       Hypotheses* ranking) noexcept nogil:
    """Each class's best hypothesis of that depth, best first; after a scan, only two."""
    cdef const Hypothesis* each
    cdef Hypothesis* ranked = ranking.items
    cdef float score
    cdef int k, place
    clear(ranking)
    for k in range(hypotheses.count):
        each = &hypotheses.items[k]
        if each.depth < depth or depth == SCANNED and ranking.count > 1 and (
                each.null_scores[0] < 0):
            continue
        place = 0
        score = compute_score(model, each, depth)
        while place < ranking.count and ranked[place].owner != each.owner:
            place += 1
        if depth == SCANNED:
            place = min(place, 1)
        if place < ranking.count and score <= ranked[place].score:
            continue
        ranking.count = max(ranking.count, place + 1)
        while place and score > ranked[place - 1].score:
            ranked[place] = ranked[place - 1]
            place -= 1
        ranked[place] = each[0]
        ranked[place].score = score
    ranking.depth, ranking.crowded = depth, hypotheses.crowded and depth != SCANNED
    for k in range(ranking.count):
        ranked[k].margin = score_margin(ranked, ranked + k)
        ranked[k].similarity = compute_similarity(ranked + k, depth)
        ranked[k].patch_evidence = compute_patch_evidence(ranked + k, depth)
        ranked[k].evidence = compute_evidence(model, ranking, k)


cdef float certainty(const Hypotheses* ranking) noexcept nogil:
    cdef float least = 0 if ranking.crowded or not ranking.count else ranking.items[0].evidence
    cdef int k
    for k in range(1, ranking.count):
        least = min(least, ranking.items[k].margin)
    return least


cdef inline bint is_close(const Hypothesis* best, const Hypothesis* rival) noexcept nogil:
    if min(best.edges.rigid, rival.edges.rigid) > RECOGNITION.plain_edges and (
            rival.photometry.cast < best.photometry.cast - RECOGNITION.other_colour):
        return True  # both have the shape, and the rival has the colour
    if best.edges.elastic >= 0 and rival.margin > RECOGNITION.plain:
        return False  # the edges have told them apart
    if best.look.plain:
        return min(best.evidence, rival.evidence) > 1
    if rival.patch_evidence > max(RECOGNITION.close * best.patch_evidence, RECOGNITION.credible):
        return True
    return (best.evidence > RECOGNITION.credible
            and rival.similarity > RECOGNITION.duplicate_close * best.similarity
            and are_near_duplicates(best.look.signature, rival.look.signature))


cdef bint is_plain(const Hypotheses* ranking) noexcept nogil:
    """Whether a scan alone settles the matter."""
    return certainty(ranking) >= RECOGNITION.plain and not needs_edges(ranking) and not (
        ranking.count > 1 and is_close(ranking.items, ranking.items + 1))


cdef bint is_certain(const Hypotheses* ranking, float enough) noexcept nogil:
    """Whether, after verifying, a search for other placements has nothing to add."""
    return certainty(ranking) > enough or (
        ranking.count
        and max(ranking.items[0].evidence, ranking.items[0].patch_evidence) > RECOGNITION.found)


cdef bint needs_edges(const Hypotheses* ranking) noexcept nogil:
    """Whether patches alone misjudge the best view, or a rival at its pose."""
    cdef const Hypothesis* best = &ranking.items[0]
    cdef int index
    if not (ranking.count and best.similarity > RECOGNITION.worth_a_scan):
        return False
    for index in range(1, ranking.count):
        if ranking.items[index].look.plain and (
                ranking.items[index].similarity > RECOGNITION.close * best.similarity):
            return True
    return best.look.plain or best.look.varied


cdef bint is_located(const Hypotheses* ranking, Homography home, double aspect) noexcept nogil:
    """Whether a large part of the probe is much like a look, even if it is not that one."""
    cdef const Hypothesis* best = &ranking.items[0]
    if ranking.count and best.evidence > 0:
        return True
    if not ranking.count or shape_differs(&best.look.view, aspect, 0.02):
        return False
    return (best.edges.elastic > RECOGNITION.located
            or best.inliers > 2 * RECOGNITION.clear_inliers) and (
        side_of(aim(&best.look.view, best.placement)) > PROPOSAL.small * side_of(home))


cdef int gather_close(Hypotheses* ranking) noexcept nogil:
    """Move the close rivals up behind the best, and count them with it."""
    cdef Hypothesis* ranked = ranking.items
    cdef int i, k, close = 1
    for k in range(1, ranking.count):
        if is_close(ranked, ranked + k):
            for i in range(k, close, -1):
                ranked[i], ranked[i - 1] = ranked[i - 1], ranked[i]
            close += 1
    return close


cdef void list_scores(const Hypotheses* hypotheses, Depth depth, int classes,
                      float* scores) noexcept nogil:
    """Write each class's own score, as far as it has been measured."""
    cdef const Hypothesis* each
    cdef int k
    memset(scores, 0, classes * sizeof(float))
    for k in range(hypotheses.count):
        each = &hypotheses.items[k]
        scores[each.owner] = max(scores[each.owner], compute_similarity(each, depth))


cdef void decide(Hypotheses* ranking, int close, float* scores, int classes,
                 float min_confidence, pa_match* match) noexcept nogil:
    """Fill in the match. The first `close` classes of the ranking have had a second look.

    A class that was set aside for another, by that or as no rival, scores at most just below it.
    """
    cdef Hypothesis* ranked = ranking.items
    cdef int i, k, undecided = 1
    for k in range(1, close):
        undecided += ranked[k].margin < 1 <= ranked.evidence
        for i in range(k, 1, -1):
            if ranked[i].margin < ranked[i - 1].margin:
                ranked[i], ranked[i - 1] = ranked[i - 1], ranked[i]

    cdef bint chosen = ranking.count == 1 or ranked[1].margin > 0
    for k in range(classes if chosen and ranked.evidence > 0 else 0):
        if k != ranked.owner:
            scores[k] = min(scores[k], <float>0.9999 * scores[ranked.owner])
    rank(scores, classes, match)
    if chosen and (match.nearest >= 0 or ranked.evidence > 0):
        promote(match, ranked.owner, scores)
        match.nearest = ranked.owner
        for k in range(match.count):
            match.scores[k] = min(match.scores[k], match.scores[0])
    undecided = min(undecided, PA_CANDIDATES)
    for k in reversed(range(undecided if undecided > 1 else 0)):
        promote(match, ranked[k].owner, scores)
    match.ambiguous = undecided if undecided > 1 else 0
    cdef float level = max(certainty(ranking), 0)
    settle(match, level / (1 + level), min_confidence)
