"""An inverted file of keypoints, which says what looks are worth comparing with a probe's.

A descriptor's bucket is the signs of its principal components, and a probe also tries the other
signs of its weakest ones (Lv et al. 2007). The file is a few immutable segments, each with axes of
its own, which successive tables share. New looks make a new segment, and small ones merge.
"""

import numpy as np

from libc.math cimport fabsf, sqrtf
from libc.stdlib cimport abs
from libc.string cimport memset

from photoalign._core.decide cimport top
from photoalign._core.kernels cimport PA_PATCH_BLOCK, loops
from photoalign._core.retrieval.retrieval_options cimport RETRIEVAL
from photoalign._core.types cimport PA_FLOAT32
from photoalign._core.views.view_model cimport Model, copy_descriptor

cdef extern from *:
    void __builtin_prefetch(const void*) nogil

cdef enum:
    # More bits lose true matches, and fewer make a probe read more false ones.
    MOST_BITS = 20
    WEAK = 6  # bits that a probe tries both ways,
    WEAKEST = 8  # and a thorough one
    POSTING = 16  # bytes
    STEP = 16  # of a code. A true match differs by about 13 in each component.
    GROWTH = 8  # each segment has more than this many times the looks of the next
    SAMPLED = 64  # looks, from which a segment's axes are found
    MOST_HITS = 2048  # of one keypoint; one with more tells nothing
    MOST_READ = 1 << 13  # postings of one bucket


cdef inline void project(const float* axes, const uint8_t* descriptor, float* out) noexcept nogil:
    cdef float values[DIMENSIONS + 1]
    cdef int k
    for k in range(DIMENSIONS):
        values[k] = descriptor[k]
    values[DIMENSIONS] = -1
    loops.resampling.weigh_rows[<int>PA_FLOAT32](
        <const char*>axes, COMPONENTS * sizeof(float), values, DIMENSIONS + 1, COMPONENTS, out)


cdef inline int bucket_of(const float* components, int bits) noexcept nogil:
    cdef int k, bucket = 0
    for k in range(bits):
        bucket |= (components[k] > 0) << k
    return bucket


cdef inline int quantised(float component) noexcept nogil:
    return min(max(<int>(component / STEP + 8), 0), 15)


