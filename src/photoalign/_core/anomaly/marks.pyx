"""Specks, scratches and blots in the photometric residual.

A mark is darker or brighter than expected, by more than the references are at that position,
within an outline that is too sharp for a shadow or a highlight.
"""

import numpy as np

from libc.math cimport INFINITY, sqrtf

from photoalign._core.anomaly.photometric_residual cimport allocate_residual
from photoalign._core.imgproc.connected_components cimport (
    fill_component, find_unvisited, mark_foreground,
)
from photoalign._core.imgproc.filters cimport MAX_SAMPLES, blur_plane, select_quantile
from photoalign._core.imgproc.planes cimport count_pixels, fill_plane, get_layer, multiply_planes
from photoalign._core.runtime.arena cimport Arena, measuring

cdef enum:
    BLOCK_SIZE = 4  # pixels each way that share an allowance
    MAX_GAP = 4  # pixels between the pieces of one mark, and by which a mark regrows over edges
    STEP_RADIUS = 2  # pixels from a mark to where its surroundings are read
    MAX_ROUGH_AREA = 192 * 192  # beyond these pixels, what the light leaves grows no larger
    MAX_FITTED = 96  # pixels of a mark, and as many around it, to which light is fitted

cdef float SMOOTHING = 0.8  # in pixels; more loses a scratch that is three pixels wide

cdef float MIN_ELONGATION = 26  # the square of an outline over its area; a blot has 16 to 21
cdef float BRIGHT_FACTOR = 1.5  # of the contrast that a bright mark needs, since glints abound
cdef float STRONG_EDGE = 1.1  # the range of the expected log within two pixels


cdef struct Outline:
    int length, hidden_length  # in pixel sides; the hidden ones face a shadow or the border
    int sample_count
    int* outer_pixels  # the pixel beyond each sampled side
    float* steps  # how far the difference falls there


