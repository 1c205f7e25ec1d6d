"""Nearest neighbours among the cells of good images, after PatchCore (Roth et al. 2022).

Each cell has two squared distances. The global one is to a coreset of all cells. The local one is
to the cells near its own position, and so also sees what is missing or misplaced.
"""

import numpy as np

from libc.math cimport INFINITY, sqrtf
from libc.stdint cimport uint8_t

from photoalign._core.features.cell_descriptors cimport ZERO_CODE
from photoalign._core.imgproc.planes cimport (
    PADDING, compute_dot, count_pixels, get_layer, mix_layers,
)
from photoalign._core.kernels cimport PA_BATCH, PA_BLOCK_ROWS, PA_MAX_WEIGHT, loops
from photoalign._core.runtime.thread_pool cimport parallel_for

from photoalign._core.features.cell_descriptors import count_padding, pack_rows

cdef enum:
    MAX_TOP_COUNT = 64
    MAX_DIMENSION = 1024
    CELLS_PER_TASK = 128  # a multiple of PA_BATCH


cdef struct SearchJob:
    void* memory
    DescriptorGrid grid
    pa_plane mask, distances


cdef object compute_biases(rows, is_used):
    """With these, `find_nearest` gives the squared distance less the query's squared length."""
    values = rows.astype(np.float32)
    biases = np.einsum("...i,...i", values, values + 2 * ZERO_CODE)
    return np.where(is_used, biases, np.float32(INFINITY))


cdef object encode_queries(cells):
    """From (count, dimension) int8, with room for the vector loop to overrun."""
    return np.pad(cells.view(np.uint8) ^ ZERO_CODE, ((0, PA_BATCH), (0, 0)))


cdef void encode_cells(pa_plane vectors, pa_plane projection, uint8_t* codes) noexcept nogil:
    """Project each row of `vectors` to bytes. The last row of `projection` is the offset."""
    cdef float values[<int>MAX_DIMENSION + <int>PADDING]
    cdef int cell, k, dimension = projection.width
    cdef const float* offset = projection.data + vectors.width * dimension
    cdef float limit = PA_MAX_WEIGHT, zero_code = ZERO_CODE + 0.5
    projection.height = 1
    for cell in range(vectors.height):
        mix_layers(projection, vectors.width, vectors.data + <Py_ssize_t>cell * vectors.width,
                   pa_plane(&values[0], 1, dimension, dimension))
        for k in range(dimension):
            codes[k] = <uint8_t>(min(max(values[k] + offset[k], -limit), limit) + zero_code)
        codes += dimension


def encode_grid(features, projection):
    """Return the int8 codes of a (rows, columns, channels) grid under an affine projection."""
    cdef float[:, ::1] vectors = features.reshape(-1, features.shape[2])
    cdef float[:, ::1] matrix = np.pad(projection, ((0, PADDING), (0, 0)))
    cdef uint8_t[:, ::1] codes = np.empty((len(vectors), matrix.shape[1]), np.uint8)
    encode_cells(pa_plane(&vectors[0, 0], vectors.shape[0], vectors.shape[1], vectors.shape[1]),
                 pa_plane(&matrix[0, 0], 1, matrix.shape[1], matrix.shape[1]), &codes[0, 0])
    return (np.asarray(codes) ^ ZERO_CODE).view(np.int8).reshape(*features.shape[:2], -1)


