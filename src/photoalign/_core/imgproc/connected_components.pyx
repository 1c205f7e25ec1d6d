"""Connected components of a thresholded plane, one flood fill at a time."""

from photoalign._core.imgproc.planes cimport count_pixels
from photoalign._core.runtime.arena cimport take_ints

cdef enum:
    BLOCK_SIZE = 32


cdef LabelGrid allocate_label_grid(Arena* arena, pa_plane shape) noexcept nogil:
    cdef int* labels = take_ints(arena, count_pixels(shape))
    return LabelGrid(labels, take_ints(arena, count_pixels(shape)), shape.height, shape.width)


cdef void mark_foreground(LabelGrid* grid, pa_plane plane, float factor) noexcept nogil:
    """Give the grid the plane's shape, with UNVISITED where factor * value exceeds 1."""
    cdef int* labels = grid.labels
    cdef Py_ssize_t i
    grid.height, grid.width = plane.height, plane.width
    for i in range(count_pixels(plane)):
        labels[i] = -(factor * plane.data[i] > 1)


cdef int find_unvisited(const LabelGrid* grid, int start) noexcept nogil:
    """Return the index of the first UNVISITED pixel from `start` on, or -1."""
    cdef int k, sign_bits, size = grid.height * grid.width
    while start + BLOCK_SIZE <= size:
        sign_bits = 0
        for k in range(BLOCK_SIZE):
            sign_bits |= grid.labels[start + k]
        if sign_bits < 0:
            break
        start += BLOCK_SIZE
    while start < size and grid.labels[start] != UNVISITED:
        start += 1
    return start if start < size else -1


cdef int fill_component(const LabelGrid* grid, int seed, int label, int max_gap) noexcept nogil:
    """Label the pixels joined to `seed` by steps of up to `max_gap`, and return their count."""
    cdef int i, x, y, index, row, radius, visited = 0, count = 1, width = grid.width
    cdef int* labels = grid.labels
    labels[seed], grid.members[0] = label, seed
    while visited < count:
        i, visited = grid.members[visited], visited + 1
        y, x, radius = i // width, i % width, max_gap
        if (0 < x < width - 1 and 0 < y < grid.height - 1 and labels[i - 1] and labels[i + 1]
                and labels[i - width] and labels[i + width]):
            radius = 1  # only boundary pixels can bridge a gap
        for row in range(max(y - radius, 0), min(y + radius + 1, grid.height)):
            for index in range(row * width + max(x - radius, 0),
                               row * width + min(x + radius + 1, width)):
                if labels[index] == UNVISITED:
                    labels[index], grid.members[count], count = label, index, count + 1
    return count
