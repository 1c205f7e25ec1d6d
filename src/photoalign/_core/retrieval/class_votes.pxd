from libc.stdint cimport int8_t

from photoalign._core.features.colour_descriptors cimport Colour
from photoalign._core.features.keypoints cimport Keypoint
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.prepare cimport Probe
from photoalign._core.retrieval.view_table cimport LookTable
from photoalign._core.runtime.arena cimport Arena


cdef enum:
    NEIGHBOUR_COUNT = 3


cdef struct Neighbour:
    float distance
    int view_index, class_index  # -1 if no class is nearer than a chance match


cdef struct ClassVotes:
    # For each keypoint of the probe, the classes with the nearest descriptors, nearest first.
    int count  # 0 until keypoints have been matched
    Keypoint* keypoints  # in the pixels of the original image
    Neighbour* neighbours  # (count, NEIGHBOUR_COUNT)
    bint has_colour
    int8_t* colours
    float mean_chroma[2]
    Colour* scratch


cdef struct VoteScores:
    # Weighted sums over the keypoints on one object.
    float weight
    float exclusive  # of the class's lead over every other
    float shared  # of its squared lead over the third nearest


cdef void allocate_class_votes(ClassVotes* votes, Arena* arena) noexcept nogil
cdef void start_class_votes(ClassVotes* votes, const Probe* original, int count) noexcept nogil
cdef void add_matches(ClassVotes* votes, const LookTable* table, int view_index, const int* matches,
                      int start, int stop) noexcept nogil
cdef VoteScores sum_class_votes(const ClassVotes* votes, int class_index,
                                Homography to_original) noexcept nogil
cdef void sum_view_votes(const ClassVotes* votes, Homography to_original, int view_count,
                         float* sums) noexcept nogil
