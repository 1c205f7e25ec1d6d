"""A look's edge fields against a probe's, cell by cell, each cell free to shift a little.

The same products give a score that forgives another piece, pose or expression, and a step toward
the best placement.
"""

from libc.math cimport sqrt, sqrtf
from libc.string cimport memcmp, memcpy, memset

from photoalign._core.features.orientation_field cimport (
    extract_edges, height_of, lay_out_field, width_of,
)
from photoalign._core.features.patch_descriptors cimport COARSE_EDGES
from photoalign._core.imgproc.homography cimport Point, apply, compose, inverse, onto, side_of
from photoalign._core.kernels cimport PA_EDGE_CELL, PA_EDGE_REACH, PA_SHIFTS, PA_SHIFT_ROW, loops
from photoalign._core.registration.motion_model cimport (
    Motion, add_shift, clear_motion, hold_shape, moved, shift_at, solve_motion,
)
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.runtime.arena cimport take_floats
from photoalign._core.types cimport PA_FLOAT32
from photoalign._core.views.occlusion cimport is_visible
from photoalign._core.views.view_model cimport EDGE_ROWS, EdgeLayer, aim

cdef enum:
    REACH = PA_EDGE_REACH
    SIDE = 2 * PA_EDGE_REACH + 1

cdef float[5] NEIGHBOURS = [1 / 16.0, 4 / 16.0, 6 / 16.0, 4 / 16.0, 1 / 16.0]
# In each round of a step, a cell listens to the shifts this near to where the fit has put it.
cdef float[4] RADII = [6, 4, 2.6, 2]


cdef inline size_t padded_size(Grid grid) noexcept nogil:
    return <size_t>(height_of(grid) + 2 * REACH) * (width_of(grid) + PA_SHIFT_ROW)


cdef inline size_t products_size(Grid grid) noexcept nogil:
    return <size_t>(grid.rows + 4) * (grid.columns + 4) * PA_SHIFTS


cdef inline float* products_at(float* products, Grid grid, int row, int column) noexcept nogil:
    return products + ((row + 2) * (grid.columns + 4) + column + 2) * PA_SHIFTS


cdef void lay_out_matcher(EdgeMatcher* matcher, Grid largest, Arena* arena) noexcept nogil:
    lay_out_field(&matcher.field, largest, arena)
    matcher.padded[0] = take_floats(arena, padded_size(largest))
    matcher.padded[1] = take_floats(arena, padded_size(largest))
    matcher.energy = take_floats(arena, largest.rows * largest.columns)
    matcher.products = take_floats(arena, products_size(largest))
    matcher.pooled = take_floats(arena, products_size(largest))
    matcher.spare = take_floats(arena, products_size(largest))
    matcher.weights = take_floats(arena, largest.rows * largest.columns)
    matcher.filled, matcher.claims = False, NULL


cdef inline const EdgeLayer* layer_of(const Look* look, Level level) noexcept nogil:
    return &look.edges[level != COARSE_EDGES]


cdef void fill(EdgeMatcher* matcher, Extractor* extractor, const Look* look, Level level,
               Homography placement) noexcept nogil:
    """Extract the probe's field, pad it and measure its energy, unless that has been done."""
    cdef Grid grid = look.view.grids[<int>level]
    cdef Homography aimed = aim(&look.view, placement)
    cdef const Look* made_for = look if look.masked else NULL
    if (
        matcher.filled and matcher.made_for == made_for
        and memcmp(&aimed, &matcher.aimed, sizeof(Homography)) == 0
        and memcmp(&grid, &matcher.field.grid, sizeof(Grid)) == 0
    ):
        return
    matcher.aimed, matcher.made_for, matcher.filled = aimed, made_for, True
    extract_edges(&matcher.field, extractor, aimed, level, grid,
                  layer_of(look, level).core if look.masked else NULL, look.plain)
    cdef int k, y, column, width = width_of(grid), stride = width + PA_SHIFT_ROW
    cdef const float* p
    cdef float* energy
    memset(matcher.energy, 0, grid.rows * grid.columns * sizeof(float))
    for k in range(2):
        memset(matcher.padded[k], 0, padded_size(grid) * sizeof(float))
        for y in range(height_of(grid)):
            p, energy = matcher.field.planes[k] + y * width, matcher.energy + y // 4 * grid.columns
            memcpy(matcher.padded[k] + (y + REACH) * stride + REACH, p, width * sizeof(float))
            for column in range(grid.columns):
                energy[column] += p[0] * p[0] + p[1] * p[1] + (p[2] * p[2] + p[3] * p[3])
                p += PA_EDGE_CELL


