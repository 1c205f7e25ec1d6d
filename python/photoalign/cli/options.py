"""Arguments that several of the recognition commands take."""

import os
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .._types import Label
from ..gallery import Gallery
from ..images import Decoded, Page, Transfer, image_files, pictures_in
from ..images.sources import read_once
from ..methods import METHODS
from ..methods.protocol import PlacementMode


class Where(StrEnum):
    fixed = "fixed"
    near = "near"
    turn = "turn"
    free = "free"

    @property
    def mode(self) -> PlacementMode:
        return self.value


class TransferChoice(StrEnum):
    linear = "linear"
    srgb = "srgb"


def get_transfer(choice: TransferChoice | None) -> Transfer | None:
    return None if choice is None else choice.value


def opened(
    path: Path,
    placement: Where | None,
    threads: int | None = None,
    min_confidence: float | None = None,
) -> Gallery:
    gallery = Gallery.load(path, placement=placement.mode if placement else None, threads=threads)
    if min_confidence is not None:
        gallery.min_confidence = min_confidence
    return gallery


def require_finding(gallery: Gallery, path: Path) -> None:
    if not gallery.method.registers:
        raise ValueError(f"{path} uses the method {gallery.method.name}; only local finds")


GalleryFile = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery file.")]
MethodName = Annotated[
    str | None,
    typer.Option("--method", metavar="NAME", help=f"{', '.join(METHODS)}. [default: local]"),
]
Placement = Annotated[
    Where | None,
    typer.Option(
        case_sensitive=False,
        help="How far to search for the object. [default: the gallery's, or free]",
    ),
]
MinConfidence = Annotated[
    float | None,
    typer.Option(help="From which an object is named, 0 to 1. [default: the gallery's]"),
]
PixelSize = Annotated[
    float | None,
    typer.Option(
        metavar="MM", help="A pixel's side, to give millimetres without a calibrated camera."
    ),
]
Ambient = Annotated[
    Path | None, typer.Option(help="A picture taken with the lamps off, to subtract.")
]
TransferOption = Annotated[
    TransferChoice | None,
    typer.Option(
        case_sensitive=False,
        help="How the files encode light. [default: by tags; untagged 8-bit is srgb to local]",
    ),
]


def files_in(
    paths: list[Path], on_error: Callable[[ValueError], object] | None = None
) -> list[Path | Page]:
    """The given files and the pictures in the given folders, with each page of a TIFF file.

    A folder without pictures is an error, which is raised unless `on_error` takes it.
    """
    files = []
    for path in paths:
        is_folder = os.path.isdir(path)  # noqa: PTH112 (the method raises if it is out of reach)
        files += (found := image_files(path, recursive=True) if is_folder else [path])
        if not found:
            error = ValueError(f"{path} holds no pictures")
            if on_error is None:
                raise error
            on_error(error)
    return pictures_in(files)


def dark_frame(ambient: Path | None, transfer: Transfer | None) -> Decoded | None:
    """The ambient image, read once and not for each probe."""
    return None if ambient is None else read_once(ambient, transfer)


def select_label(gallery: Gallery, name: str | None) -> Label:
    """Return the label that --label names, or else the gallery's only one."""
    if name is None and len(gallery) != 1:
        raise ValueError(f"the gallery has {len(gallery)} objects; say which with --label")
    return gallery.labels[0] if name is None else label_named(gallery, name)


def label_named(gallery: Gallery, name: str) -> Label:
    """The label that a typed name stands for; it may be an int in the gallery."""
    for label in (name, *gallery.labels):
        if label in gallery and str(label) == name:
            return label
    raise ValueError(f"label {name!r} is not enrolled; `photoalign info` lists those that are")
