"""Bringing the probe and the kept pictures of two looks onto one grid."""

from libc.math cimport logf, sqrt
from libc.string cimport memset

from photoalign._core.features.patch_descriptors cimport (
    DETAIL, as_picture, margin_of, open_picture, pitch_of, sample, warp_texture,
)
from photoalign._core.imgproc.homography cimport (
    Point, apply, compose, corner_distance, inverse, onto, stretch,
)
from photoalign._core.kernels cimport loops, pa_plane, pa_textures
from photoalign._core.prepare cimport LUMA
from photoalign._core.recognition.difference cimport lay_out_scratch, measure_energy
from photoalign._core.recognition.recognition_options cimport RECOGNITION
from photoalign._core.runtime.arena cimport take_floats
from photoalign._core.types cimport PA_FLOAT32, PA_UINT16, pa_picture
from photoalign._core.views.view_model cimport MOST_PICTURES, Pictures, aim, picture_of

cdef double EDGE = 1.2  # cells from a picture's edge, within which the filters feel it


cdef void lay_out_stack(AlignedStack* stack, Grid grid, size_t count, Arena* arena) noexcept nogil:
    stack.textures = take_floats(arena, count * 9 * pitch_of(grid))
    stack.energy = take_floats(arena, pitch_of(grid))
    stack.inside = take_floats(arena, pitch_of(grid))
    stack.chroma = take_floats(arena, 3 * pitch_of(grid))


cdef void lay_out_frame(Frame* frame, Grid largest, Arena* arena) noexcept nogil:
    lay_out_stack(&frame.probe, largest, 1, arena)
    lay_out_stack(&frame.leader, largest, MOST_PICTURES, arena)
    lay_out_stack(&frame.rival, largest, MOST_PICTURES, arena)
    lay_out_scratch(&frame.scratch, largest, arena)


cdef void aim_frame(Frame* frame, const Hypothesis* first, Box window) noexcept nogil:
    """At a window of one hypothesis's grid. It then holds no textures."""
    frame.grid, frame.window = first.look.view.grids[<int>DETAIL], window
    frame.aimed = aim(&first.look.view, first.placement)
    frame.scratch.grid = Grid(<int>window.height, <int>window.width)
    frame.scratch.reach = <int>(RECOGNITION.surroundings
                                * sqrt(frame.grid.rows * frame.grid.columns))
    frame.probe.count = frame.leader.count = frame.rival.count = 0


cdef inline Homography to_whole(const Frame* frame) noexcept nogil:
    return compose(stretch(1.0 / frame.grid.columns, 1.0 / frame.grid.rows, 0, 0),
                   onto(frame.window))


cdef inline Homography whole_to_own(const Frame* frame,
                                    const Hypothesis* hypothesis) noexcept nogil:
    return compose(inverse(aim(&hypothesis.look.view, hypothesis.placement)), frame.aimed)


cdef bint is_in_register(const Frame* frame, const Hypothesis* hypothesis) noexcept nogil:
    return corner_distance(stretch(1, 1, 0, 0), whole_to_own(frame, hypothesis)) * 3 * sqrt(
        frame.grid.rows * frame.grid.columns) < RECOGNITION.in_register


cdef Homography to_own(const Frame* frame, const Hypothesis* hypothesis,
                       int per_cell) noexcept nogil:
    """From the window's unit square to a hypothesis's own grid, at so many pixels to a cell."""
    cdef Grid own = hypothesis.look.view.grids[<int>DETAIL]
    cdef Homography to_unit = to_whole(frame)
    if not is_in_register(frame, hypothesis):
        to_unit = compose(whole_to_own(frame, hypothesis), to_unit)
    return compose(stretch(per_cell * own.columns, per_cell * own.rows, 0, 0), to_unit)


cdef void sample_cells(Extractor* extractor, Homography to_picture, int channel, Grid grid,
                       float* out) noexcept nogil:
    cdef int first = margin_of(grid), last = first + grid.rows * grid.columns
    cdef pa_plane plane = pa_plane(out + first, grid.rows, grid.columns, grid.columns)
    sample(extractor, to_picture, DETAIL, channel, &plane)
    memset(out, 0, first * sizeof(float))
    memset(out + last, 0, (pitch_of(grid) - last) * sizeof(float))


