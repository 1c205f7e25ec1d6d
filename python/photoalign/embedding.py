"""The Python side of the C interface: where its header is, and the capsule that C code imports."""

import os
lazy from importlib.resources import files

from ._core.interface.table import capsule
from ._core.pose.geometry_table import GeometryTable
from ._core.snapshot import Snapshot
from ._types import Label
from .gallery import Gallery

type _Frozen = tuple[Snapshot, GeometryTable, object, list[bytes], float]


def get_include() -> str:
    """The folder that holds photoalign.h and photoalign.pxd, for a C or Cython compiler.

    Examples
    --------
    >>> import os
    >>> sorted(os.listdir(pa.get_include()))
    ['photoalign.h', 'photoalign.pxd']
    """
    # By way of the header, because an editable install maps files, not folders.
    return os.path.dirname(str(files("photoalign") / "include" / "photoalign.h"))  # noqa: PTH120


def _load(path: bytes) -> Gallery:
    return Gallery.load(os.fsdecode(path))


def _freeze(gallery: Gallery, inspecting: bool) -> _Frozen:
    """All that C needs of a gallery. Only a large one leaves anything to be fetched."""
    if not isinstance(gallery, Gallery):
        raise ValueError(f"gallery is a {type(gallery).__name__}; give a photoalign.Gallery")
    return gallery._afresh(lambda: _frozen(gallery, inspecting))


def _frozen(gallery: Gallery, inspecting: bool) -> _Frozen:
    index = gallery._snapshot()
    if (snapshot := index.scorer.snapshot) is None:
        raise ValueError(
            f"the gallery's method is {gallery.method.name!r}; C can use 'local' and 'ransac'"
        )
    if inspecting and gallery.descriptor != "builtin":
        raise ValueError(f"the gallery's descriptor is {gallery.descriptor!r}; C needs 'builtin'")
    if inspecting:
        snapshot.complete()
    else:
        snapshot.fetch_ahead()
    labels = [_c_string(label) for label in index.labels]
    inspector = index.load_inspector() if inspecting else None
    return snapshot, index.builder.table, inspector, labels, gallery.min_confidence


def _c_string(label: Label) -> bytes:
    if "\0" in str(label):
        raise ValueError(f"label {label!r} holds a null character, which would end it early in C")
    return str(label).encode(errors="surrogateescape")


_INTERFACE = capsule(_load, _freeze)
