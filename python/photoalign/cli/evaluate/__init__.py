"""photoalign evaluate: how well a method does on labelled pictures."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ...methods import METHODS
from ..console import SOME_FILES_FAILED, Force, check_output
from ..options import files_in
from ..records import Format, FormatOption
from ..teaching import Lesson, OneLabel, add_lesson_options
lazy from ...datasets import ObjectFiles, find_split, list_objects, list_pieces, load_yale_b
lazy from ...datasets.layouts import INSPECTION_LAYOUTS, find_layout_conflict
lazy from ...datasets.yale import is_yale_b
lazy from . import inspection, naming, paper


class Protocol(StrEnum):
    folds = "folds"
    holdout = "holdout"
    inspection = "inspection"
    subsets = "subsets"
    paper = "paper"


@add_lesson_options
def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(
            help="One sub-folder per object; teach and probes; teach, good and bad; MVTec AD, AD 2 "
            "or LOCO; VisA; anomalib's Folder layout; or CroppedYale."
        ),
    ],
    protocol: Annotated[
        Protocol | None,
        typer.Option(
            case_sensitive=False,
            help="Cross-validation; the folder's own split; good and faulty pieces; Yale's "
            "subsets; or Table 1 of Okabe and Sato. [default: what the folder is laid out for]",
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help=f"{', '.join(METHODS)}. Repeat it to compare. [default: local]"
        ),
    ] = None,
    folds: Annotated[int, typer.Option(help="For cross-validation.")] = 3,
    label: OneLabel = None,
    form: FormatOption = Format.table,
    out: Annotated[Path | None, typer.Option(help="Draw the results here.")] = None,
    force: Force = False,
    *,
    lesson: Lesson,
) -> None:
    """Measure how often objects are named rightly, or how well faulty pieces are told from good.

    \b
    Examples:
      photoalign evaluate photos --method local --method ransac --out report.png
      photoalign evaluate mvtec/bottle
      photoalign evaluate CroppedYale --protocol paper
    """
    methods = list(dict.fromkeys(name.lower() for name in method or ()))
    if out:
        from ... import plot  # noqa: F401 (without Matplotlib, fail before the work)

        paths = folder, lesson.mask, lesson.ignore, lesson.background, lesson.ambient
        inputs = files_in([path for path in paths if path])
        check_output(out, force, inputs)
    assume_defects = protocol is Protocol.inspection
    protocol = protocol or (Protocol.folds if label else _protocol_for(folder))
    has_input_options = lesson.background or lesson.ambient or lesson.transfer
    if protocol in (Protocol.subsets, Protocol.paper) and has_input_options:
        raise typer.BadParameter("Yale's protocols take no --background, --ambient or --transfer")
    if protocol is Protocol.paper:
        if lesson.mask or lesson.placement or lesson.scale:
            raise typer.BadParameter("the paper's protocol takes no --mask, --placement or --scale")
        return paper.run(folder, methods, form, out, lesson.threads)

    shared = lesson.mask if protocol is Protocol.subsets else None
    galleries = [lesson.new_gallery(name, shared) for name in methods or ["local"]]
    if protocol is Protocol.inspection:
        if not (parts := list_pieces(folder, assume_defects=assume_defects)):
            raise ValueError(f"{folder} has none of the inspection layouts: {INSPECTION_LAYOUTS}")
        inspection.run(parts, galleries, lesson, form, out)
        raise typer.Exit(SOME_FILES_FAILED if lesson.problems else 0)
    if protocol is Protocol.subsets:
        run = naming.by_subsets(load_yale_b(folder))
    elif protocol is Protocol.folds:
        objects = list_objects(folder) if label is None else {label: ObjectFiles.within(folder)}
        run = naming.by_folds(objects, folds, lesson)
    elif split := find_split(folder):
        run = naming.by_split(list_objects(split[0]), list_objects(split[1]), lesson)
    else:
        raise ValueError(f"{folder} has no sub-folders teach and probes, nor train and test")
    naming.show([run(gallery) for gallery in galleries], form, out)
    raise typer.Exit(SOME_FILES_FAILED if lesson.problems else 0)


def _protocol_for(folder: Path) -> Protocol:
    if is_yale_b(folder):
        return Protocol.subsets
    if list_pieces(folder):
        return Protocol.inspection
    if conflict := find_layout_conflict(folder):
        raise ValueError(
            f"the layout of {folder} is ambiguous: {conflict} may not be an object to identify. "
            "Rearrange it, or choose with --protocol inspection, folds or holdout. The inspection "
            f"layouts are: {INSPECTION_LAYOUTS}. Identification needs a sub-folder per object, "
            "directly or under teach and probes, or train and test"
        )
    return Protocol.holdout if find_split(folder) else Protocol.folds
