"""Neighbourhood filters and order statistics of contiguous float planes."""

from libc.math cimport ceilf, expf, fabsf, sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from photoalign._core.imgproc.planes cimport (
    PADDING, add_scaled, compute_log, copy_plane, count_pixels, multiply_planes,
)
from photoalign._core.kernels cimport loops
from photoalign._core.prepare cimport LUMA, Probe, lay_out_resizer, prepare, whole
from photoalign._core.runtime.arena cimport take_floats
from photoalign._core.types cimport PA_FLOAT32

cdef enum:
    MAX_BLUR_RADIUS = 16
    BIN_COUNT = 256  # of the median filter's histogram
    BINS_PER_UNIT = 50

LOG_OFFSET = 0.05  # of the mean luma; it keeps noise near black small
cdef float FINE_SIGMA = 0.8, COARSE_SIGMA = 3  # of the band that is texture, in pixels
cdef float MIN_CONTRAST = 0.02  # fainter texture is not amplified


cdef struct Histogram:
    int counts[BIN_COUNT]
    int median, count_below


cdef void allocate_filter_scratch(FilterScratch* scratch, pa_plane max_shape,
                                  const pa_picture* image, Arena* arena) noexcept nogil:
    """For planes of up to `max_shape` at any rotation, and for reading `image`."""
    cdef pa_picture bounds = image[0]
    bounds.height = max(image.height, max_shape.height + max_shape.width)
    bounds.width = max(image.width, max_shape.height + max_shape.width)
    lay_out_resizer(&scratch.resizer, &bounds, bounds.height, bounds.width, arena)
    cdef size_t size = <size_t>max_shape.height * (max_shape.width + 2 * MAX_BLUR_RADIUS)
    scratch.buffer = take_floats(arena, max(size, MAX_SAMPLES) + PADDING)
    scratch.samples = take_floats(arena, MAX_SAMPLES)


cdef void blur_plane(pa_plane plane, float sigma, FilterScratch* scratch) noexcept nogil:
    """Gaussian blur in place. The next layer of a stack is preserved."""
    cdef float taps[MAX_BLUR_RADIUS + 1]
    cdef float next_values[PADDING]
    cdef int radius = min(<int>ceilf(2.3 * sigma), MAX_BLUR_RADIUS)
    gaussian_taps(sigma, radius, taps)
    memcpy(next_values, plane.data + count_pixels(plane), sizeof(next_values))
    loops.viewing.blur(&plane, taps, radius, scratch.buffer)
    memcpy(plane.data + count_pixels(plane), next_values, sizeof(next_values))


cdef void resize_plane(pa_plane source, pa_plane out, FilterScratch* scratch) noexcept nogil:
    """Average by area when shrinking, and interpolate linearly when enlarging."""
    if source.height == out.height and source.width == out.width:
        memcpy(out.data, source.data, count_pixels(out) * sizeof(float))
        return
    cdef Probe probe
    probe.picture = pa_picture(source.data, PA_FLOAT32, source.height, source.width, 1,
                               4 * source.stride, 4, 4)
    probe.ambient.data = NULL
    prepare(&probe, whole(&probe.picture), 1, LUMA, &scratch.resizer, &out)


cdef void normalise_contrast(pa_plane plane, pa_plane buffer,
                             FilterScratch* scratch) noexcept nogil:
    """Replace an image of mean 1 by its texture: the band-pass of its log, at unit contrast."""
    cdef Py_ssize_t i
    compute_log(plane, LOG_OFFSET, plane)
    copy_plane(plane, buffer)
    blur_plane(plane, FINE_SIGMA, scratch)
    blur_plane(buffer, COARSE_SIGMA, scratch)
    add_scaled(plane, -1, buffer)
    multiply_planes(plane, plane, buffer)
    blur_plane(buffer, COARSE_SIGMA, scratch)
    for i in range(count_pixels(plane)):
        plane.data[i] /= sqrtf(buffer.data[i] + MIN_CONTRAST * MIN_CONTRAST)


cdef void erode_plane(pa_plane source, pa_plane out, FilterScratch* scratch) noexcept nogil:
    """out = the minimum over 3x3 pixels. The planes must not overlap."""
    loops.planes.erode(&source, scratch.buffer, out.data)


cdef void dilate_plane(pa_plane source, pa_plane out, FilterScratch* scratch) noexcept nogil:
    """out = the maximum over 3x3 pixels. The planes must not overlap."""
    loops.planes.dilate(&source, scratch.buffer, out.data)


