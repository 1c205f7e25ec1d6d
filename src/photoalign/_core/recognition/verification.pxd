from photoalign._core.recognition.context cimport Context
from photoalign._core.recognition.hypotheses cimport Hypotheses, Hypothesis
from photoalign._core.views.view_model cimport Part


cdef bint is_at_hand(Context* context, int number, Part part) noexcept nogil
cdef void score_patches(Context* context, Hypothesis* hypothesis) noexcept nogil
cdef void verify_one(Context* context, Hypothesis* hypothesis) noexcept nogil
cdef void verify_scan(Context* context, Hypotheses* hypotheses) noexcept nogil
cdef bint verify(Context* context, Hypotheses* hypotheses, int classes,
                 bint with_edges) noexcept nogil
cdef bint verify_every_look(Context* context, const Hypotheses* hypotheses, const Hypothesis* best,
                            float* scores) noexcept nogil
