"""The precise pose: the motion that leaves least of the probe outside each patch's span.

What another light does to a patch lies within the span of the taught pictures, so it does not pull
on the answer. Gauss-Newton steps run from the coarsest layer to the finest that still adds
precision, each with the fewest degrees of freedom that the patches support.
"""

import numpy as np

from libc.math cimport INFINITY, M_PI, fabsf, fmax, sqrt
from libc.string cimport memcpy, memset

from photoalign._core.batch cimport Batch, check
from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.features.patch_descriptors cimport (
    LEVELS, SCAN, Grid, filter_image, holds, lay_out_extractor, open_picture, read,
)
from photoalign._core.imgproc.homography cimport (
    apply, bounds, compose, corner_distance, inverse, is_sound, normalised, onto, side_of, stretch,
    turn_about,
)
from photoalign._core.imgproc.warp cimport in_whole_pixels, warp_from, within
from photoalign._core.kernels cimport loops
from photoalign._core.prepare cimport LUMA, whole
from photoalign._core.registration.motion_model cimport (
    AFFINE, PROJECTIVE, SIMILARITY, Motion, clear_motion, effects_at, moved, shift_at, solve_motion,
)
from photoalign._core.registration.registration_options cimport REGISTRATION
from photoalign._core.runtime.arena cimport lent, measuring, take, take_floats
from photoalign._core.runtime.thread_pool cimport parallel_for
from photoalign._core.views.view_model cimport (
    POSE_BORDER, POSE_PATCH, POSE_PIXELS, PoseLayer, PoseTemplate, Symmetry, pose_template,
)

cdef enum:
    PIXELS = POSE_PATCH * POSE_PATCH
    MOST_STEPS = 6  # on one layer
    SOURCE_PIXELS = 8 * POSE_PIXELS
    SOURCE_SIDE = 2048
    RUN = 32  # patches, as one item of work
    ZOOM = 2  # its place among the unknowns

PATCH, BORDER, BUDGET = POSE_PATCH, POSE_BORDER, POSE_PIXELS


cdef struct Window:
    # The part of a look's first picture that is aligned.
    Point half  # its extent each way from its middle, in units of `radius`
    double radius  # half of its mean side, in that picture's pixels
    Scales scales


cdef double AS_GOOD = 0.97  # of a fit; a turn that only moves a small mark changes it less
# The same for brightness marks. A wrong turn fits far better if it repeats the enrolled light.
cdef double MIN_SIGNED_FIT = 0.4


cdef struct Fit:
    Homography aimed  # from the window's unit square to the probe
    double variance  # of its position, in squared probe pixels
    double match  # the mean share of a patch that is explained


cdef struct Pulling:
    const Aligner* aligner
    const PoseLayer* layer
    const Window* window
    Homography aimed
    Box picture


cdef int source_side() noexcept nogil:
    return SOURCE_SIDE


