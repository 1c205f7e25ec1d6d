from photoalign._core.kernels cimport pa_plane
from photoalign._core.prepare cimport Resizer
from photoalign._core.types cimport pa_picture
from photoalign._core.runtime.arena cimport Arena


cdef enum:
    MAX_SAMPLES = 4096  # values from which a quantile is estimated


cdef float LOG_OFFSET


cdef struct FilterScratch:
    Resizer resizer
    float* buffer  # one padded plane
    float* samples  # MAX_SAMPLES values


cdef void allocate_filter_scratch(FilterScratch* scratch, pa_plane max_shape,
                                  const pa_picture* image, Arena* arena) noexcept nogil
cdef void blur_plane(pa_plane plane, float sigma, FilterScratch* scratch) noexcept nogil
cdef void resize_plane(pa_plane source, pa_plane out, FilterScratch* scratch) noexcept nogil
cdef void normalise_contrast(pa_plane plane, pa_plane buffer, FilterScratch* scratch) noexcept nogil
cdef void erode_plane(pa_plane source, pa_plane out, FilterScratch* scratch) noexcept nogil
cdef void dilate_plane(pa_plane source, pa_plane out, FilterScratch* scratch) noexcept nogil
cdef void extend_beyond_mask(pa_plane plane, pa_plane mask, FilterScratch* scratch) noexcept nogil
cdef void apply_median_filter(pa_plane logs, pa_plane mask, int radius,
                              FilterScratch* scratch) noexcept nogil
cdef float select_quantile(float* values, int count, float fraction) noexcept nogil
cdef Py_ssize_t get_sampling_step(pa_plane plane) noexcept nogil
cdef float estimate_quantile(pa_plane plane, pa_plane mask, float fraction, FilterScratch* scratch,
                             bint absolute=*) noexcept nogil
cdef void gaussian_taps(float sigma, int radius, float* taps) noexcept nogil
