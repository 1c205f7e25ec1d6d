"""Which classes are look-alikes, wherever in the frame each was enrolled.

A probe that happens to lie just where one of two look-alikes lay would match that one at a glance,
and the other not at all. A signature that ignores shifts says when to go on looking, and so do
the coarsest keypoints, which ignore turns and zooms as well.
"""

from libc.math cimport hypotf
from libc.stdint cimport int16_t
from libc.string cimport memset

from photoalign._core.features.keypoints cimport DESCRIPTOR_LENGTH
from photoalign._core.kernels cimport PA_DESCRIPTOR_WORDS, PA_MOST_KEYPOINTS, PA_PATCH_BLOCK, loops
from photoalign._core.retrieval.keypoint_pairs cimport Pair, mark_agreeing, pair_of
from photoalign._core.retrieval.retrieval_options cimport RETRIEVAL
from photoalign._core.retrieval.view_table cimport is_narrowed
from photoalign._core.views.view_model cimport SIGNATURE, Look, copy_descriptor

cdef extern from *:
    enum: __ATOMIC_RELAXED
    int __atomic_load_n(const int*, int) nogil
    void __atomic_store_n(int*, int, int) nogil

cdef enum:
    NORM = 400  # of a signature, as a vector
    COARSEST = 4 * PA_PATCH_BLOCK  # keypoints of a look that are sought in twice as many of another


cdef float SAME_TURN = 0.96, SAME_ZOOM = 1.4  # a cosine, and more than one level of keypoints

SIZE, LENGTH = SIGNATURE, NORM


cdef bint are_near_duplicates(const int8_t* first, const int8_t* second) noexcept nogil:
    cdef int i, product = 0
    for i in range(SIGNATURE):
        product += <int16_t>first[i] * <int16_t>second[i]
    return product > RETRIEVAL.near_duplicate * NORM * NORM


cdef int count_recurring(const Look* look, const int* descriptors, int most,
                         const Look* other) noexcept nogil:
    """How many of a look's `most` coarsest keypoints recur in another, at one new turn or zoom."""
    cdef int nearest[COARSEST]
    cdef Pair pairs[COARSEST]
    cdef float zoom
    cdef int k, count = 0, agreeing = 0
    loops.patches.nearest(other.descriptors, min(other.keypoint_blocks, 2 * most // PA_PATCH_BLOCK),
                          descriptors, most, nearest)
    for k in range(most):
        if nearest[k] // PA_MOST_KEYPOINTS > RETRIEVAL.same_keypoint * DESCRIPTOR_LENGTH ** 2:
            pairs[count] = pair_of(look.keypoints[k],
                                   other.keypoints[nearest[k] % PA_MOST_KEYPOINTS], k)
            count += 1
    for k in range(count):
        zoom = hypotf(pairs[k].c, pairs[k].s)
        if pairs[k].c < SAME_TURN * zoom or not 1 / SAME_ZOOM < zoom < SAME_ZOOM:
            agreeing = max(agreeing, mark_agreeing(pairs, count, pairs + k))
    return agreeing


cdef bint is_turned_twin(const Look* look, const int* descriptors,
                         const Look* other) noexcept nogil:
    """Half of the keypoints rule most looks out, in a quarter of the time."""
    cdef float min_count = RETRIEVAL.shared_keypoints
    return (count_recurring(look, descriptors, COARSEST // 2, other) > min_count / 4
            and count_recurring(look, descriptors, COARSEST, other) >= min_count)


cdef int count_near_duplicates(const LookTable* table, int number, int kind) noexcept nogil:
    """How many looks of other classes are near duplicates of one. None counts under both kinds."""
    cdef int* memo = table.duplicate_counts + 2 * number + kind
    cdef int i, k, known = __atomic_load_n(memo, __ATOMIC_RELAXED), count = 0
    if known and not is_narrowed(table):
        return known - 1
    cdef const Look* look = table.looks[number]
    cdef int descriptors[COARSEST][PA_DESCRIPTOR_WORDS]
    memset(descriptors, 0, sizeof(descriptors))
    for k in range(min(COARSEST, look.keypoint_blocks * PA_PATCH_BLOCK)):
        copy_descriptor(look, k, descriptors[k])
    for i in range(table.listed):
        k = table.numbers[i]
        if table.owners[k] == table.owners[number]:
            continue
        if are_near_duplicates(look.signature, table.signatures + <size_t>k * SIGNATURE):
            count += kind == SHIFTED
        elif kind == TURNED:
            count += is_turned_twin(look, descriptors[0], table.looks[k])
    if not is_narrowed(table):
        __atomic_store_n(memo, count + 1, __ATOMIC_RELAXED)
    return count
