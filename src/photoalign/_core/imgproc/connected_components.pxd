from photoalign._core.kernels cimport pa_plane
from photoalign._core.runtime.arena cimport Arena


cdef enum:
    BACKGROUND = 0
    UNVISITED = -1


cdef struct LabelGrid:
    int* labels
    int* members  # the pixel indexes of the last component that was filled
    int height, width


cdef LabelGrid allocate_label_grid(Arena* arena, pa_plane shape) noexcept nogil
cdef void mark_foreground(LabelGrid* grid, pa_plane plane, float factor) noexcept nogil
cdef int find_unvisited(const LabelGrid* grid, int start) noexcept nogil
cdef int fill_component(const LabelGrid* grid, int seed, int label, int max_gap) noexcept nogil
