"""From an anomaly map on the canvas to defect regions in the probe's pixels."""

import numpy as np

from libc.limits cimport INT_MAX
from libc.math cimport ceil, fabsf
from libc.stdint cimport uint8_t
from libc.stdlib cimport qsort

from photoalign._core.imgproc.connected_components cimport (
    fill_component, find_unvisited, mark_foreground,
)
from photoalign._core.imgproc.filters cimport dilate_plane, resize_plane
from photoalign._core.imgproc.planes cimport count_pixels, get_layer
from photoalign._core.imgproc.warp cimport apply_inverse, compute_bounds
from photoalign._core.imgproc.warp cimport within
from photoalign._core.imgproc.homography cimport Homography, Point, inverse
from photoalign._core.prepare cimport Box
from photoalign._core.types cimport PA_BRIGHT, PA_DARK, PA_REGIONS, PA_TEXTURE

cdef enum:
    MAX_GAP = 4  # pixels between the pieces of one region
    RUN = 32  # pixels of a row along which the warp is approximated as linear

cdef float MIN_TONE = 0.25  # the mean log difference from which a region is dark or bright
cdef float MIN_OUTLINE_SCORE = 0.25  # from which a mark is trusted to outline a defect


cdef struct Extent:
    int left, top, right, bottom, area  # the bounds are inclusive


cdef inline void add_pixel(Extent* extent, int x, int y) noexcept nogil:
    extent[0] = Extent(min(extent.left, x), min(extent.top, y), max(extent.right, x),
                       max(extent.bottom, y), extent.area + 1)


cdef bint is_local_maximum(pa_plane plane, int index) noexcept nogil:
    cdef int x, y, row = index // plane.width, column = index % plane.width
    for y in range(max(row - 1, 0), min(row + 2, plane.height)):
        for x in range(max(column - 1, 0), min(column + 2, plane.width)):
            if plane.data[y * plane.width + x] > plane.data[index]:
                return False
    return True


