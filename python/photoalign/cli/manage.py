"""photoalign info and remove: what is in a gallery file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from .._types import Label
from .._wording import counted
from ..gallery import Gallery
from ..tolerances import Tolerances
from .calibrate_camera import describe_camera
from .console import Force, check_output, save_figure, say, show_table
from .options import GalleryFile, label_named
from .records import Format, FormatOption, Record, write_json, write_records
from .set_tolerances import describe_tolerances
lazy from .. import estimate_basis, plot

_HEADINGS = [
    "label", "enrolled", "pictures kept", "height", "width", "looks", "threshold", "scale",
    "origin", "tolerances",
]  # fmt: skip
_APPENDED_COLUMNS = [
    "enrolled", "threshold", "min_scale", "max_scale", "position_tolerance", "angle_tolerance",
    "scale_tolerance", "origin_x", "origin_y",
]  # fmt: skip


def info(
    gallery_file: GalleryFile,
    form: FormatOption = Format.table,
    label: Annotated[
        str | None, typer.Option(help="List only this object, and how finely it is inspected.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Draw one object's basis images here.")] = None,
    force: Force = False,
) -> None:
    """List a gallery's settings and objects, and check that all of the file is sound.

    \b
    Example:
      photoalign info parts.gallery --label washer --out washer-basis.png
    """
    if out and label is None:
        raise typer.BadParameter("--out needs --label")
    gallery = Gallery.load(gallery_file)
    if out and label:
        check_output(out, force, [gallery_file])
        basis = estimate_basis(gallery.pictures(label_named(gallery, label)))
        save_figure(plot.basis(basis), out)

    labels = gallery.labels if label is None else [label_named(gallery, label)]
    records = [_describe_class(gallery, name) for name in labels]
    columns = ["label", "pictures", "height", "width", "looks"]
    if label is not None:
        records[0]["smallest_defect"] = round(gallery.smallest_defect(labels[0]), 1)
        columns.append("smallest_defect")
    settings = {
        "method": gallery.method.name,
        "placement": gallery.placement,
        "min_confidence": gallery.min_confidence,
    }
    if form.is_json:
        camera = gallery.camera and gallery.camera.to_dict()
        file = {"identity": gallery.identity, "revision": gallery.revision, "camera": camera}
        write_json({**settings, **file, "labels": gallery.labels, "objects": records}, form)
    elif form is Format.csv:
        write_records(form, [*columns, *_APPENDED_COLUMNS], map(_flatten_record, records))
    else:
        summary = ", ".join(f"{name} {value}" for name, value in settings.items())
        say(f"{counted(len(records), 'object')}; {summary}")
        say(f"identity {gallery.identity}, revision {gallery.revision}")
        say(describe_camera(gallery.camera))
        show_table(_HEADINGS, map(_format_row, records))
        if label is not None:
            say(f"inspection sees defects from {records[0]['smallest_defect']:g} pixels across")


def _describe_class(gallery: Gallery, label: Label) -> dict[str, Any]:
    looks = gallery.looks(label)
    shapes = [gallery.pictures(label, look).shape for look in range(len(looks))]
    return {
        "label": label,
        "pictures": sum(shape[0] for shape in shapes),
        "height": shapes[0][1],
        "width": shapes[0][2],
        "looks": len(looks),
        "enrolled": sum(map(len, looks)),
        "threshold": gallery.get_threshold(label),
        "scale": gallery.scale,
        "tolerances": asdict(gallery.get_tolerances(label)),
        "origins": [(round(x, 3), round(y, 3)) for x, y in gallery.get_origins(label)],
    }


def _flatten_record(record: Record) -> Record:
    values = *(record["scale"] or (None, None)), *record["tolerances"].values()
    values += record["origins"][0]
    return {**record, **dict(zip(_APPENDED_COLUMNS[2:], values, strict=True))}


def _format_row(record: Record) -> list[object]:
    bounds = dict.fromkeys(f"{bound:g}" for bound in record["scale"] or ())
    return [
        *(record[name] for name in ("label", "enrolled", "pictures", "height", "width", "looks")),
        f"{record['threshold']:.3g}",
        ":".join(bounds) or "any",
        "{:.1f}, {:.1f}".format(*record["origins"][0]),
        describe_tolerances(Tolerances(**record["tolerances"])) or "-",
    ]


def remove(
    gallery_file: GalleryFile,
    labels: Annotated[list[str], typer.Argument(help="The objects to forget.")],
) -> None:
    """Remove objects from a gallery file, and erase their pictures from it.

    \b
    Example:
      photoalign remove parts.gallery washer
    """
    gallery = Gallery.load(gallery_file)
    doomed = {label_named(gallery, name) for name in labels}
    for label in doomed:
        gallery.remove(label)
    gallery.save(gallery_file, merge=True)
    say(f"{gallery_file}: removed {counted(len(doomed), 'object')}; it has {len(gallery):,}")
