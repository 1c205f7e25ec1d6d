"""One feature vector for each cell of an image, after the illumination is divided out."""

from libc.stdint cimport uint8_t

from photoalign._core.anomaly.canvas cimport ReferenceImage, get_described_shape
from photoalign._core.anomaly.illumination cimport estimate_colour_cast, estimate_inverse_gain
from photoalign._core.anomaly.loose_items cimport measure_deviation
from photoalign._core.batch cimport check
from photoalign._core.features.cell_descriptors cimport (
    ZERO_CODE, DescriptorGrid, DescriptorInput, allocate_descriptor_grid,
)
from photoalign._core.features.filter_bank cimport (
    FILTER_BANK_SIZE, FilterBank, allocate_filter_bank, apply_filter_bank,
)
from photoalign._core.imgproc.filters cimport blur_plane, extend_beyond_mask, resize_plane
from photoalign._core.imgproc.planes cimport (
    add_scaled, allocate_planes, compute_log, compute_maximum, copy_to_array, count_pixels,
    fill_plane, get_layer, make_shape, mix_layers, multiply_planes, threshold_plane,
)
from photoalign._core.runtime.arena cimport measuring
from photoalign._core.types cimport PA_OK

from photoalign._core.prepare import LUMA_WEIGHTS

cdef enum:
    LAYER_COUNT = FILTER_BANK_SIZE + 3  # of the filter bank and chroma

cdef float[3] RGB_WEIGHTS = LUMA_WEIGHTS
cdef float[4] POOLING_TAPS = [1 / 8.0, 3 / 8.0, 3 / 8.0, 1 / 8.0]
cdef float MAX_SHADOW_LIFT = 4
cdef float SEAM_OFFSET = 0.2  # of the mean luma
cdef float CHROMA_OFFSET = 0.1  # of the mean luma; darker pixels have little chroma

FILTER_CHANNEL_COUNT, CHROMA_CHANNEL_COUNT = FILTER_BANK_SIZE, 3


