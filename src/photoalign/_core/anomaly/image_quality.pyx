"""Whether an image is good enough to inspect, compared with the worst reference image."""

from libc.math cimport INFINITY, fabsf, logf, sqrtf

from photoalign._core.anomaly.canvas cimport ReferenceImage
from photoalign._core.imgproc.filters cimport estimate_quantile, get_sampling_step
from photoalign._core.imgproc.planes cimport compute_dot, count_pixels, get_layer
from photoalign._core.prepare cimport SRGB8, srgb_light
from photoalign._core.types cimport PA_UINT8

cdef enum:
    LAG_RATIO = 4  # between the coarse and the fine gradients that measure sharpness
    RESOLVED_DETAILS = 128  # along a side: the finest whose loss makes an image blurred
    MIN_CODE = 12  # an 8-bit image that stays below it is too dark

# Beyond the worst reference: this much more may be clipped or cut off by the frame, and this
# fraction of the sharpness must remain.
cdef float MAX_LOST_FRACTION = 0.15, MIN_SHARPNESS = 0.35

SRGB_GAMMA = 2.2  # by which decoding multiplies the result of `measure_contrast`


cdef float measure_clipping(pa_plane plane, pa_plane mask, FilterScratch* scratch) noexcept nogil:
    """Return the fraction of the mask that lies on a plateau at the maximum."""
    cdef float plateau = 0.985 * estimate_quantile(plane, mask, 0.99, scratch), count = 0, total = 0
    cdef Py_ssize_t i = 0, step = get_sampling_step(plane)
    while i < count_pixels(plane):
        count, total = count + mask.data[i] * (plane.data[i] >= plateau), total + mask.data[i]
        i += step
    return count / max(total, 1)


cdef float measure_contrast(const CanvasImage* image) noexcept nogil:
    cdef const float* luma = image.small.data
    cdef const float* visible = image.small_visible.data
    cdef Py_ssize_t i, below = image.small.width
    cdef float total = 0, count = 1e-6
    for i in range(count_pixels(image.small) - below):
        if visible[i] and visible[i + below]:
            total += fabsf(logf((luma[i + below] + 0.05) / (luma[i] + 0.05)))
            count += 1
    return total / count


cdef float measure_sharpness(pa_plane logs, pa_plane mask) noexcept nogil:
    """Return the energy of fine gradients over that of coarse ones, along the worse axis.

    It is 0 for a linear ramp.
    """
    cdef Py_ssize_t i, offset, size = count_pixels(logs), step = get_sampling_step(logs)
    cdef int axis, lag = <int>max(sqrtf(size) / RESOLVED_DETAILS + 0.5, 1)
    cdef float fine, coarse, sharpness = INFINITY
    for axis in range(2):
        i, offset, fine, coarse = 0, lag * (logs.width if axis else 1), 1e-9, 1e-9
        while i + LAG_RATIO * offset < size:
            if mask.data[i] and mask.data[i + LAG_RATIO * offset] and (
                    axis or i % logs.width + LAG_RATIO * lag < logs.width):
                fine += (logs.data[i + offset] - logs.data[i]) ** 2
                coarse += (logs.data[i + LAG_RATIO * offset] - logs.data[i]) ** 2
            i += step
        sharpness = min(sharpness, LAG_RATIO * LAG_RATIO * fine / coarse - 1)
    return sharpness


cdef Quality measure_quality(const CanvasImage* image, FilterScratch* scratch) noexcept nogil:
    cdef Quality quality
    cdef int channel
    quality.visible_fraction = (compute_dot(image.small_visible, image.small_visible)
                                / count_pixels(image.small))
    quality.brightness = image.level * estimate_quantile(image.luma, image.visible, 0.99, scratch)
    quality.clipped_fraction = measure_clipping(image.luma, image.visible, scratch)
    for channel in range(3 if image.has_colour else 0):
        quality.clipped_fraction = max(quality.clipped_fraction, measure_clipping(
            get_layer(image.colour, channel), image.small_visible, scratch))
    quality.sharpness = max(measure_sharpness(image.luma, image.visible), 1e-3)
    quality.contrast = measure_contrast(image)
    return quality


cdef bint is_too_dark(Quality quality, Quality worst, const pa_picture* source) noexcept nogil:
    cdef float min_brightness = (MIN_CODE / 255.0 if source.element == PA_UINT8
                                 else srgb_light(MIN_CODE) if <int>source.element == SRGB8
                                 else 1e-15)
    return quality.brightness < min(min_brightness, worst.brightness / 2)


cdef bint is_degraded(Quality quality, Quality worst) noexcept nogil:
    """Clipped, blurred, or cut off by the frame. An empty scene may seem to be, too."""
    return (quality.clipped_fraction > worst.clipped_fraction + MAX_LOST_FRACTION
            or quality.sharpness < MIN_SHARPNESS * worst.sharpness
            or quality.visible_fraction < (1 - MAX_LOST_FRACTION) * worst.visible_fraction)


def measure_reference_quality(ReferenceImage reference):
    """Return a reference image's Quality, as a dict."""
    cdef FilterScratch scratch
    reference.borrow_scratch(&scratch, 0)
    return measure_quality(&reference.image, &scratch)