cdef void add_colour(const Frame* frame, AlignedStack* stack, Extractor* extractor,
                     Homography to_picture) noexcept nogil:
    """Split the open picture's colour, inside the stack's mask, into tint and chroma."""
    cdef int i, c, pitch = pitch_of(frame.scratch.grid)
    cdef float* rgb = stack.chroma
    cdef float total, level, area = 1e-9, brightness = 0
    for i in range(pitch):
        area += stack.inside[i]
    for c in range(3):
        sample_cells(extractor, to_picture, c, frame.scratch.grid, rgb + c * pitch)
        total = 0
        for i in range(pitch):
            rgb[c * pitch + i] = max(rgb[c * pitch + i], 0)
            total += stack.inside[i] * rgb[c * pitch + i]
        stack.tint[c] = total / area
        brightness += stack.tint[c] / 3
    for c in range(3):
        level = stack.tint[c] + 0.02 * brightness + 1e-30
        stack.tint[c] = logf(level)
        for i in range(pitch):
            rgb[c * pitch + i] /= level
    level = (stack.tint[0] + stack.tint[1] + stack.tint[2]) / 3
    for c in range(3):
        stack.tint[c] -= level
    for i in range(pitch):
        level = (rgb[i] + rgb[pitch + i] + rgb[2 * pitch + i]) / 3
        for c in range(3):
            rgb[c * pitch + i] = (rgb[c * pitch + i] - level) / (level + RECOGNITION.too_dark)


cdef void add_texture(const Frame* frame, AlignedStack* stack, Extractor* extractor,
                      const Probe* picture, Homography to_picture) noexcept nogil:
    """At unit energy per cell inside the mask."""
    cdef Grid grid = frame.scratch.grid
    cdef int pitch = pitch_of(grid)
    cdef float* texture = stack.textures + stack.count * 9 * pitch
    open_picture(extractor, picture)
    warp_texture(extractor, to_picture, DETAIL, grid, texture)
    cdef pa_textures alone
    cdef double energy
    alone.texture[0], alone.count, alone.pitch = texture, 1, pitch
    loops.regression.gram(&alone, stack.inside, &energy)
    cdef float scale = <float>sqrt(grid.rows * grid.columns / (energy + 1e-6))
    loops.resampling.weigh_rows[<int>PA_FLOAT32](<char*>texture, 0, &scale, 1, 9 * pitch, texture)
    stack.count += 1


cdef void keep_within(const Frame* frame, AlignedStack* stack, Homography to_picture, double height,
                      double width) noexcept nogil:
    """Drop the cells that lie outside a picture of that size, or near its edge."""
    cdef Grid grid = frame.scratch.grid
    cdef Homography to_unit = compose(stretch(1 / width, 1 / height, 0, 0), compose(
        to_picture, stretch(1.0 / grid.columns, 1.0 / grid.rows, 0, 0)))
    cdef double edge = EDGE / min(frame.grid.rows, frame.grid.columns)
    cdef float* inside = stack.inside + margin_of(grid)
    cdef int row, column, end
    cdef Point p
    for row in range(grid.rows):  # what is kept is convex, so each row is trimmed from both ends
        for end in range(2):
            for column in range(grid.columns):
                column = grid.columns - 1 - column if end else column
                p = apply(to_unit, column + 0.5, row + 0.5)
                if edge < p.x < 1 - edge and edge < p.y < 1 - edge:
                    break
                inside[row * grid.columns + column] = 0


