from photoalign._core.imgproc.filters cimport FilterScratch
from photoalign._core.imgproc.warp cimport Crop, Warp
from photoalign._core.kernels cimport pa_plane
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.registration.optical_flow cimport FlowEstimator, Pyramid
from photoalign._core.runtime.arena cimport Arena


cdef struct AlignmentBuffers:
    Pyramid pyramid
    pa_plane flows  # two flows of two layers each


cdef struct Alignment:
    Warp warp
    float correlation  # of the texture with the template, at a coarse level
    float deformation  # as `FlowEstimator.limit_deformation` returns it


cdef class PoseAligner:
    cdef readonly FlowEstimator flow
    cdef double height, width, min_scale, max_scale
    cdef public double usual_angle
    cdef public bint has_flow

    cdef void allocate_buffers(self, AlignmentBuffers* buffers, FilterScratch* scratch,
                               Arena* arena) noexcept nogil
    cdef Alignment align(self, AlignmentBuffers* buffers, const Crop* crop, Homography pose,
                         double zoom) noexcept nogil
