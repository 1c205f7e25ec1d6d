"""Fitting a small motion of the plane by least squares.

The unknowns are two shifts, zoom, turn, two shears and two tilts. A fit uses the first 4, 6 or 8.
"""

from libc.string cimport memset

from photoalign._core.imgproc.homography cimport (
    Homography, Point, compose, inverse, normalised, stretch,
)
from photoalign._core.solver cimport solve_positive


cdef enum:
    SIMILARITY = 4
    AFFINE = 6
    PROJECTIVE = 8


cdef struct Motion:
    double matrix[64]
    double values[8]  # the right-hand side, and after solving, the unknowns


cdef inline void clear_motion(Motion* motion) noexcept nogil:
    memset(motion, 0, sizeof(Motion))


cdef inline void effects_at(Point p, bint down, double* effects) noexcept nogil:
    # How far each unknown moves a point, across or down.
    if down:
        effects[:8] = [0, 1, p.y, p.x, -p.y, p.x, -p.x * p.y, -p.y * p.y]
    else:
        effects[:8] = [1, 0, p.x, -p.y, p.x, p.y, -p.x * p.x, -p.x * p.y]


cdef inline void add_shift(Motion* motion, const int n, Point p, bint down, double weight,
                           double weighted_shift) noexcept nogil:
    cdef double effects[8]
    cdef int i, j
    effects_at(p, down, effects)
    for i in range(n):
        motion.values[i] += effects[i] * weighted_shift
        for j in range(i + 1):
            motion.matrix[i * n + j] += weight * effects[i] * effects[j]


cdef inline void hold_shape(Motion* motion, int n) noexcept nogil:
    # Leave only the shifts and the turn free.
    cdef int k
    for k in range(2, n):
        if k != 3:
            motion.matrix[k * n + k] += 1e6 * (motion.matrix[0] + motion.matrix[n + 1])


cdef inline void solve_motion(Motion* motion, int n, double damping) noexcept nogil:
    cdef int k
    damping = damping * (motion.matrix[0] + motion.matrix[n + 1]) + 1e-9
    for k in range(n):
        motion.matrix[k * n + k] += damping
    solve_positive(motion.matrix, n, motion.values, 1)


cdef inline double shift_at(const double* unknowns, Point p, bint down) noexcept nogil:
    cdef double effects[8]
    cdef double shift = 0
    cdef int k
    effects_at(p, down, effects)
    for k in range(8):
        shift += effects[k] * unknowns[k]
    return shift


cdef inline Homography homography_of(const double* d) noexcept nogil:
    cdef Homography step
    step.m[:] = [1 + d[2] + d[4], d[5] - d[3], d[0], d[5] + d[3], 1 + d[2] - d[4], d[1],
                 d[6], d[7], 1]
    return step


cdef inline Homography moved(Homography start, const double* d, Point half) noexcept nogil:
    # `start`, a map of the unit square, after a motion in which that square spans -half to half.
    cdef Homography centred = stretch(2 * half.x, 2 * half.y, -half.x, -half.y)
    return normalised(compose(start, compose(inverse(centred), compose(homography_of(d), centred))))
