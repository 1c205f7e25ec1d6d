from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.recognition.hypotheses cimport Depth, Hypotheses, Hypothesis
from photoalign._core.recognition.scoring cimport ScoreModel
from photoalign._core.types cimport pa_match


cdef float score_margin(const Hypothesis* first, const Hypothesis* second) noexcept nogil
cdef void rank_classes(const ScoreModel* model, const Hypotheses* hypotheses, Depth depth,
                       Hypotheses* ranking) noexcept nogil
cdef float certainty(const Hypotheses* ranking) noexcept nogil
cdef bint is_plain(const Hypotheses* ranking) noexcept nogil
cdef bint is_certain(const Hypotheses* ranking, float enough) noexcept nogil
cdef bint needs_edges(const Hypotheses* ranking) noexcept nogil
cdef bint is_located(const Hypotheses* ranking, Homography home, double aspect) noexcept nogil
cdef int gather_close(Hypotheses* ranking) noexcept nogil
cdef void list_scores(const Hypotheses* hypotheses, Depth depth, int classes,
                      float* scores) noexcept nogil
cdef void decide(Hypotheses* ranking, int close, float* scores, int classes,
                 float min_confidence, pa_match* match) noexcept nogil