cdef void extend_beyond_mask(pa_plane plane, pa_plane mask, FilterScratch* scratch) noexcept nogil:
    """Give each pixel outside the mask the value of the nearest inside, by city-block distance."""
    cdef float* distances = scratch.buffer
    cdef int i, k, neighbour, step, width = plane.width, size = <int>count_pixels(plane)
    for i in range(size):
        distances[i] = 0 if mask.data[i] > 0.5 else size
    for step in range(1, -2, -2):  # in raster order, and then in reverse
        for k in range(2 * size):
            i = k // 2 if step > 0 else size - 1 - k // 2
            if distances[i]:
                neighbour = i - step * (width if k % 2 else 1)
                if 0 <= neighbour < size and distances[neighbour] + 1 < distances[i] and (
                        k % 2 or neighbour // width == i // width):
                    distances[i], plane.data[i] = distances[neighbour] + 1, plane.data[neighbour]


cdef inline void update_histogram(Histogram* histogram, const uint8_t* bins, int count,
                                  int increment) noexcept nogil:
    cdef int k, count_below = 0, median = histogram.median
    for k in range(count):
        histogram.counts[bins[k]] += increment
        count_below += bins[k] < median
    histogram.count_below += increment * count_below


cdef inline int advance_to_rank(Histogram* histogram, int rank) noexcept nogil:
    while histogram.count_below > rank:
        histogram.median -= 1
        histogram.count_below -= histogram.counts[histogram.median]
    while histogram.count_below + histogram.counts[histogram.median] <= rank:
        histogram.count_below += histogram.counts[histogram.median]
        histogram.median += 1
    return histogram.median


cdef void apply_median_filter(pa_plane logs, pa_plane mask, int radius,
                              FilterScratch* scratch) noexcept nogil:
    """Huang's running median (1979), in place, for values within 2.5.

    The values at the edge of the mask are replicated, so that a slope is kept up to that edge.
    """
    extend_beyond_mask(logs, mask, scratch)
    cdef uint8_t* bins = <uint8_t*>scratch.buffer
    cdef int x, y, side = 2 * radius + 1, stride = logs.width + 2 * radius, last = logs.height - 1
    cdef Histogram histogram
    for y in range(logs.height):
        for x in range(stride):
            bins[y * stride + x] = <int>min(max(
                logs.data[y * logs.width + min(max(x - radius, 0), logs.width - 1)] * BINS_PER_UNIT
                + 128.5, 0), 255)
    for x in range(logs.width):
        memset(&histogram, 0, sizeof(Histogram))
        histogram.median = BIN_COUNT // 2
        for y in range(-2 * radius, logs.height):
            update_histogram(&histogram, bins + min(max(y + radius, 0), last) * stride + x, side, 1)
            if y >= 0:
                logs.data[y * logs.width + x] = (
                    advance_to_rank(&histogram, side * side // 2) - 128.0) / BINS_PER_UNIT
                update_histogram(&histogram, bins + max(y - radius, 0) * stride + x, side, -1)


cdef float select_quantile(float* values, int count, float fraction) noexcept nogil:
    """Hoare's selection, which leaves the larger values after the result. 0 if `count` is 0."""
    cdef int i, j, low = 0, high = count - 1, rank = min(<int>(fraction * count), count - 1)
    cdef float pivot
    while low < high:
        pivot, i, j = values[rank], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < rank else low, j if rank < i else high
    return values[rank] if count else 0


cdef Py_ssize_t get_sampling_step(pa_plane plane) noexcept nogil:
    """Return a stride that visits under MAX_SAMPLES pixels, spread over all columns."""
    cdef Py_ssize_t step = 2 * count_pixels(plane) // MAX_SAMPLES + 1
    while step > 1 and (step % 2 == 0 or plane.width % step == 0):
        step += 1
    return step


cdef float estimate_quantile(pa_plane plane, pa_plane mask, float fraction, FilterScratch* scratch,
                             bint absolute=False) noexcept nogil:
    """From a regular sample of the values on the mask, or of their magnitudes if `absolute`."""
    cdef Py_ssize_t i = 0, step = get_sampling_step(plane)
    cdef int count = 0
    while i < count_pixels(plane):
        scratch.samples[count] = fabsf(plane.data[i]) if absolute else plane.data[i]
        count, i = count + (mask.data[i] > 0), i + step
    return select_quantile(scratch.samples, count, fraction)


cdef void gaussian_taps(float sigma, int radius, float* taps) noexcept nogil:
    """From the centre out. With their mirror images they add up to one."""
    cdef float total = -1
    cdef int k
    for k in range(radius + 1):
        taps[k] = expf(-k * k / (2 * sigma * sigma))
        total += 2 * taps[k]
    for k in range(radius + 1):
        taps[k] /= total
