"""What no lighting of the registered references explains, at the canvas's full resolution.

This is photometric alignment (Okabe and Sato 2003), with the references as the basis.
"""

import numpy as np

from libc.math cimport INFINITY, logf
from libc.string cimport memset

from photoalign._core.anomaly.canvas cimport get_max_shape
from photoalign._core.anomaly.illumination cimport MAX_BASIS_SIZE, fit_light, smooth_gain
from photoalign._core.imgproc.connected_components cimport (
    UNVISITED, allocate_label_grid, fill_component, mark_foreground,
)
from photoalign._core.imgproc.filters cimport (
    LOG_OFFSET, blur_plane, dilate_plane, erode_plane, estimate_quantile, resize_plane,
)
from photoalign._core.imgproc.planes cimport (
    add_scaled, allocate_planes, compute_log, copy_plane, copy_to_array, count_pixels, fill_plane,
    get_layer, mix_layers,
)
from photoalign._core.kernels cimport loops
from photoalign._core.solver cimport solve_positive
from photoalign._core.runtime.thread_pool cimport Rows, band, in_bands

# A pixel faces away from the light below this fraction of its usual shading. Half of that remains
# as ambient light, and a cast shadow is as much darker than expected.
cdef float MAX_SHADOW_LIGHT = 0.35
cdef double LOCAL_RIDGE = 1e-3
cdef float OVERFIT = 1.2  # a mix fits this many times better than one reference under any light


cdef struct SynthesisJob:
    void* model
    const float* weights
    const CanvasImage* image
    const Residual* residual
    bint has_shadow


cdef void allocate_residual(Residual* residual, const CanvasImage* image,
                            Arena* arena) noexcept nogil:
    residual.expected = allocate_planes(arena, image.luma, 1)
    residual.difference = allocate_planes(arena, image.luma, 1)
    residual.excess = allocate_planes(arena, image.luma, 1)
    residual.lit = allocate_planes(arena, image.luma, 1)
    residual.shading = allocate_planes(arena, image.luma, 1)
    residual.buffer = allocate_planes(arena, image.luma, 3)
    residual.small_buffer = allocate_planes(arena, image.small, 4)
    residual.grid = allocate_label_grid(arena, get_max_shape(image))


cdef void smooth_logs(pa_plane logs, const CanvasImage* image, FilterScratch* scratch,
                      pa_plane out) noexcept nogil:
    """Fill `out` with the wide median of the small plane `logs`, which is overwritten."""
    smooth_gain(logs, image.small_visible, scratch)
    resize_plane(logs, out, scratch)


cdef void compute_surface_residual(const CanvasImage* image, FilterScratch* scratch,
                                   Residual* residual) noexcept nogil:
    """Without registered references, a pixel is expected to equal its surroundings."""
    compute_log(image.small, LOG_OFFSET, residual.small_buffer)
    smooth_logs(residual.small_buffer, image, scratch, residual.expected)
    compute_log(image.luma, LOG_OFFSET, residual.difference)
    add_scaled(residual.difference, -1, residual.expected)
    fill_plane(residual.excess, 0)
    fill_plane(residual.shading, 1)
    copy_plane(image.visible, residual.lit)


cdef tuple describe_residual(const Residual* residual, const CanvasImage* image):
    """Return the expected luma, the excess, and masks of attached shadow, lit and visible."""
    expected = image.level * np.maximum(np.exp(copy_to_array(residual.expected)) - LOG_OFFSET, 0)
    lit = copy_to_array(residual.lit)
    attached = (1 - lit) * (copy_to_array(residual.shading) < MAX_SHADOW_LIGHT)
    return expected, copy_to_array(residual.excess), attached, lit, copy_to_array(image.visible)


