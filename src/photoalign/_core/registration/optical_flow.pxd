from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.imgproc.planes cimport PlaneOwner
from photoalign._core.imgproc.warp cimport Crop, Warp
from photoalign._core.kernels cimport pa_plane
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.runtime.arena cimport Arena


cdef enum:
    MAX_LEVELS = 5


cdef struct Pyramid:
    Crop crops[MAX_LEVELS]  # coarsest first
    pa_plane texture, products  # at the finest level; `products` has three layers
    pa_plane sums  # at the coarsest level
    FilterScratch* scratch


cdef class FlowEstimator(PlaneOwner):
    cdef pa_plane masks[MAX_LEVELS]
    cdef pa_plane templates[MAX_LEVELS]  # the mean texture, and its x and y derivatives
    cdef readonly int level_count
    cdef float aspect_ratio
    cdef public float max_deformation

    cdef void allocate_pyramid(self, Pyramid* pyramid, FilterScratch* scratch,
                               Arena* arena) noexcept nogil
    cdef void build_pyramid(self, Pyramid* pyramid, const Crop* crop,
                            Homography pose) noexcept nogil
    cdef pa_plane compute_texture(self, Pyramid* pyramid, int level, Warp warp) noexcept nogil
    cdef float compute_correlation(self, Pyramid* pyramid, int level, Warp warp) noexcept nogil
    cdef float estimate_flow(self, Pyramid* pyramid, Warp warp) noexcept nogil
    cdef void update_flow(self, Pyramid* pyramid, int level, Warp warp) noexcept nogil
    cdef float limit_deformation(self, pa_plane flow) noexcept nogil
