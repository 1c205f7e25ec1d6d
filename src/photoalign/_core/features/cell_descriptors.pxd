from libc.stdint cimport uint8_t

from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.kernels cimport pa_convolution, pa_plane
from photoalign._core.types cimport pa_status
from photoalign._core.runtime.arena cimport Arena


cdef enum:
    CELL_SIZE = 16
    ZERO_CODE = 128  # the byte that stands for 0 in a descriptor
    MAX_LAYERS = 24


cdef struct DescriptorGrid:
    uint8_t* codes  # `dimension` bytes per cell, within PA_MAX_WEIGHT of ZERO_CODE
    int height, width, dimension


cdef struct DescriptorInput:
    pa_plane luma  # linear, with sides that are multiples of CELL_SIZE; it is overwritten
    pa_plane colour  # three layers in the units of `luma`, at any resolution; NULL data if grey
    float exposure  # times `luma` gives the exposure of the reference images


cdef DescriptorGrid allocate_descriptor_grid(Arena* arena, pa_plane cells,
                                             int dimension) noexcept nogil
cdef object copy_grid_to_array(DescriptorGrid grid)


cdef class Descriptor:
    cdef readonly int dimension
    cdef int cell_size  # in pixels
    cdef int pooling  # 1, or 2 if inspection averages its cells into ones of twice the size

    cdef pa_status describe_cells(self, DescriptorInput image, FilterScratch* scratch, Arena* arena,
                                  DescriptorGrid grid) noexcept nogil


cdef class ConvolutionalDescriptor(Descriptor):
    cdef pa_convolution layers[MAX_LAYERS]
    cdef int layer_count
    cdef list arrays


cdef class CallbackDescriptor(Descriptor):
    cdef object callback
    cdef object failures

    cdef pa_status call_back(self, DescriptorInput image, DescriptorGrid grid) noexcept with gil
