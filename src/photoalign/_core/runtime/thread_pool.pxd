from photoalign._core.kernels cimport pa_plane
from photoalign._core.runtime.arena cimport Arena, take


cdef enum:
    MOST_WORKERS = 8


# One item of a loop. `worker` is under `team_size()`, and says whose scratch memory to use.
ctypedef void (*Task)(void* job, int item, int worker) noexcept nogil


cdef struct Rows:
    int top, bottom  # the first, and the one after the last


ctypedef void (*BandTask)(void* job, Rows rows, int worker) noexcept nogil


cdef int team_size() noexcept nogil
cdef int idle_workers() noexcept nogil
cdef void parallel_for(Task task, void* job, int count, bint worthwhile=*) noexcept nogil
cdef int band_height(int height, int width) noexcept nogil
cdef void in_bands(BandTask task, void* job, int height, int width) noexcept nogil


cdef inline pa_plane band(pa_plane plane, Rows rows) noexcept nogil:
    return pa_plane(plane.data + rows.top * plane.stride, rows.bottom - rows.top, plane.width,
                    plane.stride)


cdef struct Scratch:
    # The same room for each worker.
    char* memory
    size_t size


cdef inline Scratch take_scratch(Arena* arena, size_t size) noexcept nogil:
    size = (size + 63) // 64 * 64
    return Scratch(<char*>take(arena, size * team_size()), size)


cdef inline void* scratch_of(Scratch scratch, int worker) noexcept nogil:
    return scratch.memory + worker * scratch.size
