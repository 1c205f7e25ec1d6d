"""Resampling between an image and a plane that covers the unit square, in both directions.

In Python a warp is a pair: the homography, and the (2, rows, columns) flow or None.
"""

import numpy as np

from libc.math cimport ceil, fabsf, floor, fmax, fmin, sqrt
from libc.string cimport memcpy, memset

from photoalign._core.imgproc.filters cimport resize_plane
from photoalign._core.imgproc.homography cimport (
    apply, bounds, compose, inverse, onto, side_of, stretch,
)
from photoalign._core.imgproc.planes cimport PADDING, PlaneOwner, copy_to_array, count_pixels
from photoalign._core.kernels cimport loops
from photoalign._core.prepare cimport prepare
from photoalign._core.runtime.arena cimport take_floats
from photoalign._core.runtime.thread_pool cimport Rows, band, in_bands

cdef enum:
    MAX_RUN = 32  # pixels of a row along which a warp is approximated as linear
    MIN_RUN_COUNT = 6  # per row

cdef double MAX_UNFILTERED_STEP = 1.2  # a larger sampling step would alias
cdef double CROP_MARGIN = 0.06  # of the side, for the flow to move into


cdef struct WarpJob:
    pa_plane source, out
    Warp warp


cdef Warp unpack_warp(tuple parts) except *:
    """The result points into the flow array, which the caller keeps alive."""
    cdef Homography homography
    homography.m = np.ravel(parts[0]).tolist()
    if parts[1] is None:
        return make_warp(homography)
    cdef const float[:, :, ::1] flow = parts[1]
    return Warp(homography,
                pa_plane(<float*>&flow[0, 0, 0], flow.shape[1], flow.shape[2], flow.shape[2]))


cdef tuple pack_warp(Warp warp):
    flow = copy_to_array(warp.flow, 2) if warp.flow.data else None
    return np.reshape(warp.homography.m, (3, 3)), flow


cdef inline Point sample_flow(const pa_plane* flow, double x, double y) noexcept nogil:
    if not flow.data:
        return Point(0, 0)
    x, y = x * flow.width - 0.5, y * flow.height - 0.5
    x, y = min(x, flow.width - 1) if x > 0 else 0, min(y, flow.height - 1) if y > 0 else 0
    cdef int axis, column = min(<int>x, flow.width - 2), row = min(<int>y, flow.height - 2)
    cdef const float* node = flow.data + row * flow.width + column
    cdef double upper, lower
    cdef double shift[2]
    for axis in range(2):
        upper = node[0] + (x - column) * (node[1] - node[0])
        lower = node[flow.width] + (x - column) * (node[flow.width + 1] - node[flow.width])
        shift[axis], node = upper + (y - row) * (lower - upper), node + count_pixels(flow[0])
    return Point(shift[0], shift[1])


cdef inline Point apply_warp(const Warp* warp, double x, double y) noexcept nogil:
    cdef Point shift = sample_flow(&warp.flow, x, y)
    return apply(warp.homography, x + shift.x, y + shift.y)


cdef Point apply_inverse(const Warp* warp, const Homography* inverse_homography, double x,
                         double y) noexcept nogil:
    """Two fixed-point iterations invert a flow that is this smooth."""
    cdef Point point = apply(inverse_homography[0], x, y)
    cdef Point shift = sample_flow(&warp.flow, point.x, point.y)
    shift = sample_flow(&warp.flow, point.x - shift.x, point.y - shift.y)
    return Point(point.x - shift.x, point.y - shift.y)


cdef Box compute_bounds(Warp warp, Box box) noexcept nogil:
    """Return a box of the image that contains `box`, which is part of the unit square."""
    cdef Py_ssize_t i, size = count_pixels(warp.flow)
    cdef float dx = 0, dy = 0
    for i in range(size):
        dx, dy = max(dx, fabsf(warp.flow.data[i])), max(dy, fabsf(warp.flow.data[size + i]))
    box = Box(box.top - dy, box.left - dx, box.height + 2 * dy, box.width + 2 * dx)
    return bounds(compose(warp.homography, onto(box)))


cdef void allocate_crop(Crop* crop, pa_plane shape, const pa_picture* image,
                        Arena* arena) noexcept nogil:
    """For sampling `shape` at any rotation. `image`, unless it is NULL, may need less."""
    crop.capacity = min(<size_t>(shape.height + shape.width) ** 2, 8 * <size_t>count_pixels(shape))
    if image:
        crop.capacity = min(crop.capacity, <size_t>(image.height + 1) * (image.width + 1))
    crop.plane.data = take_floats(arena, crop.capacity + PADDING)