def find_nearest_distances(cells, rows):
    """Return each cell's squared distance to the nearest row. Both are (count, dimension) int8."""
    cdef const int8_t[::1] packed = pack_rows(rows)
    cdef const float[::1] biases = np.pad(
        compute_biases(rows, True), (0, count_padding(len(rows))), constant_values=INFINITY)
    cdef const uint8_t[:, ::1] queries = encode_queries(cells)
    cdef float[::1] costs = np.empty(len(queries), np.float32)
    cdef int[::1] indexes = np.empty(len(queries), np.intc)
    cdef pa_row_blocks blocks = pa_row_blocks(&packed[0], &biases[0],
                                              biases.shape[0] // PA_BLOCK_ROWS, queries.shape[1])
    cdef int i, count = len(cells)
    with nogil:
        loops.network.find_nearest(&blocks, &queries[0, 0], count, &costs[0], &indexes[0])
        for i in range(count):
            costs[i] += compute_squared_length(&queries[i, 0], queries.shape[1])
    return np.asarray(costs[:count])


cdef inline int compute_squared_length(const uint8_t* codes, int dimension) noexcept nogil:
    cdef int k, total = 0
    cdef short value
    for k in range(dimension):
        value = codes[k] - <short>ZERO_CODE
        total += value * value
    return total


cdef class PatchMemory:
    """`coreset` is (count, dimension) int8, and `grids` (images, rows, columns, dimension).

    Both distances of a cell are multiplied by the entry of `row_weights` for its nearest row of
    the coreset. The local search covers `radius` cells each way.
    """

    def __init__(self, coreset, row_weights, grids, int radius):
        image_count, self.height, self.width, self.dimension = grids.shape
        self.radius, self.row_weights = radius, row_weights
        self.blocks_per_cell = (image_count + PA_BLOCK_ROWS - 1) // PA_BLOCK_ROWS
        by_cell = np.pad(grids.transpose(1, 2, 0, 3),
                         ((0, 0), (0, 0), (0, count_padding(image_count)), (0, 0)))
        self.local_rows = pack_rows(by_cell.reshape(-1, self.dimension))
        self.local_biases = compute_biases(
            by_cell, np.arange(by_cell.shape[2]) < image_count).ravel()
        self.global_rows = pack_rows(coreset)
        self.global_biases = np.pad(compute_biases(coreset, True),
                                    (0, count_padding(len(coreset))), constant_values=INFINITY)

    def exclude(self, is_coreset_row_excluded, is_image_excluded):
        """Return a memory that shares this one's rows, less those where the arrays are True."""
        cdef PatchMemory other = PatchMemory.__new__(PatchMemory)
        other.global_rows, other.local_rows = self.global_rows, self.local_rows
        other.dimension, other.height, other.width = self.dimension, self.height, self.width
        other.blocks_per_cell, other.radius = self.blocks_per_cell, self.radius
        other.row_weights = self.row_weights
        global_biases = np.array(self.global_biases)
        global_biases[np.flatnonzero(is_coreset_row_excluded)] = INFINITY
        local_biases = np.array(self.local_biases).reshape(self.height * self.width, -1)
        local_biases[:, np.flatnonzero(is_image_excluded)] = INFINITY
        other.global_biases, other.local_biases = global_biases, local_biases.ravel()
        return other

    def compute_distances(self, descriptors, const float[:, ::1] mask):
        """Return the (2, rows, columns) global and local distances of a grid of descriptors."""
        height, width, dimension = descriptors.shape
        cdef uint8_t[:, ::1] codes = encode_queries(descriptors.reshape(-1, dimension))
        cdef DescriptorGrid grid = DescriptorGrid(&codes[0, 0], height, width, dimension)
        cdef float[:, :, ::1] distances = np.empty((2, height, width), np.float32)
        with nogil:
            self.measure_distances(
                grid, pa_plane(<float*>&mask[0, 0], grid.height, grid.width, grid.width),
                pa_plane(&distances[0, 0, 0], grid.height, grid.width, grid.width))
        return np.asarray(distances)

    def compute_score(self, distances, const float[:, ::1] mask):
        """Return the score of the result of `compute_distances`."""
        cdef float[:, :, ::1] values = distances.copy()
        cdef pa_plane plane = pa_plane(&values[0, 0, 0], mask.shape[0], mask.shape[1],
                                       mask.shape[1])
        cdef pa_plane mask_plane = plane
        mask_plane.data = <float*>&mask[0, 0]
        return self.score_cells(plane, mask_plane).score

    cdef void measure_distances(self, DescriptorGrid grid, pa_plane mask,
                                pa_plane distances) noexcept nogil:
        """Fill both layers of `distances`, with zeros outside `mask`."""
        cdef SearchJob job = SearchJob(<void*>self, grid, mask, distances)
        parallel_for(search_cells, &job, <int>((count_pixels(mask) - 1) // CELLS_PER_TASK + 1))

    cdef CellScores score_cells(self, pa_plane distances, pa_plane mask) noexcept nogil:
        """The anomaly map replaces the first layer of `distances`."""
        cdef const ScoringOptions* options = &self.options
        cdef const float* local = get_layer(distances, 1).data
        cdef float* values = distances.data
        cdef float top[MAX_TOP_COUNT]
        cdef int k, top_count = min(max(options.top_count, 1), MAX_TOP_COUNT)
        cdef Py_ssize_t i, anomalous_count = 0
        for k in range(top_count):
            top[k] = 0
        for i in range(count_pixels(mask)):
            values[i] = options.global_weight * values[i] + options.local_weight * local[i]
            anomalous_count += values[i] > 1
            k = top_count
            while k and values[i] > top[k - 1]:
                k -= 1
                if k + 1 < top_count:
                    top[k + 1] = top[k]
                top[k] = values[i]
        cdef float mean = 0
        for k in range(top_count):
            mean += top[k] / top_count
        for i in range(count_pixels(mask)):
            values[i] = sqrtf(min(values[i], mean))
        return CellScores(distances, sqrtf(mean), anomalous_count / max(compute_dot(mask, mask), 1))


cdef void search_cells(void* context, int task, int worker) noexcept nogil:
    cdef const SearchJob* job = <SearchJob*>context
    cdef DescriptorGrid grid = job.grid
    cdef int first = task * CELLS_PER_TASK
    cdef int count = min(CELLS_PER_TASK, grid.height * grid.width - first)
    cdef float costs[CELLS_PER_TASK]
    cdef int indexes[CELLS_PER_TASK]
    cdef pa_row_blocks coreset = pa_row_blocks(
        &(<PatchMemory>job.memory).global_rows[0], &(<PatchMemory>job.memory).global_biases[0],
        (<PatchMemory>job.memory).global_biases.shape[0] // PA_BLOCK_ROWS, grid.dimension)
    cdef const uint8_t* query = grid.codes + <Py_ssize_t>first * grid.dimension
    cdef float* global_distances = job.distances.data + first
    cdef float* local_distances = get_layer(job.distances, 1).data + first
    cdef float length, local, weight
    cdef int i
    loops.network.find_nearest(&coreset, query, count, costs, indexes)
    for i in range(count):
        global_distances[i] = local_distances[i] = 0
        if job.mask.data[first + i]:
            length = compute_squared_length(query, grid.dimension)
            local = search_neighbourhood(job, first + i, query)
            # The neighbourhood holds cells that the coreset lacks.
            weight = (<PatchMemory>job.memory).row_weights[indexes[i]]
            global_distances[i] = weight * (min(costs[i], local) + length)
            local_distances[i] = weight * (local + length)
        query += grid.dimension


cdef float search_neighbourhood(const SearchJob* job, int cell,
                                const uint8_t* query) noexcept nogil:
    """A grid of another shape than the memory's is stretched over it."""
    cdef int height = (<PatchMemory>job.memory).height, width = (<PatchMemory>job.memory).width
    cdef int radius = (<PatchMemory>job.memory).radius
    cdef int block_count = (<PatchMemory>job.memory).blocks_per_cell
    cdef int y = <int>((cell // job.grid.width + 0.5) * height / job.grid.height)
    cdef int x = <int>((cell % job.grid.width + 0.5) * width / job.grid.width)
    cdef int row, index, left = max(x - radius, 0), right = min(x + radius + 1, width)
    cdef Py_ssize_t first_row
    cdef pa_row_blocks blocks
    cdef float cost, min_cost = INFINITY
    for row in range(max(y - radius, 0), min(y + radius + 1, height)):
        first_row = <Py_ssize_t>(row * width + left) * block_count * PA_BLOCK_ROWS
        blocks = pa_row_blocks(
            &(<PatchMemory>job.memory).local_rows[first_row * job.grid.dimension],
            &(<PatchMemory>job.memory).local_biases[first_row], (right - left) * block_count,
            job.grid.dimension)
        loops.network.find_nearest(&blocks, query, 1, &cost, &index)
        min_cost = min(min_cost, cost)
    return min_cost
