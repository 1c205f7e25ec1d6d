from photoalign._core.features.patch_descriptors cimport Extractor, Grid
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.prepare cimport Box, Probe
from photoalign._core.recognition.difference cimport AlignedStack, Scratch
from photoalign._core.recognition.hypotheses cimport Hypothesis
from photoalign._core.runtime.arena cimport Arena


cdef struct Frame:
    # The common grid of a second look, or a window of it, and what has been brought onto that.
    Grid grid
    Homography aimed  # from the whole grid's unit square to the probe
    Box window  # in its cells
    AlignedStack probe, leader, rival
    Scratch scratch


cdef void lay_out_frame(Frame* frame, Grid largest, Arena* arena) noexcept nogil
cdef void aim_frame(Frame* frame, const Hypothesis* first, Box window) noexcept nogil
cdef bint is_in_register(const Frame* frame, const Hypothesis* hypothesis) noexcept nogil
cdef void align_mask(Frame* frame, Extractor* extractor, const Hypothesis* hypothesis,
                     AlignedStack* stack) noexcept nogil
cdef void align_colour(Frame* frame, Extractor* extractor, const Hypothesis* hypothesis,
                       AlignedStack* stack) noexcept nogil
cdef void align_pictures(Frame* frame, Extractor* extractor, const Hypothesis* hypothesis,
                         AlignedStack* stack) noexcept nogil
cdef const float* align_mean(Frame* frame, Extractor* extractor, const Hypothesis* hypothesis,
                             AlignedStack* stack) noexcept nogil
cdef void align_probe(Frame* frame, Extractor* extractor, const Probe* seen,
                      const Probe* original) noexcept nogil