cdef const float* nearest_field(const EdgeMatcher* matcher, const EdgeLayer* layer) noexcept nogil:
    """The mean of the look's samples or one of them, whichever the probe is most like."""
    cdef int k, cells = matcher.field.grid.rows * matcher.field.grid.columns, pixels = 16 * cells
    cdef const float* each
    cdef const float* nearest = layer.fields
    cdef float likeness, most = 0
    for k in range(layer.count if layer.count > 1 else 0):
        each = layer.fields + k * EDGE_ROWS * cells
        likeness = (loops.edges.dot(each + cells, matcher.field.planes[0], pixels)
                    + loops.edges.dot(each + cells + pixels, matcher.field.planes[1], pixels))
        likeness /= sqrtf(loops.edges.dot(each, layer.weights, cells) + 1e-12)
        if likeness > most:
            nearest, most = each, likeness
    return nearest


cdef void correlate(EdgeMatcher* matcher, const float* field) noexcept nogil:
    cdef Grid grid = matcher.field.grid
    cdef int k, row, cells = grid.rows * grid.columns, stride = width_of(grid) + PA_SHIFT_ROW
    cdef Py_ssize_t size = products_size(grid), line = (grid.columns + 4) * PA_SHIFTS
    cdef const float* model[2]
    cdef const float* probe[2]
    memset(matcher.products, 0, size * sizeof(float))
    for row in range(grid.rows):
        for k in range(2):
            model[k] = field + (1 + 16 * k) * cells + 16 * row * grid.columns
            probe[k] = matcher.padded[k] + (PA_EDGE_CELL * row + REACH) * stride + REACH
        loops.edges.correlate(model, grid.columns, probe, stride,
                              products_at(matcher.products, grid, row, 0))
    loops.resampling.weigh_rows[<int>PA_FLOAT32](
        <char*>matcher.products, 4 * line, NEIGHBOURS, 5, size - 4 * line, matcher.spare)
    loops.resampling.weigh_rows[<int>PA_FLOAT32](
        <char*>matcher.spare, 4 * PA_SHIFTS, NEIGHBOURS, 5, size - 4 * line - 4 * PA_SHIFTS,
        products_at(matcher.pooled, grid, 0, 0))


