from cpython.ref cimport PyObject

from photoalign._core.prepare cimport Probe
from photoalign._core.types cimport pa_gallery, pa_interface, pa_picture, pa_status, pa_workspace
from photoalign._core.runtime.arena cimport Arena, measuring, take_floats, take_workspace


cdef struct Handle:
    pa_gallery shown  # first, so that the caller's pointer is also the handle's
    int references  # counted apart from Python's, which need the GIL
    PyObject* snapshot
    PyObject* geometry
    PyObject* inspector  # NULL unless it was made for inspection
    PyObject* owner


cdef struct Buffers:
    float* scores
    pa_workspace rest


cdef inline Buffers lay_out(const pa_gallery* gallery, size_t rest, Arena* arena) noexcept nogil:
    # A score for each class, and then what the call proper needs.
    cdef float* scores = take_floats(arena, gallery.classes)
    return Buffers(scores, take_workspace(arena, rest))


cdef inline size_t size_with_scores(const pa_gallery* gallery, size_t rest) noexcept nogil:
    cdef Arena arena = measuring()
    lay_out(gallery, rest, &arena)
    return arena.used


cdef inline const Handle* handle_of(const pa_gallery* gallery) noexcept nogil:
    return <const Handle*>gallery


cdef pa_status admit(const pa_gallery* gallery, const pa_picture* picture,
                     const pa_picture* ambient, const pa_workspace* workspace, size_t size,
                     bint any_shape, Probe* probe) noexcept nogil
cdef void offer_handles(pa_interface* table, load, freeze) noexcept
