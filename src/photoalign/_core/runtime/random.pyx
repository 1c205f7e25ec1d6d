"""The seeded order in which pixels are sampled."""

import numpy as np


cdef void scatter(uint64_t seed, int pixels, int count, int* order) noexcept nogil:
    """Pick one pixel from each of `count` equal stretches of the image, in shuffled order."""
    cdef int i, j, start, stop = 0
    cdef double stretch = <double>pixels / count
    for i in range(count):
        start, stop = stop, <int>((i + 1) * stretch + 0.5)
        j = below(draw(~seed, 2 * i), i + 1)
        order[i] = order[j] if j < i else 0
        order[j] = start if pixels == count else start + below(draw(~seed, 2 * i + 1), stop - start)


def shuffled(uint64_t seed, int pixels):
    """Return a permutation of range(pixels) that depends only on the seed."""
    order = np.empty(pixels, np.intc)
    cdef int[::1] view = order
    scatter(seed, pixels, pixels, &view[0])
    return order