cdef class LightingModel(PlaneOwner):
    """`images` are the basis and then the mean reference, and `small_images` the same, reduced.

    Unless they show one part under several lights, a dark mix is trusted only under a novel light.
    """

    def __init__(self, images, small_images, bint is_one_part):
        self.is_one_part = is_one_part
        self.basis_size = len(images) - 1
        if not 0 < self.basis_size <= MAX_BASIS_SIZE:
            raise ValueError(f"the basis has {self.basis_size} images; give 1 to {MAX_BASIS_SIZE}")
        units = np.maximum(images.max(axis=(1, 2)), 1e-6) / np.float32(255**2)
        self.roots = (np.sqrt(images / units[:, None, None]) + 0.5).astype(np.uint8)
        self.units = units
        self.small_basis = self.store_plane("small_images", small_images)
        self.small_mean = get_layer(self.small_basis, self.basis_size)

    cdef void compute_residual(self, const CanvasImage* image, unsigned int excluded,
                               FilterScratch* scratch, Residual* residual) noexcept nogil:
        """The expected image is one mix of the basis, times a gain that varies slowly."""
        cdef float weights[MAX_BASIS_SIZE]
        cdef pa_plane fitted = residual.small_buffer, ratio = get_layer(fitted, 1)
        cdef Py_ssize_t i
        fit_light(image.small, image.small_visible, self.small_basis, self.basis_size, excluded,
                  self.small_mean, residual.small_buffer, scratch, weights)
        mix_layers(self.small_basis, self.basis_size, weights, fitted)
        for i in range(count_pixels(fitted)):
            fitted.data[i] = max(fitted.data[i], MAX_SHADOW_LIGHT / 2 * self.small_mean.data[i])
        compute_log(fitted, LOG_OFFSET, fitted)
        compute_log(image.small, LOG_OFFSET, ratio)
        residual.light_novelty = self.measure_light_novelty(image, excluded, scratch, fitted)
        add_scaled(ratio, -1, fitted)
        copy_plane(ratio, get_layer(fitted, 2))
        smooth_logs(ratio, image, scratch, residual.expected)

        cdef SynthesisJob job = SynthesisJob(<void*>self, &weights[0], image, residual, False)
        in_bands(synthesise_rows, &job, image.luma.height, image.luma.width)
        copy_plane(image.visible, residual.lit)
        if job.has_shadow and (self.is_one_part or residual.light_novelty > 1):
            remove_shadows(residual, scratch)
        compute_excess(residual, scratch)
        residual.roughness = estimate_quantile(residual.excess, image.visible, 0.95, scratch, True)
        residual.excluded = excluded

    cdef float measure_light_novelty(self, const CanvasImage* image, unsigned int excluded,
                                     FilterScratch* scratch, pa_plane buffer) noexcept nogil:
        """`buffer` holds the logs of the mix and of the image, and two layers of scratch."""
        cdef pa_plane difference = get_layer(buffer, 2), smooth = get_layer(buffer, 3)
        cdef float error, mix_error = 0, min_error = INFINITY
        cdef int index
        for index in range(-1, self.basis_size + 1):  # the mix, the basis, and the mean
            if index < 0:
                copy_plane(buffer, difference)
            elif excluded >> index & 1:
                continue
            else:
                compute_log(get_layer(self.small_basis, index), LOG_OFFSET, difference)
            add_scaled(difference, -1, get_layer(buffer, 1))
            copy_plane(difference, smooth)
            blur_plane(smooth, 3, scratch)
            add_scaled(difference, -1, smooth)
            error = estimate_quantile(difference, image.small_visible, 0.5, scratch, True) + 0.003
            if index < 0:
                mix_error = error
            else:
                min_error = min(min_error, error)
        return max(min_error / mix_error / OVERFIT, 1)

    cdef float explain_step(self, const Residual* residual, const int* pixels, int inner_count,
                            int count) noexcept nogil:
        """Return how much of a mark's step the basis gives, if it is fitted there alone.

        A crease deepens and a shadow's edge moves as they did under the references' lights. The
        first `inner_count` of `pixels` lie in the mark, and the others around it.
        """
        cdef double gram[MAX_BASIS_SIZE * MAX_BASIS_SIZE]
        cdef double products[MAX_BASIS_SIZE]
        cdef float steps[MAX_BASIS_SIZE]
        cdef float terms[MAX_BASIS_SIZE]
        cdef float means[MAX_BASIS_SIZE]
        cdef const uint8_t* roots
        cdef Py_ssize_t stride = count_pixels(residual.lit)
        cdef int i, j, k, is_centred, size = self.basis_size
        cdef float weight, mean, total = 0
        for j in range(size):
            means[j] = products[j] = steps[j] = 0
            for k in range(j + 1):
                gram[j * size + k] = LOCAL_RIDGE * (j == k)
        for is_centred in range(2):
            for i in range(count):
                roots = &self.roots[0, 0, 0] + pixels[i]
                weight = 0.5 / (inner_count if i < inner_count else count - inner_count)
                mean = self.units[size] * roots[size * stride] * roots[size * stride]
                for j in range(size):
                    terms[j] = (self.units[j] * roots[j * stride] * roots[j * stride] - mean) / (
                        mean + LOG_OFFSET) * (1 - (residual.excluded >> j & 1))
                    if not is_centred:
                        means[j] += weight * terms[j]
                        steps[j] += (2 if i < inner_count else -2) * weight * terms[j]
                        continue
                    terms[j] -= means[j]
                    products[j] += weight * terms[j] * residual.difference.data[pixels[i]]
                    for k in range(j + 1):
                        gram[j * size + k] += weight * terms[j] * terms[k]
        solve_positive(gram, size, products, 1)
        for j in range(size):
            total += products[j] * steps[j]
        return total


