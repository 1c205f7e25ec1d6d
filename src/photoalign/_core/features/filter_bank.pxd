from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.kernels cimport pa_plane
from photoalign._core.runtime.arena cimport Arena


cdef enum:
    CELL_SIZE = 32  # the image's sides are multiples of this
    LEVEL_CHANNELS = 19  # nine responses with both signs, and the brightness
    FILTER_BANK_SIZE = 7 * LEVEL_CHANNELS  # three levels, and four neighbours at the coarsest


cdef struct FilterBank:
    pa_plane levels[3]  # log luma at a half, a quarter and an eighth of the resolution
    pa_plane buffer  # three layers in the finest level's shape
    pa_plane features  # FILTER_BANK_SIZE layers, with a value for each cell of 32x32 pixels


cdef FilterBank allocate_filter_bank(pa_plane luma, Arena* arena) noexcept nogil
cdef void apply_filter_bank(pa_plane luma, FilterScratch* scratch, FilterBank* bank) noexcept nogil
