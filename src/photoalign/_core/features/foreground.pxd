from photoalign._core.kernels cimport pa_plane
from photoalign._core.runtime.arena cimport Arena


cdef enum:
    GROUND = 0  # as a label; the objects count from 1


cdef struct Foreground:
    pa_plane image
    float* slope
    int* labels
    int* queue


cdef struct Blob:
    double area, x, y, radius  # twice the root mean square distance from its centre


cdef void lay_out_foreground(Foreground* found, int height, int width, Arena* arena) noexcept nogil
cdef int find_blobs(Foreground* found, Blob* largest, int most) noexcept nogil
