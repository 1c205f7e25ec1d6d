from photoalign._core.features.patch_descriptors cimport Extractor
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.kernels cimport pa_plane
from photoalign._core.prepare cimport Box
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.types cimport pa_picture
from photoalign._core.views.occlusion cimport Claim, Claims
from photoalign._core.views.view_model cimport Contour, Design, Look


cdef enum:
    MOST_OCTAVES = 16
    CONTOUR_SIDE = 56  # pixels across an object, at which its fine contour is traced and aligned


cdef enum Freedom:
    RIGID, ZOOMING, TILTING


cdef struct Pyramid:
    # The picture in grey, each level half the size of the last.
    pa_plane levels[MOST_OCTAVES]
    int count
    Box frame
    float dark  # a level of grey under which contrast is noise


cdef struct Agreement:
    # Of a contour with the picture's edges, as shares of all its points.
    float visible  # they lie in the frame and are not claimed
    float found  # and follow an edge, less those that cross one


cdef void lay_out_pyramid(Pyramid* pyramid, const pa_picture* picture, double pixel,
                          Arena* arena) noexcept nogil
cdef void build_pyramid(Pyramid* pyramid, Extractor* extractor) noexcept nogil
cdef const pa_plane* level_for(const Pyramid* pyramid, double pixel) noexcept nogil
cdef Agreement agreement(const Pyramid* pyramid, const Contour* contour, Homography placed,
                         const Claims* claims) noexcept nogil
cdef Agreement agreement_within(const Pyramid* pyramid, const Contour* contour, Homography placed,
                                const Claim* claim) noexcept nogil
cdef float align_contour(const Pyramid* pyramid, const Contour* contour, Freedom freedom,
                         Homography* placed) noexcept nogil
cdef const Design* nearest_design(const Pyramid* pyramid, const Look* look,
                                  Homography placed) noexcept nogil
