"""photoalign explain: why one picture did or did not match."""

from pathlib import Path
from typing import Annotated

import typer

from .._wording import in_words
from ..explanation import Explanation
from ..gallery import Gallery
from ..images.sources import read_once
from .console import Force, check_output, save_figure, say, show_table
from .identify import fields, note
from .options import (
    Ambient,
    GalleryFile,
    Placement,
    TransferOption,
    dark_frame,
    get_transfer,
    label_named,
    opened,
)
from .records import Format, FormatOption, write_json, write_records
lazy from .. import plot

_REGION_COLUMNS = ["kind", "area", "top", "left", "height", "width"]


def explain(
    gallery_file: GalleryFile,
    file: Annotated[Path, typer.Argument(help="The picture.")],
    label: Annotated[
        str | None, typer.Option(help="The object to set against it. [default: the nearest]")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Draw the explanation here.")] = None,
    form: FormatOption = Format.table,
    placement: Placement = None,
    ambient: Ambient = None,
    transfer: TransferOption = None,
    force: Force = False,
) -> None:
    """Show where the object lies, what the light explains, and any defects.

    \b
    Example:
      photoalign explain parts.gallery new.jpg --out why.png
    """
    if out:
        check_output(out, force, [gallery_file, file, *([ambient] if ambient else [])])
    gallery = opened(gallery_file, placement)
    wanted = None if label is None else label_named(gallery, label)
    encoding = get_transfer(transfer)
    picture, dark = read_once(file, encoding), dark_frame(ambient, encoding)
    found = gallery.explain(picture, wanted, ambient=dark)
    if out:
        rivals = [name for name, _ in found.match.candidates if name != found.label]
        rival = gallery.explain(picture, rivals[0], ambient=dark) if rivals else None
        save_figure(plot.explanation(found, rival), out)

    rows = [(region.kind, region.area, *region.box) for region in found.regions]
    regions = [dict(zip(_REGION_COLUMNS, row, strict=True)) for row in rows]
    if form.is_json:
        write_json(
            {
                "file": str(file),
                **fields(found.match),
                "candidates": found.match.candidates,
                "explained": found.label,
                "placement": found.placement.matrix.tolist(),
                "kinds": {
                    kind.name.lower(): round(share, 4) for kind, share in found.shares().items()
                },
                "detail": found.detail,
                "regions": regions,
            },
            form,
        )
    elif form is Format.csv:
        write_records(form, _REGION_COLUMNS, regions)
    else:
        _describe(file, found, gallery)
        if rows:
            show_table(_REGION_COLUMNS, rows, f"regions that differ from {found.label}:")
        else:
            say(f"no region differs from {found.label}")


def _describe(file: Path, found: Explanation, gallery: Gallery) -> None:
    match, placement = found.match, found.placement
    verdict = match.label if match.known else note(match, gallery)
    say(f"{file}: {verdict} (confidence {match.confidence:.2f})")
    say("scores: " + ", ".join(f"{name} {score:.4g}" for name, score in match.candidates))
    x, y = found.position
    say(
        f"{found.label} lies at x {x:.1f}, y {y:.1f}, turned {placement.angle:.1f} degrees, at "
        f"scale {placement.scale:.3f}"
    )
    shares = found.shares().items()
    say(
        "pixels: "
        + ", ".join(f"{s:.1%} {kind.name.lower().replace('_', ' ')}" for kind, s in shares)
    )
    if found.detail:
        top, left, height, width = found.detail
        say(
            f"its look-alikes differ most in a box {in_words((height, width))} at x {left}, y {top}"
        )
