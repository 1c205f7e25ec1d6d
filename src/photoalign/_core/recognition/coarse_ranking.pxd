from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.recognition.context cimport Context
from photoalign._core.recognition.hypotheses cimport Hypotheses


cdef enum:
    WHOLE_TEMPLATE = 0  # as a number of blocks


cdef void scan_look(Context* context, int number, Homography placement, float cost,
                    Hypotheses* hypotheses) noexcept nogil
cdef void scan(Context* context, Homography placement, float cost, double aspect, double slack,
               int blocks, Hypotheses* hypotheses) noexcept nogil
