"""From the ranking that a search ends with to a match."""

from photoalign._core.features.patch_descriptors cimport open_picture
from photoalign._core.imgproc.homography cimport (
    Homography, Point, apply, compose, normalised, stretch,
)
from photoalign._core.recognition.context cimport FIXED, TURN, Context
from photoalign._core.recognition.decision cimport decide, gather_close
from photoalign._core.recognition.pairwise_comparison cimport second_look
from photoalign._core.recognition.refinement cimport polish
from photoalign._core.registration.precise_pose cimport precise_placement


cdef Box name_ranking(Buffers* buffers, const Probe* probe, float min_confidence, bint polished,
                      float* scores, pa_match* match) noexcept nogil:
    """Give close rivals their second look, and decide. Returns the place that told them apart."""
    cdef Context* context = &buffers.context
    cdef Probe seen = context.extractor.probe
    cdef Box detail = Box(0, 0, 0, 0)
    cdef int close = gather_close(buffers.ranking)
    if context.mode != FIXED and (close > 1 or polished):
        polish(context, buffers.ranking, close)
    if close > 1:
        detail = second_look(&buffers.pair, &context.extractor, probe, buffers.ranking.items, close)
        open_picture(&context.extractor, &seen)
        context.extractor.softness = 1
    decide(buffers.ranking, close, scores, context.table.classes, min_confidence, match)
    return detail


cdef void report_geometry(Buffers* buffers, Hypothesis* best, const Probe* probe, Box detail,
                          bint precise, pa_match* match) noexcept nogil:
    """Fill in the placement, in the probe's own pixels. A `precise` one is the hypothesis's too."""
    cdef Context* context = &buffers.context
    cdef Probe seen = context.extractor.probe
    cdef double down = probe.picture.height / context.home.m[4]
    cdef double across = probe.picture.width / context.home.m[0]
    match.detail[:] = [detail.top * down, detail.left * across, detail.height * down,
                       detail.width * across]
    cdef Homography placement = compose(stretch(across, down, 0, 0), best.placement)
    if precise:
        open_picture(&context.extractor, probe)
        placement = precise_placement(&buffers.aligner, &context.extractor, best.look, placement,
                                      context.scales, context.mode >= TURN)
        open_picture(&context.extractor, &seen)
        best.placement = compose(stretch(1 / across, 1 / down, 0, 0), placement)
    # Users index pixels by their centres.
    cdef double x = 1.0 / best.look.view.frame_width, y = 1.0 / best.look.view.frame_height
    placement = normalised(compose(compose(stretch(1, 1, -0.5, -0.5), placement),
                                   compose(best.look.origin, stretch(x, y, x / 2, y / 2))))
    cdef int k
    for k in range(9):
        match.placement[k] = <float>placement.m[k]
    cdef Point centre = apply(placement, 0.5 / x - 0.5, 0.5 / y - 0.5)
    match.centre[:] = [centre.x, centre.y]
