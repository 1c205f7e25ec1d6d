"""One alignment of a whole image with any basis: the sample that RANSAC sees, and its scaling."""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memset

from photoalign._core.ransac cimport Search, begin_search, find_light, lay_out_search
from photoalign._core.runtime.random cimport scatter
from photoalign._core.synthesis cimport planar
from photoalign._core.types cimport PA_CANCELLED, PA_DEGENERATE, PA_MAX_TRIALS, PA_OK
from photoalign._core.runtime.arena cimport (
    Arena, measuring, opened, raised, take_floats, take_ints, thread_workspace,
)

MAX_TRIALS = PA_MAX_TRIALS

cdef enum:
    SAMPLE = 4096  # pixels of a large image that pre-emption sees: 0.8% standard error in support
    GLIMPSE = 128  # pixels that show whether a basis needs balancing, or how bright an image is

# Single precision copes with a basis of this mean power or more, and up to its inverse squared,
# whose inner products have at least this determinant over their cubed trace (at best 1/27).
cdef double FAINTEST = 1e-4, WELL_SPREAD = 1e-5
# The share of a basis image's energy that must lie outside the span of the others.
cdef double INDEPENDENT = 1e-12


cdef struct Buffers:
    Search search
    int* order
    int* solid
    float* sample
    float* balanced


cdef void lay_out(Buffers* buffers, const pa_ransac_options* options, size_t pixels,
                  Arena* arena) noexcept nogil:
    lay_out_search(&buffers.search, options, arena)
    buffers.order = take_ints(arena, SAMPLE)
    buffers.sample = take_floats(arena, 4 * SAMPLE)
    # These two are seldom touched.
    buffers.solid = take_ints(arena, pixels + 1)
    buffers.balanced = take_floats(arena, 3 * pixels)


cdef size_t align_size(const pa_ransac_options* options, size_t pixels) noexcept nogil:
    cdef Buffers buffers
    cdef Arena arena = measuring()
    lay_out(&buffers, options, pixels, &arena)
    return arena.used


cdef inline bint is_solid(const pa_pixels* pixels, Py_ssize_t i) noexcept nogil:
    return (pixels.e[0][i] != 0) | (pixels.e[1][i] != 0) | (pixels.e[2][i] != 0)


cdef int choose_sample(Buffers* buffers, const pa_pixels* pixels) noexcept nogil:
    """Fill `order` and return its length. A large black ground favours no light, and is skipped."""
    cdef int i, solid = 0, count = <int>min(pixels.count, SAMPLE)
    scatter(buffers.search.options.seed, <int>pixels.count, count, buffers.order)
    for i in range(count if count < pixels.count else 0):
        solid += is_solid(pixels, buffers.order[i])
    if count == pixels.count or 4 * solid > count:
        return count
    solid = 0
    for i in range(pixels.count):
        buffers.solid[solid] = i
        solid += is_solid(pixels, i)
    count = min(solid, SAMPLE)
    scatter(buffers.search.options.seed, solid, count, buffers.order)
    for i in range(count):
        buffers.order[i] = buffers.solid[buffers.order[i]]
    return count


cdef void inner_products(const pa_pixels* pixels, const int* order, Py_ssize_t count,
                         double* gram) noexcept nogil:
    """Their means over the listed pixels, or over all, in the lower triangle of a 3x3 matrix."""
    cdef Py_ssize_t i, at
    cdef int j, k
    memset(gram, 0, 9 * sizeof(double))
    for i in range(count):
        at = order[i] if order else i
        for j in range(3):
            for k in range(j + 1):
                gram[3 * j + k] += <double>pixels.e[j][at] * pixels.e[k][at]
    for j in range(9):
        gram[j] /= max(count, 1)


cdef bint is_balanced(const double* g) noexcept nogil:
    cdef double power = g[0] + g[4] + g[8]
    cdef double volume = (g[0] * (g[4] * g[8] - g[7] * g[7]) - g[3] * (g[3] * g[8] - g[6] * g[7])
                          + g[6] * (g[3] * g[7] - g[6] * g[4]))
    return FAINTEST < power < 1 / FAINTEST**2 and volume > WELL_SPREAD * power**3


