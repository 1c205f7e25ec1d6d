"""One descriptor for each cell of an image: by the built-in network, or by a callback."""

import threading

import numpy as np

from libc.stdint cimport int8_t
from libc.string cimport memcpy, memset

from photoalign._core.imgproc.filters cimport resize_plane
from photoalign._core.imgproc.planes cimport (
    add_scaled, allocate_planes, compute_log, copy_to_array, count_pixels, get_layer, mix_layers,
    scale_plane,
)
from photoalign._core.kernels cimport PA_BATCH, PA_BLOCK_ROWS, PA_MAX_WEIGHT, loops
from photoalign._core.runtime.thread_pool cimport parallel_for
from photoalign._core.types cimport PA_BAD_ARGUMENT, PA_CANCELLED, PA_OK
from photoalign._core.runtime.arena cimport raised, take

from photoalign._core.prepare import LUMA_WEIGHTS

cdef enum:
    BORDER = 2  # pixels of padding around an activation map
    INPUT_CHANNELS = 4  # log luma, two of chroma, and one unused
    BAND_COUNT = 8  # into which a layer is split among threads

# The input encoding that the network was trained with: see training/network.py.
cdef float INPUT_OFFSET = 0.15, INPUT_STEPS = 64
cdef float[3] RGB_WEIGHTS = LUMA_WEIGHTS


cdef struct Activations:
    uint8_t* buffer
    int height, width, channel_count


cdef struct LayerJob:
    const pa_convolution* layer
    Activations source, out


def count_padding(int row_count):
    """Return how many rows fill up the last block."""
    return (PA_BLOCK_ROWS - row_count % PA_BLOCK_ROWS) % PA_BLOCK_ROWS


