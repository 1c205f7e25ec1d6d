"""photoalign.h through ctypes, which releases the GIL for a call and checks nothing."""

import ctypes
from contextlib import contextmanager
from ctypes import (
    POINTER,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_size_t,
    c_ssize_t,
    c_uint64,
    c_void_p,
)

import numpy as np

from photoalign.embedding import _INTERFACE

OK, NOT_FINITE, WRONG_SHAPE, DEGENERATE, NO_ROOM, CANCELLED, INCOMPLETE, BAD_ARGUMENT = range(8)
UNSUPPORTED = 8
REASONS = ["sound", "defect", "unknown", "other", "unreadable", "misplaced"]
KINDS = ["dark", "bright", "texture"]
ELEMENTS = [np.uint8, np.uint16, np.float32]
UINT8_SRGB, UINT8_LINEAR = 3, 4


def struct(**fields):
    return type("Struct", (ctypes.Structure,), {"_fields_": list(fields.items())})


def ints(*names):
    return dict.fromkeys(names, c_int)


Picture = struct(
    data=c_void_p, **ints("element", "height", "width", "channels"), strides=c_ssize_t * 3
)
Basis = struct(images=c_void_p, **ints("height", "width"))
Rows = struct(data=c_void_p, row_stride=c_ssize_t)
Workspace = struct(memory=c_void_p, size=c_size_t, cancel=POINTER(c_int))
Options = struct(
    threshold=c_float, saturation=c_float, **ints("trials", "exhaustive"), seed=c_uint64
)
Fit = struct(coefficients=c_float * 3, rounds=c_int, support=c_ssize_t)
Match = struct(
    count=c_int,
    candidates=c_int * 5,
    scores=c_float * 5,
    **ints("nearest", "known", "ambiguous"),
    confidence=c_float,
    detail=c_float * 4,
    placement=c_float * 9,
    centre=c_float * 2,
)
Object = struct(match=Match, look=c_int, angle=c_double, scale=c_double)
Pose = struct(**dict.fromkeys(["x", "y", "angle", "scale", "visible_fraction"], c_double))
Region = struct(box=c_int * 4, **ints("area", "kind"), score=c_float)
Verdict = struct(reason=c_int, score=c_float, piece=Object, count=c_int, regions=Region * 256)
Gallery = struct(
    classes=c_int,
    labels=POINTER(c_char_p),
    **ints("height", "width", "any_shape"),
    min_confidence=c_float,
)


def nogil(result, *arguments):
    """A function type whose structs are passed by pointer."""
    types = (POINTER(a) if issubclass(a, ctypes.Structure) else a for a in arguments)
    return ctypes.CFUNCTYPE(result, *types)


Alignment = nogil(c_int, Picture, Picture, Basis, Options, Workspace, Fit, Rows)
Load = ctypes.PYFUNCTYPE(POINTER(Gallery), c_char_p)
Share = ctypes.PYFUNCTYPE(POINTER(Gallery), ctypes.py_object)
Interface = struct(
    **ints("version_major", "version_minor"),
    describe=nogil(c_char_p, c_int),
    synthesize=nogil(c_int, Basis, c_void_p, Rows),
    solve=nogil(c_int, c_void_p, c_void_p, c_void_p),
    align_workspace_size=nogil(c_size_t, Picture, Options),
    align=Alignment,
    refine=Alignment,
    load_gallery=Load,
    share_gallery=Share,
    retain_gallery=nogil(None, Gallery),
    release_gallery=nogil(None, Gallery),
    gallery_workspace_size=nogil(c_size_t, Gallery, Picture),
    score=nogil(c_int, Gallery, Picture, Picture, Workspace, c_void_p),
    identify=nogil(c_int, Gallery, Picture, Picture, Workspace, Match),
    locate=nogil(c_int, Gallery, Picture, Picture, Workspace, Object),
    find_workspace_size=nogil(c_size_t, Gallery, Picture),
    find=nogil(c_int, Gallery, Picture, Picture, Workspace, Object, c_int, POINTER(c_int)),
    load_for_inspection=Load,
    share_for_inspection=Share,
    inspect_workspace_size=nogil(c_size_t, Gallery, Picture),
    inspect=nogil(c_int, Gallery, Picture, Picture, c_int, Object, Workspace, Verdict, Rows),
    pose_workspace_size=nogil(c_size_t, Gallery, Picture, c_int),
    measure_poses=nogil(c_int, Gallery, Picture, Picture, Object, c_int, Workspace, Pose),
)
_open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
table = Interface.from_address(_open_capsule(_INTERFACE, b"photoalign.embedding._INTERFACE"))


def viewing(array, kind, *fields):
    """A struct that points to the array, and keeps it alive."""
    view = kind(array.ctypes.data, *fields)
    view.array = array
    return view


def picture(image):
    if image is None:
        return None
    image = np.atleast_3d(image)
    return viewing(image, Picture, ELEMENTS.index(image.dtype), *image.shape, image.strides)


def basis(images):
    return viewing(np.ascontiguousarray(images), Basis, *images.shape[1:])


def rows(image):
    return viewing(image, Rows, image.strides[0])


def workspace(size):
    """Exactly that size, misaligned, and full of NaN."""
    return viewing(np.full(size + 1, 0xFF, np.uint8)[1:], Workspace, size)


@contextmanager
def shared(gallery, share=table.share_gallery):
    handle = share(gallery)
    yield handle
    table.release_gallery(handle)


def arguments(handle, image, ambient=None, size=table.gallery_workspace_size):
    """Those that the entries for a gallery begin with."""
    probe = picture(image)
    return [handle, probe, picture(ambient), workspace(size(handle, probe))]


def described(handle, found):
    """A pa_object in the form of `described_match`."""
    match, labels = found.match, handle.contents.labels
    label = labels[match.nearest].decode() if match.known else "None"
    pose = match.placement[:], tuple(match.centre), found.angle, found.scale
    return label, match.confidence, found.look, *pose


def described_match(match):
    at = match.placement
    pose = at.matrix.ravel().tolist(), at.centre, at.angle, at.scale
    return str(match.label), match.confidence, match.look, *pose
