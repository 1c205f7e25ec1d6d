"""From a picture and a placement to patches that do not depend on the light's strength.

The picture is resampled, its fourth root taken and its local mean removed. What is left, the
texture, is cut into overlapping 6x6 patches of unit length.
"""

from libc.math cimport ceil, fabs, fmax, fmin, hypot, sqrt
from libc.string cimport memcmp, memset

from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.imgproc.homography cimport bounds, side_of
from photoalign._core.imgproc.warp cimport warp_from, within
from photoalign._core.kernels cimport PA_PATCH_PIXELS, PA_PATCH_WORDS, loops, pa_cutting
from photoalign._core.prepare cimport LUMA, lay_out_resizer, prepare, whole
from photoalign._core.runtime.arena cimport take_floats, take_ints
from photoalign._core.types cimport PA_OK

# The local mean, as taps from the centre out. The fine level keeps only what a scan cannot see.
cdef float[3] MEAN = [6 / 16.0, 4 / 16.0, 1 / 16.0]
cdef float[3] TIGHT_MEAN = [0.4, 0.28, 0.02]

cdef enum:
    FOOTPRINT = 3  # pixels of a halving, at least, that one pixel averages: it then adds 5% of blur
    OVERRUN = 64  # floats that the vector loops may touch past the end of a working image


cdef void lay_out_extractor(Extractor* extractor, const pa_picture* picture, const Grid* largest,
                            int longest, Arena* arena) noexcept nogil:
    """Make room for the `largest` grid of each level, and to sample `longest` pixels in a row."""
    cdef int level
    cdef size_t pixels = 0, pitch = 0
    cdef Grid grid
    for level in range(<int>LEVELS):
        grid = largest[level]
        if level == COARSE_EDGES:
            grid = Grid(max(grid.rows, POLAR_CELLS), max(grid.columns, POLAR_CELLS))
        extractor.sources[level].room = 2 + <int>(
            (9 if level <= DETAIL else 24) * hypot(grid.rows, grid.columns))
        extractor.sources[level].plane.data = take_floats(
            arena, <size_t>extractor.sources[level].room ** 2)
        longest = max(longest, extractor.sources[level].room)
        pixels = max(pixels, <size_t>3 * grid.rows * (3 * grid.columns + 4))
        pitch = max(pitch, <size_t>pitch_of(grid))
    cdef pa_picture coloured = picture[0]
    coloured.channels = max(coloured.channels, 3)
    lay_out_resizer(&extractor.resizer, &coloured, longest, longest, arena)
    extractor.image = take_floats(arena, pixels + OVERRUN)
    extractor.spare = take_floats(arena, pixels + OVERRUN)
    extractor.filtered = take_floats(arena, pixels + OVERRUN)
    extractor.texture = take_floats(arena, 9 * pitch)
    extractor.patches.words = take_ints(arena, PA_PATCH_WORDS * pitch)
    extractor.shares = take_floats(arena, 5 * pitch)
    extractor.status, extractor.softness, extractor.many_views = PA_OK, 1, False
    extractor.fixed_scale, extractor.halvings.count, extractor.halvings.of = False, 0, NULL


cdef void open_picture(Extractor* extractor, const Probe* probe) noexcept nogil:
    cdef int level
    extractor.probe, extractor.extracted_level = probe[0], -1
    for level in range(<int>LEVELS):
        extractor.sources[level].footprint = 0


cdef inline double spread_at(const Extractor* extractor, Level level) noexcept nogil:
    return FEATURE.coarse_spread if level == COARSE else extractor.softness


cdef bint holds(Box outer, Box inner) noexcept nogil:
    return (inner.top > outer.top - 1e-6 and inner.left > outer.left - 1e-6
            and inner.top + inner.height < outer.top + outer.height + 1e-6
            and inner.left + inner.width < outer.left + outer.width + 1e-6)


