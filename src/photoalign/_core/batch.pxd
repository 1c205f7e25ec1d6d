from cpython.buffer cimport Py_buffer

from photoalign._core.prepare cimport Probe
from photoalign._core.types cimport pa_status


cdef class Batch:
    cdef Py_buffer images, ambient
    cdef Probe first
    cdef Py_ssize_t count
    cdef readonly object alpha

    cdef Probe probe(self, Py_ssize_t index) noexcept nogil


cdef int check(pa_status status, Py_ssize_t index) except -1
