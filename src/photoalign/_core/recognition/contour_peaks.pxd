from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.proposals.shape_matching cimport Peak, Poses, Sweep
from photoalign._core.recognition.context cimport Context
from photoalign._core.runtime.arena cimport Arena
from photoalign._core.views.occlusion cimport Claims
from photoalign._core.views.view_model cimport Design


cdef enum:
    A_CIRCLE = -1  # as a look's number: any of those that are round


cdef struct Candidate:
    # A contour that has been aligned with the picture's edges.
    float score  # the share of it that was found
    int number
    int inliers  # keypoints that proposed it
    const Design* design
    Homography placed


cdef struct PeakList:
    # Of one contour's sweep, best first. Those that have been tried have a score of 0.
    int number
    const Design* design
    Poses poses
    Peak* peaks
    int count


cdef struct Place:
    float x, y, side
    int tries


cdef struct Trials:
    # Scratch memory for trying one list's peaks.
    Place* places
    Candidate* aligned  # for each peak; its design is NULL until it is


cdef void lay_out_trials(Trials* trials, Arena* arena) noexcept nogil
cdef void list_peaks(PeakList* peaks, const Sweep* sweep, int worker,
                     const volatile int* cancel) noexcept nogil
cdef int try_peaks(const PeakList* peaks, const Sweep* sweep, const Trials* trials,
                   Context* context, const Claims* claims, Candidate* found,
                   int most) noexcept nogil
