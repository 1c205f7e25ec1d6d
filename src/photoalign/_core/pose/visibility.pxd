from photoalign._core.pose.geometry_table cimport GeometryTable
from photoalign._core.prepare cimport Probe
from photoalign._core.types cimport pa_object, pa_picture, pa_pose, pa_status, pa_workspace


cdef size_t get_pose_workspace_size(const pa_picture* image, int count) noexcept nogil
cdef pa_status measure_poses(GeometryTable table, const Probe* probe, const pa_object* objects,
                             int count, const pa_workspace* workspace,
                             pa_pose* poses) noexcept nogil
