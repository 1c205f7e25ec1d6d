"""The exact cartoon of a single row, by dynamic programming over where its last piece starts."""

import numpy as np

from libc.math cimport fabs, sqrt

from photoalign._core.runtime.arena cimport raised, thread_workspace

cdef enum:
    MOST_CHANNELS = 16  # the bands of a signal's spectrum


cdef struct Piece:
    # The least energy so far, given that the current value is x: energy + weight |x - mean|^2.
    double energy, weight
    double mean[MOST_CHANNELS]
    Py_ssize_t start


cdef inline void begin(Piece* piece, double energy, Py_ssize_t start, int channels) noexcept nogil:
    cdef int c
    piece.energy, piece.weight, piece.start = energy, 0, start
    for c in range(channels):
        piece.mean[c] = 0


cdef inline void extend(Piece* piece, const float* sample, int channels,
                        double smoothness) noexcept nogil:
    cdef double gap, carried = piece.weight * smoothness / (piece.weight + smoothness)
    cdef double share = 1 / (carried + 1)
    cdef int c
    piece.weight = carried + 1
    for c in range(channels):
        gap = sample[c] - piece.mean[c]
        piece.energy += gap * gap * carried * share
        piece.mean[c] += gap * share


cdef inline bint can_win(const Piece* piece, const Piece* best, int channels,
                         double cost) noexcept nogil:
    """False if, for every x, either going on with the best piece or a new piece is as cheap."""
    cdef double slack = best.energy + cost - piece.energy, apart = 0
    cdef int c
    if slack <= 0:
        return False
    for c in range(channels):
        apart += (piece.mean[c] - best.mean[c]) * (piece.mean[c] - best.mean[c])
    cdef double radius2 = slack / piece.weight  # it beats a new piece only this near to its mean
    return piece.energy - best.energy < (fabs(best.weight - piece.weight) * radius2
                                         + best.weight * (2 * sqrt(radius2 * apart) + apart))


def exact_line(const float[:, ::1] samples, double smoothness, double cost):
    """Return the (n, channels) values of least energy, and where each of their pieces starts."""
    if samples.shape[1] > MOST_CHANNELS:
        raise ValueError(f"samples has {samples.shape[1]} channels; give at most {MOST_CHANNELS}")
    cdef Py_ssize_t i, k, kept, start, stop, count = 0, n = samples.shape[0]
    cdef int c, channels = samples.shape[1]
    cdef unsigned char[::1] memory = np.empty(n * sizeof(Piece), np.uint8)
    cdef Piece* pieces = <Piece*>&memory[0]
    cdef Py_ssize_t[::1] starts = np.empty(n, np.intp)
    result = np.empty((n, channels), np.float32)
    cdef float[:, ::1] out = result
    first = np.zeros(n, bool)
    cdef unsigned char[::1] is_first = first.view(np.uint8)
    cdef Piece best
    begin(&best, -cost, 0, channels)
    cdef const volatile int* cancel = thread_workspace(0).cancel
    with nogil:
        for i in range(n):
            if raised(cancel):
                n = 0  # leaves nothing to trace back
                break
            begin(&pieces[count], best.energy + cost, i, channels)
            count += 1
            for k in range(count):
                extend(&pieces[k], &samples[i, 0], channels, smoothness)
                if k == 0 or pieces[k].energy < best.energy:
                    best = pieces[k]
            starts[i], kept = best.start, 0
            for k in range(count):
                if pieces[k].start == best.start or can_win(&pieces[k], &best, channels, cost):
                    pieces[kept] = pieces[k]
                    kept += 1
            count = kept

        # Each chosen piece is filtered forward again, then smoothed backward.
        stop = n
        while stop:
            start = starts[stop - 1]
            is_first[start] = True
            begin(&best, 0, start, channels)
            for i in range(start, stop):
                extend(&best, &samples[i, 0], channels, smoothness)
                pieces[i] = best
            for i in reversed(range(start, stop)):
                for c in range(channels):
                    best.mean[c] += ((pieces[i].mean[c] - best.mean[c])
                                     * pieces[i].weight / (pieces[i].weight + smoothness))
                    out[i, c] = best.mean[c]
            stop = start
    return result, np.flatnonzero(first)
