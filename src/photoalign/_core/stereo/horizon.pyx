"""What each pixel of a surface sees of the rest, by following its horizon in eight directions."""

import numpy as np

from libc.math cimport atanf, fabsf, hypotf, sqrtf


cdef struct Place:
    # On a line across the surface. The run and rise are those of the normal, in the line's plane.
    float height, run, rise
    const float* normal
    float albedo
    float* gathered


cdef inline float below_slope(float slope, float run, float rise) noexcept nogil:
    # The integral, up to that slope, of the cosine to the normal times the cosine of the elevation.
    cdef float sine_cosine = slope / (1 + slope * slope)
    return (run * (atanf(slope) + sine_cosine) + rise * slope * sine_cosine) / 2


cdef void look_along(const Place* here, Py_ssize_t sense, Py_ssize_t room,
                     float spacing) noexcept nogil:
    # Whatever lifts the horizon fills the angle by which it does. Steps lengthen with distance.
    cdef float run = sense * here.run, horizon = -run / here.rise, slope, share, below, upto
    cdef const Place* there
    cdef Py_ssize_t axis, step = 1
    cdef bint lifted = False
    while step <= room:
        there = here + sense * step
        if there.height - here.height > horizon * step * spacing:
            slope = (there.height - here.height) / (step * spacing)
            below = upto if lifted else below_slope(horizon, run, here.rise)
            upto, horizon, lifted = below_slope(slope, run, here.rise), slope, True
            share = (upto - below) / 4 * there.albedo  # an eighth of the turn, over pi
            for axis in range(3):
                here.gathered[axis] += share * there.normal[axis]
        step = max(min(step + 1 + step // 2, room), step + 1)  # the last lands on the edge


def surroundings(const float[:, :, ::1] normals, const float[:, ::1] albedo, float max_slope):
    """The sum of albedo times normal over what each pixel sees, weighted by form factors.

    A normal of zero is outside the object. Heights are summed along each line from its own slopes,
    which keeps the depth of a crease that integrating the whole surface would smooth away.
    """
    cdef Py_ssize_t height = albedo.shape[0], width = albedo.shape[1]
    result = np.zeros((height, width, 3), np.float32)
    cdef float[:, :, ::1] out = result
    cdef unsigned char[::1] memory = np.empty(max(height, width) * sizeof(Place), np.uint8)
    cdef Place* line = <Place*>&memory[0]
    cdef Place* place
    cdef Py_ssize_t down, right, top, left, y, x, count, i
    cdef float spacing
    for down, right in ((0, 1), (1, 1), (1, 0), (1, -1)):
        spacing = hypotf(down, right)
        for top in range(height):
            for left in range(width):
                if not inside(normals, top, left) or inside(normals, top - down, left - right):
                    continue
                y, x, count = top, left, 0
                while inside(normals, y, x):
                    place = line + count
                    place.normal, place.gathered = &normals[y, x, 0], &out[y, x, 0]
                    place.albedo, place.height = albedo[y, x], 0
                    place.run = (place.normal[0] * right - place.normal[1] * down) / spacing
                    place.rise = max(place.normal[2], fabsf(place.run) / max_slope)
                    if count:
                        place.height = place[-1].height - spacing * (
                            (place.run + place[-1].run) / (place.rise + place[-1].rise))
                    y, x, count = y + down, x + right, count + 1
                for i in range(count):
                    look_along(line + i, 1, count - 1 - i, spacing)
                    look_along(line + i, -1, i, spacing)
    return result


cdef inline bint inside(const float[:, :, ::1] normals, Py_ssize_t y, Py_ssize_t x) noexcept nogil:
    return 0 <= y < normals.shape[0] and 0 <= x < normals.shape[1] and normals[y, x, 2] > 0


def subtract(float[:, :, ::1] normals, const float[:, :, ::1] cells, Py_ssize_t top,
             Py_ssize_t left, Py_ssize_t step):
    """Take from each normal the vector interpolated between cells, and make it a unit again.

    Cell (i, j) lies at pixel (top + i * step, left + j * step). Zero normals stay zero.
    """
    cdef Py_ssize_t y, x, axis, above, below, before, after
    cdef float down, across, length
    cdef float moved[3]
    with nogil:
        for y in range(normals.shape[0]):
            down = between(y - top, step, cells.shape[0], &above, &below)
            for x in range(normals.shape[1]):
                if not normals[y, x, 2] > 0:
                    continue
                across = between(x - left, step, cells.shape[1], &before, &after)
                for axis in range(3):
                    moved[axis] = normals[y, x, axis] - mix(
                        mix(cells[above, before, axis], cells[above, after, axis], across),
                        mix(cells[below, before, axis], cells[below, after, axis], across), down)
                moved[2] = max(moved[2], <float>1e-6)
                length = sqrtf(moved[0] * moved[0] + moved[1] * moved[1] + moved[2] * moved[2])
                for axis in range(3):
                    normals[y, x, axis] = moved[axis] / length


cdef inline float between(Py_ssize_t offset, Py_ssize_t step, Py_ssize_t count, Py_ssize_t* first,
                          Py_ssize_t* second) noexcept nogil:
    # Out: the two cells around a pixel. Returns how far it is toward the second.
    cdef float place = max(<float>offset / step, <float>0)
    first[0] = min(<Py_ssize_t>place, count - 1)
    second[0] = min(first[0] + 1, count - 1)
    return place - first[0]


cdef inline float mix(float one, float other, float share) noexcept nogil:
    return one + share * (other - one)
