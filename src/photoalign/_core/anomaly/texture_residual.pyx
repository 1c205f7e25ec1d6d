"""What no local mix of the registered references' textures explains.

Around each block the light is one effective source, so a linear mix holds under any lighting.
This finds another surface at the same brightness, which leaves no mark.
"""

import numpy as np

from photoalign._core.anomaly.canvas cimport ReferenceImage
from photoalign._core.imgproc.filters cimport (
    blur_plane, estimate_quantile, normalise_contrast, resize_plane,
)
from photoalign._core.imgproc.planes cimport (
    add_scaled, allocate_planes, compute_log, compute_maximum, copy_plane, copy_to_array,
    count_pixels, get_layer, make_shape, multiply_planes, threshold_plane,
)
from photoalign._core.kernels cimport loops
from photoalign._core.runtime.arena cimport measuring

cdef enum:
    BLOCK_SIZE = 8  # pixels each way that share a mix
    CELL_SIZE = 4  # pixels each way of the residual's cells

# In blocks and in cells. A narrower mix fits any defect, and a wider one misses a near light.
cdef float SMOOTHING = 0.8
cdef float MIN_ENERGY = 0.02  # below which two textures agree, where full contrast has 1


cdef inline pa_plane divide_shape(pa_plane shape, int divisor) noexcept nogil:
    return make_shape(shape.height // divisor, shape.width // divisor)


cdef void read_texture(const CanvasImage* image, FilterScratch* scratch, pa_plane buffer,
                       pa_plane out) noexcept nogil:
    resize_plane(image.luma, out, scratch)
    normalise_contrast(out, buffer, scratch)
    resize_plane(image.small_visible, buffer, scratch)
    threshold_plane(buffer, 0.5)
    multiply_planes(out, buffer, out)


cdef float subtract_level(pa_plane excess, const CanvasImage* image,
                          FilterScratch* scratch) noexcept nogil:
    """Smooth `excess`, remove its median, and return that. The next two layers are scratch.

    The result fades out at the edge of the mask, where the filters reach beyond it.
    """
    cdef pa_plane mask = get_layer(excess, 1)
    cdef Py_ssize_t i
    blur_plane(excess, SMOOTHING, scratch)
    resize_plane(image.small_visible, mask, scratch)
    cdef float level = estimate_quantile(excess, mask, 0.5, scratch)
    blur_plane(mask, 2 * SMOOTHING, scratch)
    for i in range(count_pixels(excess)):
        excess.data[i] = max(excess.data[i] - level, 0) * max(2 * mask.data[i] - 1, 0)
    return level


cdef class TextureDetector(PlaneOwner):
    """`basis` lists the ReferenceImages that are mixed, at `size`, in multiples of 8."""

    def __init__(self, list basis, size):
        self.shape, self.basis_size = make_shape(size[0], size[1]), len(basis)
        cdef TextureBuffers buffers
        cdef FilterScratch scratch
        cdef ReferenceImage reference
        textures, grams = [], []
        for reference in basis:
            borrow_buffers(self, reference, &scratch, &buffers)
            read_texture(&reference.image, &scratch, buffers.fitted, buffers.texture)
            textures.append(copy_to_array(buffers.texture))
        self.basis = self.store_plane("basis", np.array(textures))
        for index in range(self.basis_size):
            self.correlate(get_layer(self.basis, index), &scratch, buffers.products)
            grams.append(copy_to_array(buffers.products, self.basis_size))
        # The ridge is half a percent of a block's energy at full contrast.
        regularised = np.transpose(grams, (2, 3, 0, 1)) + 0.3 * np.eye(self.basis_size)
        self.inverse_grams = self.store_plane("inverse_grams",
                                              np.linalg.inv(regularised).transpose(2, 3, 0, 1))

    def compute_residual(self, ReferenceImage reference, int excluded):
        """Return a reference's residual per cell. Basis image `excluded`, unless -1, is unused."""
        cdef TextureBuffers buffers
        cdef FilterScratch scratch
        borrow_buffers(self, reference, &scratch, &buffers)
        self.measure_residual(&reference.image, excluded, &scratch, &buffers)
        return copy_to_array(buffers.residual)

    def summarise_excess(self, ReferenceImage reference, const float[:, ::1] excess):
        """Return the peak and the level of a reference's residual less the usual one."""
        cdef TextureBuffers buffers
        cdef FilterScratch scratch
        borrow_buffers(self, reference, &scratch, &buffers)
        copy_plane(pa_plane(<float*>&excess[0, 0], excess.shape[0], excess.shape[1],
                            excess.shape[1]), buffers.residual)
        level = subtract_level(buffers.residual, &reference.image, &scratch)
        return compute_maximum(buffers.residual), level

    def set_usual_residual(self, residual):
        self.usual_residual = self.store_plane("usual_residual", residual)

    cdef void allocate_buffers(self, TextureBuffers* buffers, Arena* arena) noexcept nogil:
        cdef pa_plane blocks = divide_shape(self.shape, BLOCK_SIZE)
        buffers.texture = allocate_planes(arena, self.shape, 1)
        buffers.fitted = allocate_planes(arena, self.shape, 1)
        buffers.products = allocate_planes(arena, blocks, self.basis_size)
        buffers.coefficients = allocate_planes(arena, blocks, self.basis_size)
        buffers.rows = allocate_planes(arena, make_shape(blocks.height, self.shape.width),
                                       self.basis_size)
        buffers.residual = allocate_planes(arena, divide_shape(self.shape, CELL_SIZE), 3)

    cdef void correlate(self, pa_plane texture, FilterScratch* scratch,
                        pa_plane out) noexcept nogil:
        """Fill a layer of `out` for each basis image: its product with `texture` by each block."""
        cdef Py_ssize_t offset, width = texture.width
        cdef int index, row, column, k
        cdef float total
        for index in range(self.basis_size):
            for row in range(out.height):
                offset = row * BLOCK_SIZE * width
                loops.planes.sum_products(texture.data + offset, width,
                                          get_layer(self.basis, index).data + offset, width,
                                          BLOCK_SIZE, width, scratch.buffer)
                for column in range(out.width):
                    total = 0
                    for k in range(BLOCK_SIZE):
                        total += scratch.buffer[BLOCK_SIZE * column + k]
                    get_layer(out, index).data[row * out.width + column] = total
            blur_plane(get_layer(out, index), SMOOTHING, scratch)

    cdef void measure_residual(self, const CanvasImage* image, int excluded, FilterScratch* scratch,
                               TextureBuffers* buffers) noexcept nogil:
        """The residual is log(1 + the fraction of the textures' energy that the mix leaves)."""
        cdef pa_plane texture = buffers.texture, fitted = buffers.fitted, rows = buffers.rows
        cdef pa_plane residual = buffers.residual, energy = get_layer(residual, 1)
        cdef float* coefficients = buffers.coefficients.data
        cdef Py_ssize_t i, block_count = count_pixels(buffers.products)
        cdef int index, x, y, upper, size = self.basis_size, width = texture.width
        cdef float a, b
        read_texture(image, scratch, fitted, texture)
        self.correlate(texture, scratch, buffers.products)
        for index in range(size):
            loops.planes.sum_products(
                get_layer(self.inverse_grams, index * size).data, block_count,
                buffers.products.data, block_count, size, block_count,
                coefficients + index * block_count)
        # The least-squares solution with one coefficient constrained to zero.
        cdef const float* column = get_layer(self.inverse_grams, max(excluded, 0) * size).data
        for i in range(block_count if excluded >= 0 else 0):
            a = coefficients[excluded * block_count + i] / column[excluded * block_count + i]
            for index in range(size):
                coefficients[index * block_count + i] -= a * column[index * block_count + i]

        # Synthesise, with the coefficients interpolated between the blocks' centres.
        cdef float* out
        for index in range(size):
            resize_plane(get_layer(buffers.coefficients, index), get_layer(rows, index), scratch)
        for y in range(texture.height):
            a = min(max((y + 0.5) / BLOCK_SIZE - 0.5, 0), rows.height - 1)
            upper, out = min(<int>a, rows.height - 2), fitted.data + y * width
            for index in range(2):
                loops.planes.sum_products(rows.data + (upper + index) * width, count_pixels(rows),
                                          self.basis.data + y * width, count_pixels(texture), size,
                                          width, scratch.buffer if index else out)
            for x in range(width):
                out[x] += (a - upper) * (scratch.buffer[x] - out[x])
        for i in range(count_pixels(texture)):
            a, b = texture.data[i], fitted.data[i]
            texture.data[i], fitted.data[i] = (a - b) * (a - b), a * a + b * b
        resize_plane(texture, residual, scratch)
        resize_plane(fitted, energy, scratch)
        blur_plane(residual, 1, scratch)
        blur_plane(energy, 1, scratch)
        for i in range(count_pixels(residual)):
            residual.data[i] /= energy.data[i] + MIN_ENERGY
        compute_log(residual, 1, residual)

    cdef pa_plane score_image(self, const CanvasImage* image, FilterScratch* scratch,
                              TextureBuffers* buffers) noexcept nogil:
        """Return the anomaly map. A residual that is raised everywhere raises the threshold too."""
        cdef pa_plane excess = buffers.residual
        cdef Py_ssize_t i
        self.measure_residual(image, -1, scratch, buffers)
        add_scaled(excess, -1, self.usual_residual)
        cdef float level = subtract_level(excess, image, scratch)
        for i in range(count_pixels(excess)):
            excess.data[i] /= self.threshold + max(level - self.usual_level, 0)
        return excess


cdef int borrow_buffers(TextureDetector detector, ReferenceImage reference, FilterScratch* scratch,
                        TextureBuffers* buffers) except -1:
    cdef Arena arena = measuring()
    detector.allocate_buffers(buffers, &arena)
    arena = reference.borrow_scratch(scratch, arena.used)
    detector.allocate_buffers(buffers, &arena)
    return 0
