from libc.stdint cimport int8_t

from photoalign._core.features.keypoints cimport Keypoint
from photoalign._core.prepare cimport Probe


cdef enum:
    QUADRANT_COUNT = 4  # around a keypoint, each with two chroma values
    CHROMA_STEPS = 64  # per natural-log unit, in a keypoint's colour descriptor


cdef struct Colour:
    # Gamma-coded red, green and blue. After `convert_to_log_opponent`: the log of the brightness,
    # of red over green, and of yellow over blue.
    float channels[3]


cdef struct Footprint:
    # A parallelogram in an image: its centre, and the vectors along its two sides.
    float x, y
    float ux, uy, vx, vy


cdef Colour sample_colour(const Probe* probe, Footprint footprint) noexcept nogil
cdef void convert_to_log_opponent(Colour* colours, int count) noexcept nogil
cdef void describe_keypoint_colours(const Probe* probe, const Keypoint* keypoints, int count,
                                    Colour* scratch, int8_t* descriptors) noexcept nogil
