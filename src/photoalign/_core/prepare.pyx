"""Preparing a picture: any strides and element type in; luma, less the ambient, resized, out."""

import numpy as np

from libc.math cimport ceil, fabs, round
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from photoalign._core.kernels cimport PA_TILE, loops, pa_plane, pa_taps
from photoalign._core.runtime.thread_pool cimport parallel_for, scratch_of, take_scratch
from photoalign._core.types cimport (
    PA_FLOAT32, PA_MAX_PIXELS, PA_NOT_FINITE, PA_OK, PA_UINT8, PA_UINT16,
)
from photoalign._core.runtime.arena cimport take_floats, take_ints

# Indexed by pa_element.
cdef int[4] ELEMENT_SIZE = [1, 2, 4, 1]
cdef double[4] ELEMENT_RANGE = [255, 65535, 1, 65535]

cdef enum:
    DECODED_RUN = 1 << 14  # values that stay in the cache between being decoded and weighed
    WORTH_SHARING = 1 << 16  # values that are read

cdef uint16_t[256] LINEAR  # set by `decode_srgb_with`

cdef extern from "luma.h":
    const float PA_LUMA[3]

LUMA_WEIGHTS = PA_LUMA[0], PA_LUMA[1], PA_LUMA[2]
MAX_PIXELS = PA_MAX_PIXELS


cdef inline Py_ssize_t tiles(Py_ssize_t length) noexcept nogil:
    return (length + PA_TILE - 1) // PA_TILE


cdef struct Strip:
    # One worker's buffers, for PA_TILE rows of the output.
    float* converted  # one input row, and the ambient's
    float* wide  # the strip at the input's width, with room for its last row in colour
    float* turned  # transposed
    float* narrowed  # and at the output's width
    float* finished  # and transposed back
    uint16_t* decoded  # part of the input rows of one output row, if they are SRGB8


cdef struct Resizing:
    const Probe* probe
    const Resizer* resizer
    const pa_plane* out
    int left, right  # the columns that are read
    float mix[3]  # weights of the channels, in their order in a row of floats
    int pixel_pitch  # floats per pixel in such a row
    bint in_place  # whether the vector loops can read the picture as it is
    bint finite


cdef void lay_out_taps(pa_taps* taps, int inputs, int outputs, Arena* arena) noexcept nogil:
    taps.first = take_ints(arena, outputs)
    taps.count = take_ints(arena, outputs)
    taps.weights = take_floats(arena, MAX_SPREAD * <size_t>inputs + 3 * outputs)


cdef void lay_out_resizer(Resizer* resizer, const pa_picture* picture, int height, int width,
                          Arena* arena) noexcept nogil:
    """Make room to resize any box of the picture to at most (height, width)."""
    lay_out_taps(&resizer.rows, picture.height, height, arena)
    lay_out_taps(&resizer.columns, picture.width, width, arena)
    resizer.row, resizer.narrow = (tiles(picture.width) + 1) * PA_TILE, tiles(width) * PA_TILE
    resizer.decoded = max(PA_TILE * picture.height, DECODED_RUN)
    resizer.strips = take_scratch(arena, resizer.decoded * sizeof(uint16_t) + sizeof(float) * (
        (2 * PA_TILE + 12) * resizer.row + 2 * PA_TILE * resizer.narrow))


cdef Strip strip_of(const Resizer* resizer, int worker) noexcept nogil:
    cdef Strip strip
    strip.converted = <float*>scratch_of(resizer.strips, worker)
    strip.wide = strip.converted + 8 * resizer.row
    strip.turned = strip.wide + (PA_TILE + 4) * resizer.row
    strip.narrowed = strip.turned + PA_TILE * resizer.row
    strip.finished = strip.narrowed + PA_TILE * resizer.narrow
    strip.decoded = <uint16_t*>(strip.finished + PA_TILE * resizer.narrow)
    return strip


cdef void cover(pa_taps* taps, double start, double length, double spread, int inputs, int outputs,
                float scale) noexcept nogil:
    """Weigh each input pixel by its share of an output pixel's footprint.

    A footprint is never less than one input pixel, which makes enlarging a linear interpolation.
    """
    cdef double low, high, centre, gain, step = length / outputs, half = max(step * spread, 1) / 2
    cdef float* weights
    cdef int i, k, first, last
    taps.stride = <int>ceil(2 * half) + 1
    for i in range(outputs):
        centre = start + (i + 0.5) * step
        low, high = max(centre - half, 0), min(centre + half, inputs)
        first, last, gain = <int>(low + 1e-9), <int>(high - 1e-9), 1 / (high - low)
        taps.first[i], taps.count[i] = first, last + 1 - first
        weights = taps.weights + i * taps.stride - first
        for k in range(first, last + 1):
            weights[k] = <float>((min(high, k + 1) - max(low, k)) * gain) * scale