cdef void resize_crop(Crop* crop, Box box, double step, pa_plane shape) noexcept nogil:
    """Set the crop's box, and its shape for about `step` image pixels per pixel."""
    cdef double max_side = max(shape.height + shape.width, 2)
    step = fmax(step, sqrt(box.height * box.width / crop.capacity))
    crop.plane.height = <int>min(max(box.height / step, 2), max_side, crop.capacity // 2)
    crop.plane.width = <int>min(max(box.width / step, 2), max_side,
                                crop.capacity // crop.plane.height)
    crop.plane.stride, crop.box = crop.plane.width, box


cdef pa_status read_crop(Crop* crop, const Probe* probe, Homography pose, int channel,
                         pa_plane shape, FilterScratch* scratch) noexcept nogil:
    """Read what `pose` covers, and a margin, at the resolution of `shape`."""
    cdef double side = side_of(pose), step = side / sqrt(count_pixels(shape))
    cdef Box box = in_whole_pixels(within(bounds(pose), CROP_MARGIN * side + 1, &probe.picture))
    resize_crop(crop, box, step if step > MAX_UNFILTERED_STEP else 1, shape)
    return prepare(probe, box, 1, channel, &scratch.resizer, &crop.plane)


cdef void shrink_crop(const Crop* source, Homography pose, pa_plane shape, FilterScratch* scratch,
                      Crop* crop) noexcept nogil:
    resize_crop(crop, source.box, max(side_of(pose) / sqrt(count_pixels(shape)), 1), shape)
    resize_plane(source.plane, crop.plane, scratch)


cdef inline void sample_run(const pa_plane* plane, Point start, Point stop, int count,
                            float* out) noexcept nogil:
    """Sample `count` points from `start` up to `stop`, in pixels from the plane's corner."""
    cdef float line[9]
    line[:] = [(stop.x - start.x) / count, 0, start.x - 0.5,
               (stop.y - start.y) / count, 0, start.y - 0.5, 0, 0, 1]
    cdef pa_plane run = pa_plane(out, 1, count, count)
    loops.viewing.warp(plane, line, &run)


cdef void warp_rows(void* context, Rows rows, int worker) noexcept nogil:
    cdef const WarpJob* job = <WarpJob*>context
    cdef pa_plane out = job.out
    cdef int x, y, count, run = min(out.width // MIN_RUN_COUNT + 1, MAX_RUN)
    cdef Point start, stop
    for y in range(rows.top, rows.bottom):
        x, start = 0, apply_warp(&job.warp, 0.5 / out.width, (y + 0.5) / out.height)
        while x < out.width:
            count = min(run, out.width - x)
            stop = apply_warp(&job.warp, (x + count + 0.5) / out.width, (y + 0.5) / out.height)
            sample_run(&job.source, start, stop, count, out.data + y * out.stride + x)
            x, start = x + count, stop


cdef void warp_crop(const Crop* crop, Warp warp, pa_plane out) noexcept nogil:
    if not warp.flow.data:
        warp_from(&crop.plane, crop.box, warp.homography, &out)
        return
    cdef Homography to_crop = compose(stretch(crop.plane.width, crop.plane.height, 0, 0),
                                      inverse(onto(crop.box)))
    cdef WarpJob job = WarpJob(crop.plane, out, Warp(compose(to_crop, warp.homography), warp.flow))
    in_bands(warp_rows, &job, out.height, out.width)


cdef (int, int) clip_run(Point start, Point stop, int count, Box box) noexcept nogil:
    """Return the index range of the run's points that lie in `box`."""
    cdef double low = 0, high = count, slope, near, far
    cdef int axis
    for axis in range(2):
        slope = (stop.y - start.y if axis else stop.x - start.x) / count
        near = box.top - start.y if axis else box.left - start.x
        far = near + (box.height if axis else box.width)
        if slope > 0 or slope < 0:
            low = max(low, ceil(min(near / slope, far / slope)))
            high = min(high, floor(max(near / slope, far / slope)) + 1)
        elif not near <= 0 <= far:
            high = 0
    if not low < high:
        low = high = 0
    return <int>low, <int>high


cdef void clear_outside_image(pa_plane mask, Warp warp, const pa_picture* image) noexcept nogil:
    """Zero the pixels of `mask` that lie outside the image, or next to an edge that cuts it."""
    cdef Box extent = compute_bounds(warp, Box(0, 0, 1, 1))
    cdef double pixel = max(extent.height / mask.height, extent.width / mask.width)
    cdef double[4] excess = [-extent.top, -extent.left, extent.top + extent.height - image.height,
                             extent.left + extent.width - image.width]
    cdef double inset[4]
    cdef int x, y, count, low, high
    for x in range(4):
        inset[x] = 1.5 * pixel if excess[x] > pixel / 2 else -pixel
    if max(inset[0], inset[1], inset[2], inset[3]) < 0:
        return
    cdef Box box = Box(inset[0], inset[1], image.height - inset[0] - inset[2],
                       image.width - inset[1] - inset[3])
    cdef Point start, stop
    cdef float* run
    for y in range(mask.height):
        x, start = 0, apply_warp(&warp, 0.5 / mask.width, (y + 0.5) / mask.height)
        while x < mask.width:
            count, run = min(MAX_RUN, mask.width - x), mask.data + y * mask.stride + x
            stop = apply_warp(&warp, (x + count + 0.5) / mask.width, (y + 0.5) / mask.height)
            low, high = clip_run(start, stop, count, box)
            memset(run, 0, low * sizeof(float))
            memset(run + high, 0, (count - high) * sizeof(float))
            x, start = x + count, stop


cdef void unwarp_rows(void* context, Rows rows, int worker) noexcept nogil:
    cdef const WarpJob* job = <WarpJob*>context
    cdef pa_plane plane = job.source, out = job.out
    cdef Homography inverse_homography = inverse(job.warp.homography)
    cdef Box box = compute_bounds(job.warp, Box(0, 0, 1, 1))
    cdef int left = <int>min(max(box.left, 0), out.width)
    cdef int right = <int>min(max(box.left + box.width + 1, 0), out.width)
    cdef float run[MAX_RUN]
    cdef Point start, stop
    cdef float* row
    cdef int x, y, count, low, high
    for y in range(rows.top, rows.bottom):
        x, row = left, out.data + y * out.stride
        memset(row, 0, out.width * sizeof(float))
        start = apply_inverse(&job.warp, &inverse_homography, x + 0.5, y + 0.5)
        while x < right and box.top <= y + 0.5 <= box.top + box.height:
            count = min(MAX_RUN, right - x)
            stop = apply_inverse(&job.warp, &inverse_homography, x + count + 0.5, y + 0.5)
            low, high = clip_run(start, stop, count, Box(0, 0, 1, 1))
            if high:
                sample_run(&plane, Point(start.x * plane.width, start.y * plane.height),
                           Point(stop.x * plane.width, stop.y * plane.height), count, run)
                memcpy(row + x + low, &run[low], (high - low) * sizeof(float))
            x, start = x + count, stop


cdef void unwarp_plane(pa_plane plane, Warp warp, pa_plane out) noexcept nogil:
    """Fill the image `out` from a plane of the unit square, with zeros outside that square."""
    cdef WarpJob job = WarpJob(plane, out, warp)
    in_bands(unwarp_rows, &job, out.height, out.width)


cdef struct HomographyJob:
    const pa_plane* source
    const pa_plane* out
    Homography to_source
    bint spline


cdef Box within(Box box, double grow, const pa_picture* picture) noexcept nogil:
    """The part of the grown box that is in the picture, or failing that the nearest pixel.

    An outline that reaches the horizon has NaN for bounds, which `fmin` and `fmax` pass over.
    """
    cdef double top = fmin(fmax(box.top - grow, 0), picture.height - 1)
    cdef double left = fmin(fmax(box.left - grow, 0), picture.width - 1)
    return Box(top, left, fmax(fmin(box.top + box.height + grow, picture.height) - top, 1),
               fmax(fmin(box.left + box.width + grow, picture.width) - left, 1))


cdef Box in_whole_pixels(Box box) noexcept nogil:
    cdef double top = floor(box.top), left = floor(box.left)
    return Box(top, left, ceil(box.top + box.height) - top, ceil(box.left + box.width) - left)


cdef void apply_homography_rows(void* warp, Rows rows, int worker) noexcept nogil:
    cdef const HomographyJob* job = <HomographyJob*>warp
    cdef const double* m = &job.to_source.m[0]
    cdef pa_plane out = band(job.out[0], rows)
    cdef double depth = 1 / (m[8] + rows.top * m[7])
    cdef float single[9]
    cdef int i
    for i in range(9):
        single[i] = <float>((m[i] + rows.top * m[i - 1] if i % 3 == 2 else m[i]) * depth)
    (loops.viewing.spline_warp if job.spline else loops.viewing.warp)(job.source, single, &out)


cdef void warp_from(const pa_plane* plane, Box box, Homography to_picture,
                    const pa_plane* out, bint spline=False) noexcept nogil:
    """Fill `out` with the unit square's image, from a plane that shows a box of the picture."""
    # The loops index pixels by their centres.
    cdef Homography from_out = stretch(1.0 / out.width, 1.0 / out.height, 0.5 / out.width,
                                       0.5 / out.height)
    cdef Homography to_plane = compose(stretch(plane.width, plane.height, -0.5, -0.5),
                                       inverse(onto(box)))
    cdef HomographyJob job = HomographyJob(
        plane, out, compose(to_plane, compose(to_picture, from_out)), spline)
    in_bands(apply_homography_rows, &job, out.height, out.width)


def unwarp_array(values, tuple warp, size):
    """Apply `unwarp_plane` to an array, and return a new one of shape `size`."""
    cdef PlaneOwner owner = PlaneOwner()
    cdef pa_plane plane = owner.store_plane("plane", values)
    cdef Warp unpacked = unpack_warp(warp)
    image = np.empty(size, np.float32)
    cdef float[:, ::1] pixels = image
    cdef pa_plane out = pa_plane(&pixels[0, 0], size[0], size[1], size[1])
    with nogil:
        unwarp_plane(plane, unpacked, out)
    return image