def pack_rows(rows):
    """Return an int8 matrix in the block layout of src/kernels/network.h, padded with zeros."""
    padded = np.pad(np.asarray(rows, np.int8), ((0, count_padding(len(rows))), (0, 0)))
    blocks = padded.reshape(-1, PA_BLOCK_ROWS, padded.shape[1] // 4, 4)
    return np.ascontiguousarray(blocks.swapaxes(1, 2)).ravel()


cdef DescriptorGrid allocate_descriptor_grid(Arena* arena, pa_plane cells,
                                             int dimension) noexcept nogil:
    cdef uint8_t* codes = <uint8_t*>take(arena, (count_pixels(cells) + PA_BATCH) * dimension)
    return DescriptorGrid(codes, cells.height, cells.width, dimension)


cdef object copy_grid_to_array(DescriptorGrid grid):
    """Return (height, width, dimension) int8."""
    codes = np.asarray(<uint8_t[:grid.height, :grid.width, :grid.dimension]>grid.codes)
    return (codes ^ ZERO_CODE).view(np.int8)


cdef class Descriptor:
    def raise_failure(self):
        """Raise the exception that made `describe_cells` fail on this thread, if there is one."""

    cdef pa_status describe_cells(self, DescriptorInput image, FilterScratch* scratch, Arena* arena,
                                  DescriptorGrid grid) noexcept nogil:
        """Fill `grid`. An arena without memory only measures the scratch memory."""
        return PA_BAD_ARGUMENT


cdef inline Py_ssize_t get_row_stride(Activations activations) noexcept nogil:
    return <Py_ssize_t>(activations.width + 2 * BORDER + PA_BATCH) * activations.channel_count


cdef inline uint8_t* get_pixel(Activations activations, int y, int x) noexcept nogil:
    return (activations.buffer + (y + BORDER) * get_row_stride(activations)
            + (x + BORDER) * activations.channel_count)


cdef void fill_border(Activations activations, int code) noexcept nogil:
    cdef Py_ssize_t stride = get_row_stride(activations), side = BORDER * activations.channel_count
    cdef int y
    memset(activations.buffer, code, BORDER * stride)
    memset(get_pixel(activations, activations.height, -BORDER), code, BORDER * stride)
    for y in range(activations.height):
        memset(get_pixel(activations, y, -BORDER), code, side)
        memset(get_pixel(activations, y, activations.width), code, side)


cdef inline Activations get_output_shape(const pa_convolution* layer, Activations source,
                                         uint8_t* buffer) noexcept nogil:
    return Activations(buffer, source.height // layer.stride, source.width // layer.stride,
                       layer.output_count)


cdef void convolve_band(void* context, int band, int worker) noexcept nogil:
    cdef const LayerJob* job = <LayerJob*>context
    cdef int y, padding = job.layer.dilation * (job.layer.size // 2), height = job.out.height
    for y in range(band * height // BAND_COUNT, (band + 1) * height // BAND_COUNT):
        loops.network.convolve(
            job.layer, get_pixel(job.source, y * job.layer.stride - padding, -padding),
            get_row_stride(job.source), job.out.width, get_pixel(job.out, y, 0))


cdef void compress_plane(pa_plane plane, float level) noexcept nogil:
    """In place, from the square roots of linear values to the network's log scale."""
    scale_plane(plane, 1 / ((1 + INPUT_OFFSET) * level))
    compute_log(plane, INPUT_OFFSET / (1 + INPUT_OFFSET), plane)


cdef void encode_input(DescriptorInput image, pa_plane coarse, pa_plane chroma,
                       FilterScratch* scratch, Activations out) noexcept nogil:
    """`coarse` has four layers of the colour's shape, and `chroma` two of the luma's."""
    cdef pa_plane luma = image.luma, stack = coarse
    cdef float level = max(loops.planes.take_roots(luma.data, count_pixels(luma)), 1e-3)
    cdef int x, y
    compress_plane(luma, level)
    if image.colour.data:
        memcpy(coarse.data, image.colour.data, 3 * count_pixels(coarse) * sizeof(float))
        mix_layers(coarse, 3, RGB_WEIGHTS, get_layer(coarse, 3))
        stack.height *= 4
        loops.planes.take_roots(stack.data, count_pixels(stack))
        compress_plane(stack, level)
        for x in range(2):
            add_scaled(get_layer(coarse, 2 * x), -1, get_layer(coarse, 3))
            resize_plane(get_layer(coarse, 2 * x), get_layer(chroma, x), scratch)
    else:
        memset(chroma.data, 0, 2 * count_pixels(chroma) * sizeof(float))
    for y in range(luma.height):
        loops.planes.pack_bytes(luma.data + y * luma.width, chroma.data + y * luma.width,
                                get_layer(chroma, 1).data + y * luma.width, INPUT_STEPS,
                                luma.width, get_pixel(out, y, 0))
    fill_border(out, ZERO_CODE)


cdef class ConvolutionalDescriptor(Descriptor):
    """A chain of quantised convolutions, each given as (kernels, scales, biases, stride, dilation).

    `kernels` is (outputs, size, size, inputs) int8. Clamping each output to a byte is the ReLU.
    """

    def __init__(self, list layers):
        cdef const int8_t[::1] weights
        cdef const float[::1] scales, biases
        if len(layers) > MAX_LAYERS:
            raise ValueError(f"layers has {len(layers)} entries; the maximum is {MAX_LAYERS}")
        self.arrays, self.layer_count, self.cell_size, self.pooling = [], len(layers), CELL_SIZE, 2
        for index, (kernels, scales, biases, stride, dilation) in enumerate(layers):
            self.dimension, size, _, input_count = kernels.shape
            weights = pack_rows(kernels.reshape(self.dimension, -1))
            self.arrays += [weights, scales, biases]
            self.layers[index] = pa_convolution(&weights[0], &scales[0], &biases[0], input_count,
                                                self.dimension, size, stride, dilation)

    cdef pa_status describe_cells(self, DescriptorInput image, FilterScratch* scratch, Arena* arena,
                                  DescriptorGrid grid) noexcept nogil:
        cdef Activations first = Activations(NULL, image.luma.height, image.luma.width,
                                             INPUT_CHANNELS)
        cdef Activations source = first
        cdef size_t size = 0
        cdef int index, y
        for index in range(self.layer_count + 1):
            # The extra rows absorb what the vector loops read past the last pixel.
            size = max(size, (source.height + 4 * BORDER) * get_row_stride(source))
            if index < self.layer_count:
                source = get_output_shape(&self.layers[index], source, NULL)
        first.buffer = <uint8_t*>take(arena, size)
        cdef uint8_t* other_buffer = <uint8_t*>take(arena, size)
        cdef pa_plane coarse = allocate_planes(arena, image.colour, 4)
        cdef pa_plane chroma = allocate_planes(arena, image.luma, 2)
        if not arena.memory:
            return PA_OK

        encode_input(image, coarse, chroma, scratch, first)
        cdef LayerJob job
        job.out = first
        for index in range(self.layer_count):
            job.layer, job.source = &self.layers[index], job.out
            job.out = get_output_shape(job.layer, job.source, other_buffer)
            parallel_for(convolve_band, &job, BAND_COUNT)
            fill_border(job.out, 0)
            other_buffer = job.source.buffer
            if raised(arena.cancel):
                return PA_CANCELLED
        cdef Py_ssize_t i, length = <Py_ssize_t>grid.width * grid.dimension
        cdef uint8_t low = ZERO_CODE - PA_MAX_WEIGHT, high = ZERO_CODE + PA_MAX_WEIGHT
        cdef const uint8_t* row
        cdef uint8_t* codes
        for y in range(grid.height):
            row, codes = get_pixel(job.out, y, 0), grid.codes + y * length
            for i in range(length):
                codes[i] = min(max(row[i], low), high)
        return PA_OK


cdef class CallbackDescriptor(Descriptor):
    """Calls `callback(luma, colour or None)`, for (rows, columns, dimension) floats.

    The callback must not call the core, since this thread's workspace is in use.
    """

    def __init__(self, callback, int dimension, int cell_size):
        self.callback, self.dimension, self.failures = callback, dimension, threading.local()
        self.cell_size, self.pooling = cell_size, 1

    def raise_failure(self):
        if error := vars(self.failures).pop("error", None):
            raise error

    cdef pa_status describe_cells(self, DescriptorInput image, FilterScratch* scratch, Arena* arena,
                                  DescriptorGrid grid) noexcept nogil:
        return self.call_back(image, grid) if arena.memory else PA_OK

    cdef pa_status call_back(self, DescriptorInput image, DescriptorGrid grid) noexcept with gil:
        codes = np.asarray(<uint8_t[:grid.height, :grid.width, :grid.dimension]>grid.codes)
        try:
            colour = image.exposure * copy_to_array(image.colour, 3) if image.colour.data else None
            values = self.callback(image.exposure * copy_to_array(image.luma), colour)
            codes[...] = np.rint(values).clip(-PA_MAX_WEIGHT, PA_MAX_WEIGHT) + ZERO_CODE
        except BaseException as error:
            self.failures.error = error
            return PA_CANCELLED
        return PA_OK
