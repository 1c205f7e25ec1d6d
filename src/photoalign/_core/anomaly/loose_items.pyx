"""Counting a kit's loose items by their total area, after ComAD (Liu et al. 2023).

Items that lie anywhere are absent from the references' median image, so they are what deviates
from it. No cell shows that one is missing.
"""

from libc.math cimport fabsf, logf, sqrtf

from photoalign._core.imgproc.filters cimport blur_plane
from photoalign._core.imgproc.planes cimport (
    compute_maximum, count_pixels, fill_plane, get_layer, scale_plane,
)


cdef void measure_deviation(pa_plane layers, pa_plane usual, int layer_count, pa_plane out,
                            FilterScratch* scratch) noexcept nogil:
    """out = the squared distance between the roots of both stacks. Its next layer is scratch."""
    cdef pa_plane difference = get_layer(out, 1)
    cdef Py_ssize_t i, size = count_pixels(out)
    cdef int layer
    fill_plane(out, 0)
    for layer in range(layer_count):
        for i in range(size):
            difference.data[i] = (sqrtf(max(layers.data[layer * size + i], 0))
                                  - sqrtf(max(usual.data[layer * size + i], 0)))
        blur_plane(difference, 1, scratch)
        for i in range(size):
            out.data[i] += difference.data[i] * difference.data[i]


cdef float segment_items(pa_plane deviation, float contrast) noexcept nogil:
    """Replace the deviation by a soft mask of the items, and return the log of its mean."""
    cdef Py_ssize_t i
    cdef float square, total = 1e-3
    for i in range(count_pixels(deviation)):
        square = deviation.data[i] * deviation.data[i]
        deviation.data[i] = square / (square + contrast * contrast)
        total += deviation.data[i]
    return logf(total / count_pixels(deviation))


def measure_log_area(deviation, float contrast):
    """Return the log of the fraction of a (rows, columns) deviation that its items cover."""
    cdef float[:, ::1] values = deviation.copy()
    return segment_items(
        pa_plane(&values[0, 0], values.shape[0], values.shape[1], values.shape[1]), contrast)


cdef void score_loose_items(LooseItems items, pa_plane deviation) noexcept nogil:
    """Replace the deviation by an anomaly map, in which every item has the score of their area."""
    cdef float score = fabsf(segment_items(deviation, items.contrast) - items.log_area)
    scale_plane(deviation, score / items.tolerance / max(compute_maximum(deviation), 1e-9))
