from photoalign._core.types cimport pa_interface, pa_object


cdef void add_pose(pa_object* found) noexcept nogil
cdef void offer_recognition(pa_interface* table) noexcept
