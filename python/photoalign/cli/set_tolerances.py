"""photoalign set-tolerances: limit an object's pose."""

from typing import Annotated

import typer

from ..gallery import Gallery
from ..tolerances import Tolerances
from .console import say
from .options import GalleryFile, select_label


def set_tolerances(
    gallery_file: GalleryFile,
    label: Annotated[str | None, typer.Option(help="The object. [default: the only one]")] = None,
    position: Annotated[
        float | None, typer.Option(metavar="PIXELS", help="How far its origin may move.")
    ] = None,
    angle: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="How far it may rotate either way.")
    ] = None,
    scale: Annotated[
        float | None,
        typer.Option(metavar="FRACTION", help="How much its size may change: 0.05 for 5%."),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove its tolerances.")] = False,
) -> None:
    """Make inspect fail an object as misplaced if it is too far from its first picture's pose.

    The options replace all of the object's tolerances.

    \b
    Example:
      photoalign set-tolerances parts.gallery --label transistor --position 15 --angle 10
    """
    if clear == any(limit is not None for limit in (position, angle, scale)):
        raise typer.BadParameter("give --position, --angle or --scale, or else --clear")
    gallery = Gallery.load(gallery_file)
    selected = select_label(gallery, label)
    gallery.set_tolerances(selected, position, angle, scale)
    gallery.save(gallery_file, merge=True)
    described = describe_tolerances(gallery.get_tolerances(selected)) or "none"
    say(f"{gallery_file}: tolerances of {selected}: {described}")


def describe_tolerances(tolerances: Tolerances) -> str:
    percentage = None if tolerances.scale is None else 100 * tolerances.scale
    limits = (tolerances.position, " px"), (tolerances.angle, " degrees"), (percentage, "%")
    return ", ".join(f"{value:g}{unit}" for value, unit in limits if value is not None)
