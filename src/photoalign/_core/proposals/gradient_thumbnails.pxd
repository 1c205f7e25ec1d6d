from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.registration.contour_alignment cimport Pyramid
from photoalign._core.views.view_model cimport Thumbnail


cdef float thumbnail_score(const Pyramid* pyramid, const Thumbnail* thumbnail,
                           Homography placed) noexcept nogil
