"""The canvas: the grid on which a class's reference images and a probe are compared."""

import numpy as np

from libc.math cimport round, sqrt

from photoalign._core.batch cimport Batch, check
from photoalign._core.features.filter_bank cimport CELL_SIZE
from photoalign._core.imgproc.filters cimport allocate_filter_scratch, resize_plane
from photoalign._core.imgproc.planes cimport (
    allocate_planes, compute_masked_mean, copy_to_array, count_pixels, divide_by_level, get_layer,
    make_shape, mix_layers, threshold_plane, view_as,
)
from photoalign._core.imgproc.warp cimport (
    allocate_crop, clear_outside_image, read_crop, unpack_warp, warp_crop,
)
from photoalign._core.imgproc.homography cimport compose, side_of, stretch
from photoalign._core.prepare cimport LUMA
from photoalign._core.snapshot cimport in_proportion
from photoalign._core.types cimport PA_FLOAT32, PA_OK, pa_workspace
from photoalign._core.runtime.arena cimport lent, measuring, opened

from photoalign._core.prepare import LUMA_WEIGHTS

cdef float[3] RGB_WEIGHTS = LUMA_WEIGHTS
# The descriptor sees an object in this range of pixels, and a surface in at least the last.
cdef double MIN_DESCRIBED_PIXELS = 384 * 384, MAX_DESCRIBED_PIXELS = 512 * 512
cdef double MIN_SURFACE_PIXELS = 256 * 256
cdef double MAX_GROWTH = 16  # of a surface's canvas, in area, for a probe of another shape
cdef double ROWS_PER_COLOUR_ROW = 4  # of the image are read; colour needs no more


cdef pa_plane scale_to_cells(double height, double width, double min_pixels,
                             double max_pixels) noexcept nogil:
    """Return the nearest shape in whole cells whose area is within those bounds."""
    cdef double zoom = sqrt(min(max(height * width, min_pixels), max_pixels) / (height * width))
    return make_shape(CELL_SIZE * <int>max(round(height * zoom / CELL_SIZE), 2),
                      CELL_SIZE * <int>max(round(width * zoom / CELL_SIZE), 2))


cdef pa_plane get_described_shape(pa_plane shape) noexcept nogil:
    """Return the shape in which an object's canvas is given to the descriptor."""
    return scale_to_cells(shape.height, shape.width, MIN_DESCRIBED_PIXELS, MAX_DESCRIBED_PIXELS)


