"""A look's template at one level: per patch, the three vectors that best span its pictures."""

import numpy as np

from libc.math cimport sqrtf
from libc.stdint cimport uint16_t, uint8_t
from libc.string cimport memset

from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.features.patch_descriptors cimport (
    DETAIL, LEVELS, Extractor, Grid, Level, blocks_of, deinterleave, describe, lay_out_extractor,
    margin_of, open_picture, patch_offsets, pitch_of, sample, warp_texture,
)
from photoalign._core.imgproc.homography cimport Homography, stretch
from photoalign._core.kernels cimport (
    PA_BLOCK_WEIGHTS, PA_BLOCK_WORDS, PA_MOST_SAMPLES, PA_PATCH_BLOCK, PA_PATCH_PIXELS, loops,
    pa_cutting, pa_patches, pa_plane,
)
from photoalign._core.prepare cimport LUMA, Probe
from photoalign._core.runtime.arena cimport Arena, lent, measuring, take_floats, take_ints
from photoalign._core.views.view_model cimport MOST_PICTURES, picture_of
from photoalign._core.views.view_options cimport VIEW

cdef enum:
    RINGS_PER_PIXEL = 3


cdef struct Buffers:
    Extractor extractor
    float* textures  # the pictures', two derivatives and the mean
    float* inside  # the mask, as a texture
    float* used
    int* ring  # each pixel's
    float* profile  # the texture by ring, with room to work out another
    float boldness


cdef inline int rings_of(Grid grid) noexcept nogil:
    return RINGS_PER_PIXEL * 2 * (grid.rows + grid.columns)


cdef void lay_out(Buffers* buffers, const Probe* probe, Grid grid, int count,
                  Arena* arena) noexcept nogil:
    cdef Grid largest[<int>LEVELS]
    largest[:] = [grid, grid, grid, grid, Grid(0, 0), Grid(0, 0)]
    lay_out_extractor(&buffers.extractor, &probe.picture, largest, 0, arena)
    buffers.textures = take_floats(arena, <size_t>(count + 3) * 9 * pitch_of(grid))
    buffers.inside = take_floats(arena, 9 * pitch_of(grid))
    buffers.used = take_floats(arena, pitch_of(grid))
    buffers.ring = take_ints(arena, 9 * grid.rows * grid.columns)
    buffers.profile, buffers.boldness = take_floats(arena, 3 * rings_of(grid)), 0


