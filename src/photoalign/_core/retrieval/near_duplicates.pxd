from libc.stdint cimport int8_t

from photoalign._core.retrieval.view_table cimport LookTable


cdef enum:  # how a near duplicate may have lain when it was taught
    SHIFTED
    TURNED


cdef bint are_near_duplicates(const int8_t* first, const int8_t* second) noexcept nogil
cdef int count_near_duplicates(const LookTable* table, int number, int kind) noexcept nogil
