"""The score that ranks hypotheses, and the evidence that accepts one, for `identify` and `find`.

Both weigh the same features, by the weights that bench/fit_score.py fits. The score is linear. The
evidence is a soft maximum of a few linear terms, since one strong kind of evidence suffices. Each
is a log odds, in units of LOG_ODDS_UNIT, and a match needs an evidence and a margin of 1.
"""

from libc.math cimport INFINITY, asinhf, expf, log1pf, sqrtf

from photoalign._core.features.patch_descriptors cimport FINE_EDGES, Grid
from photoalign._core.imgproc.homography cimport Point, apply, side_of
from photoalign._core.recognition.hypotheses cimport are_disjoint
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.views.view_model cimport aim, reliability
from photoalign._core.views.view_options cimport VIEW


cdef struct Features:
    # Each is scaled to span a few units, and is 0 if it has not been measured.
    float bias
    float patch_score, null_score, patch_excess, patch_evidence, centre_score, centre_deficit
    float has_edges, strong_edges, rigid_core_edges, elastic_core_edges, unshared_edges
    float coarse_edges
    float luma_correlation, strong_luma_correlation
    float chroma_correlation, chroma_residual, colour_cast, colour_histogram
    float shared_votes, exclusive_votes, inliers
    float hidden_fraction, smallness, rescaling, is_textureless, is_varied
    float lead, rival_votes  # relative to the other classes at its position; for the evidence only


cdef enum:
    LOG_HEADER = 5  # decision index, class index, and the x, y and side of the object
    FULL_GRID_SIDE = 18  # cells of the fine edge field, unless the object is small

cdef int FEATURE_COUNT = sizeof(Features) // sizeof(float)
cdef float UNIT = 2
cdef Features NO_FEATURES

FEATURE_NAMES = tuple(<dict>NO_FEATURES)
LOG_COLUMNS, LOG_ODDS_UNIT = LOG_HEADER + FEATURE_COUNT, UNIT


cdef inline float average_to(const float* values, Depth depth) noexcept nogil:
    return (values[0] + values[<int>depth]) / 2


cdef inline float compute_centre_deficit(const Hypothesis* hypothesis, Depth depth) noexcept nogil:
    """Return how much less the centre scores than it would on the object, even if occluded."""
    return max(VIEW.middle_share * average_to(&hypothesis.scores[0], depth) - VIEW.middle_slack
               - average_to(&hypothesis.middle_scores[0], depth), 0)


cdef inline float get_null_score(const Hypothesis* hypothesis, Depth depth) noexcept nogil:
    """Until it is measured, it is taken to explain all of the patches' score."""
    if hypothesis.null_scores[<int>depth] < 0:
        return max(average_to(&hypothesis.scores[0], depth), 0) / RECOGNITION.null_weight
    return average_to(&hypothesis.null_scores[0], depth)


cdef inline float compute_patch_excess(const Hypothesis* hypothesis, Depth depth) noexcept nogil:
    return 0 if hypothesis.look.plain else reliability(hypothesis.look) * (
        average_to(&hypothesis.scores[0], depth)
        - RECOGNITION.null_weight * get_null_score(hypothesis, depth))


cdef float compute_similarity(const Hypothesis* hypothesis, Depth depth) noexcept nogil:
    """Return the better of the patch and edge scores, from 0 to 1. No other class affects it."""
    cdef float edges = max(hypothesis.edges.elastic - RECOGNITION.edge_chance, 0) / (
        1 - RECOGNITION.edge_chance)
    if hypothesis.look.plain and hypothesis.edges.elastic >= 0:
        return edges
    return max(average_to(&hypothesis.scores[0], depth), edges)


cdef float compute_patch_evidence(const Hypothesis* hypothesis, Depth depth) noexcept nogil:
    """Return the patches' score beyond chance; 1 admits about 1% of impostors."""
    if compute_centre_deficit(hypothesis, depth) > 0:
        return 0
    return compute_patch_excess(hypothesis, depth) / (
        RECOGNITION.varied_enough if hypothesis.look.varied else RECOGNITION.enough)


cdef inline float compute_rival_weight(const Hypothesis* hypothesis) noexcept nogil:
    """Return what it means to beat the other classes: nothing for one, nearly 1 for dozens."""
    return max(hypothesis.class_count - 1, 0) / <float>(hypothesis.class_count + 8)


cdef inline float compute_exclusive_votes(const Hypothesis* hypothesis) noexcept nogil:
    """The fewer the classes, the further one of them leads the rest by chance."""
    cdef float count = max(hypothesis.class_count, 1)
    cdef float mean_lead = hypothesis.votes.exclusive / (hypothesis.votes.weight + 30)
    return 30 * sqrtf(max(mean_lead - 0.04 / (count * sqrtf(count)), 0)
                      * compute_rival_weight(hypothesis))


cdef void add_patch_features(const Hypothesis* hypothesis, Depth depth,
                             Features* features) noexcept nogil:
    cdef float patches = average_to(&hypothesis.scores[0], depth)
    cdef float scale = 0 if hypothesis.look.plain else 10
    features.patch_score = scale * reliability(hypothesis.look) * patches
    features.null_score = scale * reliability(hypothesis.look) * get_null_score(hypothesis, depth)
    features.patch_excess = asinhf(30 * max(compute_patch_excess(hypothesis, depth), -0.02))
    features.patch_evidence = 2 * asinhf(compute_patch_evidence(hypothesis, depth) / 2)
    features.centre_score = scale * (patches if hypothesis.look.masked else min(
        average_to(&hypothesis.middle_scores[0], depth), 1.3 * patches))
    features.centre_deficit = 30 * min(compute_centre_deficit(hypothesis, depth), 0.1)


