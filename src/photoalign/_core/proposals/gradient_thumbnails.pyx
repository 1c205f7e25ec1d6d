"""Thumbnails: which way the brightness slopes, at a dozen places across an object.

A contour has no sign and sees only edges, so straight ones match much of any scene. A thumbnail
tells such places apart in a microsecond. Another light may change it, so it never rules one out.
"""

import numpy as np

from libc.math cimport sqrtf

from photoalign._core.features.feature_options cimport FEATURE
from photoalign._core.imgproc.homography cimport compose, side_of, stretch
from photoalign._core.imgproc.warp cimport warp_from
from photoalign._core.kernels cimport loops, pa_plane
from photoalign._core.registration.contour_alignment cimport level_for
from photoalign._core.registration.registration_options cimport REGISTRATION

cdef enum:
    THUMBNAIL_SIDE = 12  # pixels, as a mean
    ROOM = 2 * THUMBNAIL_SIDE * THUMBNAIL_SIDE  # for one of any shape, and the loops' overrun

SIDE = THUMBNAIL_SIDE


cdef void find_gradients(const pa_plane* image, float dark, float* out) noexcept nogil:
    """Between each four pixels: a plane of slopes for each diagonal."""
    cdef int i, width = image.width, count = (image.height - 1) * width
    cdef const float* p = image.data
    cdef float rising, falling, faint, gain, offset = 4 * dark, share = REGISTRATION.faint_slope
    for i in range(count):
        falling, rising = p[i + width + 1] - p[i], p[i + 1] - p[i + width]
        faint = share * (p[i] + p[i + 1] + p[i + width] + p[i + width + 1] + offset)
        gain = 1 / sqrtf(falling * falling + rising * rising + faint * faint + <float>1e-30)
        out[i], out[count + i] = falling * gain, rising * gain


cdef float thumbnail_score(const Pyramid* pyramid, const Thumbnail* thumbnail,
                           Homography placed) noexcept nogil:
    """The correlation of the gradients, from -1 to 1, where a contour is `placed`."""
    cdef float pixels[ROOM]
    cdef float seen[2 * ROOM]
    cdef pa_plane image = pa_plane(&pixels[0], thumbnail.rows + 1, thumbnail.columns,
                                   thumbnail.columns)
    cdef double width = thumbnail.width
    cdef int i, count = 2 * thumbnail.rows * thumbnail.columns
    warp_from(level_for(pyramid, 1.2 * side_of(placed) / THUMBNAIL_SIDE), pyramid.frame,
              compose(placed, stretch(width, 1 / width, -width / 2, -0.5 / width)), &image)
    pixels[image.height * image.width] = 0
    find_gradients(&image, pyramid.dark, seen)
    for i in range(count):
        seen[i] = seen[i] if thumbnail.gradients[i] else 0
    return loops.edges.dot(seen, thumbnail.gradients, count) / sqrtf(
        loops.edges.dot(seen, seen, count)
        * loops.edges.dot(thumbnail.gradients, thumbnail.gradients, count) + <float>1e-9)


def gradients_of(image):
    """Return the (2, h - 1, w) gradients of a small picture. The last column is zero."""
    cdef float[::1] pixels = np.pad(np.ravel(image), (0, 1)).astype(np.float32)
    cdef int height = image.shape[0], width = image.shape[1]
    cdef pa_plane plane = pa_plane(&pixels[0], height, width, width)
    gradients = np.empty((2, height - 1, width), np.float32)
    cdef float[:, :, ::1] out = gradients
    find_gradients(&plane, FEATURE.tone_offset * image.mean(), &out[0, 0, 0])
    gradients[:, :, width - 1] = 0
    return gradients