cdef pa_status compute_features(Canvas canvas, const CanvasImage* image, FilterScratch* scratch,
                                Arena* arena, CellFeatures* features) noexcept nogil:
    """An arena without memory only measures."""
    cdef pa_plane shape = image.luma if canvas.is_surface else get_described_shape(image.luma)
    cdef int dimension = canvas.descriptor.dimension
    cdef int cell_size = canvas.descriptor.cell_size, pooling = canvas.descriptor.pooling
    cdef DescriptorGrid grid = allocate_descriptor_grid(
        arena, make_shape(shape.height // cell_size, shape.width // cell_size), dimension)
    cdef FilterBank bank = allocate_filter_bank(shape, arena)
    cdef pa_plane cells = make_shape(grid.height // pooling, grid.width // pooling)
    cdef Py_ssize_t cell, cell_count = count_pixels(cells)
    features.mask = allocate_planes(arena, cells, 1)
    features.vectors = allocate_planes(
        arena, make_shape(<int>cell_count, dimension + <int>LAYER_COUNT), 1)
    cdef pa_plane layers = allocate_planes(arena, cells, <int>LAYER_COUNT + 1)
    features.deviation = allocate_planes(arena, image.small, 2)
    cdef pa_plane buffer = allocate_planes(arena, shape, 1)
    cdef DescriptorInput normalised = DescriptorInput(
        allocate_planes(arena, shape, 1), allocate_planes(arena, image.small, 3),
        canvas.usual_level)
    if not arena.memory:
        return canvas.descriptor.describe_cells(normalised, scratch, arena, grid)

    remove_illumination(canvas, image, features.deviation, buffer, scratch, normalised)
    measure_deviation(normalised.colour, get_layer(canvas.usual, canvas.has_colour),
                      3 if canvas.has_colour else 1, features.deviation, scratch)
    resize_plane(image.small_visible, features.mask, scratch)
    threshold_plane(features.mask, 0.3)
    apply_filter_bank(normalised.luma, scratch, &bank)
    cdef int k
    for k in range(FILTER_BANK_SIZE):
        resize_plane(get_layer(bank.features, k), get_layer(layers, k), scratch)
    if canvas.has_colour:
        compute_chroma(normalised.colour, scratch, get_layer(layers, FILTER_BANK_SIZE))
    else:
        normalised.colour.data = NULL
        for k in range(<int>FILTER_BANK_SIZE, <int>LAYER_COUNT):
            fill_plane(get_layer(layers, k), 0)
    cdef pa_status status = canvas.descriptor.describe_cells(normalised, scratch, arena, grid)
    if status != PA_OK:
        return status
    cdef float* vector
    fill_plane(features.vectors, 0)
    for cell in range(cell_count):
        vector = features.vectors.data + cell * features.vectors.width
        pool_descriptors(grid, pooling, <int>(cell // cells.width), <int>(cell % cells.width),
                         vector)
        for k in range(LAYER_COUNT):
            vector[dimension + k] = layers.data[k * cell_count + cell]
    return PA_OK


cdef void remove_illumination(Canvas canvas, const CanvasImage* image, pa_plane small_buffer,
                              pa_plane buffer, FilterScratch* scratch,
                              DescriptorInput out) noexcept nogil:
    """Divide out the gain and the colour cast. `small_buffer` has two layers.

    Outside the mask the usual image is substituted, so that no background reaches a feature. For a
    grey class the first layer of `out.colour` receives the small luma.
    """
    cdef pa_plane factor = small_buffer, fill = get_layer(small_buffer, 1)
    cdef const float* mask = canvas.small_mask.data
    cdef float cast[3]
    cdef float usual, seen
    cdef Py_ssize_t i, size = count_pixels(factor)
    cdef int channel
    if image.has_colour:
        estimate_colour_cast(image.colour, get_layer(canvas.usual, 1), image.small_visible,
                             canvas.small_mask, small_buffer, scratch, cast)
    estimate_inverse_gain(image.small, canvas.usual, image.small_visible, factor, scratch)
    # The object's own shadow may fall on any of its background, which is lifted to the usual.
    for i in range(size):
        usual = (canvas.usual.data[i] + 0.01) / (factor.data[i] * image.small.data[i] + 0.01)
        factor.data[i] *= 1 + canvas.fringe.data[i] * min(max(usual - 1, 0), MAX_SHADOW_LIFT)
    # The substitute takes on the brightness at the mask's edge, so that it leaves no seam.
    for i in range(size):
        fill.data[i] = (factor.data[i] * image.small.data[i] + SEAM_OFFSET) / (
            canvas.usual.data[i] + SEAM_OFFSET)
    extend_beyond_mask(fill, image.small_visible, scratch)
    blur_plane(fill, 1.5, scratch)
    for i in range(size):
        factor.data[i], fill.data[i] = mask[i] * factor.data[i], (1 - mask[i]) * fill.data[i]
    for channel in range(3 if canvas.has_colour else 0):
        for i in range(size):
            usual = canvas.usual.data[(1 + channel) * size + i]
            # A grey probe of a colour class is given the usual tint.
            seen = (image.colour.data[channel * size + i] / cast[channel] if image.has_colour
                    else image.small.data[i] * usual / (canvas.usual.data[i] + 1e-3))
            out.colour.data[channel * size + i] = factor.data[i] * seen + fill.data[i] * usual
    for i in range(0 if canvas.has_colour else size):
        out.colour.data[i] = (factor.data[i] * image.small.data[i]
                              + fill.data[i] * canvas.usual.data[i])
    resize_plane(image.luma, out.luma, scratch)
    resize_plane(factor, buffer, scratch)
    multiply_planes(out.luma, buffer, out.luma)
    multiply_planes(fill, canvas.usual, fill)
    if compute_maximum(fill):
        resize_plane(fill, buffer, scratch)
        add_scaled(out.luma, 1, buffer)


cdef void compute_chroma(pa_plane colour, FilterScratch* scratch, pa_plane out) noexcept nogil:
    """Each cell's log red, green and blue over its luma. A fourth layer of `out` is scratch."""
    cdef int channel
    for channel in range(3):
        resize_plane(get_layer(colour, channel), get_layer(out, channel), scratch)
    mix_layers(out, 3, RGB_WEIGHTS, get_layer(out, 3))
    for channel in range(4):
        compute_log(get_layer(out, channel), CHROMA_OFFSET, get_layer(out, channel))
    for channel in range(3):
        add_scaled(get_layer(out, channel), -1, get_layer(out, 3))


cdef void pool_descriptors(DescriptorGrid grid, int pooling, int row, int column,
                           float* out) noexcept nogil:
    """Add a cell's descriptor. If `pooling` is 2, that is the weighted mean of 4x4 of the grid."""
    cdef const uint8_t* codes
    cdef float weight
    cdef int i, j, k, y, x, tap_count = pooling * pooling
    for i in range(tap_count):
        for j in range(tap_count):
            y = min(max(pooling * (row - 1) + i + 1, 0), grid.height - 1)
            x = min(max(pooling * (column - 1) + j + 1, 0), grid.width - 1)
            codes = grid.codes + (<Py_ssize_t>y * grid.width + x) * grid.dimension
            weight = POOLING_TAPS[i] * POOLING_TAPS[j] if pooling == 2 else 1
            for k in range(grid.dimension):
                out[k] += weight * (codes[k] - <int>ZERO_CODE)


def describe_reference(ReferenceImage reference):
    """Return its (rows, columns, channels) features, the mask of those cells, and its deviation."""
    cdef Canvas canvas = reference.canvas
    cdef CellFeatures features
    cdef FilterScratch scratch
    cdef Arena arena = measuring()
    cdef pa_status status
    compute_features(canvas, &reference.image, NULL, &arena, &features)
    arena = reference.borrow_scratch(&scratch, arena.used)
    with nogil:
        status = compute_features(canvas, &reference.image, &scratch, &arena, &features)
    canvas.descriptor.raise_failure()
    check(status, 0)
    mask = copy_to_array(features.mask)
    vectors = copy_to_array(features.vectors).reshape(*mask.shape, -1)
    return vectors, mask, copy_to_array(features.deviation)
