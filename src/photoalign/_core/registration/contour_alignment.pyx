"""Aligning a contour with a picture's edges, point by point, and saying how much of it is there.

It costs a few hundred pixel reads, so every peak of a sweep can be tried (Steger 2002). A contour
is `placed` by a homography from its own coordinates, in which the object's mean side is 1.
"""

from libc.math cimport fabsf, sqrtf
from libc.string cimport memset

from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.features.patch_descriptors cimport read_whole, shrink
from photoalign._core.imgproc.homography cimport Point, compose, normalised, side_of, stretch
from photoalign._core.prepare cimport whole
from photoalign._core.registration.motion_model cimport (
    AFFINE, SIMILARITY, Motion, clear_motion, hold_shape, homography_of, solve_motion,
)
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.runtime.arena cimport take_floats
from photoalign._core.views.occlusion cimport is_visible
from photoalign._core.views.view_model cimport EdgePoint

cdef enum:
    ROUNDS = 5
    MOST_REACH = 12

cdef int[ROUNDS] REACHES = [4, 3, 2, 2, 1]  # pixels along a point's normal
cdef int[ROUNDS] POINTS = [48, 48, 64, 96, 128]

SIDE = CONTOUR_SIDE


cdef struct Projection:
    # From a contour's coordinates to the pixels of one level.
    const pa_plane* level
    float m[9]
    float side, dark


cdef struct Spot:
    float x, y
    float nx, ny  # the unit normal
    float gain  # pixels along that for a unit along the contour's own normal


cdef void lay_out_pyramid(Pyramid* pyramid, const pa_picture* picture, double pixel,
                          Arena* arena) noexcept nogil:
    """The first level's pixels are that wide."""
    cdef int height = max(<int>(picture.height / pixel), 2)
    cdef int width = max(<int>(picture.width / pixel), 2)
    pyramid.count, pyramid.frame = 0, whole(picture)
    while pyramid.count < MOST_OCTAVES and (pyramid.count == 0 or min(height, width) >= 8):
        pyramid.levels[pyramid.count] = pa_plane(take_floats(arena, <size_t>height * width + 64),
                                                 height, width, width)
        pyramid.count, height, width = pyramid.count + 1, height // 2, width // 2


cdef void build_pyramid(Pyramid* pyramid, Extractor* extractor) noexcept nogil:
    cdef pa_plane* level = &pyramid.levels[0]
    cdef double total = 0
    cdef int k
    read_whole(extractor, level)
    for k in range(1, pyramid.count):
        shrink(extractor, level + k - 1, level + k)
    level += pyramid.count - 1
    for k in range(level.height * level.width):
        total += level.data[k]
    pyramid.dark = <float>(FEATURE.tone_offset * total / (level.height * level.width)) + 1e-15


cdef const pa_plane* level_for(const Pyramid* pyramid, double pixel) noexcept nogil:
    """The coarsest level whose pixels are at most that wide, or else the first."""
    cdef int k = 0
    while k + 1 < pyramid.count and pyramid.frame.width <= pixel * pyramid.levels[k + 1].width:
        k += 1
    return &pyramid.levels[k]


cdef Projection projection_of(const Pyramid* pyramid, Homography placed) noexcept nogil:
    cdef Projection projection
    cdef const pa_plane* level = level_for(pyramid, 1.4 * side_of(placed) / CONTOUR_SIDE)
    cdef int k
    placed = normalised(compose(stretch(level.width / pyramid.frame.width,
                                        level.height / pyramid.frame.height, 0, 0), placed))
    for k in range(9):
        projection.m[k] = <float>placed.m[k]
    projection.level, projection.side, projection.dark = level, side_of(placed), pyramid.dark
    return projection


cdef inline bint project(const Projection* projection, const EdgePoint* point, int border,
                         Spot* spot) noexcept nogil:
    """False if the point falls within so many pixels of the level's edge, or beyond it."""
    cdef const float* m = &projection.m[0]
    cdef float w = 1 / (m[6] * point.x + m[7] * point.y + 1)
    spot.x = (m[0] * point.x + m[1] * point.y + m[2]) * w
    spot.y = (m[3] * point.x + m[4] * point.y + m[5]) * w
    cdef float nx = m[4] * point.nx - m[3] * point.ny, ny = m[0] * point.ny - m[1] * point.nx
    w = 1 / sqrtf(nx * nx + ny * ny + <float>1e-20)
    spot.nx, spot.ny, spot.gain = nx * w, ny * w, (m[0] * m[4] - m[1] * m[3]) * w
    return (border < spot.x < projection.level.width - border
            and border < spot.y < projection.level.height - border)


cdef inline float following(const Projection* projection, const Spot* spot, int step,
                            float* slope) noexcept nogil:
    """From 1 to -1 as the edge so far along the normal follows or crosses; 0 if there is none."""
    cdef Py_ssize_t stride = projection.level.stride
    cdef const float* p = projection.level.data + (
        <int>(spot.y + step * spot.ny) * stride + <int>(spot.x + step * spot.nx))
    cdef float across = p[1] - (p - 1)[0], down = p[stride] - p[-stride]
    cdef float along = across * spot.nx + down * spot.ny, energy = across * across + down * down
    cdef float faint = REGISTRATION.faint_edge * (fabsf(p[0]) + projection.dark)
    slope[0] = fabsf(along)
    return (2 * along * along - energy) / (energy + faint * faint)


