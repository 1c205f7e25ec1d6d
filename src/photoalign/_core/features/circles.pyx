"""Round outlines in an edge field. Coins, washers and caps have one on any ground."""

from libc.math cimport M_PI, cosf, hypotf, roundf, sinf, sqrtf
from libc.string cimport memcpy, memset

from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.features.orientation_field cimport height_of, width_of
from photoalign._core.kernels cimport loops
from photoalign._core.runtime.arena cimport lent, measuring, take_floats

cdef enum:
    POINTS = 40  # along a circle
    SECTORS = 12
    MOST_RADIUS = 48
    PAD = 12  # a circle may overhang the field by a fifth of its radius


cdef inline int padded_size(Grid grid) noexcept nogil:
    return (height_of(grid) + 2 * PAD) * (width_of(grid) + 2 * PAD) + 16


cdef float* take_circle_scratch(Grid largest, Arena* arena) noexcept nogil:
    return take_floats(arena, 2 * padded_size(largest) + width_of(largest) + 16)


cdef Circle best_of_radius(float* padded, Grid grid, int radius) noexcept nogil:
    cdef int offsets[2 * POINTS]
    cdef float weights[2 * POINTS]
    cdef int k, x, y, stride = width_of(grid) + 2 * PAD, inset = radius - radius // 5
    cdef float angle
    for k in range(POINTS):
        angle = <float>(2 * M_PI * (k + 0.5) / POINTS)
        offsets[k] = <int>roundf(radius * sinf(angle)) * stride + <int>roundf(radius * cosf(angle))
        offsets[POINTS + k] = offsets[k] + padded_size(grid)
        weights[k], weights[POINTS + k] = cosf(2 * angle) / POINTS, sinf(2 * angle) / POINTS
    cdef float* sums = padded + 2 * padded_size(grid)
    cdef Circle best = Circle(0, 0, 0, 0, radius)
    cdef int across = width_of(grid) - 2 * inset
    for y in range(inset, height_of(grid) - inset):
        loops.edges.weigh_taps(padded + (y + PAD) * stride + PAD + inset, offsets, weights,
                               2 * POINTS, across, sums)
        for x in range(across):
            if sums[x] > best.score:
                best = Circle(sums[x], 0, x + inset + 0.5, y + 0.5, radius)
    return best


cdef float weakest_quarter(const float* padded, Grid grid, const Circle* circle) noexcept nogil:
    """The score of the worst three sectors, each free to lie a pixel in or out, as if tilted."""
    cdef float scores[SECTORS]
    cdef float sums[3]
    cdef float c, s, radius
    cdef int sector, k, i, at, stride = width_of(grid) + 2 * PAD
    for sector in range(SECTORS):
        sums[:] = [0, 0, 0]
        for k in range(8 * sector, 8 * sector + 8):
            c, s = cosf(<float>(M_PI / 4 / SECTORS) * k), sinf(<float>(M_PI / 4 / SECTORS) * k)
            for i in range(3):
                radius = circle.radius + i - 1
                at = <int>(PAD + circle.y + radius * s) * stride + <int>(PAD + circle.x
                                                                         + radius * c)
                sums[i] += padded[at] * (c * c - s * s) + padded[at + padded_size(grid)] * 2 * c * s
        scores[sector] = max(sums[0], sums[1], sums[2]) / 8
        for k in range(sector, 0, -1):
            if scores[k] < scores[k - 1]:
                scores[k], scores[k - 1] = scores[k - 1], scores[k]
    return (scores[0] + scores[1] + scores[2]) / 3


cdef int find_circles(const float** planes, Grid grid, int least, int most, float* scratch,
                      Circle* best) noexcept nogil:
    """Write up to two distinct circles with radii in that range, in field pixels; count them."""
    cdef int k, y, count, width = width_of(grid)
    memset(scratch, 0, 2 * padded_size(grid) * sizeof(float))
    for k in range(2):
        for y in range(height_of(grid)):
            memcpy(scratch + k * padded_size(grid) + (y + PAD) * (width + 2 * PAD) + PAD,
                   planes[k] + y * width, width * sizeof(float))
    cdef Circle circles[MOST_RADIUS + 1]
    cdef Circle* each
    most = min(most, MOST_RADIUS)
    for k in range(least, most + 1):
        circles[k] = best_of_radius(scratch, grid, k)
    for count in range(2):
        best[count] = Circle(0, 0, 0, 0, 0)
        for k in range(least, most + 1):
            each = circles + k
            if count and (hypotf(each.x - best.x, each.y - best.y) + abs(each.radius - best.radius)
                          < FEATURE.same_circle * best.radius):
                continue
            # A small circle is more easily met by chance, and the outline is the outermost one.
            if each.score > FEATURE.circle and each.score * sqrtf(each.radius) > (
                    best[count].score * sqrtf(best[count].radius)):
                best[count] = each[0]
        if not best[count].score:
            return count
        best[count].weakest = weakest_quarter(scratch, grid, best + count)
    return 2


def largest_circle(const float[:, :, ::1] field):
    """Return the x, y and radius of a whole circle that spans much of a field, or None."""
    cdef Grid grid = Grid(<int>field.shape[1] // 4, <int>field.shape[2] // 4)
    cdef Arena arena = measuring()
    take_circle_scratch(grid, &arena)
    arena = lent(arena.used)
    cdef const float* planes[2]
    cdef Circle best[2]
    cdef int side = min(height_of(grid), width_of(grid))
    planes[:] = [&field[0, 0, 0], &field[1, 0, 0]]
    if not find_circles(planes, grid, max(side // 4, 4), side * 9 // 16, take_circle_scratch(
            grid, &arena), best) or best[0].weakest < FEATURE.whole_circle:
        return None
    return best[0].x, best[0].y, best[0].radius
