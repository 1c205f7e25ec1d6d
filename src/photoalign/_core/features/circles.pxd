from photoalign._core.features.patch_descriptors cimport Grid
from photoalign._core.runtime.arena cimport Arena


cdef struct Circle:
    float score  # how well the edges along it follow it; a clean outline has about 0.45
    float weakest  # the same along its worst quarter
    float x, y, radius


cdef float* take_circle_scratch(Grid largest, Arena* arena) noexcept nogil
cdef int find_circles(const float** planes, Grid grid, int least, int most, float* scratch,
                      Circle* best) noexcept nogil