cdef void convert_row(const pa_picture* picture, int y, int left, int right, int channels,
                      float* out) noexcept nogil:
    """Read part of a row as floats, whatever its strides. A grey picture fills every channel."""
    cdef const char* row = <const char*>picture.data + y * picture.row_stride
    cdef const char* element
    cdef float value, scale = <float>(1 / ELEMENT_RANGE[<int>picture.element])
    cdef uint16_t wide
    cdef int x, c
    for c in range(channels):
        element = (row + left * picture.column_stride
                   + min(c, picture.channels - 1) * picture.channel_stride)
        for x in range(right - left):
            if picture.element == PA_UINT8:
                value = (<const uint8_t*>element)[0]
            elif <int>picture.element == SRGB8:
                value = LINEAR[(<const uint8_t*>element)[0]]
            elif picture.element == PA_UINT16:
                memcpy(&wide, element, sizeof(wide))
                value = wide
            else:
                memcpy(&value, element, sizeof(value))
            out[x * channels + c] = value * scale
            element += picture.column_stride


cdef bint is_dense(const pa_picture* picture) noexcept nogil:
    """Whether a row is packed grey, RGB or BGR values, the last two with or without padding."""
    cdef int size = ELEMENT_SIZE[<int>picture.element]
    if picture.channels == 1:
        return picture.column_stride == size
    return picture.column_stride in (3 * size, 4 * size) and picture.channel_stride in (size, -size)


cdef void weigh_converted_rows(const Resizing* job, int y, float* row, float* out) noexcept nogil:
    """Output row y at the input's width, for probes that the vector loops cannot read in place."""
    cdef const Probe* probe = job.probe
    cdef const pa_taps* rows = &job.resizer.rows
    cdef int k, channels = probe.picture.channels
    cdef Py_ssize_t i, length = <Py_ssize_t>(job.right - job.left) * channels
    cdef float* dark = row + length
    cdef float weight
    memset(out, 0, length * sizeof(float))
    for k in range(rows.count[y]):
        convert_row(&probe.picture, rows.first[y] + k, job.left, job.right, channels, row)
        if probe.ambient.data:
            convert_row(&probe.ambient, rows.first[y] + k, job.left, job.right, channels, dark)
            for i in range(length):
                # The product is zero, but keeps NaN and infinity in sight.
                row[i] = max(row[i] - dark[i], 0) + 0 * (row[i] - dark[i])
        weight = rows.weights[y * rows.stride + k]
        for i in range(length):
            out[i] += weight * row[i]


