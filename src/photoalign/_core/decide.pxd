from photoalign._core.types cimport pa_match


cdef int top(const float* scores, int classes, int most, int* best) noexcept nogil
cdef void rank(const float* scores, int classes, pa_match* match) noexcept nogil
cdef void promote(pa_match* match, int number, const float* scores) noexcept nogil
cdef void settle(pa_match* match, float confidence, float min_confidence) noexcept nogil
cdef void decide_by_margin(const float* scores, int classes, float floor, float ceiling,
                           float min_confidence, pa_match* match) noexcept nogil
cdef void place_in_frame(pa_match* match, int frame_height, int frame_width, int height,
                         int width) noexcept nogil
cdef tuple described(const pa_match* match, int look, list labels)
