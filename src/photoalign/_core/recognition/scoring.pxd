from photoalign._core.recognition.hypotheses cimport Depth, Hypotheses, Hypothesis


cdef struct FeatureLog:
    # One row of LOG_COLUMNS floats per hypothesis of each decision, for fitting the weights.
    float* rows
    int row_count, capacity, decision_count


cdef struct ScoreModel:
    # A row of weights per feature for the ranking score, and then one for each acceptance term.
    const float* weights
    int row_count
    FeatureLog* log  # NULL unless features are being recorded


cdef float compute_similarity(const Hypothesis* hypothesis, Depth depth) noexcept nogil
cdef float compute_patch_evidence(const Hypothesis* hypothesis, Depth depth) noexcept nogil
cdef float compute_score(const ScoreModel* model, const Hypothesis* hypothesis,
                         Depth depth) noexcept nogil
cdef float compute_evidence(const ScoreModel* model, const Hypotheses* ranking,
                            int index) noexcept nogil
cdef void log_decision(const ScoreModel* model, const Hypotheses* hypotheses, Depth depth,
                       double pixel_size) noexcept nogil
