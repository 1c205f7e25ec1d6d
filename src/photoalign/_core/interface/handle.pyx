"""A gallery as C holds it, and what it asks of every probe."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF, Py_XDECREF

from photoalign._core.interface.checking cimport check_probe, check_workspace
from photoalign._core.pose.geometry_table cimport GeometryTable
from photoalign._core.snapshot cimport Snapshot, in_proportion
from photoalign._core.types cimport PA_OK, PA_WRONG_SHAPE


cdef extern from * nogil:
    enum: __ATOMIC_ACQ_REL
    int __atomic_add_fetch(int*, int, int)


cdef class Owner:
    """Keeps alive all that a handle points to."""

    cdef Handle handle
    cdef tuple kept

    def __cinit__(self, Snapshot snapshot not None, GeometryTable geometry not None, inspector,
                  list labels, float min_confidence):
        cdef const char** texts = <const char**>PyMem_Malloc(len(labels) * sizeof(char*))
        if not texts:
            raise MemoryError
        self.kept = snapshot, geometry, inspector, labels
        self.handle = Handle(
            pa_gallery(snapshot.classes, texts, snapshot.frame_height, snapshot.frame_width,
                       snapshot.any_shape, min_confidence),
            1, <PyObject*>snapshot, <PyObject*>geometry, NULL, <PyObject*>self)
        if inspector is not None:
            self.handle.inspector = <PyObject*>inspector
        cdef bytes label
        for k, label in enumerate(labels):
            texts[k] = label

    def __dealloc__(self):
        PyMem_Free(<void*>self.handle.shown.labels)


# The core knows nothing of files or of Gallery, so the package hands these in.
cdef object load_file, freeze_gallery


cdef const pa_gallery* shared(object gallery, bint inspecting) except NULL:
    if <PyObject*>gallery == NULL:
        raise ValueError("gallery is NULL")
    cdef Owner owner = Owner(*freeze_gallery(gallery, inspecting))
    Py_INCREF(owner)
    return &owner.handle.shown


cdef object loaded(const char* path):
    if not path:
        raise ValueError("path is NULL")
    return load_file(<bytes>path)


cdef const pa_gallery* share_gallery(object gallery) except NULL:
    return shared(gallery, False)


cdef const pa_gallery* share_for_inspection(object gallery) except NULL:
    return shared(gallery, True)


cdef const pa_gallery* load_gallery(const char* path) except NULL:
    return shared(loaded(path), False)


cdef const pa_gallery* load_for_inspection(const char* path) except NULL:
    return shared(loaded(path), True)


cdef void retain_gallery(const pa_gallery* gallery) noexcept nogil:
    if gallery:
        __atomic_add_fetch(&(<Handle*>gallery).references, 1, __ATOMIC_ACQ_REL)


cdef void release_gallery(const pa_gallery* gallery) noexcept nogil:
    if gallery and __atomic_add_fetch(&(<Handle*>gallery).references, -1, __ATOMIC_ACQ_REL) == 0:
        with gil:
            Py_XDECREF((<Handle*>gallery).owner)


cdef pa_status admit(const pa_gallery* gallery, const pa_picture* picture,
                     const pa_picture* ambient, const pa_workspace* workspace, size_t size,
                     bint any_shape, Probe* probe) noexcept nogil:
    """Check a call that needs `size` bytes, and fill `probe`. With `any_shape`, none is wrong."""
    cdef pa_status status = check_probe(picture, ambient, probe) or check_workspace(workspace, size)
    if status != PA_OK or any_shape or gallery.any_shape:
        return status
    cdef bint fits = in_proportion(picture.height, picture.width, gallery.height, gallery.width)
    return PA_OK if fits else PA_WRONG_SHAPE


cdef void offer_handles(pa_interface* table, load, freeze) noexcept:
    global load_file, freeze_gallery
    load_file, freeze_gallery = load, freeze
    table.load_gallery, table.share_gallery = load_gallery, share_gallery
    table.load_for_inspection = load_for_inspection
    table.share_for_inspection = share_for_inspection
    table.retain_gallery, table.release_gallery = retain_gallery, release_gallery
