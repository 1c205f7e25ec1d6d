"""Iterated conditional modes: moving a cartoon's edges by a pixel, which descent cannot do."""

from libc.math cimport INFINITY, sqrt

from photoalign._core.runtime.arena cimport raised, thread_workspace


cdef struct Penalty:
    double smoothness, cost
    bint absolute


cdef struct Colour:
    float value[3]


cdef inline Colour colour_at(const float[:, :, ::1] picture, Py_ssize_t y,
                             Py_ssize_t x) noexcept nogil:
    if picture.shape[0] == 1:
        return Colour([picture[0, y, x], 0, 0])
    return Colour([picture[0, y, x], picture[1, y, x], picture[2, y, x]])


cdef inline double distance2(Colour a, Colour b) noexcept nogil:
    cdef double total = 0
    cdef int c
    for c in range(3):
        total += <double>(a.value[c] - b.value[c]) * (a.value[c] - b.value[c])
    return total


cdef inline double strain(const Penalty* penalty, Colour a, Colour b) noexcept nogil:
    return penalty.smoothness * (sqrt(distance2(a, b)) if penalty.absolute else distance2(a, b))


cdef Colour best_colour(const Penalty* penalty, Colour given, Colour current, const Colour* near,
                        int count) noexcept nogil:
    """Try holding on to each subset of the neighbours."""
    cdef Colour trial = current, best = current
    cdef double energy, weight, least = INFINITY
    # Under |x| a pixel is best off level with those that it holds on to.
    cdef double share, pull = 1e6 if penalty.absolute else penalty.smoothness
    cdef int subset, k, c
    for subset in range(-1, 1 << count):
        if subset >= 0:
            trial, weight = given, 1
            for k in range(count):
                if subset >> k & 1:
                    weight += pull
                    share = pull / weight
                    for c in range(3):
                        trial.value[c] += (near[k].value[c] - trial.value[c]) * share
        energy = distance2(trial, given)
        for k in range(count):
            energy += min(strain(penalty, trial, near[k]), penalty.cost)
        if energy < least:
            least, best = energy, trial
    return best


def icm(const float[:, :, ::1] image, float[:, :, ::1] cartoon, double smoothness, double cost,
        bint absolute):
    """Give each pixel beside an edge its best value, in place. Both are (1 or 3, h, w)."""
    cdef Penalty penalty = Penalty(smoothness, cost, absolute)
    cdef Colour here
    cdef Colour near[4]
    cdef int[4] down = [0, 0, -1, 1], right = [-1, 1, 0, 0]
    cdef Py_ssize_t y, x, height = image.shape[1], width = image.shape[2]
    cdef int c, k, count, broken
    cdef const volatile int* cancel = thread_workspace(0).cancel
    with nogil:
        for y in range(height):
            if raised(cancel):
                break
            for x in range(width):
                here, count, broken = colour_at(cartoon, y, x), 0, 0
                for k in range(4):
                    if 0 <= y + down[k] < height and 0 <= x + right[k] < width:
                        near[count] = colour_at(cartoon, y + down[k], x + right[k])
                        broken += strain(&penalty, here, near[count]) > cost
                        count += 1
                if broken:
                    here = best_colour(&penalty, colour_at(image, y, x), here, near, count)
                    for c in range(image.shape[0]):
                        cartoon[c, y, x] = here.value[c]