cdef class MarkDetector(PlaneOwner):
    """Scores are strengths over `threshold`."""

    def __init__(self, LightingModel lighting, MarkOptions options):
        self.lighting, self.options, self.threshold = lighting, options, 1

    def set_allowance(self, allowance):
        """Set how much darker and brighter each block may be: (2, rows, columns), as logs."""
        self.allowance = self.store_plane("allowance", allowance)

    def measure_extremes(self, ReferenceImage reference, unsigned int excluded):
        """Return how much darker and brighter than expected a reference is in each block.

        Bit k of `excluded` leaves out basis image k.
        """
        cdef Residual residual
        cdef FilterScratch scratch
        self.read_reference(reference, excluded, &scratch, &residual)
        cdef pa_plane excess = residual.excess
        blur_plane(excess, SMOOTHING, &scratch)
        cdef float[:, :, ::1] extremes = np.zeros(
            (2, excess.height // BLOCK_SIZE, excess.width // BLOCK_SIZE), np.float32)
        cdef int x, y, row, column
        cdef float value
        for y in range(excess.height):
            for x in range(excess.width):
                value = excess.data[y * excess.width + x]
                row, column = y // BLOCK_SIZE, x // BLOCK_SIZE
                extremes[0, row, column] = max(extremes[0, row, column], -value)
                extremes[1, row, column] = max(extremes[1, row, column], value)
        return np.asarray(extremes)

    def compute_score(self, ReferenceImage reference, unsigned int excluded):
        cdef Residual residual
        cdef FilterScratch scratch
        self.read_reference(reference, excluded, &scratch, &residual)
        return self.find_marks(&residual, &scratch, residual.shading)

    cdef int read_reference(self, ReferenceImage reference, unsigned int excluded,
                            FilterScratch* scratch, Residual* residual) except -1:
        cdef Arena arena = measuring()
        allocate_residual(residual, &reference.image, &arena)
        arena = reference.borrow_scratch(scratch, arena.used)
        allocate_residual(residual, &reference.image, &arena)
        with nogil:
            self.lighting.compute_residual(&reference.image, excluded, scratch, residual)
        return 0

    cdef float find_marks(self, Residual* residual, FilterScratch* scratch,
                          pa_plane out) noexcept nogil:
        """Fill `out` with each mark's score on its pixels, and return the highest."""
        cdef pa_plane salience = residual.buffer, lit_salience = get_layer(salience, 1)
        cdef const int* members = residual.grid.members
        cdef int seed, k, count, is_bright
        cdef float sign, score, depth, max_score = 0
        self.compute_salience(residual, scratch, salience)
        multiply_planes(salience, residual.lit, lit_salience)
        fill_plane(out, 0)
        for is_bright in range(2):
            sign = 1 if is_bright else -1
            mark_foreground(&residual.grid, lit_salience, sign)
            seed = find_unvisited(&residual.grid, 0)
            while seed >= 0:
                count = regrow_mark(residual, fill_component(&residual.grid, seed, 1, MAX_GAP),
                                    sign, self.options.min_contrast * 0.7)
                score = self.measure_mark(residual, salience, count, is_bright, scratch, &depth)
                score /= self.threshold
                score *= min(score, 1)  # a faint mark must not outrank the other detectors
                for k in range(count):
                    # What is fainter than this is only the mark's blur.
                    if sign * residual.difference.data[members[k]] > 0.4 * depth:
                        out.data[members[k]] = max(out.data[members[k]], score)
                seed, max_score = find_unvisited(&residual.grid, seed), max(max_score, score)
        return max_score

    cdef float get_min_contrast(self, const Residual* residual, int x, int y,
                                bint is_bright) noexcept nogil:
        return max(self.options.min_contrast * (BRIGHT_FACTOR if is_bright else 1),
                   self.options.contrast_per_roughness * residual.roughness,
                   get_layer(self.allowance, is_bright).data[
                       y // BLOCK_SIZE * self.allowance.width + x // BLOCK_SIZE])

    cdef void compute_salience(self, const Residual* residual, FilterScratch* scratch,
                               pa_plane out) noexcept nogil:
        """The smoothed excess, in units of the contrast that makes a mark at each position."""
        cdef int x, y, k, width = out.width
        cdef float* dark_factors = scratch.buffer
        cdef float* bright_factors = dark_factors + width
        cdef const float* excess
        cdef float* row
        cdef float dark, bright, zero = 0, limit = 2  # one wild pixel must not make a mark
        for y in range(out.height):
            for x in range(0 if y % BLOCK_SIZE else width // BLOCK_SIZE):
                dark = 1 / self.get_min_contrast(residual, BLOCK_SIZE * x, y, False)
                bright = 1 / self.get_min_contrast(residual, BLOCK_SIZE * x, y, True)
                for k in range(BLOCK_SIZE * x, BLOCK_SIZE * (x + 1)):
                    dark_factors[k], bright_factors[k] = dark, bright
            excess, row = residual.excess.data + y * width, out.data + y * width
            for x in range(width):
                row[x] = min(max(max(excess[x], zero) * bright_factors[x]
                                 + min(excess[x], zero) * dark_factors[x], -limit), limit)
        blur_plane(out, SMOOTHING, scratch)

    cdef float measure_mark(self, const Residual* residual, pa_plane salience, int count,
                            bint is_bright, FilterScratch* scratch, float* depth) noexcept nogil:
        """Return the last component's strength: the lesser of its step and its width.

        `depth` receives the difference at its core.
        """
        cdef const int* members = residual.grid.members
        cdef int k, i, width = residual.grid.width, sample_count = min(count, MAX_SAMPLES)
        cdef float sign = 1 if is_bright else -1, min_step = 0
        for k in range(sample_count):
            i = members[<Py_ssize_t>k * count // sample_count]
            min_step += self.get_min_contrast(residual, i % width, i // width, is_bright)
            scratch.samples[k] = sign * residual.difference.data[i]
        min_step /= sample_count
        depth[0] = select_quantile(scratch.samples, sample_count, 0.8)

        cdef Outline outline = Outline(0, 0, 0, <int*>scratch.buffer, scratch.samples)
        trace_outline(residual, count, sign, &outline)
        if 2 * outline.hidden_length >= outline.length:  # it is the fringe of a shadow
            return 0
        # A quarter of the depth counts anyway, since ringing hides the step around a white speck.
        cdef float step = max(select_quantile(outline.steps, outline.sample_count, 0.5),
                              depth[0] / 4)
        cdef int pixels[2 * MAX_FITTED]
        cdef int inner_count = min(count, MAX_FITTED)
        cdef int outer_count = min(outline.sample_count, MAX_FITTED)
        for k in range(inner_count):
            pixels[k] = members[<Py_ssize_t>k * count // inner_count]
        for k in range(outer_count):
            pixels[inner_count + k] = outline.outer_pixels[k * outline.sample_count // outer_count]
        if 2 * step > min_step:
            step -= max(sign * self.lighting.explain_step(residual, pixels, inner_count,
                                                          inner_count + outer_count), 0)
        cdef float rough_area = residual.roughness * min(count_pixels(residual.lit), MAX_ROUGH_AREA)
        cdef float min_area = max(self.options.min_area,
                                  self.options.area_per_roughness * rough_area)
        cdef float strength = max(min(sqrtf(count / min_area), step / min_step), 0)
        if is_sliver(residual, count, sign, depth[0] / 2) or (
                <float>outline.length * outline.length > MIN_ELONGATION * count
                and residual.roughness > self.options.min_edge_roughness
                and measure_parallelism(residual, salience, &outline)
                > self.options.min_parallelism):
            return strength / (strength + 1) / 2  # a displaced edge, or its shadow or glint
        return strength


cdef int regrow_mark(Residual* residual, int count, float sign, float min_contrast) noexcept nogil:
    """Extend the last component over the edges where the excess hid it. Return its new size."""
    cdef int* labels = residual.grid.labels
    cdef int* members = residual.grid.members
    cdef int i, k, x, side, first = 0, last, width = residual.grid.width
    cdef int neighbours[4]
    for _ in range(MAX_GAP):
        last = count
        for k in range(first, last):
            i, x = members[k], members[k] % width
            neighbours[:] = [i - (x > 0), i + (x < width - 1), i - width, i + width]
            for side in range(4):
                i = neighbours[side]
                if 0 <= i < count_pixels(residual.lit) and not labels[i] and (
                        sign * residual.difference.data[i] * residual.lit.data[i] > min_contrast):
                    labels[i], members[count], count = 1, i, count + 1
        first = last
    return count


cdef void trace_outline(const Residual* residual, int count, float sign,
                        Outline* outline) noexcept nogil:
    """Each step is measured across the outline at one point, so smooth errors of light cancel."""
    cdef const float* difference = residual.difference.data
    cdef const int* labels = residual.grid.labels
    cdef int k, i, side, dx, dy, offset, outer
    cdef int width = residual.grid.width, height = residual.grid.height
    cdef float inner
    for k in range(count):
        i = residual.grid.members[k]
        for side in range(4):
            dx, dy = (side == 0) - (side == 1), (side == 2) - (side == 3)
            offset = dy * width + dx
            outer = i + STEP_RADIUS * offset
            if not (0 <= i % width + STEP_RADIUS * dx < width and 0 <= outer < width * height):
                outline.length += 1
                outline.hidden_length += 1
            elif not (labels[i + offset] or labels[outer]):
                outline.length += 1
                if not residual.lit.data[outer]:
                    outline.hidden_length += 1
                elif outline.sample_count < MAX_SAMPLES:
                    inner = sign * difference[i]
                    if 0 <= i - offset < width * height and labels[i - offset]:
                        inner = max(inner, sign * difference[i - offset])
                    outline.outer_pixels[outline.sample_count] = outer
                    outline.steps[outline.sample_count] = inner - sign * difference[outer]
                    outline.sample_count += 1


cdef float measure_parallelism(const Residual* residual, pa_plane salience,
                               const Outline* outline) noexcept nogil:
    """Return the mean squared cosine between the outline and the expected edges beside it.

    It is about 0.5 for a blot or a scratch across them, and less where there are no edges.
    """
    cdef const float* expected = residual.expected.data
    cdef int k, i, width = salience.width, radius = STEP_RADIUS + 1
    cdef float nx, ny, gx, gy, gradient, parallel = 0, total = 1e-9
    for k in range(outline.sample_count):
        i = outline.outer_pixels[k]
        if radius <= i % width < width - radius and radius <= i // width < salience.height - radius:
            nx = salience.data[i + STEP_RADIUS] - salience.data[i - STEP_RADIUS]
            ny = salience.data[i + STEP_RADIUS * width] - salience.data[i - STEP_RADIUS * width]
            gx = expected[i + radius] - expected[i - radius]
            gy = expected[i + radius * width] - expected[i - radius * width]
            gradient = sqrtf(gx * gx + gy * gy) + <float>1e-6
            parallel += (nx * gx + ny * gy) ** 2 / gradient
            total += (nx * nx + ny * ny) * (gradient + <float>0.01)
    return parallel / total


cdef bint is_sliver(const Residual* residual, int count, float sign,
                    float min_difference) noexcept nogil:
    """Whether the last component's core lies along strong edges, and nowhere fills a 5x5 disc."""
    cdef const float* difference = residual.difference.data
    cdef int k, x, y, i, filled, core_count = 0, edge_count = 0, width = residual.grid.width
    cdef float low, high
    for k in range(count):
        i, filled, low, high = residual.grid.members[k], 0, INFINITY, -INFINITY
        if not (sign * difference[i] > min_difference and 2 <= i % width < width - 2
                and 2 <= i // width < residual.grid.height - 2):
            continue
        for y in range(-2, 3):
            for x in range(-2, 3):
                low = min(low, residual.expected.data[i + y * width + x])
                high = max(high, residual.expected.data[i + y * width + x])
                filled += (x * x + y * y < 8
                           and sign * difference[i + y * width + x] > min_difference)
        if filled >= 18:  # of 21
            return False
        core_count, edge_count = core_count + 1, edge_count + (high - low > STRONG_EDGE)
    return 2 * edge_count >= core_count
