from libc.stdint cimport uint8_t

from photoalign._core.anomaly.canvas cimport CanvasImage
from photoalign._core.imgproc.connected_components cimport LabelGrid
from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.imgproc.planes cimport PlaneOwner
from photoalign._core.kernels cimport pa_plane
from photoalign._core.runtime.arena cimport Arena


cdef struct Residual:
    pa_plane expected  # the log of the references under the probe's light
    pa_plane difference  # the probe's log, less `expected`
    pa_plane excess  # that difference, less what a slight shift of `expected` explains
    pa_plane lit  # the mask of what is visible and not in the object's own shadow
    pa_plane shading  # the light, as a fraction of the usual
    pa_plane buffer  # three layers
    pa_plane small_buffer  # four: the first is left with the log mix, the third the probe over it
    LabelGrid grid
    float roughness  # the magnitude that nearly all of `excess` stays under
    float light_novelty  # above 1 if the mix fits far better than any one reference does
    unsigned int excluded  # a bit for each basis image that was left out


cdef void allocate_residual(Residual* residual, const CanvasImage* image,
                            Arena* arena) noexcept nogil
cdef void compute_surface_residual(const CanvasImage* image, FilterScratch* scratch,
                                   Residual* residual) noexcept nogil
cdef tuple describe_residual(const Residual* residual, const CanvasImage* image)


cdef class LightingModel(PlaneOwner):
    cdef const uint8_t[:, :, ::1] roots
    cdef const float[::1] units
    cdef pa_plane small_basis, small_mean
    cdef int basis_size
    cdef bint is_one_part

    cdef void compute_residual(self, const CanvasImage* image, unsigned int excluded,
                               FilterScratch* scratch, Residual* residual) noexcept nogil
    cdef float measure_light_novelty(self, const CanvasImage* image, unsigned int excluded,
                                     FilterScratch* scratch, pa_plane buffer) noexcept nogil
    cdef float explain_step(self, const Residual* residual, const int* pixels, int inner_count,
                            int count) noexcept nogil
