from photoalign._core.kernels cimport pa_plane
from photoalign._core.runtime.arena cimport Arena


cdef enum:
    DESCRIPTOR_LENGTH = 400  # of a keypoint's descriptor, as a vector


cdef struct Keypoint:
    float x, y, size, angle


cdef struct Detector:
    pa_plane image  # to be filled before detecting
    float* next
    float* spare
    Keypoint* points  # finest first
    int* descriptors
    int count


cdef void lay_out_detector(Detector* detector, int height, int width, Arena* arena) noexcept nogil
cdef void detect(Detector* detector, float zoom_step, int tile) noexcept nogil