cdef void weigh_visible(EdgeMatcher* matcher, const EdgeLayer* layer) noexcept nogil:
    """Copy the weights, less those of hidden cells unless too little would be left."""
    cdef Grid grid = matcher.field.grid
    cdef int i, cells = grid.rows * grid.columns
    cdef float total = 1e-9, left = 0
    cdef double reach = 0.5 * side_of(matcher.aimed) / sqrt(cells)
    if matcher.claims:
        for i in range(cells):
            matcher.weights[i] = layer.weights[i] and layer.weights[i] * is_visible(
                matcher.claims, apply(matcher.aimed, (i % grid.columns + 0.5) / grid.columns,
                                      (i // grid.columns + 0.5) / grid.rows), reach)
            total, left = total + layer.weights[i], left + matcher.weights[i]
    if left < REGISTRATION.least_visible * total:
        memcpy(matcher.weights, layer.weights, cells * sizeof(float))


cdef float unshared(const float* own, const float* seen, const float* weights,
                    int cells) noexcept nogil:
    """From cell energies: the share of the look's edges that the probe lacks, and vice versa."""
    cdef float own_total = loops.edges.dot(own, weights, cells) + 1e-12
    cdef float seen_total = loops.edges.dot(seen, weights, cells) + 1e-12
    cdef float a, b, total = 0
    cdef int i
    for i in range(cells):
        a, b = own[i] / own_total, seen[i] / seen_total
        total += weights[i] * max(a - REGISTRATION.unshared_ratio * b,
                                  b - REGISTRATION.unshared_ratio * a, 0)
    return total


cdef inline float clamp_score(float score) noexcept nogil:
    return min(score, 1) if score > 0 else 0


cdef EdgeScores edge_score(EdgeMatcher* matcher, Extractor* extractor, const Look* look,
                           Level level, Homography placement) noexcept nogil:
    """The correlation of the fields, up to 1, with each cell shifted as its neighbourhood prefers.

    It is never far above that of the look's core alone: an outline or a tray is not enough.
    """
    fill(matcher, extractor, look, level, placement)
    cdef const EdgeLayer* layer = layer_of(look, level)
    cdef const float* field = nearest_field(matcher, layer)
    correlate(matcher, field)
    weigh_visible(matcher, layer)

    cdef Grid grid = matcher.field.grid
    cdef float gains[PA_SHIFTS]
    cdef int i, k, best
    for k in range(PA_SHIFTS):
        gains[k] = (k % PA_SHIFT_ROW < SIDE) / (1 + REGISTRATION.supple * (
            (k // PA_SHIFT_ROW - REACH) ** 2 + (k % PA_SHIFT_ROW - REACH) ** 2))
    cdef const float* pooled
    cdef float most, share
    # Over all cells and over the core: the elastic product, the two energies, the rigid product.
    cdef float sums[2][4]
    memset(sums, 0, sizeof(sums))
    for i in range(grid.rows * grid.columns):
        if not matcher.weights[i]:
            continue
        pooled = products_at(matcher.pooled, grid, i // grid.columns, i % grid.columns)
        best, most = REACH * (PA_SHIFT_ROW + 1), 0
        for k in range(PA_SHIFTS):
            if pooled[k] * gains[k] > most:
                best, most = k, pooled[k] * gains[k]
        for k in range(2):
            share = layer.core[i] if k else 1
            sums[k][0] += share * matcher.products[pooled - matcher.pooled + best]
            sums[k][1] += share * layer.weights[i] * field[i]
            sums[k][2] += share * layer.weights[i] * matcher.energy[i]
            sums[k][3] += share * matcher.products[
                pooled - matcher.pooled + REACH * (PA_SHIFT_ROW + 1)]
    cdef float norm = sqrtf(sums[0][1] * sums[0][2] + 1e-6)
    cdef float core_norm = sqrtf(sums[1][1] * sums[1][2] + 1e-6)
    cdef EdgeScores scores
    scores.core_rigid = clamp_score(sums[1][3] / core_norm)
    scores.core_elastic = clamp_score(sums[1][0] / core_norm)
    scores.unshared = unshared(field, matcher.energy, matcher.weights, grid.rows * grid.columns)
    scores.rigid = clamp_score(min(sums[0][3] / norm, scores.core_rigid + REGISTRATION.beyond_core))
    scores.elastic = clamp_score(min(sums[0][0] / norm,
                                     scores.core_elastic + REGISTRATION.beyond_core))
    if look.plain:  # one tooth of a gear is like the next
        scores.rigid = scores.elastic = scores.core_rigid = scores.core_elastic = clamp_score(
            scores.rigid - scores.unshared)
    return scores


cdef void gather_votes(const float* pooled, Point expected, float radius,
                       float* sums) noexcept nogil:
    """The weight of a cell's good shifts near the expected one, and their two moments."""
    cdef float across[PA_SHIFT_ROW]
    cdef float moments[PA_SHIFT_ROW]
    cdef float near, vote
    cdef int x, y
    memset(across, 0, sizeof(across))
    memset(moments, 0, sizeof(moments))
    for y in range(SIDE):
        near = max(1 - ((y - REACH - <float>expected.y) / radius) ** 2, 0) ** 2
        for x in range(PA_SHIFT_ROW):
            vote = pooled[y * PA_SHIFT_ROW + x]
            across[x] += vote * near
            moments[x] += vote * near * (y - REACH)
    sums[:3] = [0, 0, 0]
    for x in range(SIDE):
        near = max(1 - ((x - REACH - <float>expected.x) / radius) ** 2, 0) ** 2
        sums[0] += across[x] * near
        sums[1] += across[x] * near * (x - REACH)
        sums[2] += moments[x] * near


cdef Homography edge_step(EdgeMatcher* matcher, const Look* look, int unknowns,
                          bint fixed_scale) noexcept nogil:
    """A better placement than the one last scored, by soft assignment of cells to shifts.

    One cell's best shift is mostly noise on a worn piece. The motion that gathers the most
    correlation from all of them is not.
    """
    cdef Grid grid = matcher.field.grid
    cdef double radius = 2 * sqrt(grid.rows * grid.columns), cell = PA_EDGE_CELL / radius
    cdef double d[8]
    cdef float sums[3]
    cdef float* votes
    cdef Motion motion
    cdef Point p
    cdef int round, row, column, k
    for row in range(grid.rows):
        votes = products_at(matcher.pooled, grid, row, 0)
        for k in range(grid.columns * PA_SHIFTS):
            votes[k] = (votes[k] if votes[k] > 0 else 0) * votes[k]
    memset(d, 0, sizeof(d))
    for round in range(4):
        clear_motion(&motion)
        for row in range(grid.rows):
            # Neighbours share their votes, so on a large grid every other cell is enough.
            for column in range(grid.columns):
                if grid.rows * grid.columns > 128 and (row + column) % 2:
                    continue
                p = Point(cell * (column + 0.5 - 0.5 * grid.columns),
                          cell * (row + 0.5 - 0.5 * grid.rows))
                gather_votes(products_at(matcher.pooled, grid, row, column),
                             Point(shift_at(d, p, False), shift_at(d, p, True)), RADII[round], sums)
                add_shift(&motion, unknowns, p, False, sums[0], sums[1])
                add_shift(&motion, unknowns, p, True, sums[0], sums[2])
        if fixed_scale:
            hold_shape(&motion, unknowns)
        solve_motion(&motion, unknowns, REGISTRATION.damping)
        for k in range(unknowns):
            d[k] += REGISTRATION.edge_gain * (motion.values[k] - d[k])
    for k in range(unknowns):
        d[k] = min(max(d[k], -REACH), REACH) / radius
    return compose(moved(matcher.aimed, d,
                         Point((2 * grid.columns + 0.5) / radius, (2 * grid.rows + 0.5) / radius)),
                   inverse(onto(look.view.window)))
