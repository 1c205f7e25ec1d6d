"""The probe path of the paper's method: a class scores the pixels that it reproduces."""

import numpy as np

from libc.math cimport fabsf

from photoalign._core.batch cimport Batch, check
from photoalign._core.decide cimport decide_by_margin, place_in_frame
from photoalign._core.kernels cimport pa_pixels, pa_plane
from photoalign._core.prepare cimport LUMA, Probe, Resizer, lay_out_resizer, prepare, whole
from photoalign._core.ransac cimport Search, begin_search, find_light, lay_out_search
from photoalign._core.snapshot cimport Query, Report, Snapshot
from photoalign._core.synthesis cimport planar
from photoalign._core.types cimport (
    PA_CANCELLED, PA_OK, pa_fit, pa_match, pa_picture, pa_ransac_options, pa_status, pa_workspace,
)
from photoalign._core.runtime.arena cimport (
    Arena, measuring, opened, raised, take_floats, thread_workspace,
)


cdef struct Buffers:
    Resizer resizer
    Search search
    pa_plane image
    float* shuffled


cdef float blank_support(const float* x, int count, float mean, float threshold) noexcept nogil:
    """The support of a black picture or an evenly grey one, whichever is larger."""
    cdef int i, black = 0, grey = 0
    for i in range(count):
        black += x[i] < threshold
        grey += fabsf(x[i] - mean) < threshold
    return max(black, grey)


cdef class SupportSnapshot(Snapshot):
    """Every class's basis at the pixels in use, which `order` lists in shuffled order.

    A class with a mask of its own has NaN outside it, and a weight that makes up for the loss.
    """

    cdef const float[:, :, ::1] bases
    cdef const float[::1] weights
    cdef const int[::1] order
    cdef int height, width
    cdef pa_ransac_options options

    def __init__(self, bases, weights, order, frame, size, pa_ransac_options options):
        self.assumes_linear = True
        self.bases, self.weights, self.order, self.options = bases, weights, order, options
        self.classes = len(bases)
        self.frame_height, self.frame_width = frame
        self.height, self.width = size

    cdef void lay_out(self, Buffers* buffers, const pa_picture* picture,
                      Arena* arena) noexcept nogil:
        lay_out_resizer(&buffers.resizer, picture, self.height, self.width, arena)
        lay_out_search(&buffers.search, &self.options, arena)
        buffers.image = pa_plane(take_floats(arena, <size_t>self.height * self.width),
                                 self.height, self.width, self.width)
        buffers.shuffled = take_floats(arena, self.order.shape[0])

    cdef size_t workspace_size(self, const pa_picture* picture) noexcept nogil:
        cdef Buffers buffers
        cdef Arena arena = measuring()
        self.lay_out(&buffers, picture, &arena)
        return arena.used

    cdef pa_status score(self, const Probe* probe, int first, int last,
                         const pa_workspace* workspace, float* scores,
                         float* floor) noexcept nogil:
        """Score the classes [first, last), and a blank picture."""
        cdef Buffers buffers
        cdef Arena arena = opened(workspace)
        self.lay_out(&buffers, &probe.picture, &arena)
        cdef pa_status status = prepare(probe, whole(&probe.picture), 1, LUMA, &buffers.resizer,
                                        &buffers.image)
        if status != PA_OK:
            return status

        cdef float* x = buffers.shuffled
        cdef int i, k, count = <int>self.order.shape[0]
        cdef float peak = 0
        cdef double total = 0
        for i in range(count):
            x[i] = buffers.image.data[self.order[i]]
            peak = max(peak, x[i])
            total += x[i]
        floor[0] = blank_support(x, count, <float>(total / count), self.options.threshold)

        cdef pa_pixels pixels
        cdef pa_fit fit
        begin_search(&buffers.search, x, count, peak)
        for k in range(first, last):
            if raised(arena.cancel):
                return PA_CANCELLED
            if peak < self.options.threshold:
                scores[k] = count  # every class reproduces it, with no light at all
            else:
                pixels = planar(x, &self.bases[k, 0, 0], count)
                find_light(&buffers.search, &pixels, &pixels, &fit)
                scores[k] = fit.support * self.weights[k]
        return PA_OK

    cdef pa_status identify(self, const Probe* probe, const Query* query,
                            const pa_workspace* workspace, float* scores, pa_match* match,
                            Report* report) noexcept nogil:
        cdef float floor
        cdef pa_status status = self.score(probe, 0, self.classes, workspace, scores, &floor)
        if status == PA_OK:
            decide_by_margin(scores, self.classes, floor, self.order.shape[0],
                             query.min_confidence, match)
            place_in_frame(match, self.frame_height, self.frame_width,
                           probe.picture.height, probe.picture.width)
        return status

    def score_some(self, Batch batch, float[:, ::1] scores, int first, int last):
        """Fill the columns [first, last) of `scores`; return each probe's blank score."""
        blank = np.empty(batch.count, np.float32)
        cdef float[::1] floors = blank
        cdef pa_workspace workspace = thread_workspace(self.workspace_size(&batch.first.picture))
        cdef pa_status status
        cdef Probe probe
        cdef Py_ssize_t i
        for i in range(batch.count):
            with nogil:
                probe = batch.probe(i)
                status = self.score(&probe, first, last, &workspace, &scores[i, 0], &floors[i])
            check(status, i)
        return blank
