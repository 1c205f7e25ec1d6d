"""A Cython module that counts the parts on a belt.

    pip install --no-build-isolation .
"""

from collections import Counter

from libc.stdlib cimport calloc, free, malloc

from photoalign cimport (
    PA_OK, PA_UINT8, pa_gallery, pa_import, pa_interface, pa_match, pa_picture, pa_status,
    pa_workspace,
)

cdef const pa_interface* pa = pa_import()


cdef class Tally:
    """Holds a gallery as it is now. Any number of threads may count at once."""

    cdef const pa_gallery* gallery

    def __cinit__(self, gallery):
        self.gallery = pa.share_gallery(gallery)

    def __dealloc__(self):
        pa.release_gallery(self.gallery)

    def count(self, const unsigned char[:, :, :] frames not None):
        """How many of the (n, h, w) uint8 frames show each label. Strangers count under None."""
        cdef pa_picture picture = pa_picture(
            NULL, PA_UINT8, height=frames.shape[1], width=frames.shape[2], channels=1,
            row_stride=frames.strides[1], column_stride=frames.strides[2], channel_stride=0)
        cdef size_t size = pa.gallery_workspace_size(self.gallery, &picture)
        cdef pa_workspace workspace = pa_workspace(malloc(size), size, NULL)
        cdef int classes = self.gallery.classes
        cdef size_t* counts = <size_t*>calloc(classes + 1, sizeof(size_t))
        cdef pa_status status
        cdef pa_match match
        cdef Py_ssize_t i
        try:
            if not counts or (size and not workspace.memory):
                raise MemoryError
            with nogil:
                for i in range(frames.shape[0]):
                    picture.data = &frames[i, 0, 0]
                    status = pa.identify(self.gallery, &picture, NULL, &workspace, &match)
                    if status != PA_OK:
                        with gil:
                            raise ValueError(f"frame {i}: {pa.describe(status).decode()}")
                    counts[match.nearest if match.known else classes] += 1
            seen = Counter()
            for i in range(classes + 1):
                if counts[i]:
                    seen[self.gallery.labels[i].decode() if i < classes else None] = counts[i]
            return seen
        finally:
            free(counts)
            free(workspace.memory)
