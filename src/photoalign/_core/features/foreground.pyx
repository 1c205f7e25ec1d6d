"""Objects on a plain ground: what a flood from the picture's border does not reach."""

import numpy as np

from libc.math cimport fabsf, sqrt
from libc.string cimport memcpy

from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.kernels cimport loops
from photoalign._core.runtime.arena cimport lent, measuring, take_floats, take_ints
from photoalign._core.solver cimport solve_positive

cdef enum:
    SOLID = -1  # as labels, until the floods have run
    OPEN = -2


cdef void lay_out_foreground(Foreground* found, int height, int width, Arena* arena) noexcept nogil:
    cdef size_t pixels = height * width + 64
    found.image = pa_plane(take_floats(arena, pixels), height, width, width)
    found.slope = take_floats(arena, 2 * pixels)
    found.labels, found.queue = take_ints(arena, pixels), take_ints(arena, 2 * pixels)


cdef int list_border(const pa_plane* image, int* border) noexcept nogil:
    cdef int k, count = 0, height = image.height, width = image.width
    for k in range(width):
        border[count], border[count + 1], count = k, (height - 1) * width + k, count + 2
    for k in range(1, height - 1):
        border[count], border[count + 1], count = k * width, k * width + width - 1, count + 2
    return count


cdef float median_at(const float* values, const int* places, int count) noexcept nogil:
    """By bisection. The values lie between 0 and 4."""
    cdef float middle, low = 0, high = 4
    cdef int k, above
    for _ in range(14):
        middle, above = (low + high) / 2, 0
        for k in range(count):
            above += values[places[k]] > middle
        low, high = (middle, high) if 2 * above > count else (low, middle)
    return high


cdef void fit_ground(const pa_plane* image, const int* border, int count,
                     double* plane) noexcept nogil:
    """The level at the origin, and its slopes across and down, that most of the border has."""
    cdef double matrix[9]
    cdef double step[3]
    cdef double terms[3]
    cdef double misfit
    cdef int i, j, k
    plane[:3] = [median_at(image.data, border, count), 0, 0]
    for _ in range(3):
        matrix[:] = [1e-3, 0, 0, 0, 1, 0, 0, 0, 1]
        step[:] = [0, 0, 0]
        for k in range(count):
            terms[:] = [1, border[k] % image.width, border[k] // image.width]
            misfit = image.data[border[k]] - plane[0] - plane[1] * terms[1] - plane[2] * terms[2]
            for i in range(3 if abs(misfit) < FEATURE.ground_range else 0):
                step[i] += terms[i] * misfit
                for j in range(3):
                    matrix[3 * i + j] += terms[i] * terms[j]
        solve_positive(matrix, 3, step, 1)
        for i in range(3):
            plane[i] += step[i]


cdef Blob flood(Foreground* found, int count, int through, int label) noexcept nogil:
    """Spread a label from the queue's first pixels over those labelled `through` or less."""
    cdef int width = found.image.width, pixels = found.image.height * width
    cdef int k, at, x, y, head = 0
    cdef int near[4]
    cdef double across = 0, down = 0, squares = 0
    for k in range(count):
        found.labels[found.queue[k]] = label
    while head < count:
        at, head = found.queue[head], head + 1
        x, y = at % width, at // width
        across, down, squares = across + x, down + y, squares + x * x + y * y
        near[:] = [at - (x > 0), at + (x < width - 1), at - width, at + width]
        for k in range(4):
            if 0 <= near[k] < pixels and found.labels[near[k]] <= through:
                found.labels[near[k]], found.queue[count], count = label, near[k], count + 1
    across, down = across / count, down / count
    return Blob(count, across + 0.5, down + 0.5,
                2 * sqrt(max(squares / count - across * across - down * down, 0)))


cdef bint flood_ground(Foreground* found) noexcept nogil:
    """Label the ground, if most of the border is plain."""
    cdef float* v = found.image.data
    cdef int k, x, y, open = 0, height = found.image.height, width = found.image.width
    loops.viewing.tone(v, height * width, FEATURE.ground_offset)
    for y in range(height):
        for x in range(width):
            k = y * width + x
            found.slope[k] = (fabsf(v[k + (x < width - 1)] - v[k - (x > 0)])
                              + fabsf(v[k + width * (y < height - 1)] - v[k - width * (y > 0)]))
    cdef int count = list_border(&found.image, found.queue)
    cdef float grain = median_at(found.slope, found.queue, count)
    if grain > FEATURE.ground_grain:
        return False
    cdef float steep = max(5 * grain, FEATURE.ground_grain)
    cdef double plane[3]
    fit_ground(&found.image, found.queue, count, plane)
    for y in range(height):
        for x in range(width):
            k = y * width + x
            found.labels[k] = OPEN if found.slope[k] < steep and abs(
                v[k] - plane[0] - plane[1] * x - plane[2] * y) < FEATURE.ground_range else SOLID
    for k in range(count):
        found.queue[open] = found.queue[k]
        open += found.labels[found.queue[k]] == OPEN
    if open < FEATURE.ground_border * count:
        return False
    flood(found, open, OPEN, GROUND)
    return True


cdef int find_blobs(Foreground* found, Blob* largest, int most) noexcept nogil:
    """List the largest objects in the image, which is overwritten: none on a busy ground."""
    cdef int k, place, count = 0, label = GROUND, pixels = found.image.height * found.image.width
    cdef Blob blob
    if not flood_ground(found):
        return 0
    for k in range(pixels):
        if found.labels[k] >= GROUND:
            continue
        found.queue[0], label = k, label + 1
        blob = flood(found, 1, SOLID, label)
        if blob.area < FEATURE.least_blob * pixels or count == most and blob.area < largest[
                most - 1].area:
            continue
        count = min(count + 1, most)
        place = count - 1
        while place and largest[place - 1].area < blob.area:
            largest[place], place = largest[place - 1], place - 1
        largest[place] = blob
    return count


def object_labels(const float[:, ::1] image):
    """Number the objects of a small picture from 1, and its ground 0. None on a busy ground."""
    cdef int height = <int>image.shape[0], width = <int>image.shape[1]
    cdef Foreground found
    cdef Blob largest
    cdef Arena arena = measuring()
    lay_out_foreground(&found, height, width, &arena)
    arena = lent(arena.used)
    lay_out_foreground(&found, height, width, &arena)
    memcpy(found.image.data, &image[0, 0], height * width * sizeof(float))
    if min(height, width) < 3 or not find_blobs(&found, &largest, 1):
        return None
    return np.array(<int[:height, :width]>found.labels)
