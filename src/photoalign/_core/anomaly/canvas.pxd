from photoalign._core.features.cell_descriptors cimport Descriptor
from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.imgproc.planes cimport PlaneOwner
from photoalign._core.imgproc.warp cimport Crop, Warp
from photoalign._core.kernels cimport pa_plane
from photoalign._core.prepare cimport Probe
from photoalign._core.types cimport pa_picture, pa_status
from photoalign._core.runtime.arena cimport Arena


cdef struct CanvasImage:
    pa_plane luma, small  # linear, with a mean of 1 on `small_visible`
    pa_plane visible, small_visible  # masks of what is inspected and lies within the image
    pa_plane colour  # three layers in the shape and units of `small`
    bint has_colour
    float level  # the image's luma that has become 1


cdef class Canvas(PlaneOwner):
    cdef pa_plane mask, small_mask, shape, colour_shape
    cdef pa_plane usual  # small: the references' median luma, and then red, green and blue
    cdef float usual_level
    cdef pa_plane fringe  # small: how much of each pixel is uniform background, if inspected
    cdef readonly bint is_surface, has_colour
    cdef double frame_height, frame_width
    cdef readonly Descriptor descriptor

    cdef pa_plane get_shape(self, int height, int width) noexcept nogil
    cdef void allocate_image(self, CanvasImage* image, pa_plane shape, Arena* arena) noexcept nogil
    cdef void read_luma(self, const Crop* crop, Warp warp, const pa_picture* source,
                        FilterScratch* scratch, CanvasImage* image) noexcept nogil
    cdef pa_status read_colour(self, const Probe* probe, Warp warp, Crop* crop,
                               FilterScratch* scratch, CanvasImage* image) noexcept nogil


cdef class ReferenceImage:
    cdef CanvasImage image
    cdef Canvas canvas
    cdef object memory

    cdef Arena borrow_scratch(self, FilterScratch* scratch, size_t size) except *


cdef pa_plane get_described_shape(pa_plane shape) noexcept nogil
cdef pa_plane get_max_shape(const CanvasImage* image) noexcept nogil