cdef void read(Extractor* extractor, Box box, double spread, int channel,
               const pa_plane* out) noexcept nogil:
    cdef Probe probe = extractor.probe
    cdef const Halvings* halvings = &extractor.halvings
    cdef double down, across
    cdef double footprint = spread * min(box.height / out.height, box.width / out.width)
    cdef int k = 0
    while k < halvings.count and footprint >= FOOTPRINT * (2 << k):
        k += 1
    if k and channel == LUMA and halvings.of == probe.picture.data:
        probe.picture, probe.ambient.data = as_picture(&halvings.planes[k - 1]), NULL
        down = <double>probe.picture.height / extractor.probe.picture.height
        across = <double>probe.picture.width / extractor.probe.picture.width
        box = Box(box.top * down, box.left * across, box.height * down, box.width * across)
    cdef pa_status status = prepare(&probe, box, spread, channel, &extractor.resizer, out)
    if status != PA_OK:
        extractor.status = status
        memset(out.data, 0, out.height * out.stride * sizeof(float))


cdef Grid sized(const pa_picture* picture, double count) noexcept nogil:
    """About that many rows times columns, in the picture's shape as far as 16 to 1."""
    cdef double wide = min(max(sqrt(<double>picture.width / picture.height), 0.25), 4)
    return Grid(max(<int>(sqrt(count) / wide + 0.5), 3), max(<int>(sqrt(count) * wide + 0.5), 3))


cdef void read_whole(Extractor* extractor, const pa_plane* out) noexcept nogil:
    read(extractor, whole(&extractor.probe.picture), 1, LUMA, out)


cdef void shrink(Extractor* extractor, const pa_plane* plane, const pa_plane* out) noexcept nogil:
    """Resize a plane that is no larger than the picture that the extractor was laid out for."""
    cdef Probe probe
    probe.picture, probe.ambient.data = as_picture(plane), NULL
    prepare(&probe, whole(&probe.picture), 1, LUMA, &extractor.resizer, out)


cdef void focus(Extractor* extractor, Homography to_picture, Level level, int channel,
                int pixels) noexcept nogil:
    """Make the level's source fit for sampling the unit square's image at that many pixels."""
    cdef Source* source = &extractor.sources[<int>level]
    cdef double side = side_of(to_picture)
    cdef double footprint = spread_at(extractor, level) * side / sqrt(pixels)
    cdef Box needed = bounds(to_picture)
    if (source.footprint / FEATURE.zoom_slack < footprint < source.footprint * FEATURE.zoom_slack
            and holds(source.box, within(needed, 0, &extractor.probe.picture)) and channel == LUMA):
        return
    # Two samples per footprint keep the blur of the interpolation small at any offset.
    cdef Box box = within(needed, FEATURE.source_border * side, &extractor.probe.picture)
    cdef double step = fmax(footprint / 2, max(1, max(box.height, box.width) / (source.room - 1)))
    source.plane.height = max(<int>ceil(box.height / step), 2)
    source.plane.width = source.plane.stride = max(<int>ceil(box.width / step), 2)
    source.box, source.footprint = box, footprint if channel == LUMA else 0
    step = max(box.width / source.plane.width, box.height / source.plane.height)
    read(extractor, box, fmin(fmax(footprint / step, 1), 3), channel, &source.plane)


cdef void sample(Extractor* extractor, Homography to_picture, Level level, int channel,
                 const pa_plane* out) noexcept nogil:
    """Fill `out` with what lies under the unit square's image."""
    cdef Source* source = &extractor.sources[<int>level]
    cdef const double* m = to_picture.m
    cdef Box box = bounds(to_picture)
    if not fabs(box.top) + fabs(box.left) + box.height + box.width + side_of(to_picture) < 1e12:
        memset(out.data, 0, out.height * out.stride * sizeof(float))  # it crosses the horizon
        return
    cdef bint upright = (fabs(m[1]) + fabs(m[3]) + fabs(m[6]) + fabs(m[7]) == 0
                         and m[0] * m[8] > 0 and m[4] * m[8] > 0)
    upright &= not (extractor.many_views and level == SCAN)
    if upright and not source.footprint and holds(within(box, 0, &extractor.probe.picture), box):
        read(extractor, box, spread_at(extractor, level), channel, out)
        return
    focus(extractor, to_picture, level, channel, out.height * out.width)
    warp_from(&source.plane, source.box, to_picture, out)


