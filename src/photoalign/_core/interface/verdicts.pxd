from photoalign._core.types cimport pa_interface


cdef void offer_verdicts(pa_interface* table) noexcept
