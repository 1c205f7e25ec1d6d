from libc.stdint cimport uint64_t

from photoalign._core.features.orientation_field cimport EdgeField
from photoalign._core.features.patch_descriptors cimport Grid
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.prepare cimport Box
from photoalign._core.registration.contour_alignment cimport Pyramid
from photoalign._core.retrieval.extents cimport Sizes
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.runtime.thread_pool cimport MOST_WORKERS
from photoalign._core.views.view_model cimport Contour


cdef enum:
    SWEEP_SIDE = 16  # field pixels across an object
    MOST_SIZES = 48
    TOP_SCORE = 127  # of a peak
    MOST_RANKED = 4096  # peaks of one contour


cdef struct Responses:
    # The whole picture's edge field at one resolution: a plane for each direction, amid zeros.
    double pixel  # of the field, in the picture's pixels
    Grid grid
    int stride, length  # of a row, and of all the places in a plane
    Py_ssize_t pitch
    signed char* planes  # at the first place of the first
    signed char* memory


cdef struct Peak:
    int score, place
    float size
    unsigned char level, tilt, turn, turns


cdef struct Sweeper:
    # One worker's scratch memory.
    EdgeField field
    int* hits
    Peak* peaks
    Peak* sorted
    uint64_t* taken  # per place of the finest level, a bit for each turn that a better peak covers
    Peak* gathered  # from the passes of the contour that it leads


cdef struct Sweep:
    Responses levels[MOST_SIZES]  # four to an octave, finest first
    int count
    const Pyramid* pyramid
    Sweeper sweepers[<int>MOST_WORKERS]


cdef struct Poses:
    # Those at which a contour is swept. A circle need not turn.
    Sizes sizes
    bint round, tilted


cdef void lay_out_sweep(Sweep* sweep, Box frame, Sizes sizes, Arena* arena) noexcept nogil
cdef void make_responses(Sweep* sweep, const Pyramid* pyramid) noexcept nogil
cdef int sweep_contour(const Sweep* sweep, const Contour* contour, Poses poses, int worker,
                       const volatile int* cancel, Peak* best) noexcept nogil
cdef int sort_peaks(const Peak* peaks, int count, int most, Peak* sorted) noexcept nogil
cdef Homography placed_at(const Sweep* sweep, const Peak* peak) noexcept nogil
