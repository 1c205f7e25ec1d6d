"""The C entry that inspects."""

from libc.string cimport memset

from photoalign._core.anomaly.inspector cimport Inspection, Inspector, Request
from photoalign._core.imgproc.warp cimport unwarp_plane
from photoalign._core.interface.checking cimport has_shape, holds_rows
from photoalign._core.interface.handle cimport Buffers, admit, handle_of, lay_out, size_with_scores
from photoalign._core.interface.recognition cimport add_pose
from photoalign._core.kernels cimport pa_plane
from photoalign._core.prepare cimport Probe
from photoalign._core.snapshot cimport Report
from photoalign._core.types cimport (
    PA_BAD_ARGUMENT, PA_CANCELLED, PA_OK, PA_UNSUPPORTED, pa_gallery, pa_object, pa_picture,
    pa_rows, pa_status, pa_verdict, pa_workspace,
)
from photoalign._core.runtime.arena cimport Arena, opened, raised


cdef size_t judging_size(const pa_gallery* gallery, const pa_picture* picture) noexcept nogil:
    return (<Inspector>handle_of(gallery).inspector).get_workspace_size(picture)


cdef size_t workspace_size(const pa_gallery* gallery, const pa_picture* picture) noexcept nogil:
    if not (gallery and handle_of(gallery).inspector and has_shape(picture)):
        return 0
    return size_with_scores(gallery, judging_size(gallery, picture))


cdef void copy_verdict(const Inspection* inspection, pa_verdict* verdict) noexcept nogil:
    cdef int index
    memset(&verdict.piece, 0, sizeof(pa_object))
    verdict.piece.match, verdict.piece.look = inspection.match, inspection.look
    add_pose(&verdict.piece)
    verdict.reason, verdict.score = inspection.judgement.reason, inspection.judgement.score
    verdict.count = inspection.judgement.region_count
    for index in range(verdict.count):
        verdict.regions[index] = inspection.judgement.regions[index].summary


cdef pa_status inspect(const pa_gallery* gallery, const pa_picture* picture,
                       const pa_picture* ambient, int expected, const pa_object* found,
                       const pa_workspace* workspace, pa_verdict* verdict,
                       const pa_rows* heat) noexcept nogil:
    if not (gallery and has_shape(picture) and verdict and -1 <= expected < gallery.classes):
        return PA_BAD_ARGUMENT
    if heat and not holds_rows(heat, picture.height, picture.width, sizeof(float)):
        return PA_BAD_ARGUMENT
    cdef size_t size = workspace_size(gallery, picture)
    if not size:
        return PA_UNSUPPORTED
    cdef Probe probe
    cdef pa_status status = admit(gallery, picture, ambient, workspace, size, found != NULL, &probe)
    if status != PA_OK:
        return status

    cdef Arena arena = opened(workspace)
    cdef Buffers buffers = lay_out(gallery, judging_size(gallery, picture), &arena)
    cdef Request request = Request(gallery.min_confidence, expected, found != NULL, False)
    cdef Inspection inspection
    cdef Report report
    if found:
        inspection.match, inspection.look = found.match, found.look
    status = (<Inspector>handle_of(gallery).inspector).inspect(
        &probe, request, &buffers.rest, buffers.scores, &report, &inspection)
    if status != PA_OK or raised(workspace.cancel):
        return PA_CANCELLED if raised(workspace.cancel) else status
    copy_verdict(&inspection, verdict)
    cdef pa_plane out
    if heat:
        out = pa_plane(<float*>heat.data, picture.height, picture.width,
                       heat.row_stride // <Py_ssize_t>sizeof(float))
        unwarp_plane(inspection.judgement.anomaly_map, inspection.judgement.warp, out)
    return PA_OK


cdef void offer_verdicts(pa_interface* table) noexcept:
    table.inspect_workspace_size, table.inspect = workspace_size, inspect
