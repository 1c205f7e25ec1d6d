"""The weak membrane of Blake and Zisserman (1987), relaxed under a schedule of springs."""

import numpy as np

from photoalign._core.kernels cimport loops
from photoalign._core.segment.loops cimport pa_membrane, pa_springs
from photoalign._core.runtime.arena cimport raised, thread_workspace

cdef enum:
    LINE = 16  # floats in a cache line, and in the widest vector
    BAND = 1 << 13  # elements that one sweep covers before the next sweep follows it
    IN_CACHE = 1 << 16  # elements that the sweeps in flight may span: 768 KB over three arrays


cdef inline Py_ssize_t whole_lines(Py_ssize_t count) noexcept nogil:
    return (count + LINE - 1) // LINE * LINE


cdef void sweep(const pa_membrane* turns, const pa_springs* schedule, Py_ssize_t sweeps,
                Py_ssize_t length, const volatile int* cancel) noexcept nogil:
    """Run each sweep a row behind the last, so that several pass over memory for the price of one.

    The two `turns` are the same membrane with its two times exchanged.
    """
    cdef Py_ssize_t lag = whole_lines(turns.stride)
    cdef Py_ssize_t together = max(IN_CACHE // (lag * turns.channels), 4)
    cdef Py_ssize_t t, front, first, count, done = 0
    while done < sweeps:
        count, front = min(together, sweeps - done), 0
        while front < length + count * lag:
            if raised(cancel):
                return
            for t in range(done, done + count):
                first = front - (t - done) * lag
                loops.segment.relax(
                    &turns[t % 2], &schedule[t], max(first, 0), min(first + BAND, length))
            front += BAND
        done += count


def relaxed(image, start, const float[:, ::1] schedule):
    """Return the (channels, h, w) cartoon after one sweep from `start` per row of `schedule`.

    A row holds the fields of `pa_springs`, in order.
    """
    channels, height, width = image.shape
    cdef Py_ssize_t stride = width + 1, margin = whole_lines(stride)
    cdef Py_ssize_t length = whole_lines(height * stride), plane = length + 2 * margin
    memory = np.full(3 * channels * plane + LINE, np.nan, np.float32)
    aligned = memory[-memory.ctypes.data // 4 % LINE:][:3 * channels * plane]
    cdef float[:, :, ::1] planes = aligned.reshape(3, channels, plane)
    rows = aligned.reshape(3, channels, plane)[..., margin:margin + height * stride]
    pictures = rows.reshape(3, channels, height, stride)[..., :width]
    pictures[:2], pictures[2] = start, image

    cdef pa_membrane turns[2]
    cdef int t
    for t in range(2):
        turns[t] = pa_membrane(&planes[2, 0, margin], &planes[t, 0, margin],
                               &planes[1 - t, 0, margin], stride, plane, channels)
    cdef const volatile int* cancel = thread_workspace(0).cancel
    with nogil:
        sweep(turns, <const pa_springs*>&schedule[0, 0], schedule.shape[0], length, cancel)
    return pictures[schedule.shape[0] % 2].copy()
