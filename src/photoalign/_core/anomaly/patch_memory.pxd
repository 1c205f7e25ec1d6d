from libc.stdint cimport int8_t, uint8_t

from photoalign._core.features.cell_descriptors cimport DescriptorGrid
from photoalign._core.kernels cimport pa_plane, pa_row_blocks


cdef struct ScoringOptions:
    float global_weight, local_weight  # of the two squared distances; 1 in sum is the threshold
    int top_count  # cells whose mean is the score


cdef struct CellScores:
    pa_plane anomaly_map
    float score  # the maximum of `anomaly_map`
    float anomalous_fraction  # of the cells


cdef void encode_cells(pa_plane vectors, pa_plane projection, uint8_t* codes) noexcept nogil


cdef class PatchMemory:
    cdef const int8_t[::1] global_rows, local_rows
    cdef const float[::1] global_biases, local_biases, row_weights
    cdef int dimension, height, width, blocks_per_cell, radius
    cdef public ScoringOptions options

    cdef void measure_distances(self, DescriptorGrid grid, pa_plane mask,
                                pa_plane distances) noexcept nogil
    cdef CellScores score_cells(self, pa_plane distances, pa_plane mask) noexcept nogil
