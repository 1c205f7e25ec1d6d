"""Pictures as Python hands them to the core, and the core's statuses as Python's exceptions."""

import numpy as np

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer

from photoalign._core.kernels cimport pa_plane
from photoalign._core.prepare cimport LUMA, SRGB8, Box, Resizer, lay_out_resizer, prepare, whole
from photoalign._core.types cimport (
    PA_CANCELLED, PA_FLOAT32, PA_NOT_FINITE, PA_OK, PA_UINT8, PA_UINT16, pa_element, pa_picture,
)
from photoalign._core.runtime.arena cimport Arena, lent, measuring


cdef pa_picture first_picture(const Py_buffer* stack) noexcept:
    return pa_picture(
        stack.buf, PA_UINT8 if stack.itemsize == 1 else PA_UINT16 if stack.itemsize == 2
        else PA_FLOAT32, <int>stack.shape[1], <int>stack.shape[2], <int>stack.shape[3],
        stack.strides[1], stack.strides[2], stack.strides[3])


cdef class Batch:
    """A checked (n, h, w, channels) array and its one ambient image, as the core sees them.

    With `srgb`, `images` is uint8 and is decoded as it is read. `ambient` is always linear.
    `alpha` is (n, h, w). A fourth channel is ignored.
    """

    def __cinit__(self, images, ambient=None, bint srgb=False, alpha=None):
        PyObject_GetBuffer(images, &self.images, PyBUF_STRIDES)
        if self.images.ndim != 4:
            raise ValueError("a stack of pictures has the wrong number of axes")
        self.count = self.images.shape[0]
        self.first.picture = first_picture(&self.images)
        self.alpha = alpha
        if srgb:
            if self.images.itemsize != 1:
                raise ValueError(f"srgb needs uint8 images, not {images.dtype}")
            self.first.picture.element = <pa_element>SRGB8
        if ambient is not None:
            PyObject_GetBuffer(ambient, &self.ambient, PyBUF_STRIDES)
            self.first.ambient = first_picture(&self.ambient)

    def __dealloc__(self):
        PyBuffer_Release(&self.images)
        PyBuffer_Release(&self.ambient)

    def __len__(self):
        return self.count

    def __getitem__(self, Py_ssize_t index):
        """One of the images, as a batch."""
        images, ambient, srgb, alpha = self.__reduce__()[1]
        return Batch(images[index, None], ambient, srgb,
                     None if alpha is None else alpha[index, None])

    def __reduce__(self):
        ambient = <object>self.ambient.obj if self.first.ambient.data else None
        return Batch, (<object>self.images.obj, ambient, <int>self.first.picture.element == SRGB8,
                       self.alpha)

    def get_codes(self):
        """Return an 8-bit sRGB batch without its decoding, or None for any other batch."""
        if <int>self.first.picture.element != SRGB8 or self.first.ambient.data:
            return None
        return Batch(<object>self.images.obj, alpha=self.alpha)

    @property
    def size(self):
        return self.first.picture.height, self.first.picture.width

    @property
    def coloured(self):
        return self.first.picture.channels > 1

    cdef Probe probe(self, Py_ssize_t index) noexcept nogil:
        cdef Probe probe = self.first
        probe.picture.data = <const char*>probe.picture.data + index * self.images.strides[0]
        return probe


class NotFiniteError(ValueError):
    """The picture at index args[0] of a batch holds NaN or infinity."""


cdef int check(pa_status status, Py_ssize_t index) except -1:
    """Raise for the statuses that checked input can still lead to."""
    if status == PA_NOT_FINITE:
        raise NotFiniteError(index)
    if status == PA_CANCELLED:
        raise InterruptedError
    if status != PA_OK:
        raise RuntimeError(f"the core returned status {status}")
    return 0


def resized(Batch batch, size, box=None, int channel=LUMA):
    """Return the batch as (n, *size) float32. `box` is (top, left, height, width), in pixels."""
    images = np.empty((batch.count, *size), np.float32)
    cdef float[:, :, ::1] out = images
    cdef pa_plane plane = pa_plane(NULL, size[0], size[1], size[1])
    cdef Probe probe = batch.first
    cdef Box part = whole(&probe.picture) if box is None else Box(box[0], box[1], box[2], box[3])

    cdef Resizer resizer
    cdef Arena arena = measuring()
    lay_out_resizer(&resizer, &probe.picture, plane.height, plane.width, &arena)
    arena = lent(arena.used)
    lay_out_resizer(&resizer, &probe.picture, plane.height, plane.width, &arena)

    cdef Py_ssize_t i
    cdef pa_status status
    for i in range(batch.count):
        with nogil:
            probe, plane.data = batch.probe(i), &out[i, 0, 0]
            status = prepare(&probe, part, 1, channel, &resizer, &plane)
        check(status, i)
    return images
