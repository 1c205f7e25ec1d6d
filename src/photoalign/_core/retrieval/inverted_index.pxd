from libc.stdint cimport uint8_t

from photoalign._core.kernels cimport PA_DESCRIPTOR_WORDS


cdef enum:
    COMPONENTS = 24  # principal ones, of a descriptor
    CODE_BYTES = 12
    DIMENSIONS = 4 * PA_DESCRIPTOR_WORDS
    MOST_SEGMENTS = 16


cdef struct Posting:
    uint8_t code[CODE_BYTES]  # four bits for each component
    int slot  # its look's place in the segment


cdef struct Postings:
    # The keypoints of some looks, sorted by the signs of their first components.
    const float* axes  # (DIMENSIONS + 1, COMPONENTS): the last row is the mean's projection
    int bits
    const int* starts  # of each bucket, and the end of the last
    const Posting* all
    const int* numbers  # each slot's look in one table; -1 if it is not there


cdef struct KeypointIndex:
    Postings segments[MOST_SEGMENTS]
    int count  # 0 if there is no index


cdef list build_index(list models, KeypointIndex* index)
cdef void cast_vote(const KeypointIndex* index, const uint8_t* descriptor, int looks,
                    bint thorough, float* votes) noexcept nogil