cdef void synthesise_rows(void* context, Rows rows, int worker) noexcept nogil:
    """Add the log of the mix to `expected`, which holds the gain, and fill in what follows."""
    cdef SynthesisJob* job = <SynthesisJob*>context
    cdef pa_plane shading = band(job.residual.shading, rows), mix = band(job.residual.buffer, rows)
    cdef pa_plane expected = band(job.residual.expected, rows)
    cdef pa_plane difference = band(job.residual.difference, rows)
    cdef const float* visible = band(job.image.visible, rows).data
    cdef Py_ssize_t i, size = count_pixels(mix)
    cdef int k, basis_size = (<LightingModel>job.model).basis_size
    cdef float mean, value, offset = LOG_OFFSET / 2, shadow = MAX_SHADOW_LIGHT
    cdef float ambient = shadow / 2
    cdef bint has_shadow = False
    memset(mix.data, 0, size * sizeof(float))
    memset(shading.data, 0, size * sizeof(float))
    for k in range(basis_size + 1):
        loops.planes.add_squares(
            &(<LightingModel>job.model).roots[k, rows.top, 0],
            (<LightingModel>job.model).units[k] * (job.weights[k] if k < basis_size else 1), size,
            mix.data if k < basis_size else shading.data)
    for i in range(size):
        mean, value = shading.data[i], mix.data[i]
        shading.data[i] = (value + offset) / (mean + offset)
        mix.data[i] = max(value, ambient * mean)
    for i in range(size):
        has_shadow |= (shading.data[i] < shadow) & (visible[i] > 0)
    compute_log(mix, LOG_OFFSET, mix)
    add_scaled(expected, 1, mix)
    compute_log(band(job.image.luma, rows), LOG_OFFSET, difference)
    add_scaled(difference, -1, expected)
    if has_shadow:
        job.has_shadow = True


cdef void remove_shadows(Residual* residual, FilterScratch* scratch) noexcept nogil:
    """Clear `lit` in attached shadows, and in the dark regions that are joined to them."""
    cdef pa_plane dark = residual.buffer, dilated = get_layer(dark, 1)
    cdef const float* shading = residual.shading.data
    cdef int* labels = residual.grid.labels
    cdef float shadow = MAX_SHADOW_LIGHT, min_difference = logf(shadow)
    cdef int i
    blur_plane(residual.shading, 0.8, scratch)  # noise in the mix must not seed a shadow
    for i in range(count_pixels(dark)):
        dark.data[i] = (shading[i] < shadow) | (residual.difference.data[i] < min_difference)
    dilate_plane(dark, dilated, scratch)
    mark_foreground(&residual.grid, dilated, 2)
    for i in range(count_pixels(dark)):
        if labels[i] == UNVISITED and shading[i] < shadow:
            fill_component(&residual.grid, i, 1, 1)
    for i in range(count_pixels(dark)):
        residual.lit.data[i] *= labels[i] != 1


cdef void compute_excess(Residual* residual, FilterScratch* scratch) noexcept nogil:
    """The distance of the probe from the range of `expected` within one pixel."""
    cdef pa_plane low = residual.buffer, high = get_layer(low, 1)
    cdef float value, zero = 0
    cdef Py_ssize_t i
    erode_plane(residual.expected, low, scratch)
    dilate_plane(residual.expected, high, scratch)
    for i in range(count_pixels(low)):
        value = residual.expected.data[i] + residual.difference.data[i]
        residual.excess.data[i] = residual.lit.data[i] * (
            min(value - low.data[i], zero) + max(value - high.data[i], zero))
