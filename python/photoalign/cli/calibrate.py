"""photoalign calibrate: set a gallery's thresholds from pictures that it was not taught."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from ..gallery import Gallery
from ..images import Transfer
from .console import Threads, say, show_table
from .options import (
    GalleryFile,
    TransferOption,
    files_in,
    get_transfer,
    label_named,
    opened,
    select_label,
)
from .records import Format, FormatOption, Record, write_json, write_records
lazy from ..datasets import list_objects


def calibrate(
    gallery_file: GalleryFile,
    known: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="New pictures of enrolled objects, a sub-folder each."),
    ] = None,
    strangers: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Pictures of what should get no name.")
    ] = None,
    good: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="New pictures of sound pieces.")
    ] = None,
    faulty: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Pictures of pieces that should fail.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(help="The object that those show. [default: the only one]")
    ] = None,
    rate: Annotated[
        float,
        typer.Option(
            min=0, max=1, help="The share of strangers that may get a name, or of --good that fail."
        ),
    ] = 0.01,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the threshold, and leave the file as it is.")
    ] = False,
    transfer: TransferOption = None,
    form: FormatOption = Format.table,
    threads: Threads = None,
) -> None:
    """Set the confidence from which objects are named, or the score from which one fails.

    \b
    Examples:
      photoalign calibrate parts.gallery --known more-photos --strangers other-parts
      photoalign calibrate parts.gallery --label gear --good sound-gears --faulty rejects
    """
    if known and strangers and not (good or faulty or label):
        gallery = opened(gallery_file, None, threads)
        record = _naming(gallery, known, strangers, rate, get_transfer(transfer))
    elif good and not (known or strangers):
        gallery = opened(gallery_file, None, threads)
        record = _inspection(gallery, label, good, faulty, rate, get_transfer(transfer))
    else:
        raise typer.BadParameter("give --known and --strangers, or else --good")
    if not dry_run:
        gallery.save(gallery_file, merge=True)
    if form.is_json:
        write_json(record, form)
    elif form is Format.csv:
        write_records(form, list(record), [record])
    else:
        rows = [_row(name, value) for name, value in record.items() if value is not None]
        show_table(["on these pictures", ""], rows)
        say(f"{gallery_file} is {'left as it was' if dry_run else 'saved'}")


def _row(name: str, value: object) -> tuple[str, object]:
    if name.endswith("_rate"):
        return name.replace("_", " "), f"{value:.1%}"
    return name, f"{value:.4f}" if isinstance(value, float) else value


def _naming(
    gallery: Gallery, known: Path, strangers: Path, rate: float, transfer: Transfer | None
) -> Record:
    objects = {
        label_named(gallery, name): files.pictures
        for name, files in list_objects(known).items()
        if files.pictures
    }
    return asdict(gallery.calibrate(objects, files_in([strangers]), rate, transfer=transfer))


def _inspection(
    gallery: Gallery,
    name: str | None,
    good: Path,
    faulty: Path | None,
    rate: float,
    transfer: Transfer | None,
) -> Record:
    label = select_label(gallery, name)
    others = files_in([faulty]) if faulty else None
    fitted = gallery.calibrate_inspection(label, files_in([good]), others, rate, transfer=transfer)
    return {"label": label, **asdict(fitted)}