cdef void differentiate(float* textures, int count, Grid grid) noexcept nogil:
    """Append the derivatives of the mean of `count` textures, across and down."""
    cdef int pitch = pitch_of(grid), size = 9 * pitch, margin = margin_of(grid)
    cdef float* mean = textures + (count + 2) * size
    cdef float* out
    cdef int ahead[PA_PATCH_PIXELS]
    cdef int behind[PA_PATCH_PIXELS]
    cdef int i, k, p
    memset(textures + count * size, 0, 3 * size * sizeof(float))
    for k in range(count):
        for i in range(size):
            mean[i] += textures[k * size + i] / count
    for k in range(2):
        patch_offsets(grid, k, 1 - k, ahead)
        patch_offsets(grid, -k, k - 1, behind)
        for p in range(9):
            out = textures + (count + k) * size + p * pitch + margin
            for i in range(grid.rows * grid.columns):
                out[i] = mean[ahead[p // 3 * 6 + p % 3] + i] - mean[behind[p // 3 * 6 + p % 3] + i]


cdef void choose_patches(Buffers* buffers, Grid grid, bint masked) noexcept nogil:
    """Mark the patches that lie in the grid and mostly in the mask."""
    cdef int offsets[PA_PATCH_PIXELS]
    cdef int i, j, patches = (grid.rows - 1) * grid.columns
    cdef float* used = buffers.used
    cdef float best = 0
    patch_offsets(grid, 0, 0, offsets)
    for i in range(blocks_of(grid) * PA_PATCH_BLOCK):
        used[i] = i < patches and (i + 1) % grid.columns != 0
        if masked and used[i]:
            used[i] = 1e-6
            for j in range(PA_PATCH_PIXELS):
                used[i] += buffers.inside[offsets[j] + i]
        best = max(best, used[i])
    for i in range(patches):
        used[i] = used[i] >= VIEW.min_coverage * best


cdef void number_rings(Buffers* buffers, Grid grid) noexcept nogil:
    cdef int y, x, width = 3 * grid.columns
    cdef float down, across
    for y in range(3 * grid.rows):
        down = y + 0.5 - 1.5 * grid.rows
        for x in range(width):
            across = x + 0.5 - 1.5 * grid.columns
            buffers.ring[y * width + x] = <int>(RINGS_PER_PIXEL * sqrtf(down**2 + across**2))


cdef void note_rings(Buffers* buffers, Grid grid) noexcept nogil:
    """Average the texture just extracted round the centre; keep the boldest such."""
    cdef int i, rings = rings_of(grid)
    cdef float* sums = buffers.profile + rings
    cdef float* counts = sums + rings
    cdef float boldness = 0
    memset(sums, 0, 2 * rings * sizeof(float))
    for i in range(9 * grid.rows * grid.columns):
        sums[buffers.ring[i]] += buffers.extractor.filtered[i]
        counts[buffers.ring[i]] += 1
    for i in range(rings):
        boldness += sums[i] ** 2 / max(counts[i], 1)
    if boldness >= buffers.boldness:
        buffers.boldness = boldness
        for i in range(rings):
            buffers.profile[i] = sums[i] / max(counts[i], 1)


cdef int weigh_patches(Buffers* buffers, Grid grid, int* words) noexcept nogil:
    """Discount round patches and make the weights add up to one; return their effective number."""
    cdef Extractor* extractor = &buffers.extractor
    cdef int block, i
    for i in range(9 * grid.rows * grid.columns):
        extractor.filtered[i] = buffers.profile[buffers.ring[i]]
    deinterleave(extractor.filtered, grid, extractor.texture)
    describe(extractor, 0, 0)
    cdef pa_patches rings = pa_patches(extractor.patches.words + margin_of(grid),
                                       extractor.patches.pitch)
    loops.patches.match(words, &rings, blocks_of(grid), 0, extractor.shares)
    cdef float* weights
    cdef double total = 1e-30, squares = 1e-30
    cdef float unique
    for block in range(blocks_of(grid)):
        weights = <float*>(words + block * PA_BLOCK_WORDS + PA_BLOCK_WEIGHTS)
        for i in range(PA_PATCH_BLOCK):
            unique = (VIEW.round - extractor.shares[block * PA_PATCH_BLOCK + i]) / (
                VIEW.round - VIEW.not_round)
            weights[i] *= min(max(unique, 0.02), 1)
            total, squares = total + weights[i], squares + weights[i] ** 2
    for block in range(blocks_of(grid)):
        weights = <float*>(words + block * PA_BLOCK_WORDS + PA_BLOCK_WEIGHTS)
        for i in range(PA_PATCH_BLOCK):
            weights[i] = <float>(weights[i] / total)
    return max(<int>(total * total / squares), 1)


cdef void read_mask(Buffers* buffers, const Probe* mask, Homography whole,
                    Grid grid) noexcept nogil:
    cdef Extractor* extractor = &buffers.extractor
    cdef pa_plane image = pa_plane(extractor.image, 3 * grid.rows, 3 * grid.columns,
                                   3 * grid.columns)
    cdef int i
    open_picture(extractor, mask)
    sample(extractor, whole, DETAIL, LUMA, &image)
    # A pixel that the outline crosses is mostly the outline's contrast with the background.
    for i in range(image.height * image.width):
        image.data[i] = (255 * image.data[i]) ** 4
    deinterleave(image.data, grid, buffers.inside)


def fit_template(const uint16_t[:, :, ::1] pictures, const uint8_t[:, ::1] mask, Level level,
                 cells):
    """Return the template's words, followed by its effective number of patches."""
    cdef Grid grid = Grid(cells[0], cells[1])
    cdef Grid kept = Grid(<int>pictures.shape[1] // 3, <int>pictures.shape[2] // 3)
    cdef int i, k, count = <int>min(pictures.shape[0], MOST_PICTURES), size = 9 * pitch_of(grid)
    cdef Py_ssize_t length = blocks_of(grid) * PA_BLOCK_WORDS
    # Whole blocks start on a cache line.
    room = np.empty(length + 17, np.intc)
    start = -room.ctypes.data % 64 // 4 % 16
    template = room[start:start + length + 1]
    cdef int[::1] words = template

    cdef Buffers buffers
    cdef Probe probe = picture_of(NULL, True, kept)
    cdef Arena arena = measuring()
    lay_out(&buffers, &probe, grid, count, &arena)
    arena = lent(arena.used)
    lay_out(&buffers, &probe, grid, count, &arena)

    cdef Homography whole = stretch(3 * kept.columns, 3 * kept.rows, 0, 0)
    cdef float weights[PA_MOST_SAMPLES]
    cdef int offsets[PA_PATCH_PIXELS]
    cdef pa_cutting cutting = pa_cutting(
        buffers.textures, &offsets[0], blocks_of(grid) * PA_PATCH_BLOCK)
    cdef bint masked = mask is not None
    with nogil:
        if masked:
            probe = picture_of(&mask[0, 0], False, kept)
            read_mask(&buffers, &probe, whole, grid)
        number_rings(&buffers, grid)
        for k in range(count):
            probe = picture_of(&pictures[k, 0, 0], True, kept)
            open_picture(&buffers.extractor, &probe)
            warp_texture(&buffers.extractor, whole, level, grid, buffers.textures + k * size)
            note_rings(&buffers, grid)
            for i in range(size if masked else 0):
                buffers.textures[k * size + i] *= buffers.inside[i]
        differentiate(buffers.textures, count, grid)
        for k in range(count + 2):
            weights[k] = 1 if k < count else VIEW.derivative_weight
        choose_patches(&buffers, grid, masked)
        patch_offsets(grid, 0, 0, offsets)
        loops.patches.fit(&cutting, size, count + 2, weights, FEATURE.flat, buffers.used, &words[0])
        words[length] = weigh_patches(&buffers, grid, &words[0])
    return template
