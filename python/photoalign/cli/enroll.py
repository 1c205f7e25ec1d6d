"""photoalign enroll: add a folder of objects to a gallery file."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from .._types import Label
from .._wording import counted
from ..gallery import Gallery
from ..images import ImageError, ImagesLike, image_files
from ..inspection.descriptors import load_descriptor
from .console import SOME_FILES_FAILED, progress, remark, say
from .options import (
    GalleryFile,
    MethodName,
    opened,
)
from .prefetching import Picture, decoded_ahead, readable
from .review import describe_subject, warn_of_likenesses, warn_of_odd_files
from .teaching import Files, Lesson, OneLabel, add_lesson_options
lazy from ..datasets import ObjectFiles, list_objects
lazy from ..gallery.loading import is_vacant

# Bytes of samples, beyond which they are moved to the file. Each move opens the file anew.
_MOST_UNSAVED = 384 << 20


@add_lesson_options
def enroll(
    gallery_file: GalleryFile,
    folder: Annotated[Path, typer.Argument(help="It has one sub-folder of pictures per object.")],
    label: OneLabel = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace objects that are enrolled already.")
    ] = False,
    extend: Annotated[
        bool,
        typer.Option("--extend", help="Add the pictures to objects that are enrolled already."),
    ] = False,
    trusted: Annotated[
        bool,
        typer.Option("--trusted", help="With --extend: these are good pieces, however odd."),
    ] = False,
    region: Annotated[
        str | None,
        typer.Option(
            metavar="LEFT,TOP,RIGHT,BOTTOM", help="A box around the object in its first picture."
        ),
    ] = None,
    origin: Annotated[
        str | None,
        typer.Option(
            metavar="X,Y",
            help="The point of the first picture that records give. [default: the centroid]",
        ),
    ] = None,
    method: MethodName = None,
    *,
    lesson: Lesson,
) -> None:
    """Add objects to a gallery file, which is made if need be.

    An object's pictures may have any size and turn, and show different pieces, sides or views. A
    file in its folder with "mask" in the name is its mask, and one with "ignore" is its --ignore.

    \b
    Example:
      photoalign enroll parts.gallery photos --background empty-tray.jpg
    """
    if replace and extend:
        raise typer.BadParameter("give --replace or --extend, not both")
    if trusted and not extend:
        raise typer.BadParameter("--trusted goes with --extend")
    box = _parse_numbers(region, "--region", "LEFT,TOP,RIGHT,BOTTOM")
    point = _parse_numbers(origin, "--origin", "X,Y")
    named = list_objects(folder) if label is None else {label: ObjectFiles.within(folder)}
    gallery = _opened_or_new(gallery_file, method, lesson)
    load_descriptor(gallery.descriptor)  # a missing extra must fail before any class is enrolled
    # A gallery made in Python may have the label 7 where the folder is called "7".
    known = {str(each): each for each in gallery.labels}
    objects = {
        name if name in gallery else known.get(name, name): files for name, files in named.items()
    }
    if (taken := [name for name in objects if name in gallery]) and not (replace or extend):
        raise ValueError(
            f"{gallery_file} has {taken[0]!r} already ({len(taken)} such in all); pass --replace "
            "or --extend"
        )
    if (region or origin) and extend and taken:
        raise ValueError(
            f"{taken[0]!r} keeps its region and origin; to change them, pass --replace"
        )
    if lesson.ignore and extend and taken:
        raise ValueError(f"{taken[0]!r} keeps what it ignores; to change that, pass --replace")
    if label is None and (loose := image_files(folder)):
        remark(f"passed over {counted(len(loose), 'picture')} in no sub-folder, such as {loose[0]}")

    def learn(name: Label, files: ObjectFiles, images: ImagesLike) -> None:
        if extend and name in gallery:
            gallery.extend(
                name, images, ambient=lesson.dark, transfer=lesson.transfer, trusted=trusted
            )
        else:
            lesson.enroll(gallery, name, images, files, replace=replace, region=box, origin=point)

    done: dict[Label, list[Files]] = {}  # each look's new files
    subject_lines: list[str] = []
    unsaved = templates = 0
    groups = [files.pictures for files in objects.values()]
    with progress("enrolling", len(objects)) as advance, decoded_ahead(groups, lesson) as decoded:
        for (name, files), pictures in zip(objects.items(), decoded, strict=True):
            try:
                taught = _teach(lesson, pictures, partial(learn, name, files))
                mask = files.mask or lesson.mask
                done[name] = warn_of_odd_files(gallery, name, taught, mask, lesson.threads)
            except ValueError as error:
                lesson.note(f"{name} was not enrolled: {error}")
            else:
                if gallery.method.registers:
                    subject_lines.append(describe_subject(gallery, name))
                entry = gallery._entry(name)
                unsaved += sum(array.nbytes for array in entry.kept().arrays().values())
                templates += sum(array.nbytes for array in entry.template.values())
            # Opening reads every template, so it must get rarer as they grow.
            if unsaved > max(_MOST_UNSAVED, templates // 4):
                gallery.save(gallery_file, merge=True)
                del gallery
                gallery, unsaved = opened(gallery_file, lesson.placement, lesson.threads), 0
            advance(1)
    if not done:
        raise ValueError("nothing was enrolled")
    gallery.save(gallery_file, merge=True)
    warn_of_likenesses(gallery, done)
    for line in subject_lines:
        say(line)
    looks = counted(sum(map(len, done.values())), "look")
    count = counted(sum(len(group) for groups in done.values() for group in groups), "picture")
    added = counted(len(done), "object")
    say(f"{gallery_file}: enrolled {added} from {count}, in {looks}; it has {len(gallery):,}")
    if lesson.problems:
        raise typer.Exit(SOME_FILES_FAILED)


def _parse_numbers(typed: str | None, option: str, form: str) -> Any:
    """Return a tuple of as many numbers as `form` names, or None."""
    if typed is None:
        return None
    with suppress(ValueError):
        numbers = tuple(map(float, typed.strip("()[] ").replace(",", " ").split()))
        if len(numbers) == len(form.split(",")):
            return numbers
    raise typer.BadParameter(f"{typed!r} is not {form}, in pixels", param_hint=f"'{option}'")


def _opened_or_new(path: Path, method: str | None, lesson: Lesson) -> Gallery:
    if is_vacant(path):
        return lesson.new_gallery(method)
    gallery = opened(path, lesson.placement, lesson.threads)
    if method and method.lower() != gallery.method.name:
        raise ValueError(f"{path} uses the method {gallery.method.name}, not {method}")
    for name in "scale", "megapixels", "descriptor":
        if getattr(lesson, name) not in (None, getattr(gallery, name)):
            advice = "leave it out, or make a new file"
            raise ValueError(f"{path} was made with another --{name}; {advice}")
    return gallery


def _teach(
    lesson: Lesson, pictures: Sequence[Picture], learn: Callable[[ImagesLike], None]
) -> Sequence[Picture]:
    """Teach the pictures, or failing that those which can be read. Return the ones that were."""
    try:
        learn([each.content for each in pictures])
    except ImageError:  # among those for which there was no room to decode them ahead
        pictures = readable(pictures, lesson)
        learn([each.content for each in pictures])
    return pictures
