from photoalign._core.anomaly.canvas cimport CanvasImage
from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.imgproc.planes cimport PlaneOwner
from photoalign._core.kernels cimport pa_plane
from photoalign._core.runtime.arena cimport Arena


cdef struct TextureBuffers:
    pa_plane texture, fitted  # in the detector's shape
    pa_plane products, coefficients, rows  # a layer for each basis image
    pa_plane residual  # per cell, with two more layers


cdef class TextureDetector(PlaneOwner):
    cdef pa_plane shape, basis, inverse_grams, usual_residual
    cdef int basis_size
    cdef public float threshold, usual_level

    cdef void allocate_buffers(self, TextureBuffers* buffers, Arena* arena) noexcept nogil
    cdef void correlate(self, pa_plane texture, FilterScratch* scratch, pa_plane out) noexcept nogil
    cdef void measure_residual(self, const CanvasImage* image, int excluded, FilterScratch* scratch,
                               TextureBuffers* buffers) noexcept nogil
    cdef pa_plane score_image(self, const CanvasImage* image, FilterScratch* scratch,
                              TextureBuffers* buffers) noexcept nogil