cdef Agreement agreement(const Pyramid* pyramid, const Contour* contour, Homography placed,
                         const Claims* claims) noexcept nogil:
    """`claims` may be NULL."""
    cdef Projection projection = projection_of(pyramid, placed)
    cdef double pixel = pyramid.frame.width / projection.level.width
    cdef Agreement total = Agreement(0, 0)
    cdef Spot spot
    cdef float slope
    cdef int k
    for k in range(contour.count):
        if project(&projection, contour.points + k, 1, &spot) and (
                claims == NULL or is_visible(claims, Point(spot.x * pixel, spot.y * pixel), pixel)):
            total.visible += 1
            total.found += following(&projection, &spot, 0, &slope)
    return Agreement(total.visible / max(contour.count, 1), total.found / max(contour.count, 1))


cdef Agreement agreement_within(const Pyramid* pyramid, const Contour* contour, Homography placed,
                                const Claim* claim) noexcept nogil:
    """Of the points that lie on one claim."""
    cdef Claims only = Claims(pyramid.frame, &claim, 1)
    cdef Agreement everywhere = agreement(pyramid, contour, placed, NULL)
    cdef Agreement elsewhere = agreement(pyramid, contour, placed, &only)
    return Agreement(everywhere.visible - elsewhere.visible, everywhere.found - elsewhere.found)


cdef const Design* nearest_design(const Pyramid* pyramid, const Look* look,
                                  Homography placed) noexcept nogil:
    """The look's design of whose fine contour most is found."""
    cdef float found, most = -2
    cdef int k, best = 0
    for k in range(look.design_count if look.design_count > 1 else 0):
        found = agreement(pyramid, &look.designs[k].fine, placed, NULL).found
        best, most = (k, found) if found > most else (best, most)
    return &look.designs[best]


cdef inline float nearest_edge(const Projection* projection, const Spot* spot, int reach,
                               float* distance) noexcept nogil:
    """How well the best edge along the normal follows the contour, and how far away it is."""
    cdef float slopes[2 * MOST_REACH + 3]
    cdef float fits[2 * MOST_REACH + 3]
    cdef float merit, most = 0
    cdef int k, best = 0
    for k in range(2 * reach + 3):
        fits[k] = following(projection, spot, k - reach - 1, slopes + k)
    for k in range(1, 2 * reach + 2):
        merit = (fits[k] - <float>0.3) * (reach + 2 - abs(k - reach - 1)) * slopes[k] * (
            slopes[k] >= max(slopes[k - 1], slopes[k + 1]))
        best, most = (k, merit) if merit > most else (best, most)
    if not best:
        return 0
    # The pixel that was read is not quite on the normal.
    cdef float x = <int>(spot.x + (best - reach - 1) * spot.nx) + <float>0.5 - spot.x
    cdef float y = <int>(spot.y + (best - reach - 1) * spot.ny) + <float>0.5 - spot.y
    distance[0] = x * spot.nx + y * spot.ny + (slopes[best + 1] - slopes[best - 1]) / (
        slopes[best - 1] + slopes[best] + slopes[best + 1])
    return fits[best]


cdef Homography step_toward_edges(const Pyramid* pyramid, const Contour* contour, Freedom freedom,
                                  int round, Homography placed) noexcept nogil:
    cdef Projection projection = projection_of(pyramid, placed)
    cdef int i, j, k, reach, n = AFFINE if freedom == TILTING else SIMILARITY
    cdef float effects[8]
    cdef float sums[AFFINE][8]
    cdef float weight, distance = 0
    cdef EdgePoint p
    cdef Spot spot
    cdef Motion motion
    memset(sums, 0, sizeof(sums))
    for k in range(min(contour.count, POINTS[round])):
        p = contour.points[k]
        # An error of scale moves the far ends of a long object most.
        reach = min(<int>(REACHES[round] * max(2 * fabsf(p.x * p.nx + p.y * p.ny), 1)), MOST_REACH)
        if not project(&projection, &p, reach + 2, &spot):
            continue
        weight = nearest_edge(&projection, &spot, reach, &distance)
        weight /= 1 + (distance / reach) ** 2 * 2
        effects[:] = [p.nx, p.ny, p.nx * p.x + p.ny * p.y, p.ny * p.x - p.nx * p.y,
                      p.nx * p.x - p.ny * p.y, p.nx * p.y + p.ny * p.x, distance / spot.gain, 0]
        for i in range(AFFINE):
            for j in range(8):
                sums[i][j] += weight * effects[i] * effects[j]
    clear_motion(&motion)
    for i in range(n):
        motion.values[i] = sums[i][AFFINE]
        for j in range(n):
            motion.matrix[i * n + j] = sums[i][j]
    if freedom == RIGID:
        hold_shape(&motion, n)
    solve_motion(&motion, n, REGISTRATION.contour_damping)
    return compose(placed, homography_of(motion.values))


cdef float align_contour(const Pyramid* pyramid, const Contour* contour, Freedom freedom,
                         Homography* placed) noexcept nogil:
    """Move a contour onto the nearest edges, and return the share of it that is then found."""
    cdef int round
    for round in range(ROUNDS):
        if 0 < round < 3 and agreement(pyramid, contour, placed[0], NULL).found < (
                REGISTRATION.hopeless * round):
            return 0
        placed[0] = step_toward_edges(pyramid, contour, freedom, round, placed[0])
    return agreement(pyramid, contour, placed[0], NULL).found