cdef class Segment:
    cdef Postings data
    cdef readonly int size
    cdef object axes, starts, postings

    def __init__(self, list models):
        cdef Py_ssize_t total = sum(keypoint_count(model) for model in models)
        self.size, self.data.bits = len(models), min(max(total.bit_length(), WEAKEST), MOST_BITS)
        self.axes = principal_axes(models[::len(models) // SAMPLED + 1])
        self.starts = np.zeros((1 << self.data.bits) + 2, np.intc)
        self.postings = np.empty((total + 1) * sizeof(Posting), np.uint8)
        cdef const float[:, ::1] axes = self.axes
        cdef int[::1] starts = self.starts
        cdef uint8_t[::1] postings = self.postings
        self.data.axes, self.data.starts = &axes[0, 0], &starts[0]
        self.data.all = <Posting*>&postings[0]
        # Counting and then filling projects each descriptor twice, but needs no second copy.
        for model in models:
            self.post(model, 0, &starts[2], NULL)
        np.cumsum(self.starts, out=self.starts)
        for slot, model in enumerate(models):
            self.post(model, slot, &starts[1], <Posting*>&postings[0])
            (<Model>model).indexed = self, slot

    cdef void post(self, Model model, int slot, int* ends, Posting* postings) noexcept:
        cdef uint8_t descriptor[DIMENSIONS]
        cdef float components[2 * COMPONENTS]
        cdef int j, k, bucket
        for k in range(keypoint_count(model)):
            copy_descriptor(&model.data, k, descriptor)
            project(self.data.axes, descriptor, components)
            bucket = bucket_of(components, self.data.bits)
            for j in range(CODE_BYTES if postings else 0):
                postings[ends[bucket]].slot = slot
                postings[ends[bucket]].code[j] = (quantised(components[j])
                                                  | quantised(components[CODE_BYTES + j]) << 4)
            ends[bucket] += 1


cdef int keypoint_count(Model model) noexcept:
    """Less the blanks that fill the last block."""
    cdef int count = model.data.keypoint_blocks * PA_PATCH_BLOCK
    while count and not model.data.keypoints[count - 1].size > 0:
        count -= 1
    return count


cdef object principal_axes(list models):
    descriptors = np.zeros((sum(keypoint_count(model) for model in models) + 2, DIMENSIONS), "u1")
    cdef uint8_t[:, ::1] rows = descriptors
    cdef int k, filled = 0
    for model in models:
        for k in range(keypoint_count(model)):
            copy_descriptor(&(<Model>model).data, k, &rows[filled, 0])
            filled += 1
    descriptors = descriptors[:max(filled, 2)]
    axes = np.linalg.eigh(np.cov(descriptors.T))[1][:, :-COMPONENTS - 1:-1]
    return np.ascontiguousarray(np.vstack([axes, descriptors.mean(axis=0) @ axes]), np.float32)


cdef list build_index(list models, KeypointIndex* index):
    """Fill in the index of a table's models, and return what must live as long as it does."""
    cdef dict members = {}
    cdef Model model
    cdef Segment segment
    for number, model in enumerate(models):
        members.setdefault(model.indexed[0] if model.indexed else None, []).append(number)
    fresh, kept = members.pop(None, []), []
    for segment in sorted(members, key=lambda each: each.size):
        if (segment.size <= GROWTH * len(fresh) or 2 * len(members[segment]) < segment.size
                or len(members) >= MOST_SEGMENTS):
            fresh += members.pop(segment)
    if fresh:
        members[Segment([models[number] for number in fresh])] = fresh

    cdef int[::1] numbers
    index.count = 0
    for segment, own in members.items():
        numbers = np.full(segment.size, -1, np.intc)
        for number in own:
            numbers[<int>(<Model>models[number]).indexed[1]] = number
        index.segments[index.count] = segment.data
        index.segments[index.count].numbers = &numbers[0]
        index.count += 1
        kept += [segment, numbers]
    return kept


cdef struct Hits:
    int numbers[MOST_HITS]
    float weights[MOST_HITS]
    int count


cdef inline int distance(const uint8_t* code, const uint8_t* low,
                         const uint8_t* high) noexcept nogil:
    """The sum of the differences between a posting's components and a probe's."""
    cdef uint8_t unpacked[2][POSTING]
    cdef int j, total = 0
    for j in range(POSTING):  # a whole vector, with the slot's bytes masked
        unpacked[0][j], unpacked[1][j] = code[j] & NIBBLES[j], code[j] >> 4 & NIBBLES[j]
    for j in range(POSTING):
        total += abs(unpacked[0][j] - low[j]) + abs(unpacked[1][j] - high[j])
    return total


cdef uint8_t NIBBLES[POSTING]
memset(NIBBLES, 15, CODE_BYTES)


cdef void gather_hits(const Postings* segment, const uint8_t* descriptor, int tried,
                      Hits* hits) noexcept nogil:
    cdef float components[2 * COMPONENTS]
    cdef float weakness[MOST_BITS]
    cdef int weakest[WEAKEST]
    cdef int buckets[1 << WEAKEST]
    cdef uint8_t low[POSTING]
    cdef uint8_t high[POSTING]
    cdef int i, k, apart, first, far = <int>RETRIEVAL.far_code
    project(segment.axes, descriptor, components)
    for k in range(POSTING):
        low[k] = quantised(components[k]) if k < CODE_BYTES else 0
        high[k] = quantised(components[CODE_BYTES + k]) if k < CODE_BYTES else 0
    for k in range(segment.bits):
        weakness[k] = -fabsf(components[k])
    buckets[0] = bucket_of(components, segment.bits)
    for k in range(top(weakness, segment.bits, tried, weakest)):
        for i in range(1 << k):
            buckets[(1 << k) + i] = buckets[i] ^ 1 << weakest[k]
    for k in range(1 << tried):
        __builtin_prefetch(segment.all + segment.starts[buckets[k]])
    for k in range(1 << tried):
        first = segment.starts[buckets[k]]
        for i in range(first, min(segment.starts[buckets[k] + 1], first + MOST_READ)):
            apart = distance(<const uint8_t*>(segment.all + i), low, high)
            if apart < far and hits.count < MOST_HITS:
                hits.numbers[hits.count] = segment.all[i].slot
                hits.weights[hits.count] = min(1 - <float>apart / far, 0.5)
                hits.count += 1


cdef void cast_vote(const KeypointIndex* index, const uint8_t* descriptor, int looks,
                    bint thorough, float* votes) noexcept nogil:
    """Add one keypoint's votes. They count for less the more of the `looks` it resembles."""
    cdef Hits hits
    cdef int k, segment, first
    cdef float total = 0
    hits.count = 0
    for segment in range(index.count):
        first = hits.count
        gather_hits(&index.segments[segment], descriptor, WEAKEST if thorough else WEAK, &hits)
        for k in range(first, hits.count):
            hits.numbers[k] = index.segments[segment].numbers[hits.numbers[k]]
            total += hits.weights[k] * (hits.numbers[k] >= 0)
    total = 1 / sqrtf(1 + total / (RETRIEVAL.common_keypoint * looks))
    for k in range(hits.count):
        if hits.numbers[k] >= 0:
            votes[hits.numbers[k]] += total * hits.weights[k]