cdef void filter_image(const pa_plane* image, Level level, float* spare,
                       float* out) noexcept nogil:
    """The texture of an image, which is overwritten."""
    loops.viewing.tone(image.data, <Py_ssize_t>image.height * image.width, FEATURE.tone_offset)
    cdef const float* taps = &TIGHT_MEAN[0] if level == FINE else &MEAN[0]
    loops.viewing.high_pass(image, taps, spare, out)


cdef void deinterleave(const float* image, Grid grid, float* texture) noexcept nogil:
    """Lay an image out as nine planes with zeros around them."""
    cdef int p, pitch = pitch_of(grid), margin = margin_of(grid)
    cdef int end = margin + grid.rows * grid.columns
    for p in range(9):
        memset(texture + p * pitch, 0, margin * sizeof(float))
        memset(texture + p * pitch + end, 0, (pitch - end) * sizeof(float))
    loops.viewing.deinterleave(image, grid.rows, grid.columns, texture + margin, pitch)


cdef void warp_texture(Extractor* extractor, Homography to_picture, Level level, Grid grid,
                       float* texture) noexcept nogil:
    """Write the texture that lies under the unit square's image."""
    cdef pa_plane image = pa_plane(extractor.image, 3 * grid.rows, 3 * grid.columns,
                                   3 * grid.columns)
    sample(extractor, to_picture, level, LUMA, &image)
    filter_image(&image, level, extractor.spare, extractor.filtered)
    deinterleave(extractor.filtered, grid, texture)
    extractor.grid, extractor.extracted_level = grid, -1


cdef void patch_offsets(Grid grid, int down, int right, int* offsets) noexcept nogil:
    """Where in a texture the pixels of patch 0 lie, when it is moved by at most a cell."""
    cdef int y, x, pitch = pitch_of(grid), first = margin_of(grid) - grid.columns - 1
    for y in range(3 + down, 9 + down):
        for x in range(3 + right, 9 + right):
            offsets[0] = (y % 3 * 3 + x % 3) * pitch + first + y // 3 * grid.columns + x // 3
            offsets += 1


cdef void describe(Extractor* extractor, int down, int right) noexcept nogil:
    """Cut the extractor's texture into its patches, each moved by so many pixels, up to 3."""
    cdef int offsets[PA_PATCH_PIXELS]
    cdef pa_cutting cutting = pa_cutting(
        extractor.texture, &offsets[0], blocks_of(extractor.grid) * PA_PATCH_BLOCK)
    extractor.patches.pitch, extractor.extracted_level = pitch_of(extractor.grid), -1
    cdef pa_patches out = pa_patches(extractor.patches.words + margin_of(extractor.grid),
                                     extractor.patches.pitch)
    patch_offsets(extractor.grid, down, right, offsets)
    loops.patches.describe(&cutting, FEATURE.flat, &out)


cdef void extract(Extractor* extractor, Homography to_picture, Level level,
                  Grid grid) noexcept nogil:
    """Describe the patches under the unit square's image, unless that was the last thing done."""
    if (level == extractor.extracted_level and memcmp(&grid, &extractor.grid, sizeof(Grid)) == 0
            and memcmp(&to_picture, &extractor.extracted, sizeof(Homography)) == 0):
        return
    warp_texture(extractor, to_picture, level, grid, extractor.texture)
    describe(extractor, 0, 0)
    extractor.extracted, extractor.extracted_level = to_picture, level
