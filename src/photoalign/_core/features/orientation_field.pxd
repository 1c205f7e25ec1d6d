from photoalign._core.features.patch_descriptors cimport Extractor, Grid, Level
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.kernels cimport PA_EDGE_CELL, pa_plane
from photoalign._core.runtime.arena cimport Arena


cdef struct EdgeField:
    Grid grid  # in cells of PA_EDGE_CELL field pixels, each of 2x2 image pixels
    float* planes[2]
    float* image
    float* levels
    float* spare


cdef inline int height_of(Grid grid) noexcept nogil:
    return PA_EDGE_CELL * grid.rows


cdef inline int width_of(Grid grid) noexcept nogil:
    return PA_EDGE_CELL * grid.columns


cdef inline pa_plane image_of(const EdgeField* field, Grid grid) noexcept nogil:
    cdef int width = 2 * width_of(grid) + 2
    return pa_plane(field.image, 2 * height_of(grid) + 2, width, width)


cdef void lay_out_field(EdgeField* field, Grid largest, Arena* arena) noexcept nogil
cdef void gaussian_blur(const pa_plane* image, float sigma, float* spare) noexcept nogil
cdef void find_directions(EdgeField* field, Grid grid, const float* core,
                          bint plain) noexcept nogil
cdef void orient(EdgeField* field, Grid grid, const float* core, bint plain) noexcept nogil
cdef void extract_edges(EdgeField* field, Extractor* extractor, Homography to_picture, Level level,
                        Grid grid, const float* core, bint plain) noexcept nogil
