from libc.stdint cimport int8_t

from photoalign._core.features.patch_descriptors cimport LEVELS, Grid
from photoalign._core.retrieval.inverted_index cimport KeypointIndex
from photoalign._core.views.view_model cimport Look, View


cdef enum:
    MOST_LISTED = 128  # looks of a narrowed table


cdef struct Group:
    # The looks that share a view.
    const View* view
    const Look** looks
    const int* numbers  # their places in the table
    int count


cdef struct LookTable:
    int classes, count
    const Look** looks
    const int* owners  # each look's class
    # The looks that are searched: all of them, unless the table has been narrowed.
    const int* numbers
    int listed
    Group* groups
    int group_count
    const KeypointIndex* index  # NULL if there are too few to need one
    const int8_t* signatures  # side by side
    int* duplicate_counts  # a memo of two per look, shared by all threads; zero until asked for
    bint anchored[2]  # whether any look has an anchor of each kind
    bint scattered  # whether most looks are
    Grid largest[<int>LEVELS]


cdef struct NarrowedTable:
    LookTable table
    Group groups[MOST_LISTED]
    const Look* looks[MOST_LISTED]
    int numbers[MOST_LISTED]


cdef inline bint is_narrowed(const LookTable* table) noexcept nogil:
    return table.listed < table.count


cdef inline int look_within_class(const LookTable* table, int number) noexcept nogil:
    cdef int first = number
    while first and table.owners[first - 1] == table.owners[number]:
        first -= 1
    return number - first


cdef bint has_view(const Look* look, const View* view) noexcept nogil
cdef const LookTable* narrow(const LookTable* table, int* numbers, int count,
                             NarrowedTable* room) noexcept nogil


cdef class Table:
    cdef LookTable data
    cdef KeypointIndex index
    cdef list models, arrays

    cdef void* allocate(self, size_t size) except NULL