cdef void focus_on_marks(pa_plane cell_map, pa_plane marks, Residual* residual,
                         FilterScratch* scratch) noexcept nogil:
    """Where failing cells only surround marks, move their score onto those marks' pixels.

    A descriptor reaches well beyond its cell, and a mark has the defect's true outline. `cell_map`
    has two more layers of scratch.
    """
    cdef pa_plane is_mark = residual.buffer
    cdef pa_plane near = get_layer(cell_map, 1), moved = get_layer(cell_map, 2)
    cdef const int* members = residual.grid.members
    cdef int i, k, count, core_count, near_count
    cdef float peak
    cdef bint has_other_peak
    for i in range(count_pixels(marks)):
        is_mark.data[i] = marks.data[i] > MIN_OUTLINE_SCORE
    resize_plane(is_mark, near, scratch)
    for _ in range(2):
        dilate_plane(near, moved, scratch)
        dilate_plane(moved, near, scratch)
    for i in range(count_pixels(moved)):
        moved.data[i] = 0
    mark_foreground(&residual.grid, cell_map, 1)
    i = find_unvisited(&residual.grid, 0)
    while i >= 0:
        count, peak, core_count, near_count = fill_component(&residual.grid, i, 1, 1), 0, 0, 0
        for k in range(count):
            peak = max(peak, cell_map.data[members[k]])
        has_other_peak = False
        for k in range(count):
            if cell_map.data[members[k]] < 0.99 * peak and not near.data[members[k]]:
                has_other_peak |= is_local_maximum(cell_map, members[k])
            if 2 * cell_map.data[members[k]] > peak + 1:
                core_count, near_count = core_count + 1, near_count + (near.data[members[k]] > 0)
        for k in range(count if 3 * near_count >= 2 * core_count and not has_other_peak else 0):
            moved.data[members[k]], cell_map.data[members[k]] = peak, 0.999
        i = find_unvisited(&residual.grid, i)
    dilate_plane(moved, near, scratch)
    dilate_plane(near, moved, scratch)
    for i in range(count_pixels(marks)):
        if is_mark.data[i]:
            k = (i // marks.width * moved.height // marks.height * moved.width
                 + i % marks.width * moved.width // marks.width)
            marks.data[i] = max(marks.data[i], moved.data[k])


cdef Extent trace_region(const DefectRegion* region, const LabelGrid* grid, Warp warp,
                         uint8_t* mask) noexcept nogil:
    """Find the label's pixels within the region's box, and fill `mask` unless it is NULL.

    Runs start at multiples of RUN, so that the result does not depend on the box.
    """
    cdef const pa_region* box = &region.summary
    cdef Homography inverse_homography = inverse(warp.homography)
    cdef Extent extent = Extent(INT_MAX, INT_MAX, 0, 0, 0)
    cdef Point start, stop
    cdef double u, v
    cdef int x, y, run
    cdef bint is_inside
    for y in range(box.top, box.top + box.height):
        for run in range(box.left // RUN, (box.left + box.width - 1) // RUN + 1):
            start = apply_inverse(&warp, &inverse_homography, run * RUN + 0.5, y + 0.5)
            stop = apply_inverse(&warp, &inverse_homography, (run + 1) * RUN + 0.5, y + 0.5)
            for x in range(max(run * RUN, box.left), min((run + 1) * RUN, box.left + box.width)):
                u = (start.x + (stop.x - start.x) * (x % RUN) / RUN) * grid.width
                v = (start.y + (stop.y - start.y) * (x % RUN) / RUN) * grid.height
                is_inside = (0 <= u < grid.width and 0 <= v < grid.height
                             and grid.labels[<int>v * grid.width + <int>u] == region.label)
                if is_inside:
                    add_pixel(&extent, x, y)
                if mask:
                    mask[<Py_ssize_t>(y - box.top) * box.width + x - box.left] = is_inside
    return extent


cdef void locate_region(DefectRegion* region, const LabelGrid* grid, int count, Warp warp,
                        const pa_picture* source) noexcept nogil:
    """Set the box and area of the last component. One that covers no pixel is given one."""
    cdef Extent extent = Extent(INT_MAX, INT_MAX, 0, 0, 0)
    cdef pa_region* box = &region.summary
    cdef int k
    for k in range(count):
        add_pixel(&extent, grid.members[k] % grid.width, grid.members[k] // grid.width)
    cdef double dy = 1.0 / grid.height, dx = 1.0 / grid.width
    cdef Box bounds = within(compute_bounds(warp, Box(
        extent.top * dy, extent.left * dx, (extent.bottom + 1 - extent.top) * dy,
        (extent.right + 1 - extent.left) * dx)), 0, source)
    box.top, box.left = <int>bounds.top, <int>bounds.left
    box.height = min(<int>ceil(bounds.top + bounds.height), source.height) - box.top
    box.width = min(<int>ceil(bounds.left + bounds.width), source.width) - box.left
    extent = trace_region(region, grid, warp, NULL)
    if not extent.area:
        add_pixel(&extent, box.left + box.width // 2, box.top + box.height // 2)
    box.top, box.left, box.area = extent.top, extent.left, extent.area
    box.height, box.width = extent.bottom + 1 - extent.top, extent.right + 1 - extent.left


cdef int compare_regions(const void* a, const void* b) noexcept nogil:
    cdef const DefectRegion* first = <const DefectRegion*>a
    cdef const DefectRegion* second = <const DefectRegion*>b
    return second.summary.area - first.summary.area or first.label - second.label


cdef int find_regions(pa_plane anomaly_map, Residual* residual, Warp warp, const pa_picture* source,
                      DefectRegion* regions) noexcept nogil:
    """Fill in up to PA_REGIONS regions above 1, largest first, and return their count."""
    cdef LabelGrid* grid = &residual.grid
    cdef DefectRegion* region
    cdef int k, pixel_count, count = 0
    cdef float tone, score
    mark_foreground(grid, anomaly_map, 1)
    cdef int seed = find_unvisited(grid, 0)
    while seed >= 0 and count < PA_REGIONS:
        region, count = regions + count, count + 1
        pixel_count, tone, score = fill_component(grid, seed, count, MAX_GAP), 0, 0
        for k in range(pixel_count):
            tone += residual.difference.data[grid.members[k]] / pixel_count
            score = max(score, anomaly_map.data[grid.members[k]])
        region.label, region.summary.score = count, score
        region.summary.kind = (PA_TEXTURE if fabsf(tone) < MIN_TONE
                               else PA_BRIGHT if tone > 0 else PA_DARK)
        locate_region(region, grid, pixel_count, warp, source)
        seed = find_unvisited(grid, seed)
    qsort(regions, count, sizeof(DefectRegion), compare_regions)
    return count


cdef object draw_region_mask(const DefectRegion* region, const LabelGrid* grid, Warp warp):
    """Return a boolean array over the region's box."""
    mask = np.empty((region.summary.height, region.summary.width), np.uint8)
    cdef uint8_t[:, ::1] pixels = mask
    trace_region(region, grid, warp, &pixels[0, 0])
    pixels[0, 0] |= region.summary.area == 1
    return mask.view(bool)