cdef pa_picture skip_rows(pa_picture image, int step) noexcept nogil:
    image.data = <const char*>image.data + step // 2 * image.row_stride
    image.height = (image.height - step // 2 + step - 1) // step
    image.row_stride *= step
    return image


cdef class Canvas(PlaneOwner):
    """`mask` and `small_mask` select what is inspected. Light is measured in the second's shape.

    Colour is read in `colour_size`, which is None for a grey class. A surface has a `frame_size`,
    that of a typical reference image, which fills the canvas.
    """

    def __init__(self, Descriptor descriptor, size, mask, small_mask, fringe, colour_size,
                 frame_size):
        self.descriptor, self.shape = descriptor, make_shape(size[0], size[1])
        self.mask = self.store_plane("mask", mask)
        self.small_mask = self.store_plane("small_mask", small_mask)
        self.fringe = self.store_plane("fringe", fringe)
        self.has_colour, self.is_surface = colour_size is not None, frame_size is not None
        if self.has_colour:
            self.colour_shape = make_shape(colour_size[0], colour_size[1])
        if self.is_surface:
            self.frame_height, self.frame_width = frame_size

    def set_usual_image(self, layers, float level):
        """Set the small luma and colour that illumination is measured against, and their level."""
        self.usual, self.usual_level = self.store_plane("usual", layers), level

    cdef pa_plane get_shape(self, int height, int width) noexcept nogil:
        """For an image of that size. A surface in another shape keeps its scale."""
        if not self.is_surface:
            return self.shape
        cdef double pixels = max(count_pixels(self.shape), MIN_SURFACE_PIXELS)
        if in_proportion(height, width, self.frame_height, self.frame_width):
            return scale_to_cells(self.frame_height, self.frame_width, pixels, pixels)
        cdef double zoom = sqrt(pixels / (self.frame_height * self.frame_width))
        return scale_to_cells(zoom * height, zoom * width, 0, MAX_GROWTH * pixels)

    cdef void allocate_image(self, CanvasImage* image, pa_plane shape, Arena* arena) noexcept nogil:
        image.luma = allocate_planes(arena, shape, 1)
        image.visible = allocate_planes(arena, shape, 1)
        image.small = allocate_planes(arena, self.small_mask, 1)
        image.small_visible = allocate_planes(arena, self.small_mask, 1)
        image.colour = allocate_planes(arena, self.small_mask, 4)  # the last is scratch

    cdef void read_luma(self, const Crop* crop, Warp warp, const pa_picture* source,
                        FilterScratch* scratch, CanvasImage* image) noexcept nogil:
        warp_crop(crop, warp, image.luma)
        resize_plane(image.luma, image.small, scratch)
        resize_plane(self.mask, image.visible, scratch)
        threshold_plane(image.visible, 0.5)
        resize_plane(self.small_mask, image.small_visible, scratch)
        clear_outside_image(image.visible, warp, source)
        clear_outside_image(image.small_visible, warp, source)
        image.level = max(compute_masked_mean(image.small, image.small_visible), 1e-20)
        divide_by_level(image.luma, image.level)
        divide_by_level(image.small, image.level)
        image.has_colour = False

    cdef pa_status read_colour(self, const Probe* probe, Warp warp, Crop* crop,
                               FilterScratch* scratch, CanvasImage* image) noexcept nogil:
        """After `read_luma`, if both the class and the probe have colour. Overwrites `crop`."""
        if not self.has_colour or probe.picture.channels < 3:
            return PA_OK
        cdef pa_plane scratch_layer = get_layer(image.colour, 3)
        cdef pa_plane coarse = view_as(scratch_layer, self.colour_shape)
        cdef double row_step = side_of(warp.homography) / sqrt(count_pixels(coarse))
        cdef int channel
        cdef int step = <int>min(max(row_step / ROWS_PER_COLOUR_ROW, 1), probe.picture.height)
        cdef Probe sparse = probe[0]
        sparse.picture = skip_rows(probe.picture, step)
        if probe.ambient.data:
            sparse.ambient = skip_rows(probe.ambient, step)
        warp.homography = compose(stretch(1, 1.0 / step, 0, 0), warp.homography)
        # Twice the resolution in the crop keeps the interpolation's blur small.
        cdef pa_plane crop_shape = make_shape(min(2 * coarse.height, image.luma.height),
                                              min(2 * coarse.width, image.luma.width))
        cdef pa_status status
        for channel in range(3):
            status = read_crop(crop, &sparse, warp.homography, channel, crop_shape, scratch)
            if status != PA_OK:
                return status
            warp_crop(crop, warp, coarse)
            resize_plane(coarse, get_layer(image.colour, channel), scratch)
        mix_layers(image.colour, 3, RGB_WEIGHTS, scratch_layer)
        cdef float level = compute_masked_mean(scratch_layer, image.small_visible)
        for channel in range(3):
            divide_by_level(get_layer(image.colour, channel), level)
        image.has_colour = True
        return PA_OK


cdef class ReferenceImage:
    """An enrolled image of `frame_size` on a canvas, from its stored luma and colour.

    `unit` is the luma of the value 1 in `luma`.
    """

    def __init__(self, Canvas canvas, frame_size, Batch luma, tuple luma_warp, float unit,
                 Batch colour=None, tuple colour_warp=None):
        cdef pa_plane shape = canvas.get_shape(frame_size[0], frame_size[1])
        cdef Arena arena = measuring()
        canvas.allocate_image(&self.image, shape, &arena)
        self.canvas, self.memory = canvas, np.empty(arena.used, np.uint8)
        cdef unsigned char[::1] memory = self.memory
        cdef pa_workspace workspace = pa_workspace(&memory[0], arena.used, NULL)
        arena = opened(&workspace)
        canvas.allocate_image(&self.image, shape, &arena)

        cdef pa_picture bounds = luma.first.picture
        if colour is not None:
            bounds.height = max(bounds.height, colour.first.picture.height)
            bounds.width = max(bounds.width, colour.first.picture.width)
        cdef Crop crop
        cdef FilterScratch scratch
        arena = measuring()
        for has_memory in False, True:
            arena = lent(arena.used) if has_memory else arena
            allocate_filter_scratch(&scratch, get_max_shape(&self.image), &bounds, &arena)
            allocate_crop(&crop, shape, &bounds, &arena)
        cdef Warp warp = unpack_warp(luma_warp)
        check(read_crop(&crop, &luma.first, warp.homography, LUMA, shape, &scratch), 0)
        canvas.read_luma(&crop, warp, &luma.first.picture, &scratch, &self.image)
        self.image.level *= unit
        if colour is not None:
            check(canvas.read_colour(&colour.first, unpack_warp(colour_warp), &crop, &scratch,
                                     &self.image), 0)

    @property
    def level(self):
        return self.image.level

    def get_luma(self):
        return copy_to_array(self.image.luma)

    def get_small_layers(self):
        """Return luma, and then red, green and blue if the image has them."""
        luma = copy_to_array(self.image.small, 1)
        if not self.image.has_colour:
            return luma
        return np.concatenate([luma, copy_to_array(self.image.colour, 3)])

    cdef Arena borrow_scratch(self, FilterScratch* scratch, size_t size) except *:
        """Allocate `scratch` in this thread's workspace, and return `size` bytes more."""
        cdef pa_picture no_image = pa_picture(NULL, PA_FLOAT32, 1, 1, 1, 0, 0, 0)
        cdef Arena arena = measuring()
        allocate_filter_scratch(scratch, get_max_shape(&self.image), &no_image, &arena)
        arena = lent(arena.used + size)
        allocate_filter_scratch(scratch, get_max_shape(&self.image), &no_image, &arena)
        return arena


cdef pa_plane get_max_shape(const CanvasImage* image) noexcept nogil:
    """Return a shape that bounds every plane of that image and of its features."""
    cdef pa_plane described = get_described_shape(image.luma)
    return make_shape(max(image.luma.height, image.small.height, described.height),
                      max(image.luma.width, image.small.width, described.width))
