"""A picture seen through a homography, for Python."""

import numpy as np

from libc.string cimport memcpy, memset

from photoalign._core.batch cimport Batch, check
from photoalign._core.features.patch_descriptors cimport (
    DETAIL, LEVELS, Extractor, Grid, lay_out_extractor, open_picture, sample,
)
from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.kernels cimport pa_plane
from photoalign._core.prepare cimport LUMA
from photoalign._core.runtime.arena cimport Arena, lent, measuring


def warped(Batch batch, const double[:, ::1] to_picture, size, int channel=LUMA):
    """Return what lies under the unit square's image in the first picture, averaged to `size`."""
    cdef int height = size[0], width = size[1]
    room = np.empty(height * width + 64, np.float32)
    cdef float[::1] values = room
    cdef pa_plane plane = pa_plane(&values[0], height, width, width)
    cdef Homography homography
    memcpy(homography.m, &to_picture[0, 0], sizeof(Homography))

    cdef Grid largest[<int>LEVELS]
    memset(largest, 0, sizeof(largest))
    largest[<int>DETAIL] = Grid(height // 3 + 1, width // 3 + 1)
    cdef Extractor extractor
    cdef Arena arena = measuring()
    lay_out_extractor(&extractor, &batch.first.picture, largest, 0, &arena)
    arena = lent(arena.used)
    lay_out_extractor(&extractor, &batch.first.picture, largest, 0, &arena)
    with nogil:
        open_picture(&extractor, &batch.first)
        sample(&extractor, homography, DETAIL, channel, &plane)
    check(extractor.status, 0)
    return room[:height * width].reshape(height, width)