cdef void weigh_dense_rows(const Resizing* job, int y, uint16_t* decoded,
                           float* out) noexcept nogil:
    """The same in place. Decoding an SRGB8 picture whole would cost as much as its JPEG did."""
    cdef const pa_picture* picture = &job.probe.picture
    cdef const pa_taps* rows = &job.resizer.rows
    cdef const float* weights = rows.weights + y * rows.stride
    cdef const char* corner = (<const char*>picture.data + job.left * picture.column_stride
                               + rows.first[y] * picture.row_stride)
    cdef int k, count = rows.count[y]
    # The last pixel's padding may lie outside the caller's buffer.
    cdef Py_ssize_t run, length = (<Py_ssize_t>(job.right - job.left - 1) * job.pixel_pitch
                                   + min(picture.channels, 3))
    if picture.channels > 1 and picture.channel_stride < 0:
        corner += 2 * picture.channel_stride
    if <int>picture.element != SRGB8:
        loops.resampling.weigh_rows[<int>picture.element](corner, picture.row_stride, weights,
                                                          count, length, out)
        return
    while length:
        run = min(length, <Py_ssize_t>job.resizer.decoded // count // PA_TILE * PA_TILE)
        for k in range(count):
            loops.resampling.look_up(<const uint8_t*>corner + k * picture.row_stride, run, LINEAR,
                                     decoded + k * run)
        loops.resampling.weigh_rows[<int>PA_UINT16](<const char*>decoded, 2 * run, weights, count,
                                                    run, out)
        corner, out, length = corner + run, out + run, length - run


cdef float srgb_light(int code) noexcept nogil:
    return LINEAR[code] / <float>65535


cdef bint all_finite(const float* values, Py_ssize_t count) noexcept nogil:
    cdef uint32_t bits, carries = 0
    cdef Py_ssize_t i
    for i in range(count):
        memcpy(&bits, values + i, sizeof(bits))
        carries |= (bits & 0x7F800000U) + 0x00800000U  # only the top exponent reaches the sign
    return not carries >> 31


cdef void check_rows(Resizing* job, int top, int count) noexcept nogil:
    if (job.probe.picture.element == PA_FLOAT32 or not job.in_place) and not all_finite(
            job.out.data + top * job.out.stride, count * job.out.stride):
        job.finite = False


cdef void resize_strip(void* resizing, int number, int worker) noexcept nogil:
    cdef Resizing* job = <Resizing*>resizing
    cdef const pa_plane* out = job.out
    cdef Strip strip = strip_of(job.resizer, worker)
    cdef int y, top = number * PA_TILE, count = min(out.height - top, PA_TILE)
    cdef int length = job.right - job.left
    cdef Py_ssize_t wide = tiles(length) * PA_TILE, narrow = tiles(out.width) * PA_TILE
    for y in range(count):
        if job.in_place:
            weigh_dense_rows(job, top + y, strip.decoded, strip.wide + y * wide)
        else:
            weigh_converted_rows(job, top + y, strip.converted, strip.wide + y * wide)
        if job.pixel_pitch > 1:
            loops.resampling.mix_channels(strip.wide + y * wide, job.pixel_pitch, job.mix, length)
    memset(strip.wide + count * wide, 0, (PA_TILE - count) * wide * sizeof(float))
    loops.resampling.transpose(strip.wide, wide, PA_TILE, strip.turned, PA_TILE, PA_TILE * PA_TILE,
                               tiles(length))
    loops.resampling.weigh_columns(strip.turned, &job.resizer.columns, out.width, strip.narrowed)
    loops.resampling.transpose(strip.narrowed, PA_TILE, PA_TILE * PA_TILE, strip.finished, narrow,
                               PA_TILE, tiles(out.width))
    for y in range(count):
        memcpy(out.data + (top + y) * out.stride, strip.finished + y * narrow,
               out.width * sizeof(float))
    check_rows(job, top, count)


cdef void crop_strip(void* resizing, int number, int worker) noexcept nogil:
    """For a box whose columns are whole pixels, and stay so."""
    cdef Resizing* job = <Resizing*>resizing
    cdef int y, top = number * PA_TILE, count = min(job.out.height - top, PA_TILE)
    for y in range(top, top + count):
        weigh_dense_rows(job, y, strip_of(job.resizer, worker).decoded,
                         job.out.data + y * job.out.stride)
    check_rows(job, top, count)


cdef inline bint is_whole(double start, double length, int pixels) noexcept nogil:
    return fabs(start - round(start)) + fabs(length - pixels) < 1e-9


cdef pa_status prepare(const Probe* probe, Box box, double spread, int channel, Resizer* resizer,
                       const pa_plane* out) noexcept nogil:
    """Average a box of one channel of the probe, or of its luma, into `out`, which is dense.

    Each output pixel averages over `spread` times its own width, up to MAX_SPREAD.
    """
    cdef const pa_picture* picture = &probe.picture
    cdef Resizing job
    cdef int c
    job.probe, job.resizer, job.out, job.finite = probe, resizer, out, True
    job.in_place = is_dense(picture) and not probe.ambient.data
    job.pixel_pitch = (<int>picture.column_stride // ELEMENT_SIZE[<int>picture.element]
                       if job.in_place else picture.channels)
    cdef bint is_reversed = job.in_place and picture.channel_stride < 0
    for c in range(3):
        job.mix[2 - c if is_reversed else c] = PA_LUMA[c] if channel == LUMA else c == channel
    cover(&resizer.rows, box.top, box.height, spread, picture.height, out.height,
          <float>(1 / ELEMENT_RANGE[<int>picture.element]) if job.in_place else 1)

    cdef double reach = max(box.width / out.width * spread, 1) / 2
    cdef bint cropping = job.in_place and picture.channels == 1 and spread == 1 and (
        is_whole(box.left, box.width, out.width))
    if cropping:
        job.left = <int>round(box.left)
        job.right = job.left + out.width
    else:
        job.left = <int>max(box.left - reach, 0)
        job.right = <int>min(ceil(box.left + box.width + reach), picture.width)
        cover(&resizer.columns, box.left - job.left, box.width, spread, job.right - job.left,
              out.width, 1)
    parallel_for(crop_strip if cropping else resize_strip, &job, <int>tiles(out.height),
                 box.height * box.width * picture.channels + out.height * out.width > WORTH_SHARING)
    return PA_OK if job.finite else PA_NOT_FINITE


def decode_srgb_with(const uint16_t[::1] table):
    """Set the 16-bit linear value of each byte. The curve itself is the images package's."""
    memcpy(LINEAR, &table[0], sizeof(LINEAR))


def finite(const float[::1] values):
    return all_finite(&values[0], values.shape[0])


def srgb_decoded(const uint8_t[::1] codes):
    """Return 16-bit linear values, without NumPy's detour through 64-bit indices."""
    values = np.empty(codes.shape[0], np.uint16)
    cdef uint16_t[::1] out = values
    with nogil:
        loops.resampling.look_up(&codes[0], codes.shape[0], LINEAR, &out[0])
    return values
