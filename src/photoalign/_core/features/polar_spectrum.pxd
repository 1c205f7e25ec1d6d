from photoalign._core.kernels cimport PA_HARMONICS


cdef enum:
    RINGS = 24
    SPECTRUM = RINGS * 4 * PA_HARMONICS  # floats: two signals a ring, each with complex harmonics


cdef struct Turn:
    float score
    float angle, zoom


cdef void polar_transform(const float** planes, int side, float x, float y,
                          float* spectrum) noexcept nogil
cdef Turn best_turn(const float* probe, const float* model) noexcept nogil
