from photoalign._core.kernels cimport pa_plane
from photoalign._core.runtime.arena cimport Arena, take_floats


cdef enum:
    PADDING = 64  # floats that the vector loops may access past the end of a plane


cdef inline pa_plane make_shape(int height, int width) noexcept nogil:
    return pa_plane(NULL, height, width, width)


cdef inline Py_ssize_t count_pixels(pa_plane plane) noexcept nogil:
    return <Py_ssize_t>plane.height * plane.width


cdef inline pa_plane get_layer(pa_plane stack, int index) noexcept nogil:
    # A stack is a plane that further planes of its shape follow without a gap.
    stack.data += index * count_pixels(stack)
    return stack


cdef inline pa_plane allocate_planes(Arena* arena, pa_plane shape, int count) noexcept nogil:
    shape.data = take_floats(arena, count * count_pixels(shape) + PADDING)
    return shape


cdef inline pa_plane view_as(pa_plane buffer, pa_plane shape) noexcept nogil:
    shape.data = buffer.data
    return shape


cdef void copy_plane(pa_plane source, pa_plane out) noexcept nogil
cdef void fill_plane(pa_plane plane, float value) noexcept nogil
cdef void scale_plane(pa_plane plane, float factor) noexcept nogil
cdef void add_scaled(pa_plane plane, float factor, pa_plane other) noexcept nogil
cdef void multiply_planes(pa_plane first, pa_plane second, pa_plane out) noexcept nogil
cdef void threshold_plane(pa_plane plane, float threshold) noexcept nogil
cdef void compute_log(pa_plane plane, float offset, pa_plane out) noexcept nogil
cdef void divide_by_level(pa_plane plane, float level) noexcept nogil
cdef void mix_layers(pa_plane stack, int count, const float* weights, pa_plane out) noexcept nogil
cdef float compute_dot(pa_plane first, pa_plane second) noexcept nogil
cdef float compute_masked_mean(pa_plane plane, pa_plane mask) noexcept nogil
cdef float compute_maximum(pa_plane plane) noexcept nogil
cdef object copy_to_array(pa_plane stack, int count=*)


cdef class PlaneOwner:
    cdef dict arrays

    cdef pa_plane store_plane(self, str name, values) except *
