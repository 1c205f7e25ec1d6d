from photoalign._core.kernels cimport pa_plane, pa_taps
from photoalign._core.runtime.thread_pool cimport Scratch
from photoalign._core.types cimport pa_picture, pa_status
from photoalign._core.runtime.arena cimport Arena


cdef enum:
    LUMA = -1  # as a channel: BT.601 luma, or the only channel of a grey picture
    MAX_SPREAD = 4
    # As an element, PA_UINT8_SRGB: bytes that are decoded from sRGB as they are read. Within the
    # core, PA_UINT8 is always linear, and PA_UINT8_LINEAR does not occur.
    SRGB8 = 3


cdef struct Probe:
    pa_picture picture
    pa_picture ambient  # subtracted from the picture, unless its data is NULL


cdef struct Box:
    # A rectangle of a picture, in pixels from its top left corner.
    double top, left, height, width


cdef struct Resizer:
    pa_taps rows, columns
    Scratch strips
    size_t row, narrow, decoded  # the room of a strip's parts


cdef inline Box whole(const pa_picture* picture) noexcept nogil:
    return Box(0, 0, picture.height, picture.width)


cdef float srgb_light(int code) noexcept nogil
cdef bint all_finite(const float* values, Py_ssize_t count) noexcept nogil
cdef void lay_out_resizer(Resizer* resizer, const pa_picture* picture, int height, int width,
                          Arena* arena) noexcept nogil
cdef pa_status prepare(const Probe* probe, Box box, double spread, int channel, Resizer* resizer,
                       const pa_plane* out) noexcept nogil
