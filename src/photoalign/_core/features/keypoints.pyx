"""Keypoints: blobs and saddles at every scale, each with a direction and a descriptor.

They follow Lowe (2004) and Bay et al. (2008), cut down to what a proposer needs. Each tile of each
level gives its strongest response, so a dim object keeps its share beside a busy ground.
"""

import numpy as np

from libc.math cimport M_PI, cosf, fabsf, sinf, sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.features.orientation_field cimport gaussian_blur
from photoalign._core.kernels cimport PA_DESCRIPTOR_WORDS, PA_MOST_KEYPOINTS, loops
from photoalign._core.runtime.arena cimport lent, measuring, take, take_floats, take_ints

cdef enum:
    BORDER = 6  # pixels of a level in which no keypoint lies
    BINS = 16
    PATCH = 22  # pixels that a descriptor samples: 5x5 blocks of 4x4, and a border
    PITCH = 32

# Of a pixel of a level, as a Gaussian's sigma, once it has been blurred.
cdef float SMOOTHNESS = 1.5


cdef void lay_out_detector(Detector* detector, int height, int width, Arena* arena) noexcept nogil:
    cdef size_t pixels = <size_t>height * (width + 16) + 128
    detector.image = pa_plane(take_floats(arena, pixels), height, width, width)
    detector.next, detector.spare = take_floats(arena, pixels), take_floats(arena, pixels)
    detector.points = <Keypoint*>take(arena, PA_MOST_KEYPOINTS * sizeof(Keypoint))
    detector.descriptors = take_ints(arena, (PA_MOST_KEYPOINTS + 4) * PA_DESCRIPTOR_WORDS)


cdef void respond(const pa_plane* level, float* out) noexcept nogil:
    """The size of the Hessian's determinant."""
    cdef const float* p = level.data
    cdef Py_ssize_t i, w = level.width
    cdef float mixed
    for i in range(w + 1, (level.height - 1) * w - 1):
        mixed = (p[i + w + 1] - p[i + w - 1] - p[i - w + 1] + p[i - w - 1]) * <float>0.25
        out[i] = fabsf((p[i + 1] + p[i - 1] - p[i] - p[i]) * (p[i + w] + p[i - w] - p[i] - p[i])
                       - mixed * mixed)


cdef inline float vertex(float before, float at, float after) noexcept nogil:
    return (after - before) / (2 * (2 * at - before - after) + <float>1e-20)


cdef inline float eighths(float x, float y) noexcept nogil:
    """The direction of (x, y), from 0 to 8, to within a hundredth."""
    cdef float a = fabsf(x), b = fabsf(y), ratio = (b - a) / (a + b + <float>1e-20)
    cdef float angle = 1 + ratio * (<float>1.25 - <float>0.25 * ratio * ratio)
    angle = 4 - angle if x < 0 else angle
    return 8 - angle if y < 0 else angle


