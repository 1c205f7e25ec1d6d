from libc.stdint cimport uint32_t, uint64_t


cdef inline uint32_t draw(uint64_t seed, uint64_t index) noexcept nogil:
    # Output `index` of SplitMix64 (Steele, Lea and Flood 2014). The stream has no state, so a draw
    # depends on neither thread nor batch.
    cdef uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return <uint32_t>((z ^ (z >> 31)) >> 32)


cdef inline int below(uint32_t random, int bound) noexcept nogil:
    return <int>((<uint64_t>random * <uint64_t>bound) >> 32)


cdef void scatter(uint64_t seed, int pixels, int count, int* order) noexcept nogil
