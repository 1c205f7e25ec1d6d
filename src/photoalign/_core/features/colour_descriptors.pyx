"""Colour, read sparsely from the original image so that its cost is independent of the size."""

import numpy as np

from libc.math cimport cosf, logf, lrintf, sinf, sqrtf
from libc.stdint cimport uint16_t, uint8_t
from libc.string cimport memcpy

from photoalign._core.batch cimport Batch
from photoalign._core.prepare cimport SRGB8, srgb_light
from photoalign._core.types cimport PA_FLOAT32, PA_UINT16, pa_picture

cdef enum:
    SAMPLES_PER_SIDE = 3  # of a footprint
    QUADRANT_SIDE = 8  # in units of the keypoint's size

# Added before the logarithm, as a fraction of the mean. It fades the chroma of dark pixels.
cdef float DARK_OFFSET = 0.15


cdef inline float read_linear(const pa_picture* image, int x, int y, int channel) noexcept nogil:
    cdef const char* pixel = (<const char*>image.data + y * image.row_stride
                              + x * image.column_stride
                              + min(channel, image.channels - 1) * image.channel_stride)
    cdef uint16_t word
    cdef float value
    if image.element == PA_FLOAT32:
        memcpy(&value, pixel, sizeof(value))
        return value
    if image.element == PA_UINT16:
        memcpy(&word, pixel, sizeof(word))
        return word / <float>65535
    if <int>image.element == SRGB8:
        return srgb_light(<uint8_t>pixel[0])
    return <uint8_t>pixel[0] / <float>255


cdef inline int clamp_index(float position, int length) noexcept nogil:
    """NaN gives 0."""
    return min(<int>min(position, <float>length), length - 1) if position > 0 else 0


cdef Colour sample_colour(const Probe* probe, Footprint footprint) noexcept nogil:
    """Return the mean square root of the light at a few pixels. The border is repeated."""
    cdef Colour colour = Colour([0, 0, 0])
    cdef float u, v, light
    cdef int index, channel, x, y, channel_count = min(probe.picture.channels, 3)
    for index in range(SAMPLES_PER_SIDE * SAMPLES_PER_SIDE):
        u = <float>(index % SAMPLES_PER_SIDE - SAMPLES_PER_SIDE // 2) / SAMPLES_PER_SIDE
        v = <float>(index // SAMPLES_PER_SIDE - SAMPLES_PER_SIDE // 2) / SAMPLES_PER_SIDE
        x = clamp_index(footprint.x + u * footprint.ux + v * footprint.vx, probe.picture.width)
        y = clamp_index(footprint.y + u * footprint.uy + v * footprint.vy, probe.picture.height)
        for channel in range(channel_count):
            light = read_linear(&probe.picture, x, y, channel)
            if probe.ambient.data:
                light -= read_linear(&probe.ambient, x, y, channel)
            colour.channels[channel] += sqrtf(light) if 0 < light < 1e37 else 0
    for channel in range(channel_count, 3):
        colour.channels[channel] = colour.channels[0]
    return colour


cdef void convert_to_log_opponent(Colour* colours, int count) noexcept nogil:
    """In place. A change of exposure or of white balance then adds a constant."""
    cdef float red, green, blue, offset = 1e-20
    cdef float* channels
    cdef int index
    for index in range(count):
        channels = colours[index].channels
        offset += DARK_OFFSET * (channels[0] + channels[1] + channels[2]) / (3 * count)
    for index in range(count):
        channels = colours[index].channels
        red, green = logf(channels[0] + offset), logf(channels[1] + offset)
        blue = logf(channels[2] + offset)
        channels[:3] = [(red + green + blue) / 3, red - green, (red + green) / 2 - blue]


cdef void describe_keypoint_colours(const Probe* probe, const Keypoint* keypoints, int count,
                                    Colour* scratch, int8_t* descriptors) noexcept nogil:
    """Write the chroma of each keypoint's quadrants. `scratch` has an entry for each quadrant."""
    cdef float cosine, sine, u, v
    cdef int index, quadrant, channel
    for index in range(count):
        cosine = QUADRANT_SIDE * keypoints[index].size * cosf(keypoints[index].angle)
        sine = QUADRANT_SIDE * keypoints[index].size * sinf(keypoints[index].angle)
        for quadrant in range(QUADRANT_COUNT):
            u, v = quadrant % 2 - <float>0.5, quadrant // 2 - <float>0.5
            scratch[index * QUADRANT_COUNT + quadrant] = sample_colour(probe, Footprint(
                keypoints[index].x + u * cosine - v * sine,
                keypoints[index].y + u * sine + v * cosine, cosine, sine, -sine, cosine))
    convert_to_log_opponent(scratch, count * QUADRANT_COUNT)
    for index in range(count * QUADRANT_COUNT):
        for channel in range(2):
            descriptors[2 * index + channel] = min(max(
                lrintf(CHROMA_STEPS * scratch[index].channels[1 + channel]), -127), 127)


def compute_keypoint_colours(Batch batch, const float[:, ::1] keypoints):
    """Return (n, 8) int8 for (n, 4) keypoints, given in the pixels of the first image."""
    cdef int count = <int>keypoints.shape[0]
    descriptors = np.zeros((count, 2 * QUADRANT_COUNT), np.int8)
    cdef int8_t[:, ::1] out = descriptors
    cdef float[:, ::1] scratch = np.empty((count * QUADRANT_COUNT, 3), np.float32)
    if count:
        describe_keypoint_colours(&batch.first, <const Keypoint*>&keypoints[0, 0], count,
                                  <Colour*>&scratch[0, 0], &out[0, 0])
    return descriptors
