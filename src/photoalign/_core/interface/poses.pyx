"""The C entry that measures each object's origin and visible fraction."""

from photoalign._core.interface.checking cimport has_shape
from photoalign._core.interface.handle cimport admit, handle_of
from photoalign._core.pose.geometry_table cimport GeometryTable
from photoalign._core.pose.visibility cimport get_pose_workspace_size, measure_poses
from photoalign._core.prepare cimport Probe
from photoalign._core.types cimport (
    PA_BAD_ARGUMENT, PA_OK, pa_gallery, pa_object, pa_picture, pa_pose, pa_status, pa_workspace,
)


cdef size_t get_workspace_size(const pa_gallery* gallery, const pa_picture* picture,
                               int count) noexcept nogil:
    if not (gallery and has_shape(picture) and count >= 0):
        return 0
    return get_pose_workspace_size(picture, count)


cdef pa_status measure_checked(const pa_gallery* gallery, const pa_picture* picture,
                               const pa_picture* ambient, const pa_object* objects, int count,
                               const pa_workspace* workspace, pa_pose* poses) noexcept nogil:
    cdef size_t size = get_workspace_size(gallery, picture, count)
    if not size or count and not (objects and poses):
        return PA_BAD_ARGUMENT
    cdef Probe probe
    cdef pa_status status = admit(gallery, picture, ambient, workspace, size, True, &probe)
    if status != PA_OK:
        return status
    return measure_poses(<GeometryTable>handle_of(gallery).geometry, &probe, objects, count,
                         workspace, poses)


cdef void register_pose_entries(pa_interface* table) noexcept:
    table.pose_workspace_size, table.measure_poses = get_workspace_size, measure_checked
