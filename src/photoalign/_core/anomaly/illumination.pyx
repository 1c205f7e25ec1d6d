"""What light may do to an image: scale it smoothly, tint it a little, and mix its references.

Every plane here has the canvas's small shape.
"""

from libc.math cimport expf, logf, sqrtf

from photoalign._core.imgproc.filters cimport apply_median_filter, blur_plane, estimate_quantile
from photoalign._core.imgproc.planes cimport (
    add_scaled, compute_dot, compute_log, copy_plane, count_pixels, get_layer, mix_layers,
    multiply_planes,
)
from photoalign._core.solver cimport solve_positive

from photoalign._core.prepare import LUMA_WEIGHTS

cdef enum:
    REWEIGHTING_COUNT = 4

cdef float[3] RGB_WEIGHTS = LUMA_WEIGHTS
cdef float DARK_OFFSET = 0.2  # of the mean luma; darker pixels say little about the light
cdef float GAIN_OFFSET = 0.01  # of the mean luma
cdef float GAIN_RADIUS = 0.2  # of the median, as a fraction of the side; a mark is smaller
cdef float MAX_CAST = 0.25  # as a log, beyond the cast that the background shows
cdef double RIDGE = 1e-4  # with less, the references' noise can be mixed into anything


cdef void smooth_gain(pa_plane logs, pa_plane visible, FilterScratch* scratch) noexcept nogil:
    """Keep what a soft shadow can be: a wide median follows its edge, and ignores a mark."""
    apply_median_filter(logs, visible, <int>(GAIN_RADIUS * sqrtf(count_pixels(logs)) + 0.5),
                        scratch)
    blur_plane(logs, 1, scratch)


cdef void estimate_inverse_gain(pa_plane luma, pa_plane usual, pa_plane visible, pa_plane out,
                                FilterScratch* scratch) noexcept nogil:
    """out = the smooth factor that brings `luma` to `usual`. The next layer is scratch."""
    cdef pa_plane log_luma = get_layer(out, 1)
    cdef Py_ssize_t i
    compute_log(usual, GAIN_OFFSET, out)
    compute_log(luma, GAIN_OFFSET, log_luma)
    add_scaled(out, -1, log_luma)
    smooth_gain(out, visible, scratch)
    for i in range(count_pixels(out)):
        out.data[i] = expf(out.data[i])


cdef void measure_tint(pa_plane colour, pa_plane usual, pa_plane region, pa_plane ratio,
                       FilterScratch* scratch, float* tint) noexcept nogil:
    """The median log of each channel over the usual one, less that of luma, on bright pixels.

    `region` is overwritten. The tint is 0 if no pixel is bright.
    """
    cdef Py_ssize_t i, size = count_pixels(ratio)
    cdef int channel
    cdef float mean
    for i in range(size):
        region.data[i] *= min(colour.data[i] + colour.data[size + i] + colour.data[2 * size + i],
                              usual.data[i] + usual.data[size + i] + usual.data[2 * size + i]) > 1
    for channel in range(3):
        for i in range(size):
            ratio.data[i] = (colour.data[channel * size + i] + 0.02) / (
                usual.data[channel * size + i] + 0.02)
            mean = 0.02 + (RGB_WEIGHTS[0] * usual.data[i] + RGB_WEIGHTS[1] * usual.data[size + i]
                           + RGB_WEIGHTS[2] * usual.data[2 * size + i])
            ratio.data[i] *= mean / (
                0.02 + RGB_WEIGHTS[0] * colour.data[i] + RGB_WEIGHTS[1] * colour.data[size + i]
                + RGB_WEIGHTS[2] * colour.data[2 * size + i])
        mean = estimate_quantile(ratio, region, 0.5, scratch)
        tint[channel] = logf(mean) if mean > 0 else 0


cdef void estimate_colour_cast(pa_plane colour, pa_plane usual, pa_plane visible, pa_plane mask,
                               pa_plane buffer, FilterScratch* scratch, float* cast) noexcept nogil:
    """The factor of each channel: the object's tint, as far as light can explain it.

    That is up to MAX_CAST beyond the tint of the background, outside `mask`. `buffer` has two
    layers.
    """
    cdef pa_plane region = get_layer(buffer, 1)
    cdef float background[3]
    cdef Py_ssize_t i
    for i in range(count_pixels(region)):
        region.data[i] = 1 - mask.data[i]
    measure_tint(colour, usual, region, buffer, scratch, background)
    copy_plane(visible, region)
    measure_tint(colour, usual, region, buffer, scratch, cast)
    for i in range(3):
        cast[i] = expf(min(max(cast[i], min(background[i], 0) - MAX_CAST),
                           max(background[i], 0) + MAX_CAST))


cdef void fit_light(pa_plane luma, pa_plane visible, pa_plane basis, int basis_size,
                    unsigned int excluded, pa_plane mean, pa_plane buffer, FilterScratch* scratch,
                    float* coefficients) noexcept nogil:
    """Robustly fit `luma` as max(basis . coefficients, 0): Okabe and Sato (2003), eq. 7.

    Bit k of `excluded` leaves out basis image k. `buffer` has two layers.
    """
    cdef pa_plane weights = buffer, residual = get_layer(buffer, 1)
    cdef double gram[MAX_BASIS_SIZE * MAX_BASIS_SIZE]
    cdef double products[MAX_BASIS_SIZE]
    cdef double ridge = RIDGE * compute_dot(visible, visible) + 1e-9
    cdef float fitted, scale
    cdef int i, j, k
    for i in range(count_pixels(luma)):
        weights.data[i] = visible.data[i] / (mean.data[i] + DARK_OFFSET) ** 2
    for _ in range(REWEIGHTING_COUNT):
        for j in range(basis_size):
            multiply_planes(weights, get_layer(basis, j), residual)
            products[j] = (0 if excluded >> j & 1
                           else compute_dot(residual, luma) + ridge / basis_size)
            for k in range(j + 1):
                gram[j * basis_size + k] = (0 if (excluded >> j | excluded >> k) & 1
                                            else compute_dot(residual, get_layer(basis, k)))
            gram[j * basis_size + j] += ridge
        solve_positive(gram, basis_size, products, 1)
        for k in range(basis_size):
            coefficients[k] = <float>products[k]
        mix_layers(basis, basis_size, coefficients, residual)
        for i in range(count_pixels(luma)):
            fitted, scale = residual.data[i], 1 / (mean.data[i] + DARK_OFFSET)
            weights.data[i] = visible.data[i] * (fitted > 0) * scale * scale
            residual.data[i] = (luma.data[i] - max(fitted, 0)) * scale
        scale = 3 * estimate_quantile(residual, visible, 0.5, scratch, True) + 1e-3
        for i in range(count_pixels(luma)):
            weights.data[i] /= 1 + (residual.data[i] / scale) ** 2
