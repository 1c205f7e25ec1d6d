from photoalign._core.types cimport pa_interface


cdef void register_pose_entries(pa_interface* table) noexcept