cdef bint balance(pa_pixels* pixels, float* room, double* mix) noexcept nogil:
    """Replace the basis by an orthonormal one, `mix` times it, unless its rank is below three."""
    cdef double g[9]
    cdef double root[9]
    cdef double rest
    cdef Py_ssize_t i
    cdef int j, k, m
    inner_products(pixels, NULL, pixels.count, g)
    memset(mix, 0, 9 * sizeof(double))
    for j in range(3):  # Cholesky's factor, and with it its inverse
        mix[4 * j] = 1
        for k in range(j + 1):
            rest = g[3 * j + k]
            for m in range(k):
                rest -= root[3 * j + m] * root[3 * k + m]
            if k < j:
                root[3 * j + k] = rest / root[4 * k]
                for m in range(3):
                    mix[3 * j + m] -= root[3 * j + k] * mix[3 * k + m]
        if not rest > INDEPENDENT * g[4 * j]:
            return False
        root[4 * j] = sqrt(rest)
        for m in range(3):
            mix[3 * j + m] /= root[4 * j]
    for j in range(3):
        for i in range(pixels.count):
            room[j * pixels.count + i] = <float>(
                mix[3 * j] * pixels.e[0][i] + mix[3 * j + 1] * pixels.e[1][i]
                + mix[3 * j + 2] * pixels.e[2][i])
    pixels[0] = planar(pixels.x, room, pixels.count)
    return True


cdef pa_status align(const pa_pixels* given, const pa_ransac_options* options,
                     const pa_workspace* workspace, pa_fit* fit) noexcept nogil:
    """Align one basis to one image, both in their natural order."""
    cdef Buffers buffers
    cdef Arena arena = opened(workspace)
    cdef pa_pixels pixels = given[0]
    lay_out(&buffers, options, pixels.count, &arena)
    cdef int i, j, count = choose_sample(&buffers, &pixels)

    cdef double gram[9]
    cdef double mix[9]
    inner_products(&pixels, buffers.order, min(count, GLIMPSE), gram)
    cdef bint mixed = not is_balanced(gram)
    if mixed and not balance(&pixels, buffers.balanced, mix):
        return PA_DEGENERATE

    cdef float peak = 0
    for i in range(count):
        buffers.sample[i] = pixels.x[buffers.order[i]]
        peak = max(peak, buffers.sample[i])
        for j in range(3):
            buffers.sample[(j + 1) * count + i] = pixels.e[j][buffers.order[i]]
    cdef pa_pixels sample = planar(buffers.sample, buffers.sample + count, count)
    begin_search(&buffers.search, sample.x, count, peak)
    find_light(&buffers.search, &sample, &pixels, fit)

    cdef float* c = fit.coefficients
    for j in range(3 * mixed):  # the mix is triangular, so this may be done in place
        c[j] = <float>(c[0] * mix[j] + c[1] * mix[3 + j] + c[2] * mix[6 + j])
    return PA_CANCELLED if raised(arena.cancel) else PA_OK


def fit_light(const float[:, ::1] image, const float[:, :, ::1] basis, pa_ransac_options options):
    """Return the coefficients of one alignment, or None if the basis has no rank three, and the
    rounds of refinement."""
    cdef pa_pixels pixels = planar(&image[0, 0], &basis[0, 0, 0], image.shape[0] * image.shape[1])
    cdef pa_workspace workspace = thread_workspace(align_size(&options, pixels.count))
    cdef pa_fit fit
    cdef pa_status status
    with nogil:
        status = align(&pixels, &options, &workspace, &fit)
    if status == PA_DEGENERATE:
        return None, 0
    return np.array(fit.coefficients, np.float32), fit.rounds


def level(const float[::1] values):
    """An image's root mean square, unless a few blinding values have carried that away."""
    cdef int order[GLIMPSE]
    cdef int i, k, brighter, lit = 0, count = <int>min(values.shape[0], GLIMPSE)
    cdef float sample[GLIMPSE]
    cdef double squares = 0
    scatter(0, <int>values.shape[0], count, order)
    for i in range(count):
        sample[lit] = values[order[i]]
        squares += <double>sample[lit] ** 2
        lit += sample[lit] > 0
    if not lit:
        return float(np.max(values))
    cdef float median = 0
    for i in range(lit):
        brighter = 0
        for k in range(lit):
            brighter += sample[k] >= sample[i]
        median = max(median, sample[i]) if 2 * brighter >= lit else median
    return min(sqrt(squares / count), 10.0 * median)
