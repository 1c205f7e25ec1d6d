from photoalign._core.types cimport pa_workspace


cdef extern from * nogil:
    """
    /* To AddressSanitizer a workspace is one block, unless the gaps in it are poisoned. They
     * also keep it out of NumPy's cache of small blocks, which would hand the poison on. */
    #if defined(__SANITIZE_ADDRESS__)
    #include <sanitizer/asan_interface.h>
    #define PA_GAP 1024
    #else
    #define ASAN_POISON_MEMORY_REGION(start, size)
    #define ASAN_UNPOISON_MEMORY_REGION(start, size)
    #define PA_GAP 0
    #endif
    """
    enum: PA_GAP
    void ASAN_POISON_MEMORY_REGION(void* start, size_t size)
    void ASAN_UNPOISON_MEMORY_REGION(void* start, size_t size)


cdef struct Arena:
    # Hands out a workspace piece by piece. Without memory it only adds up the sizes, so the
    # function that lays out a call's buffers also measures them.
    char* memory
    size_t used
    const volatile int* cancel


cdef inline Arena measuring() noexcept nogil:
    # Starts one cache line in: room for `opened` to align the workspace.
    return Arena(NULL, 64, NULL)


cdef inline Arena opened(const pa_workspace* workspace) noexcept nogil:
    return Arena(<char*>workspace.memory, -<size_t>workspace.memory % 64, workspace.cancel)


cdef inline void* take(Arena* arena, size_t size) noexcept nogil:
    cdef size_t start = arena.used
    size = (size + 63) // 64 * 64
    arena.used += size + PA_GAP
    if not arena.memory:
        return NULL
    ASAN_UNPOISON_MEMORY_REGION(arena.memory + start, size)
    ASAN_POISON_MEMORY_REGION(arena.memory + start + size, PA_GAP)
    return arena.memory + start


cdef inline pa_workspace take_workspace(Arena* arena, size_t size) noexcept nogil:
    return pa_workspace(take(arena, size), size, arena.cancel)


cdef inline float* take_floats(Arena* arena, size_t count) noexcept nogil:
    return <float*>take(arena, count * sizeof(float))


cdef inline int* take_ints(Arena* arena, size_t count) noexcept nogil:
    return <int*>take(arena, count * sizeof(int))


cdef inline bint raised(const volatile int* cancel) noexcept nogil:
    return cancel != NULL and cancel[0] != 0


cdef class Cancel:
    cdef int flag


cdef pa_workspace thread_workspace(size_t size) except *
cdef Arena lent(size_t size) except *
