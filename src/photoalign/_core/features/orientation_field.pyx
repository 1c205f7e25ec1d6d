"""The edge field of an image: the directions of its edges, without their sign or strength.

The gradient's angle is doubled, so that it survives a flip of contrast, as on metal relief. It is
normalised locally and then blurred, so that it survives wear and a few pixels of misplacement.
"""

import numpy as np

from libc.math cimport ceilf, expf, logf
from libc.string cimport memcpy

from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.features.patch_descriptors cimport sample
from photoalign._core.imgproc.filters cimport gaussian_taps
from photoalign._core.kernels cimport loops
from photoalign._core.prepare cimport LUMA
from photoalign._core.runtime.arena cimport lent, measuring, take_floats

cdef enum:
    MOST_TAPS = 24
    OVERRUN = 128  # floats that the vector loops may touch past the end of a plane


cdef void lay_out_field(EdgeField* field, Grid largest, Arena* arena) noexcept nogil:
    cdef size_t height = height_of(largest), width = width_of(largest)
    field.planes[0] = take_floats(arena, height * width + OVERRUN)
    field.planes[1] = take_floats(arena, height * width + OVERRUN)
    field.levels = take_floats(arena, height * width + OVERRUN)
    field.image = take_floats(arena, 4 * (height + 1) * (width + 1) + OVERRUN)
    field.spare = take_floats(arena, 4 * (height + 1) * (width + 1 + MOST_TAPS) + OVERRUN)


cdef void gaussian_blur(const pa_plane* image, float sigma, float* spare) noexcept nogil:
    """In place. `spare` is wider than the image by 4 sigma, rounded up to an even number."""
    cdef float taps[MOST_TAPS + 1]
    cdef int radius = min(<int>ceilf(2 * sigma), MOST_TAPS)
    if not radius:
        return
    gaussian_taps(sigma, radius, taps)
    loops.viewing.blur(image, taps, radius, spare)


cdef float noise_floor(const float* levels, Grid grid, const float* core,
                       bint plain) noexcept nogil:
    """The energy below which edges fade.

    On a plain part that is a share of its outline's. On a textured one the outline may be ten
    thousand times stronger than the texture, which a geometric mean over the core does not feel.
    """
    cdef int k, cells = grid.rows * grid.columns, width = width_of(grid)
    cdef float level, weight, mean = 0, logs = 0, weights = 1e-9
    for k in range(cells):
        level = levels[(k // grid.columns * width + k % grid.columns) * PA_EDGE_CELL + 2 * width
                       + 2]
        weight = core[k] if core else 1
        mean += level / cells
        logs, weights = logs + weight * logf(level + 1e-8), weights + weight
    return 1e-8 + (FEATURE.plain_floor * mean if plain
                   else FEATURE.texture_floor * expf(logs / weights))


cdef void find_directions(EdgeField* field, Grid grid, const float* core,
                          bint plain) noexcept nogil:
    """Turn the field's image, which is overwritten, into its planes. `core` is NULL or per cell."""
    cdef pa_plane image = image_of(field, grid)
    cdef pa_plane plane = pa_plane(field.levels, height_of(grid), width_of(grid), width_of(grid))
    cdef int i, k, pixels = plane.height * plane.width
    cdef float* levels = field.levels
    field.grid = grid
    loops.viewing.tone(image.data, <Py_ssize_t>image.height * image.width, FEATURE.tone_offset)
    gaussian_blur(&image, FEATURE.image_blur, field.spare)
    loops.edges.energy(&image, levels)
    gaussian_blur(&plane, FEATURE.contrast_blur, field.spare)
    cdef float floor = noise_floor(levels, grid, core, plain)
    for i in range(pixels):
        levels[i] += floor
    loops.edges.orient(&image, levels, field.planes[0], field.planes[1])
    for k in range(2):
        plane.data = field.planes[k]
        gaussian_blur(&plane, FEATURE.edge_blur, field.spare)


cdef void orient(EdgeField* field, Grid grid, const float* core, bint plain) noexcept nogil:
    """The same, less the broad grain that wood or a brushed finish gives a whole region."""
    cdef pa_plane plane = pa_plane(NULL, height_of(grid), width_of(grid), width_of(grid))
    cdef int i, k, pixels = plane.height * plane.width
    cdef float* levels = field.levels
    find_directions(field, grid, core, plain)
    for k in range(2):
        memcpy(levels, field.planes[k], pixels * sizeof(float))
        plane.data = levels
        gaussian_blur(&plane, FEATURE.grain_blur, field.spare)
        plane.data = field.planes[k]
        for i in range(pixels):
            plane.data[i] -= levels[i]


cdef void extract_edges(EdgeField* field, Extractor* extractor, Homography to_picture, Level level,
                        Grid grid, const float* core, bint plain) noexcept nogil:
    """The field under the unit square's image."""
    cdef pa_plane image = image_of(field, grid)
    sample(extractor, to_picture, level, LUMA, &image)
    orient(field, grid, core, plain)


def _with_room(images):
    """A copy with each image in a row, and room after it for the loops to overrun."""
    *_, height, width = images.shape
    rooms = np.zeros((images.size // (height * width), height * width + OVERRUN), np.float32)
    rooms[:, :height * width] = images.reshape(len(rooms), -1)
    return rooms


def toned(images):
    """Return (n, h, w) images after the tone curve."""
    rooms = _with_room(images)
    cdef float[:, ::1] values = rooms
    cdef Py_ssize_t k, size = values.shape[1] - OVERRUN
    for k in range(values.shape[0]):
        loops.viewing.tone(&values[k, 0], size, FEATURE.tone_offset)
    return rooms[:, :size].reshape(images.shape)


def blurred(images, float sigma):
    """Return (..., h, w) images, real or complex, after a Gaussian blur."""
    if np.iscomplexobj(images):
        return blurred(images.real, sigma) + 1j * blurred(images.imag, sigma)
    *_, height, width = images.shape
    rooms = _with_room(images)
    cdef float[:, ::1] values = rooms
    cdef float[::1] spare = np.empty(height * (width + 2 * MOST_TAPS) + OVERRUN, np.float32)
    cdef pa_plane plane = pa_plane(NULL, height, width, width)
    cdef Py_ssize_t k
    for k in range(values.shape[0]):
        plane.data = &values[k, 0]
        gaussian_blur(&plane, sigma, &spare[0])
    return rooms[:, :height * width].reshape(images.shape)


def edge_fields(const float[:, :, ::1] images, const float[:, ::1] core=None, bint plain=False):
    """Return (n, 2, 4 rows, 4 columns) for images of (8 rows + 2, 8 columns + 2)."""
    cdef Grid grid = Grid(<int>images.shape[1] // 8, <int>images.shape[2] // 8)
    fields = np.empty((images.shape[0], 2, height_of(grid), width_of(grid)), np.float32)
    cdef float[:, :, :, ::1] out = fields
    cdef const float* weights = NULL
    if core is not None:
        weights = &core[0, 0]
    cdef EdgeField field
    cdef Arena arena = measuring()
    lay_out_field(&field, grid, &arena)
    arena = lent(arena.used)
    lay_out_field(&field, grid, &arena)
    cdef Py_ssize_t i, k
    with nogil:
        for i in range(images.shape[0]):
            memcpy(field.image, &images[i, 0, 0], images.strides[0])
            orient(&field, grid, weights, plain)
            for k in range(2):
                memcpy(&out[i, k, 0, 0], field.planes[k], out.strides[1])
    return fields
