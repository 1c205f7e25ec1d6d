"""The table of include/photoalign.h, in the capsule that `pa_import` opens."""

from cpython.pycapsule cimport PyCapsule_New

from photoalign._core.interface.alignment cimport offer_alignment
from photoalign._core.interface.handle cimport offer_handles
from photoalign._core.interface.poses cimport register_pose_entries
from photoalign._core.interface.recognition cimport offer_recognition
from photoalign._core.interface.verdicts cimport offer_verdicts
from photoalign._core.types cimport (
    PA_BAD_ARGUMENT, PA_CANCELLED, PA_DEGENERATE, PA_INCOMPLETE, PA_NO_ROOM, PA_NOT_FINITE, PA_OK,
    PA_UNSUPPORTED, PA_VERSION_MAJOR, PA_VERSION_MINOR, PA_WRONG_SHAPE, pa_interface, pa_status,
)

cdef pa_interface table


cdef const char* describe(pa_status status) noexcept nogil:
    if status == PA_OK:
        return "no error"
    if status == PA_NOT_FINITE:
        return "the input holds NaN or infinite values"
    if status == PA_WRONG_SHAPE:
        return "the picture's shape does not fit the gallery, the basis or the ambient"
    if status == PA_DEGENERATE:
        return "the pixels do not determine the light"
    if status == PA_NO_ROOM:
        return "the workspace is too small"
    if status == PA_CANCELLED:
        return "the call was cancelled"
    if status == PA_INCOMPLETE:
        return "the gallery's file no longer holds a class that was needed; load it again"
    if status == PA_BAD_ARGUMENT:
        return "a pointer is null, or a size, stride, element type or option is out of range"
    if status == PA_UNSUPPORTED:
        return "the gallery's method cannot find, or the handle was not made for inspection"
    return "unknown status"


def capsule(load, freeze):
    """`load` opens a gallery file. `freeze` gives all that a handle keeps of a gallery."""
    table.version_major, table.version_minor = PA_VERSION_MAJOR, PA_VERSION_MINOR
    table.describe = describe
    offer_alignment(&table)
    offer_handles(&table, load, freeze)
    offer_recognition(&table)
    offer_verdicts(&table)
    register_pose_entries(&table)
    return PyCapsule_New(&table, "photoalign.embedding._INTERFACE", NULL)
