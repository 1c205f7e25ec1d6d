"""The C entries that name objects: scoring, identifying, locating and finding."""

from libc.string cimport memset

from photoalign._core.imgproc.homography cimport Homography
from photoalign._core.interface.checking cimport has_shape, resolve_elements
from photoalign._core.interface.handle cimport Buffers, admit, handle_of, lay_out, size_with_scores
from photoalign._core.placement cimport angle_and_scale
from photoalign._core.pose.geometry_table cimport get_placement
from photoalign._core.prepare cimport Probe
from photoalign._core.snapshot cimport Found, Query, Report, Snapshot
from photoalign._core.types cimport (
    PA_BAD_ARGUMENT, PA_CANCELLED, PA_INCOMPLETE, PA_OK, PA_UNSUPPORTED, pa_gallery, pa_match,
    pa_picture, pa_status, pa_workspace,
)
from photoalign._core.runtime.arena cimport Arena, opened, raised


cdef size_t search_size(const pa_gallery* gallery, const pa_picture* picture) noexcept nogil:
    return (<Snapshot>handle_of(gallery).snapshot).workspace_size(picture)


cdef size_t workspace_size(const pa_gallery* gallery, const pa_picture* picture) noexcept nogil:
    if not (gallery and has_shape(picture)):
        return 0
    return size_with_scores(gallery, search_size(gallery, picture))


cdef bint fetch_missing(const pa_gallery* gallery, pa_status status, Report* report) noexcept nogil:
    """True if a call lacked something that it now has."""
    return status == PA_INCOMPLETE and (<Snapshot>handle_of(gallery).snapshot).fetch_wanted(report)


cdef pa_status consult(const pa_gallery* gallery, const pa_picture* picture,
                       const pa_picture* ambient, const pa_workspace* workspace, float* scores,
                       pa_match* match, int* look) noexcept nogil:
    """Send a probe down the one path.

    Without `scores`, classes may be pruned. With `look`, the placement is precise.
    """
    if not (gallery and has_shape(picture)):
        return PA_BAD_ARGUMENT
    cdef Probe probe
    cdef size_t size = search_size(gallery, picture)
    cdef pa_status status = admit(gallery, picture, ambient, workspace,
                                  size_with_scores(gallery, size), False, &probe)
    if status != PA_OK:
        return status
    if (<Snapshot>handle_of(gallery).snapshot).assumes_linear:
        resolve_elements(picture, ambient, False, &probe)

    cdef Query query = Query(gallery.min_confidence, prune=scores == NULL, exact=look != NULL)
    cdef Arena arena = opened(workspace)
    cdef Buffers buffers = lay_out(gallery, size, &arena)
    cdef Report report
    memset(&report, 0, sizeof(Report))
    while True:
        memset(match, 0, sizeof(pa_match))
        status = (<Snapshot>handle_of(gallery).snapshot).identify(
            &probe, &query, &buffers.rest, scores if scores else buffers.scores, match, &report)
        if not fetch_missing(gallery, status, &report):
            break
    if look:
        look[0] = report.look
    return PA_CANCELLED if raised(workspace.cancel) else status


cdef pa_status score(const pa_gallery* gallery, const pa_picture* picture,
                     const pa_picture* ambient, const pa_workspace* workspace,
                     float* scores) noexcept nogil:
    cdef pa_match match
    if not scores:
        return PA_BAD_ARGUMENT
    return consult(gallery, picture, ambient, workspace, scores, &match, NULL)


cdef pa_status identify(const pa_gallery* gallery, const pa_picture* picture,
                        const pa_picture* ambient, const pa_workspace* workspace,
                        pa_match* match) noexcept nogil:
    if not match:
        return PA_BAD_ARGUMENT
    return consult(gallery, picture, ambient, workspace, NULL, match, NULL)


cdef void add_pose(pa_object* found) noexcept nogil:
    cdef Homography placement = get_placement(&found.match)
    found.angle, found.scale = angle_and_scale(placement.m, found.match.centre[0],
                                               found.match.centre[1])


cdef pa_status locate(const pa_gallery* gallery, const pa_picture* picture,
                      const pa_picture* ambient, const pa_workspace* workspace,
                      pa_object* found) noexcept nogil:
    if not found:
        return PA_BAD_ARGUMENT
    cdef pa_status status = consult(gallery, picture, ambient, workspace, NULL, &found.match,
                                    &found.look)
    if status == PA_OK:
        add_pose(found)
    return status


cdef size_t find_workspace_size(const pa_gallery* gallery,
                                const pa_picture* picture) noexcept nogil:
    if not (gallery and has_shape(picture)):
        return 0
    return (<Snapshot>handle_of(gallery).snapshot).finding_workspace_size(picture)


cdef pa_status find(const pa_gallery* gallery, const pa_picture* picture, const pa_picture* ambient,
                    const pa_workspace* workspace, pa_object* objects, int room,
                    int* count) noexcept nogil:
    if not (gallery and has_shape(picture) and count and room >= 0 and (objects or not room)):
        return PA_BAD_ARGUMENT
    cdef size_t size = find_workspace_size(gallery, picture)
    if not size:
        return PA_UNSUPPORTED
    cdef Probe probe
    cdef Report report
    cdef const Found* found
    memset(&report, 0, sizeof(Report))
    cdef pa_status status = admit(gallery, picture, ambient, workspace, size, True, &probe)
    if status != PA_OK:
        return status
    while True:
        status = (<Snapshot>handle_of(gallery).snapshot).find(
            &probe, gallery.min_confidence, workspace, &found, count, &report)
        if not fetch_missing(gallery, status, &report):
            break
    cdef int k
    for k in range(min(count[0], room) if status == PA_OK else 0):
        objects[k].match, objects[k].look = found[k].match, found[k].look
        add_pose(objects + k)
    return status


cdef void offer_recognition(pa_interface* table) noexcept:
    table.gallery_workspace_size, table.score, table.identify = workspace_size, score, identify
    table.locate, table.find_workspace_size, table.find = locate, find_workspace_size, find