cdef float direction(const float* centre, int stride) noexcept nogil:
    """The commonest direction of the gradient nearby."""
    cdef float votes[BINS + 2]
    cdef float smooth[BINS]
    cdef float across, down, weight, place
    cdef const float* p
    cdef int x, y, k, best = 0
    memset(votes, 0, sizeof(votes))
    for y in range(-5, 6):
        for x in range(-5 + (y & 1), 6, 2):
            p, weight = centre + y * stride + x, max(36 - x * x - y * y, 0)
            across, down = p[1] - (p - 1)[0], p[stride] - p[-stride]
            weight *= sqrtf(across * across + down * down)
            place = eighths(across, down) * (BINS // 8)
            k = min(max(<int>place, 0), BINS)
            votes[k] += weight * (k + 1 - place)
            votes[k + 1] += weight * (place - k)
    votes[0] += votes[BINS]
    votes[1] += votes[BINS + 1]
    for k in range(BINS):
        smooth[k] = votes[(k + BINS - 1) % BINS] + 2 * votes[k] + votes[(k + 1) % BINS]
        best = k if smooth[k] > smooth[best] else best
    return <float>(2 * M_PI / BINS) * (
        best + vertex(smooth[(best + BINS - 1) % BINS], smooth[best], smooth[(best + 1) % BINS]))


cdef void describe(const pa_plane* level, float x, float y, float angle,
                   uint8_t* out) noexcept nogil:
    """The roots of the gradient's four half-wave parts, summed over 4x4 overlapping squares."""
    cdef float pixels[PATCH * PITCH]
    cdef float columns[4][20]
    cdef float blocks[5][5][4]
    cdef float sums[4][4][4]
    cdef float m[9]
    cdef float c = cosf(angle), s = sinf(angle)
    cdef float across, down, half = (PATCH - 1) / 2.0, total = 1e-20
    cdef pa_plane patch = pa_plane(&pixels[0], PATCH, PATCH, PITCH)
    cdef const float* p
    cdef int i, j, k
    m[:] = [c, -s, x - half * (c - s), s, c, y - half * (s + c), 0, 0, 1]
    loops.viewing.warp(level, m, &patch)
    for i in range(5):
        memset(columns, 0, sizeof(columns))
        for k in range(4):
            p = &pixels[(4 * i + k + 1) * PITCH + 1]
            for j in range(20):
                across, down = p[j + 1] - p[j - 1], p[j + PITCH] - p[j - PITCH]
                columns[0][j] += fabsf(across) + across
                columns[1][j] += fabsf(across) - across
                columns[2][j] += fabsf(down) + down
                columns[3][j] += fabsf(down) - down
        for j in range(5):
            for k in range(4):
                p = &columns[k][4 * j]
                blocks[i][j][k] = p[0] + p[1] + (p[2] + p[3])
    for i in range(4):
        for j in range(4):
            for k in range(4):
                sums[i][j][k] = (blocks[i][j][k] + blocks[i][j + 1][k]
                                 + (blocks[i + 1][j][k] + blocks[i + 1][j + 1][k]))
                total += sums[i][j][k]
    total = DESCRIPTOR_LENGTH * DESCRIPTOR_LENGTH / total
    p = &sums[0][0][0]
    for k in range(64):
        out[k] = <uint8_t>min(sqrtf(p[k] * total) + <float>0.5, 127)


cdef void search_tile(Detector* detector, const pa_plane* level, int top, int left, int side,
                      float across, float down) noexcept nogil:
    """Add the tile's strongest response, if a peak. `across` and `down` are a pixel's size."""
    cdef int x, y, w = level.width, at = -1
    cdef float* r = detector.spare
    cdef float most = FEATURE.least_response
    for y in range(top, min(top + side, level.height - BORDER)):
        for x in range(y * w + left, y * w + min(left + side, w - BORDER)):
            if r[x] > most and r[x] >= max(r[x - 1], r[x + 1], r[x - w], r[x + w]):
                most, at = r[x], x
    if at < 0 or detector.count == PA_MOST_KEYPOINTS:
        return
    cdef float u = at % w + vertex(r[at - 1], most, r[at + 1])
    cdef float v = at // w + vertex(r[at - w], most, r[at + w])
    cdef float angle = direction(level.data + at, w)
    describe(level, u, v, angle,
             <uint8_t*>(detector.descriptors + detector.count * PA_DESCRIPTOR_WORDS))
    detector.points[detector.count] = Keypoint(
        (u + <float>0.5) * across, (v + <float>0.5) * down, sqrtf(across * down), angle)
    detector.count += 1


cdef void detect(Detector* detector, float zoom_step, int tile) noexcept nogil:
    """Find the keypoints of the detector's image, which is overwritten."""
    cdef pa_plane level = detector.image, smaller = detector.image
    cdef int row, column
    cdef float m[9]
    detector.count, smaller.data = 0, detector.next
    loops.viewing.tone(level.data, <Py_ssize_t>level.height * level.width, FEATURE.tone_offset)
    gaussian_blur(&level, SMOOTHNESS, detector.spare)
    while min(level.height, level.width) > 3 * BORDER:
        respond(&level, detector.spare)
        for row in range((level.height - 2 * BORDER + tile // 2) // tile):
            for column in range((level.width - 2 * BORDER + tile // 2) // tile):
                search_tile(detector, &level, BORDER + row * tile, BORDER + column * tile, tile,
                            <float>detector.image.width / level.width,
                            <float>detector.image.height / level.height)
        smaller.height = <int>(level.height / zoom_step)
        smaller.width = smaller.stride = <int>(level.width / zoom_step)
        m[:] = [<float>level.width / smaller.width, 0, 0,
                0, <float>level.height / smaller.height, 0, 0, 0, 1]
        m[2], m[5] = (m[0] - 1) / 2, (m[4] - 1) / 2
        loops.viewing.warp(&level, m, &smaller)
        level, smaller = smaller, level
        gaussian_blur(&level, SMOOTHNESS * sqrtf(1 - 1 / zoom_step ** 2), detector.spare)
    memset(detector.descriptors + detector.count * PA_DESCRIPTOR_WORDS, 0,
           4 * PA_DESCRIPTOR_WORDS * sizeof(int))


def find_keypoints(const float[:, ::1] image, double enlarged=1):
    """Return (n, 4) x, y, size and angle, and (n, 64) descriptors, finest first.

    An `enlarged` picture has less detail for its size, and gives fewer.
    """
    cdef int tile = round(FEATURE.keypoint_tile * sqrtf(max(enlarged, 1)))
    cdef int height = <int>image.shape[0], width = <int>image.shape[1]
    cdef Detector detector
    cdef Arena arena = measuring()
    lay_out_detector(&detector, height, width, &arena)
    arena = lent(arena.used)
    lay_out_detector(&detector, height, width, &arena)
    memcpy(detector.image.data, &image[0, 0], height * width * sizeof(float))
    with nogil:
        detect(&detector, FEATURE.taught_zoom_step, tile)
    points = (<char*>detector.points)[:detector.count * sizeof(Keypoint)]
    descriptors = (<char*>detector.descriptors)[:detector.count * 4 * PA_DESCRIPTOR_WORDS]
    return (np.frombuffer(points, np.float32).reshape(-1, 4),
            np.frombuffer(descriptors, np.uint8).reshape(-1, 4 * PA_DESCRIPTOR_WORDS))
