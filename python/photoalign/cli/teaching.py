"""The options that say how objects are taught, which enroll and evaluate share."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from .._threads import thread_count
from .._types import Label, Point
from ..gallery import Gallery
from ..images import Decoded, Images, ImagesLike, Page, Transfer, as_images
from ..methods.background import held_few
from ..methods.protocol import MEGAPIXELS, DescriptorName
from .console import Threads, complain
from .options import Ambient, Placement, TransferOption, Where, dark_frame, files_in, get_transfer
lazy from ..datasets import ObjectFiles

type Files = Sequence[Path | Page]


class DescriptorChoice(StrEnum):
    builtin = "builtin"
    dinov2 = "dinov2"


OneLabel = Annotated[
    str | None,
    typer.Option("--label", help="FOLDER holds the pictures of one object, with this label."),
]
MaskFile = Annotated[
    Path | None, typer.Option("--mask", help="A picture that is white where the object is.")
]
IgnoreFile = Annotated[
    Path | None,
    typer.Option("--ignore", help="A picture that is white on what inspection must let differ."),
]
Megapixels = Annotated[
    float | None,
    typer.Option(
        help=f"What is kept of an object's pictures, for inspection. [default: {MEGAPIXELS:g}]"
    ),
]
DescriptorOption = Annotated[
    DescriptorChoice | None,
    typer.Option(
        case_sensitive=False,
        help="Inspection's features; dinov2 needs the extra of that name. [default: builtin]",
    ),
]
Background = Annotated[
    Path | None,
    typer.Option(help="A picture of the empty scene, or a folder of them, to find the object by."),
]
Scale = Annotated[
    str | None,
    typer.Option(
        metavar="S|LOW:HIGH",
        help="Probe pixels per taught pixel; 1 for a fixed camera. [default: 0.25:4]",
    ),
]


def _parse_scale(typed: str | None) -> tuple[float, float] | None:
    if typed is None:
        return None
    low, colon, high = typed.partition(":")
    try:
        return float(low), float(high if colon else low)
    except ValueError:
        raise typer.BadParameter(
            f"{typed!r} is neither a number, such as 1.5, nor two, such as 0.8:1.25",
            param_hint="'--scale'",
        ) from None


@dataclass
class Lesson:
    """One command's options, and the problems that did not stop it."""

    mask: Path | None
    ignore: Path | None
    background: Path | None
    ambient: Path | None
    placement: Where | None
    scale: tuple[float, float] | None
    megapixels: float | None
    threads: int | None
    transfer: Transfer | None
    descriptor: DescriptorChoice | None
    problems: dict[str, None] = field(default_factory=dict)  # each once, in order

    def __post_init__(self) -> None:
        if self.mask and self.background:
            raise typer.BadParameter("give --mask or --background, not both")

    @cached_property
    def empty_scene(self) -> Images | None:
        """Decoded once, for every object."""
        if not self.background:
            return None
        scenes = as_images(files_in([self.background]), "background")
        return held_few(scenes, thread_count(self.threads))

    @cached_property
    def dark(self) -> Decoded | None:
        return dark_frame(self.ambient, self.transfer)

    def new_gallery(self, method: str | None, mask: Path | None = None) -> Gallery:
        placement = self.placement.mode if self.placement else None
        descriptor: DescriptorName = self.descriptor.value if self.descriptor else "builtin"
        return Gallery(
            method or "local",
            mask=mask,
            placement=placement,
            scale=self.scale,
            megapixels=MEGAPIXELS if self.megapixels is None else self.megapixels,
            descriptor=descriptor,
            threads=self.threads,
        )

    def enroll(
        self,
        gallery: Gallery,
        label: Label,
        images: ImagesLike,
        files: ObjectFiles,
        *,
        replace: bool = False,
        region: tuple[float, float, float, float] | None = None,
        origin: Point | None = None,
    ) -> None:
        """The masks among an object's own files come before those of the command."""
        mask = files.mask or self.mask
        gallery.enroll(
            label,
            images,
            mask=mask,
            background=None if mask else self.empty_scene,
            ignore=files.ignore or self.ignore,
            ambient=self.dark,
            transfer=self.transfer,
            replace=replace,
            region=region,
            origin=origin,
        )

    def note(self, problem: object) -> None:
        if str(problem) not in self.problems:
            self.problems[str(problem)] = None
            complain(problem)


def _create_lesson(
    *,
    mask: MaskFile = None,
    ignore: IgnoreFile = None,
    background: Background = None,
    ambient: Ambient = None,
    transfer: TransferOption = None,
    placement: Placement = None,
    scale: Scale = None,
    megapixels: Megapixels = None,
    descriptor: DescriptorOption = None,
    threads: Threads = None,
) -> Lesson:
    files, bounds = (mask, ignore, background, ambient), _parse_scale(scale)
    return Lesson(
        *files, placement, bounds, megapixels, threads, get_transfer(transfer), descriptor
    )


def add_lesson_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's keyword-only parameter `lesson` by the options that make one."""
    shared = inspect.signature(_create_lesson).parameters
    own = inspect.signature(command).parameters
    parameters = [*(each for each in own.values() if each.name != "lesson"), *shared.values()]

    @wraps(command)
    def run_command(**arguments: Any) -> None:
        lesson = _create_lesson(**{name: arguments.pop(name) for name in shared})
        command(**arguments, lesson=lesson)

    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {each.name: each.annotation for each in parameters}
    return run_command