cdef void align_mask(Frame* frame, Extractor* extractor, const Hypothesis* hypothesis,
                     AlignedStack* stack) noexcept nogil:
    """This begins a stack."""
    cdef Grid grid = frame.scratch.grid, own = hypothesis.look.view.grids[<int>DETAIL]
    cdef Probe mask = picture_of(hypothesis.look.pictures.mask, False, own)
    cdef int i, first = margin_of(grid), last = first + grid.rows * grid.columns
    cdef bint masked = mask.picture.data != NULL
    if masked:
        open_picture(extractor, &mask)
        sample_cells(extractor, to_own(frame, hypothesis, 3), LUMA, grid, stack.inside)
    for i in range(pitch_of(grid)):
        stack.inside[i] = 255 * stack.inside[i] > <float>0.95 if masked else first <= i < last
    keep_within(frame, stack, to_own(frame, hypothesis, 1), own.rows, own.columns)
    stack.count = 0


cdef void align_colour(Frame* frame, Extractor* extractor, const Hypothesis* hypothesis,
                       AlignedStack* stack) noexcept nogil:
    cdef Grid own = hypothesis.look.view.grids[<int>DETAIL]
    cdef Probe colour = picture_of(NULL, False, own)
    colour.picture = pa_picture(hypothesis.look.pictures.colour, PA_FLOAT32, own.rows, own.columns,
                                3, 12 * own.columns, 12, 4)
    stack.coloured = frame.probe.coloured and colour.picture.data != NULL
    if stack.coloured:
        open_picture(extractor, &colour)
        add_colour(frame, stack, extractor, to_own(frame, hypothesis, 1))


cdef void align_pictures(Frame* frame, Extractor* extractor, const Hypothesis* hypothesis,
                         AlignedStack* stack) noexcept nogil:
    """Unless the stack has them."""
    cdef const Pictures* pictures = &hypothesis.look.pictures
    cdef Grid own = hypothesis.look.view.grids[<int>DETAIL]
    cdef Homography to_pixels = to_own(frame, hypothesis, 3)
    cdef Probe picture
    cdef int k
    if stack.count:
        return
    for k in range(pictures.count):
        picture = picture_of(pictures.pixels + k * 9 * own.rows * own.columns, True, own)
        add_texture(frame, stack, extractor, &picture, to_pixels)
    measure_energy(&frame.scratch, stack)


cdef const float* align_mean(Frame* frame, Extractor* extractor, const Hypothesis* hypothesis,
                             AlignedStack* stack) noexcept nogil:
    """The texture of a look's mean picture. It takes the place of the stack's own."""
    cdef const Pictures* pictures = &hypothesis.look.pictures
    cdef Grid own = hypothesis.look.view.grids[<int>DETAIL]
    cdef pa_plane mean = pa_plane(frame.scratch.maps, 3 * own.rows, 3 * own.columns,
                                  3 * own.columns)
    cdef Probe picture = picture_of(NULL, False, own)
    cdef float ones[MOST_PICTURES]
    cdef int k, pixels = mean.height * mean.width
    for k in range(pictures.count):
        ones[k] = 1
    loops.resampling.weigh_rows[<int>PA_UINT16](<const char*>pictures.pixels, 2 * pixels, ones,
                                                pictures.count, pixels, mean.data)
    picture.picture, stack.count = as_picture(&mean), 0
    add_texture(frame, stack, extractor, &picture, to_own(frame, hypothesis, 3))
    stack.count = 0
    return stack.textures


cdef void align_probe(Frame* frame, Extractor* extractor, const Probe* seen,
                      const Probe* original) noexcept nogil:
    """Within the leader's mask. Its colour is read from the `original`, if one is given."""
    cdef Homography to_picture = compose(frame.aimed, to_whole(frame))
    cdef AlignedStack* stack = &frame.probe
    cdef int i
    for i in range(pitch_of(frame.scratch.grid)):
        stack.inside[i] = frame.leader.inside[i]
    keep_within(frame, stack, to_picture, seen.picture.height, seen.picture.width)
    stack.count, stack.coloured = 0, original != NULL and original.picture.channels > 1
    add_texture(frame, stack, extractor, seen, to_picture)
    if stack.coloured:
        open_picture(extractor, original)
        add_colour(frame, stack, extractor, compose(stretch(
            <double>original.picture.width / seen.picture.width,
            <double>original.picture.height / seen.picture.height, 0, 0), to_picture))
