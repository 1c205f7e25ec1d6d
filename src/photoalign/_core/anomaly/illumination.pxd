from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.kernels cimport pa_plane


cdef enum:
    MAX_BASIS_SIZE = 16


cdef void smooth_gain(pa_plane logs, pa_plane visible, FilterScratch* scratch) noexcept nogil
cdef void estimate_inverse_gain(pa_plane luma, pa_plane usual, pa_plane visible, pa_plane out,
                                FilterScratch* scratch) noexcept nogil
cdef void estimate_colour_cast(pa_plane colour, pa_plane usual, pa_plane visible, pa_plane mask,
                               pa_plane buffer, FilterScratch* scratch, float* cast) noexcept nogil
cdef void fit_light(pa_plane luma, pa_plane visible, pa_plane basis, int basis_size,
                    unsigned int excluded, pa_plane mean, pa_plane buffer, FilterScratch* scratch,
                    float* coefficients) noexcept nogil
