"""Coarse features of shape: rectified derivatives of a log image's pyramid, averaged per cell.

They complement the cell descriptors, which respond more to fine detail such as dust.
"""

from libc.math cimport fabsf, sqrtf

from photoalign._core.imgproc.filters cimport LOG_OFFSET, blur_plane, resize_plane
from photoalign._core.imgproc.planes cimport (
    add_scaled, allocate_planes, compute_log, copy_plane, count_pixels, fill_plane, get_layer,
    make_shape, scale_plane, view_as,
)

cdef enum:
    DERIVATIVE_COUNT = 8

# 3x3 kernels, times 8: the first derivative and then the second, each in four directions.
cdef float[DERIVATIVE_COUNT][9] KERNELS = [
    [-1, 0, 1, -2, 0, 2, -1, 0, 1], [-1, -2, -1, 0, 0, 0, 1, 2, 1],
    [-1.41, -1.41, 0, -1.41, 0, 1.41, 0, 1.41, 1.41],
    [0, 1.41, 1.41, -1.41, 0, 1.41, -1.41, -1.41, 0],
    [2, -4, 2, 4, -8, 4, 2, -4, 2], [2, 4, 2, -4, -8, -4, 2, 4, 2],
    [4, 0, 0, 0, -8, 0, 0, 0, 4], [0, 0, 4, 0, -8, 0, 4, 0, 0],
]


cdef FilterBank allocate_filter_bank(pa_plane luma, Arena* arena) noexcept nogil:
    cdef FilterBank bank
    cdef pa_plane cells = make_shape(luma.height // CELL_SIZE, luma.width // CELL_SIZE)
    cdef int level
    for level in range(3):
        bank.levels[level] = allocate_planes(
            arena, make_shape(luma.height >> level + 1, luma.width >> level + 1), 1)
    bank.buffer = allocate_planes(arena, bank.levels[0], 3)
    bank.features = allocate_planes(arena, cells, FILTER_BANK_SIZE)
    return bank


cdef void convolve_3x3(pa_plane image, const float* kernel, pa_plane out) noexcept nogil:
    """The border of `out` is 0."""
    cdef float k[9]
    cdef const float* upper
    cdef const float* middle
    cdef const float* lower
    cdef float* row
    cdef Py_ssize_t x, y
    for x in range(9):
        k[x] = kernel[x] / 8
    fill_plane(out, 0)
    for y in range(1, image.height - 1):
        middle, row = image.data + y * image.width, out.data + y * image.width
        upper, lower = middle - image.width, middle + image.width
        for x in range(1, image.width - 1):
            row[x] = (k[0] * upper[x - 1] + k[1] * upper[x] + k[2] * upper[x + 1]
                      + k[3] * middle[x - 1] + k[4] * middle[x] + k[5] * middle[x + 1]
                      + k[6] * lower[x - 1] + k[7] * lower[x] + k[8] * lower[x + 1])


cdef void pool_response(pa_plane response, FilterScratch* scratch, pa_plane out) noexcept nogil:
    """Fill two layers of `out` with the roots of the mean positive and negative parts."""
    cdef pa_plane negative = get_layer(out, 1)
    cdef Py_ssize_t i
    cdef float mean, magnitude
    resize_plane(response, out, scratch)
    for i in range(count_pixels(response)):
        response.data[i] = fabsf(response.data[i])
    resize_plane(response, negative, scratch)
    for i in range(count_pixels(out)):
        mean, magnitude = out.data[i], negative.data[i]
        out.data[i] = sqrtf(max(magnitude + mean, 0) + 1e-3)
        negative.data[i] = sqrtf(max(magnitude - mean, 0) + 1e-3)


cdef void describe_level(pa_plane image, pa_plane buffer, FilterScratch* scratch,
                         pa_plane out) noexcept nogil:
    """Fill LEVEL_CHANNELS layers of `out`."""
    cdef pa_plane smooth = view_as(buffer, image), response = get_layer(smooth, 1)
    cdef pa_plane brightness = get_layer(out, LEVEL_CHANNELS - 1)
    cdef int index
    copy_plane(image, smooth)
    blur_plane(smooth, 0.8, scratch)
    for index in range(DERIVATIVE_COUNT):
        convolve_3x3(smooth, &KERNELS[index][0], response)
        pool_response(response, scratch, get_layer(out, 2 * index))
    copy_plane(image, response)
    blur_plane(response, 3, scratch)
    add_scaled(response, -1, image)
    scale_plane(response, 0.5)
    pool_response(response, scratch, get_layer(out, 2 * DERIVATIVE_COUNT))
    resize_plane(image, brightness, scratch)
    smooth = view_as(buffer, out)
    copy_plane(brightness, smooth)
    blur_plane(smooth, 2, scratch)
    add_scaled(brightness, -1, smooth)
    scale_plane(brightness, 0.3)


cdef void apply_filter_bank(pa_plane luma, FilterScratch* scratch, FilterBank* bank) noexcept nogil:
    """`luma` is linear, with a mean of about 1."""
    cdef pa_plane features = bank.features, smooth = view_as(bank.buffer, features), out
    cdef int level, channel, corner, x, y, width = features.width, height = features.height
    resize_plane(luma, bank.levels[0], scratch)
    compute_log(bank.levels[0], LOG_OFFSET, bank.levels[0])
    scale_plane(bank.levels[0], 0.5)  # about the log of a gamma-coded image
    for level in range(3):
        if level:
            resize_plane(bank.levels[level - 1], bank.levels[level], scratch)
        describe_level(bank.levels[level], bank.buffer, scratch,
                       get_layer(features, level * LEVEL_CHANNELS))
    for channel in range(3 * LEVEL_CHANNELS):
        blur_plane(get_layer(features, channel), 0.5, scratch)
    for channel in range(LEVEL_CHANNELS):
        copy_plane(get_layer(features, 2 * LEVEL_CHANNELS + channel), smooth)
        blur_plane(smooth, 0.7, scratch)
        for corner in range(4):
            out = get_layer(features, (3 + corner) * LEVEL_CHANNELS + channel)
            for y in range(height):
                for x in range(width):
                    out.data[y * width + x] = smooth.data[
                        min(max(y + corner // 2 * 2 - 1, 0), height - 1) * width
                        + min(max(x + corner % 2 * 2 - 1, 0), width - 1)]
