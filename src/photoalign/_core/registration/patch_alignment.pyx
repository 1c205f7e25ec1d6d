"""Refining a placement: Newton steps on the score, from its slope and curvature in each patch."""

from libc.math cimport sqrt
from libc.string cimport memset

from photoalign._core.features.patch_descriptors cimport FINE, Grid, describe, extract, pitch_of
from photoalign._core.imgproc.homography cimport (
    Point, compose, corner_distance, inverse, is_sound, onto,
)
from photoalign._core.registration.edge_alignment cimport edge_score, edge_step
from photoalign._core.registration.motion_model cimport (
    PROJECTIVE, SIMILARITY, Motion, add_shift, clear_motion, hold_shape, moved, solve_motion,
)
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.views.view_model cimport MOST_CELLS, aim, score

cdef enum:
    MAX_STEPS = 8
    WORTH_POOLING = 8  # patches along a side
    CONVERGENCE = 4  # near the peak, a step is this many times the next


cdef void add_parabolas(const float* behind, const float* here, const float* ahead, int count,
                        float* curvatures, float* slopes) noexcept nogil:
    """Of a row of patches, from their shares at three offsets along one axis."""
    cdef float a, b, c, least = REGISTRATION.unmatched, flattest = REGISTRATION.min_curvature
    cdef int k
    for k in range(count):
        a, b, c = max(behind[k], least), max(here[k], least), max(ahead[k], least)
        curvatures[k] += max(b + b - a - c, flattest * (max(a, b, c) - least))
        slopes[k] += (c - a) * <float>0.5


cdef inline void gather_equations(const Extractor* extractor, double radius, const int n,
                                  Motion* motion) noexcept nogil:
    """The unknowns are in pixels at the radius. Patches overlap, so four count as one."""
    cdef Grid grid = extractor.grid
    cdef int down, row, column, k, pitch = pitch_of(grid), count = grid.columns - 1
    cdef int rows = grid.rows - 1, side = 1 + (min(rows, count) >= WORTH_POOLING)
    cdef double cell = 3 / radius
    cdef float curvatures[<int>MOST_CELLS]
    cdef float slopes[<int>MOST_CELLS]
    cdef const float* s
    cdef Point p
    clear_motion(motion)
    for down in range(2):
        for row in range((rows + side - 1) // side):
            memset(curvatures, 0, grid.columns * sizeof(float))
            memset(slopes, 0, grid.columns * sizeof(float))
            for k in range(side * row, min(side * (row + 1), rows)):
                s = extractor.shares + k * grid.columns
                add_parabolas(s + (1 + 2 * down) * pitch, s, s + (2 + 2 * down) * pitch, count,
                              curvatures, slopes)
            p.y = cell * (side * row + min(side * (row + 1), rows) + 1 - grid.rows) / 2
            for column in range((count + side - 1) // side):
                k = side * column
                p.x = cell * (k + min(k + side, count) + 1 - grid.columns) / 2
                add_shift(motion, n, p, down, curvatures[k] + (side - 1) * curvatures[k + 1],
                          slopes[k] + (side - 1) * slopes[k + 1])


cdef Homography newton_step(Extractor* extractor, const Look* look, Level level, bint tilted,
                            Homography start) noexcept nogil:
    """The extractor's first shares are those at `start`."""
    cdef Grid grid = extractor.grid
    cdef int k, pitch = pitch_of(grid), n = PROJECTIVE if tilted else SIMILARITY
    for k in range(4):
        describe(extractor, k // 2 * (k % 2 * 2 - 1), (1 - k // 2) * (k % 2 * 2 - 1))
        score(look, level, extractor, extractor.shares + (k + 1) * pitch)

    cdef double radius = 1.5 * sqrt(grid.rows * grid.columns)
    cdef Motion motion
    if tilted:  # the compiler unrolls each call for its number of unknowns
        gather_equations(extractor, radius, PROJECTIVE, &motion)
    else:
        gather_equations(extractor, radius, SIMILARITY, &motion)
    if extractor.fixed_scale:
        hold_shape(&motion, n)
    solve_motion(&motion, n, REGISTRATION.damping)
    for k in range(n):
        motion.values[k] = min(max(REGISTRATION.newton_gain * motion.values[k], -1), 1) / radius
    return moved(start, motion.values, Point(1.5 * grid.columns / radius, 1.5 * grid.rows / radius))


cdef float refine_placement(Extractor* extractor, const Look* look, Level level, bint tilted,
                            Homography* placement) noexcept nogil:
    """Climb to the nearest peak of the score and return it. Only `tilted` allows perspective."""
    cdef Grid grid = look.view.grids[<int>level]
    cdef Homography tried = aim(&look.view, placement[0]), best = tried
    cdef float value, highest = -1
    cdef int step
    cdef bint stalled, last = False
    cdef double length
    tilted &= not extractor.fixed_scale
    cdef double enough = REGISTRATION.finely_converged if level == FINE else REGISTRATION.converged
    for step in range(MAX_STEPS + 1):
        extract(extractor, tried, level, grid)
        value = score(look, level, extractor, extractor.shares)
        if value <= highest:
            break
        stalled = value < min(highest + REGISTRATION.worthwhile, REGISTRATION.real_match)
        best, highest = tried, value
        if step:
            placement[0] = compose(best, inverse(onto(look.view.window)))
        if step == MAX_STEPS or stalled or last:
            break
        tried = newton_step(extractor, look, level, tilted, best)
        length = corner_distance(best, tried) * 3 * sqrt(grid.rows * grid.columns)
        if length < enough:
            break
        last = length < CONVERGENCE * enough
    return highest


cdef EdgeScores refine_by_edges(EdgeMatcher* matcher, Extractor* extractor, const Look* look,
                                Level level, int unknowns, int steps,
                                Homography* placement) noexcept nogil:
    """Take up to that many steps on an edge field, and return the score there."""
    cdef EdgeScores value = edge_score(matcher, extractor, look, level, placement[0])
    cdef Homography tried
    for _ in range(steps):
        tried = edge_step(matcher, look, unknowns, extractor.fixed_scale)
        if not is_sound(aim(&look.view, tried)):
            break
        placement[0], value = tried, edge_score(matcher, extractor, look, level, tried)
    return value
