"""All the looks of a gallery, numbered, and grouped by view so that they can share features."""

import numpy as np

from libc.string cimport memcmp, memcpy

from photoalign._core.retrieval.inverted_index cimport build_index
from photoalign._core.views.view_model cimport SIGNATURE, Model

cdef enum:
    INDEXED = 256  # looks, from which the index is quicker than comparing every keypoint


cdef bint has_view(const Look* look, const View* view) noexcept nogil:
    return memcmp(&look.view, view, sizeof(View)) == 0


cdef const LookTable* narrow(const LookTable* table, int* numbers, int count,
                             NarrowedTable* room) noexcept nogil:
    """A table in which only some looks are searched. `numbers` may repeat, and is overwritten."""
    cdef LookTable* narrowed = &room.table
    cdef Group* group
    cdef int i, k, rest, listed = 0
    narrowed[0] = table[0]
    narrowed.numbers, narrowed.groups = &room.numbers[0], &room.groups[0]
    narrowed.group_count, narrowed.index = 0, NULL
    while count:
        group, rest = narrowed.groups + narrowed.group_count, 0
        group[0] = Group(&table.looks[numbers[0]].view, &room.looks[listed],
                         &room.numbers[listed], 0)
        for k in range(count):
            if not has_view(table.looks[numbers[k]], group.view):
                numbers[rest], rest = numbers[k], rest + 1
                continue
            i = 0
            while i < group.count and group.numbers[i] != numbers[k]:
                i += 1
            room.looks[listed + i], room.numbers[listed + i] = table.looks[numbers[k]], numbers[k]
            group.count += i == group.count
        count, listed = rest, listed + group.count
        narrowed.group_count += 1
    narrowed.listed = listed
    return narrowed


cdef class Table:
    """`classes` lists each class's models, one per look. A free search wants them `indexed`."""

    def __init__(self, list classes, bint indexed):
        self.models, self.arrays = [model for models in classes for model in models], []
        cdef dict members = {}
        cdef int k = 0, owner, level, filled = 0, count = len(self.models)
        cdef const Look** looks = <const Look**>self.allocate(2 * count * sizeof(Look*))
        cdef int* owners = <int*>self.allocate(4 * count * sizeof(int))
        cdef int8_t* signatures = <int8_t*>self.allocate(<size_t>count * SIGNATURE)
        cdef Model model
        for owner, models in enumerate(classes):
            for model in models:
                looks[k], owners[k] = &model.data, owner
                memcpy(signatures + <size_t>k * SIGNATURE, model.data.signature, SIGNATURE)
                members.setdefault(model.key, []).append(k)
                k += 1

        cdef LookTable* table = &self.data
        cdef Group* group = <Group*>self.allocate(len(members) * sizeof(Group))
        cdef int* numbers = owners + count
        cdef Grid grid
        table.classes, table.count, table.looks, table.owners = len(classes), count, looks, owners
        table.groups, table.group_count = group, len(members)
        table.signatures, table.duplicate_counts = signatures, numbers + count
        table.numbers, table.listed = numbers, count
        if indexed and count > INDEXED:
            self.arrays += build_index(self.models, &self.index)
            table.index = &self.index
        cdef int scattered = 0
        for k in range(count):
            scattered += looks[k].scattered
            table.anchored[0] |= looks[k].anchors[0].spectrum != NULL
            table.anchored[1] |= looks[k].anchors[1].spectrum != NULL
        table.scattered = 2 * scattered > count
        for shared in members.values():
            k = shared[0]
            group[0] = Group(&looks[k].view, looks + count + filled, numbers + filled, len(shared))
            for k in shared:
                looks[count + filled], numbers[filled] = looks[k], k
                filled += 1
            for level in range(<int>LEVELS):
                grid = group.view.grids[level]
                table.largest[level] = Grid(max(grid.rows, table.largest[level].rows),
                                            max(grid.columns, table.largest[level].columns))
            group += 1

    cdef void* allocate(self, size_t size) except NULL:
        """Zeros that last as long as the table."""
        cdef double[::1] room = np.zeros(size // sizeof(double) + 1)
        self.arrays.append(room)
        return &room[0]