cdef void lay_out_aligner(Aligner* aligner, Arena* arena) noexcept nogil:
    cdef size_t bordered = 2 * POSE_PIXELS  # even of a window that is one patch wide
    aligner.source.data = take_floats(arena, SOURCE_PIXELS + 8 * SOURCE_SIDE)
    aligner.texture.data = take_floats(arena, bordered)
    aligner.image, aligner.spare = take_floats(arena, bordered), take_floats(arena, 2 * bordered)
    aligner.pulls = <Pull*>take(arena, POSE_PIXELS // PIXELS * sizeof(Pull))


cdef inline Grid size_of(Grid grid) noexcept nogil:
    return Grid(POSE_PATCH * grid.rows + 2 * POSE_BORDER,
                POSE_PATCH * grid.columns + 2 * POSE_BORDER)


cdef inline double pixel_of(Homography aimed, Grid grid) noexcept nogil:
    """The width of a layer's pixel in the probe."""
    return side_of(aimed) / sqrt(size_of(grid).rows * size_of(grid).columns)


cdef void read_source(Aligner* aligner, Extractor* extractor, Homography aimed,
                      double pixel) noexcept nogil:
    """Whole pixels of the probe, unchanged unless a layer's pixel spans several."""
    cdef Box box = in_whole_pixels(
        within(bounds(aimed), 6 * max(pixel, 1), &extractor.probe.picture))
    cdef double step = fmax(pixel / REGISTRATION.pose_oversampling,
                            max(1, sqrt(box.height * box.width / SOURCE_PIXELS),
                                max(box.height, box.width) / SOURCE_SIDE))
    aligner.box, aligner.source.height = box, max(<int>(box.height / step), 4)
    aligner.source.width = aligner.source.stride = max(<int>(box.width / step), 4)
    read(extractor, box, 1 if step == 1 else REGISTRATION.pose_oversampling, LUMA, &aligner.source)


cdef void see(Aligner* aligner, Extractor* extractor, Homography aimed, Grid grid,
              bint afresh) noexcept nogil:
    """Fill the aligner's texture with what lies under the window."""
    cdef Grid size = size_of(grid)
    cdef pa_plane image = pa_plane(aligner.image, size.rows, size.columns, size.columns)
    if afresh or not holds(aligner.box, within(bounds(aimed), 0, &extractor.probe.picture)):
        read_source(aligner, extractor, aimed, pixel_of(aimed, grid))
    warp_from(&aligner.source, aligner.box, aimed, &image, True)
    filter_image(&image, SCAN, aligner.spare, aligner.texture.data)
    aligner.texture = pa_plane(aligner.texture.data, size.rows, size.columns, size.columns)


cdef void pull_of(const float* corner, int stride, const float* basis, int rank,
                  Pull* pull) noexcept nogil:
    """Fill in one patch's pull, per pixel of its layer.

    The misfit is the log of the unexplained share, so that a shadowed or covered patch has no say.
    """
    cdef float patch[3][PIXELS]  # the texture, and its slopes across and down
    cdef float products[3][3]
    cdef float parts[3]
    cdef const float* p
    cdef int i, j, k
    for i in range(POSE_PATCH):
        p = corner + i * stride
        for j in range(POSE_PATCH):
            patch[0][i * POSE_PATCH + j] = p[j]
            patch[1][i * POSE_PATCH + j] = (p[j + 1] - p[j - 1]) / 2
            patch[2][i * POSE_PATCH + j] = (p[j + stride] - p[j - stride]) / 2
    for i in range(3):
        for j in range(i + 1):
            products[i][j] = loops.edges.dot(patch[i], patch[j], PIXELS)
    cdef float energy = products[0][0] + FEATURE.flat
    cdef float across = products[1][0], down = products[2][0]
    for k in range(rank):
        for i in range(3):
            parts[i] = loops.edges.dot(basis + k * PIXELS, patch[i], PIXELS)
            for j in range(i + 1):
                products[i][j] -= parts[i] * parts[j]
    cdef float left = (products[0][0] + FEATURE.flat) / energy, explained = 1 - left
    cdef float weight = explained / (energy * (left + REGISTRATION.pose_floor))
    pull.x = weight * (products[1][0] - left * across)
    pull.y = weight * (products[2][0] - left * down)
    weight *= explained * REGISTRATION.pose_curvature
    pull.xx, pull.xy = weight * products[1][1], weight * products[2][1]
    pull.yy = weight * products[2][2]
    pull.explained = explained


cdef void pull_run(void* pulling, int run, int worker) noexcept nogil:
    """A patch that is not in the picture explains -1."""
    cdef const Pulling* job = <Pulling*>pulling
    cdef const PoseLayer* layer = job.layer
    cdef const pa_plane* texture = &job.aligner.texture
    cdef Point p, q, half = job.window.half
    cdef float across = <float>(texture.width / (2 * half.x))
    cdef float down = <float>(texture.height / (2 * half.y))
    cdef double reach = 0.8 * POSE_PATCH * pixel_of(job.aimed, layer.grid)
    cdef int k, top, left
    cdef Pull* pull
    for k in range(run * RUN, min((run + 1) * RUN, layer.count)):
        top = POSE_BORDER + POSE_PATCH * (layer.numbers[k] // layer.grid.columns)
        left = POSE_BORDER + POSE_PATCH * (layer.numbers[k] % layer.grid.columns)
        p = Point((left + POSE_PATCH / 2.0) / texture.width,
                  (top + POSE_PATCH / 2.0) / texture.height)
        q, pull = apply(job.aimed, p.x, p.y), job.aligner.pulls + k
        pull.explained = -1
        if reach < q.x < job.picture.width - reach and reach < q.y < job.picture.height - reach:
            pull_of(texture.data + top * texture.width + left, texture.width,
                    layer.bases + k * layer.rank * PIXELS, layer.rank, pull)
            pull[0] = Pull(Point((2 * p.x - 1) * half.x, (2 * p.y - 1) * half.y), pull.x * across,
                           pull.y * down, pull.xx * across * across, pull.xy * across * down,
                           pull.yy * down * down, pull.explained)


cdef double gather_pulls(Aligner* aligner, const PoseLayer* layer, const Window* window,
                         Homography aimed, Box picture) noexcept nogil:
    """List the pulls of the patches that lie in the picture; return their mean explained share."""
    cdef Pulling job = Pulling(aligner, layer, window, aimed, picture)
    cdef double explained = 0
    cdef int k
    parallel_for(pull_run, &job, (layer.count + RUN - 1) // RUN, layer.count > 4 * RUN)
    aligner.count = 0
    for k in range(layer.count):
        if aligner.pulls[k].explained > -1:
            explained += aligner.pulls[k].explained
            aligner.pulls[aligner.count], aligner.count = aligner.pulls[k], aligner.count + 1
    return explained / max(aligner.count, 1)


cdef void sum_pulls(const Aligner* aligner, Motion* motion) noexcept nogil:
    cdef double across[PROJECTIVE]
    cdef double down[PROJECTIVE]
    cdef double x, y
    cdef const Pull* pull
    cdef int i, j, k
    clear_motion(motion)
    for k in range(aligner.count):
        pull = aligner.pulls + k
        effects_at(pull.at, False, across)
        effects_at(pull.at, True, down)
        for i in range(PROJECTIVE):
            x, y = pull.xx * across[i] + pull.xy * down[i], pull.xy * across[i] + pull.yy * down[i]
            motion.values[i] -= pull.x * across[i] + pull.y * down[i]
            for j in range(PROJECTIVE):
                motion.matrix[i * PROJECTIVE + j] += x * across[j] + y * down[j]


cdef double dispersion(const Aligner* aligner, const double* step) noexcept nogil:
    """How hard the patches still pull against each other after a step, for their curvature."""
    cdef double x, y, squares = 0, curvature = 1e-30
    cdef const Pull* pull
    cdef int k
    for k in range(aligner.count):
        pull = aligner.pulls + k
        x, y = shift_at(step, pull.at, False), shift_at(step, pull.at, True)
        squares += ((pull.x + pull.xx * x + pull.xy * y) ** 2
                    + (pull.y + pull.xy * x + pull.yy * y) ** 2)
        curvature += pull.xx + pull.yy
    return squares / curvature * aligner.count / max(aligner.count - PROJECTIVE // 2, 0.1)


cdef double undoing(Homography aimed, const Window* window, double* step) noexcept nogil:
    """Write the shears and tilts that would leave a similarity, and return its scale."""
    cdef Homography a = normalised(compose(aimed, stretch(0.5 / window.half.x, 0.5 / window.half.y,
                                                          0.5, 0.5)))
    cdef double xx = a.m[0] - a.m[2] * a.m[6], xy = a.m[1] - a.m[2] * a.m[7]
    cdef double yx = a.m[3] - a.m[5] * a.m[6], yy = a.m[4] - a.m[5] * a.m[7]
    cdef double c = (xx + yy) / 2, s = (yx - xy) / 2, square = c * c + s * s
    step[:PROJECTIVE] = [0, 0, 0, 0, 1 - (c * xx + s * yx) / square, -(c * xy + s * yy) / square,
                         -a.m[6], -a.m[7]]
    return sqrt(square) / window.radius


cdef double constrained_step(const Motion* motion, int unknowns, bint zooms, const double* fixed,
                             double* step) noexcept nogil:
    """Solve with the later unknowns, and perhaps the zoom, as `fixed`. Returns the new misfit."""
    cdef Motion held = motion[0]
    cdef double misfit = 0, stiff = 1e9 * (motion.matrix[0] + motion.matrix[PROJECTIVE + 1]) + 1
    cdef int i, j
    for i in range(PROJECTIVE):
        if i >= unknowns or i == ZOOM and not zooms:
            held.matrix[i * PROJECTIVE + i] += stiff
            held.values[i] += stiff * fixed[i]
    solve_motion(&held, PROJECTIVE, REGISTRATION.pose_damping)
    for i in range(PROJECTIVE):
        step[i] = held.values[i]
        misfit -= 2 * motion.values[i] * held.values[i]
        for j in range(PROJECTIVE):
            misfit += held.values[i] * motion.matrix[i * PROJECTIVE + j] * held.values[j]
    return misfit


cdef void simplest_step(const Aligner* aligner, const Window* window, Fit* fit) noexcept nogil:
    """Move by the model whose degrees of freedom each pay their way: rigid, up to projective."""
    cdef Motion motion
    cdef double fixed[PROJECTIVE]
    cdef double step[PROJECTIVE]
    cdef double best[PROJECTIVE]
    cdef double cost, least = INFINITY, bounded, scale = undoing(fit.aimed, window, fixed)
    cdef int model, unknowns
    sum_pulls(aligner, &motion)
    constrained_step(&motion, PROJECTIVE, True, fixed, best)
    cdef double noise = dispersion(aligner, best)
    for model in range(4):
        unknowns = SIMILARITY if model < 2 else AFFINE if model == 2 else PROJECTIVE
        cost = constrained_step(&motion, unknowns, True, fixed, step)
        bounded = scale * (1 + step[ZOOM]) if model else 1
        bounded = min(max(bounded, window.scales.low), window.scales.high)
        if not model or bounded != scale * (1 + step[ZOOM]):
            fixed[ZOOM] = bounded / scale - 1
            cost = constrained_step(&motion, unknowns, False, fixed, step)
        cost += REGISTRATION.freedom_cost * noise * (unknowns - (model == 0))
        if cost < least:
            least = cost
            memcpy(best, step, sizeof(step))
    fit.aimed = moved(fit.aimed, best, window.half)
    fit.variance = (scale * window.radius) ** 2 * noise / (
        motion.matrix[0] + motion.matrix[PROJECTIVE + 1] + 1e-30)


cdef Fit fit_layer(Aligner* aligner, Extractor* extractor, const PoseLayer* layer,
                   const Window* window, Homography start, bint last) noexcept nogil:
    """Step until the steps are small. The variance is infinite if the layer does not match."""
    cdef Fit fit = Fit(start, INFINITY, 0), failed = fit
    cdef Homography before
    cdef double side = side_of(start) / pixel_of(start, layer.grid)
    cdef int step
    for step in range(MOST_STEPS):
        before = fit.aimed
        see(aligner, extractor, before, layer.grid, step == 0)
        fit.match = gather_pulls(aligner, layer, window, before, whole(&extractor.probe.picture))
        failed.match = failed.match if step else fit.match
        if aligner.count < SIMILARITY or fit.match < REGISTRATION.pose_setback * failed.match:
            return failed
        simplest_step(aligner, window, &fit)
        if not (is_sound(fit.aimed)
                and corner_distance(start, fit.aimed) < REGISTRATION.pose_reach):
            return failed
        if corner_distance(before, fit.aimed) * side < (REGISTRATION.pose_converged if last
                                                        else REGISTRATION.pose_near):
            break
    return fit


cdef Fit fit_layers(Aligner* aligner, Extractor* extractor, const PoseTemplate* template,
                    const Window* window, Homography start) noexcept nogil:
    """From coarse to fine, for as long as the probe has the detail and it adds precision."""
    cdef Fit finer, fit = Fit(start, INFINITY, 0)
    cdef int k, count = template.count
    while count > 1 and pixel_of(start, template.layers[count - 1].grid) < REGISTRATION.finest_pose:
        count -= 1
    for k in range(count):
        finer = fit_layer(aligner, extractor, &template.layers[k], window, fit.aimed,
                          k == count - 1)
        if finer.variance < fit.variance:
            fit = finer
        elif k:
            break
    return fit


cdef Homography symmetric_turn(const Symmetry* symmetry, const Window* window,
                               int turn) noexcept nogil:
    """Within the window's unit square."""
    cdef Homography to_round = stretch(window.half.x, window.half.y, 0, 0)
    return compose(inverse(to_round), compose(turn_about(
        apply(to_round, symmetry.centre.x, symmetry.centre.y), 2 * M_PI * turn / symmetry.order, 1),
        to_round))


cdef float marks_seen(const pa_plane* texture, const Symmetry* symmetry,
                      Homography turn) noexcept nogil:
    """How much texture there is, of either sign, where a turn puts the marks."""
    cdef float total = 0, here
    cdef int k, i, x, y
    cdef Point p
    for k in range(symmetry.count):
        p = apply(turn, symmetry.marks[3 * k], symmetry.marks[3 * k + 1])
        x, y, here = <int>(p.x * texture.width), <int>(p.y * texture.height), 0
        for i in range(9 if 0 < x < texture.width - 1 and 0 < y < texture.height - 1 else 0):
            here += fabsf(texture.data[(y + i // 3 - 1) * texture.width + x + i % 3 - 1])
        total += here
    return total


cdef int marked_turn(const pa_plane* texture, const Symmetry* symmetry,
                     const Window* window) noexcept nogil:
    """The symmetric turn that puts the marks on texture, if one clearly does better than none."""
    cdef int turn, best = 0
    cdef float seen, most = REGISTRATION.clear_mark * marks_seen(texture, symmetry,
                                                                 stretch(1, 1, 0, 0))
    for turn in range(1, symmetry.order):
        seen = marks_seen(texture, symmetry, symmetric_turn(symmetry, window, turn))
        if seen > most:
            best, most = turn, seen
    return best


cdef int find_turn_by_brightness(const pa_plane* image, const Symmetry* symmetry,
                                 const Window* window) noexcept nogil:
    """Return the symmetric turn that best fits the marks' signs, or 0 if that is nearly as good."""
    cdef float score, initial_score = 0, best_score = -INFINITY, mean_score = 0
    cdef int k, turn, best = 0
    cdef Homography rotation
    cdef Point p
    for turn in range(symmetry.order):
        rotation, score = symmetric_turn(symmetry, window, turn), 0
        for k in range(symmetry.count):
            p = apply(rotation, symmetry.marks[3 * k], symmetry.marks[3 * k + 1])
            score += symmetry.marks[3 * k + 2] * image.data[
                <int>min(fmax(p.y * image.height, 0), image.height - 1) * image.width
                + <int>min(fmax(p.x * image.width, 0), image.width - 1)]
        initial_score = initial_score if turn else score
        mean_score += score / symmetry.order
        if score > best_score:
            best, best_score = turn, score
    return best if initial_score < (best_score + mean_score) / 2 else 0


cdef Window window_of(Box shares, double height, double width, Scales scales) noexcept nogil:
    cdef double wide = sqrt(shares.width * width / (shares.height * height))
    return Window(Point(wide, 1 / wide), shares.width * width / wide / 2, scales)


cdef Homography align_with_symmetry(Aligner* aligner, Extractor* extractor,
                                    const PoseTemplate* template, const Window* window,
                                    Homography start, bint any_turn) noexcept nogil:
    """Refine `start`. With `any_turn`, also choose among the object's near symmetries."""
    cdef Fit fit = fit_layers(aligner, extractor, template, window, start)
    cdef Fit turned
    cdef int turn = 0
    cdef bint has_signs = template.symmetry.count and template.symmetry.marks[2] != 0
    cdef pa_plane image = aligner.texture
    image.data = aligner.image
    if any_turn and template.count:
        turn = (find_turn_by_brightness(&image, &template.symmetry, window) if has_signs
                else marked_turn(&aligner.texture, &template.symmetry, window))
    if turn:
        turned = fit_layers(aligner, extractor, template, window,
                            compose(fit.aimed, symmetric_turn(&template.symmetry, window, turn)))
        # Marks may land on stronger texture than their own, such as an arm's on a hole.
        if turned.match > (MIN_SIGNED_FIT if has_signs else AS_GOOD) * fit.match:
            fit = turned
    return fit.aimed


cdef Homography precise_placement(Aligner* aligner, Extractor* extractor, const Look* look,
                                  Homography placement, Scales scales,
                                  bint any_turn) noexcept nogil:
    """Refine a placement in the extractor's picture. It is kept if the patches say nothing."""
    cdef const PoseTemplate* template = &look.pose
    cdef Homography to_frame = compose(look.origin, onto(template.window))
    cdef Window window = window_of(template.window, look.view.frame_height, look.view.frame_width,
                                   scales)
    if not is_sound(compose(placement, to_frame)):
        return normalised(placement)
    cdef Homography aimed = align_with_symmetry(aligner, extractor, template, &window,
                                                compose(placement, to_frame), any_turn)
    return normalised(compose(aimed, inverse(to_frame)))


cdef class PictureAligner:
    """The same steps on one taught picture, from which a pose template is derived."""

    cdef Batch batch
    cdef Aligner aligner
    cdef Extractor extractor

    def __init__(self, Batch batch):
        self.batch = batch

    cdef Homography opened(self, const double[:, ::1] to_picture) except *:
        cdef Grid largest[<int>LEVELS]
        cdef Arena arena = measuring()
        memset(largest, 0, sizeof(largest))
        for measured in False, True:
            arena = lent(arena.used) if measured else arena
            lay_out_aligner(&self.aligner, &arena)
            lay_out_extractor(&self.extractor, &self.batch.first.picture, largest, SOURCE_SIDE,
                              &arena)
        open_picture(&self.extractor, &self.batch.first)
        return (<const Homography*>&to_picture[0, 0])[0]

    def texture(self, to_picture, grid):
        """Return the texture under the unit square's image, for a grid of patches."""
        see(&self.aligner, &self.extractor, self.opened(to_picture), Grid(grid[0], grid[1]), True)
        check(self.extractor.status, 0)
        cdef pa_plane* texture = &self.aligner.texture
        return np.array(<float[:texture.height, :texture.width]>texture.data)

    def aligned(self, to_picture, arrays, frame):
        """Return the homography from the window of a template, refined against it."""
        cdef PoseTemplate template = pose_template(arrays)
        cdef Window window = window_of(template.window, frame[0], frame[1], Scales(0, INFINITY))
        cdef Homography start = self.opened(to_picture)
        return np.reshape(align_with_symmetry(&self.aligner, &self.extractor, &template, &window,
                                              start, True).m, (3, 3))
