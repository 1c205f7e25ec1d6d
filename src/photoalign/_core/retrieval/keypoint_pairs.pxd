"""Pairs of matched keypoints, each of which suggests a similarity, and how many agree on one."""

from libc.math cimport cosf, sinf

from photoalign._core.features.keypoints cimport Keypoint
from photoalign._core.imgproc.homography cimport Point
from photoalign._core.retrieval.retrieval_options cimport RETRIEVAL


cdef struct Pair:
    Point own, seen  # in the look's frame and in the probe
    float c, s  # the zoom times the cosine and the sine of the turn from one to the other
    float size  # of the probe's keypoint
    int number  # of the look's
    bint inlier


cdef inline Pair pair_of(Keypoint own, Keypoint seen, int number) noexcept nogil:
    cdef float zoom = seen.size / own.size, turn = seen.angle - own.angle
    return Pair(Point(own.x, own.y), Point(seen.x, seen.y), zoom * cosf(turn), zoom * sinf(turn),
                seen.size, number, False)


cdef inline bint turn_alike(const Pair* a, const Pair* b) noexcept nogil:
    return ((a.c - b.c) ** 2 + (a.s - b.s) ** 2
            < RETRIEVAL.turn_slack ** 2 * (a.c * a.c + a.s * a.s + b.c * b.c + b.s * b.s) / 2)


cdef inline int mark_agreeing(Pair* pairs, int count, const Pair* seed) noexcept nogil:
    # Mark the pairs that lie about where one pair's turn and zoom would put them, and count them.
    cdef int k, agreeing = 0
    cdef double x, y, across, down
    for k in range(count):
        x, y = pairs[k].own.x - seed.own.x, pairs[k].own.y - seed.own.y
        x, y = seed.c * x - seed.s * y, seed.s * x + seed.c * y
        across, down = pairs[k].seen.x - seed.seen.x - x, pairs[k].seen.y - seed.seen.y - y
        pairs[k].inlier = turn_alike(seed, pairs + k) and across * across + down * down < (
            RETRIEVAL.place_slack ** 2 * (x * x + y * y) + 9 * seed.size ** 2)
        agreeing += pairs[k].inlier
    return agreeing
