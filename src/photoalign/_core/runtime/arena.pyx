"""Scratch memory for calls from Python: one buffer per thread, with that thread's cancel flag."""

import threading

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc


cdef class Cancel:
    """A flag that ends the compiled calls of every thread that obeys it."""

    def set(self):
        self.flag = 1

    def is_set(self):
        return self.flag != 0

    def obey(self):
        """Make the calling thread's compiled calls watch this flag."""
        own_scratch().cancel = self


cdef class Scratch:
    cdef void* memory
    cdef size_t size
    cdef Cancel cancel

    def __dealloc__(self):
        PyMem_RawFree(self.memory)


cdef object per_thread = threading.local()


cdef Scratch own_scratch():
    try:
        return per_thread.scratch
    except AttributeError:
        per_thread.scratch = Scratch()
        return per_thread.scratch


cdef pa_workspace thread_workspace(size_t size) except *:
    """Lend the calling thread's buffer, grown to `size`, until that thread asks again."""
    cdef Scratch scratch = own_scratch()
    if scratch.size < size:
        PyMem_RawFree(scratch.memory)
        scratch.memory = PyMem_RawMalloc(size)
        scratch.size = size if scratch.memory else 0
        if not scratch.memory:
            raise MemoryError(f"no room for a workspace of {size} bytes")
    cdef const volatile int* cancel = NULL
    if scratch.cancel is not None:
        cancel = &scratch.cancel.flag
    return pa_workspace(scratch.memory, scratch.size, cancel)


cdef Arena lent(size_t size) except *:
    """The same, opened."""
    cdef pa_workspace workspace = thread_workspace(size)
    return opened(&workspace)
