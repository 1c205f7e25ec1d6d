from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.kernels cimport pa_plane


cdef struct LooseItems:
    float contrast  # the deviation at which half of a pixel belongs to an item
    float log_area  # of the items in good images, as a fraction of the canvas
    float tolerance  # of that log; 0 if the class has no loose items


cdef void measure_deviation(pa_plane layers, pa_plane usual, int layer_count, pa_plane out,
                            FilterScratch* scratch) noexcept nogil
cdef void score_loose_items(LooseItems items, pa_plane deviation) noexcept nogil
