from photoalign._core.features.patch_descriptors cimport Extractor
from photoalign._core.imgproc.homography cimport Homography, Point
from photoalign._core.kernels cimport pa_plane
from photoalign._core.prepare cimport Box
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.views.view_model cimport Look, Scales


cdef struct Pull:
    # What one patch says of the motion at its place: the slope and curvature of its misfit.
    Point at
    float x, y, xx, xy, yy
    float explained  # its share that the taught pictures span


cdef struct Aligner:
    pa_plane source  # a box of the probe, at about the resolution of one layer
    Box box
    pa_plane texture  # the window as last seen, with its border
    float* image
    float* spare
    Pull* pulls
    int count


cdef void lay_out_aligner(Aligner* aligner, Arena* arena) noexcept nogil
cdef int source_side() noexcept nogil
cdef Homography precise_placement(Aligner* aligner, Extractor* extractor, const Look* look,
                                  Homography placement, Scales scales,
                                  bint any_turn) noexcept nogil
