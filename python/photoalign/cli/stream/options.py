"""The arguments that say where pictures come from, and where answers go."""

from pathlib import Path
from typing import Annotated

import typer

from ...tracking.tracker import MAX_MISSED_FRAMES

Files = Annotated[
    list[Path] | None,
    typer.Argument(
        help="Pictures, folders of them or videos. With -, their paths come on standard input.",
        show_default=False,
    ),
]
Watch = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="Answer each picture in it as it appears, until Ctrl-C."),
]
Out = Annotated[
    Path | None,
    typer.Option(help="Draw the answer in this picture file, or each answer in this folder."),
]
TrackOption = Annotated[
    bool,
    typer.Option("--track", help="The pictures are consecutive frames: give one record per part."),
]
MaxMissedFrames = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=10**6,
        metavar="N",
        help=f"With --track: how long a part may go unseen. [default: {MAX_MISSED_FRAMES}]",
    ),
]
ReportFile = Annotated[
    Path | None,
    typer.Option(
        "--report", metavar="FILE.html", help="Keep a page of statistics and thumbnails here."
    ),
]
