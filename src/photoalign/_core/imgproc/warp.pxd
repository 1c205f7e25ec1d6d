from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.kernels cimport pa_plane
from photoalign._core.imgproc.homography cimport Homography, Point
from photoalign._core.prepare cimport Box, Probe
from photoalign._core.types cimport pa_picture, pa_status
from photoalign._core.runtime.arena cimport Arena


cdef struct Warp:
    # From the unit square to an image's pixels: a smooth flow, and then a homography.
    Homography homography
    pa_plane flow  # layers x and y, in the square's units; no flow if its data is NULL


cdef struct Crop:
    # A box of an image, averaged to the resolution at which it will be sampled.
    pa_plane plane
    Box box
    size_t capacity  # in floats


cdef inline Warp make_warp(Homography homography) noexcept nogil:
    return Warp(homography, pa_plane(NULL, 0, 0, 0))


cdef Warp unpack_warp(tuple parts) except *
cdef tuple pack_warp(Warp warp)
cdef Point apply_inverse(const Warp* warp, const Homography* inverse_homography, double x,
                         double y) noexcept nogil
cdef Box compute_bounds(Warp warp, Box box) noexcept nogil
cdef void allocate_crop(Crop* crop, pa_plane shape, const pa_picture* image,
                        Arena* arena) noexcept nogil
cdef pa_status read_crop(Crop* crop, const Probe* probe, Homography pose, int channel,
                         pa_plane shape, FilterScratch* scratch) noexcept nogil
cdef void shrink_crop(const Crop* source, Homography pose, pa_plane shape, FilterScratch* scratch,
                      Crop* crop) noexcept nogil
cdef void warp_crop(const Crop* crop, Warp warp, pa_plane out) noexcept nogil
cdef void clear_outside_image(pa_plane mask, Warp warp, const pa_picture* image) noexcept nogil
cdef void unwarp_plane(pa_plane plane, Warp warp, pa_plane out) noexcept nogil
cdef Box within(Box box, double grow, const pa_picture* picture) noexcept nogil
cdef Box in_whole_pixels(Box box) noexcept nogil
cdef void warp_from(const pa_plane* plane, Box box, Homography to_picture,
                    const pa_plane* out, bint spline=*) noexcept nogil
