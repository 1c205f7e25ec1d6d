from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.recognition.hypotheses cimport Hypotheses


cdef void keep_rivals(Hypotheses* ranking, Homography home) noexcept nogil