cdef void add_edge_features(const Hypothesis* hypothesis, Features* features) noexcept nogil:
    features.has_edges = 1
    features.strong_edges = 10 * max(hypothesis.edges.rigid - 0.4, 0)
    features.rigid_core_edges = 5 * hypothesis.edges.core_rigid
    features.elastic_core_edges = 5 * hypothesis.edges.core_elastic
    features.unshared_edges = 5 * hypothesis.edges.unshared
    # On the coarse field an outline spreads into the core, so the fine core must agree somewhat.
    cdef float coarse = min(max(hypothesis.coarse_edges, 0), hypothesis.edges.core_rigid + 0.6)
    features.coarse_edges = 5 * coarse


cdef void add_colour_features(const Hypothesis* hypothesis, Features* features) noexcept nogil:
    """Each is centred, so that a grey image is neither favoured nor penalised."""
    features.chroma_correlation = 2 * hypothesis.photometry.chroma_correlation
    features.chroma_residual = 10 * (hypothesis.photometry.chroma_residual - 0.08)
    features.colour_cast = 2 * min(hypothesis.photometry.cast, 2)
    features.colour_histogram = 3 * (hypothesis.photometry.histogram_similarity - 0.5)


cdef Features compute_features(const Hypothesis* hypothesis, Depth depth) noexcept nogil:
    cdef Features features = NO_FEATURES
    cdef Grid grid = hypothesis.look.view.grids[<int>FINE_EDGES]
    features.bias = 1
    add_patch_features(hypothesis, depth, &features)
    if hypothesis.edges.elastic >= 0:
        add_edge_features(hypothesis, &features)
    if hypothesis.photometry.has_colour:
        add_colour_features(hypothesis, &features)
    features.luma_correlation = 2 * hypothesis.photometry.luma_correlation
    features.strong_luma_correlation = 10 * max(hypothesis.photometry.luma_correlation - 0.8, 0)
    features.shared_votes = 100 * sqrtf(hypothesis.votes.shared / (hypothesis.votes.weight + 30)
                                        * compute_rival_weight(hypothesis))
    features.exclusive_votes = compute_exclusive_votes(hypothesis)
    features.inliers = log1pf(max(hypothesis.inliers / 4 - 1, 0))
    features.hidden_fraction = 4 * hypothesis.photometry.hidden_fraction
    features.smallness = 3 * max(1 - sqrtf(grid.rows * grid.columns) / FULL_GRID_SIDE, 0)
    features.rescaling = 5 * min(hypothesis.rescaling, 0.3)
    features.is_textureless, features.is_varied = hypothesis.look.plain, hypothesis.look.varied
    return features


cdef inline float weigh_features(const ScoreModel* model, int row,
                                 const Features* features) noexcept nogil:
    cdef float total = 0
    cdef int index
    for index in range(FEATURE_COUNT):
        total += model.weights[row * FEATURE_COUNT + index] * (<const float*>features)[index]
    return total


cdef float compute_score(const ScoreModel* model, const Hypothesis* hypothesis,
                         Depth depth) noexcept nogil:
    cdef Features features = compute_features(hypothesis, depth)
    return weigh_features(model, 0, &features) / UNIT


cdef float compute_evidence(const ScoreModel* model, const Hypotheses* ranking,
                            int index) noexcept nogil:
    """Return the evidence that the probe shows one of the ranked classes, and no unknown object."""
    cdef const Hypothesis* hypothesis = &ranking.items[index]
    cdef Features features = compute_features(hypothesis, ranking.depth)
    cdef float term, lead = INFINITY, log_odds = -1e4
    cdef int row, rival
    for rival in range(ranking.count):
        if rival != index and not are_disjoint(hypothesis, &ranking.items[rival]):
            lead = min(lead, UNIT * (hypothesis.score - ranking.items[rival].score))
            features.rival_votes = max(features.rival_votes,
                                       compute_exclusive_votes(&ranking.items[rival]))
    if lead < INFINITY:
        features.lead = min(max(lead, 0), 10) / 2 * compute_rival_weight(hypothesis)
    for row in range(1, model.row_count):
        term = weigh_features(model, row, &features)
        log_odds = max(log_odds, term) + log1pf(expf(-abs(log_odds - term)))
    return log_odds / UNIT


cdef void log_decision(const ScoreModel* model, const Hypotheses* hypotheses, Depth depth,
                       double pixel_size) noexcept nogil:
    """Append the hypotheses of that `depth` to the model's log, which is not thread-safe.

    In place of the lead, which depends on the weights, a row has the factor that it is scaled by.
    """
    cdef FeatureLog* log = model.log
    cdef const Hypothesis* hypothesis
    cdef Features features
    cdef float* row
    cdef Point centre
    cdef int index
    if not log:
        return
    for index in range(hypotheses.count):
        hypothesis = &hypotheses.items[index]
        if hypothesis.depth < depth or log.row_count == log.capacity:
            continue
        row = log.rows + <size_t>log.row_count * (LOG_HEADER + FEATURE_COUNT)
        centre = apply(aim(&hypothesis.look.view, hypothesis.placement), 0.5, 0.5)
        row[:LOG_HEADER] = [
            log.decision_count, hypothesis.owner, pixel_size * centre.x, pixel_size * centre.y,
            pixel_size * side_of(aim(&hypothesis.look.view, hypothesis.placement))]
        features = compute_features(hypothesis, depth)
        features.lead = compute_rival_weight(hypothesis)
        (<Features*>(row + <int>LOG_HEADER))[0] = features
        log.row_count += 1
    log.decision_count += 1
