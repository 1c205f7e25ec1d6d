from photoalign._core.features.patch_descriptors cimport Extractor, Grid
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.kernels cimport pa_patches
from photoalign._core.proposals.proposal_list cimport Proposals
from photoalign._core.retrieval.view_table cimport Group
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.types cimport pa_picture
from photoalign._core.views.view_model cimport View


cdef struct Canvas:
    # The whole probe at the coarse level of one scale and angle, with a patch at every pixel.
    int side  # the longest that it can have
    float* scaled
    float* image
    float* spare
    float* texture
    pa_patches patches
    float* sums
    float* row_best
    int* which
    int* where


cdef int* take_shifted(Grid largest, Arena* arena) noexcept nogil
cdef void search_nearby(Extractor* extractor, const Group* group, int* shifted, Homography home,
                        int turns, double reach, Proposals* proposals,
                        const volatile int* cancel) noexcept nogil
cdef int canvas_side(const View* view, const pa_picture* picture, double shrunk) noexcept nogil
cdef void lay_out_canvas(Canvas* canvas, int side, Grid largest, Arena* arena) noexcept nogil
cdef void search_frame(Extractor* extractor, Canvas* canvas, const Group* group, double shrunk,
                       double smallest, bint is_small, Proposals* proposals,
                       const volatile int* cancel) noexcept nogil
