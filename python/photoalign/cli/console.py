"""Talking to the user: tables, errors and progress, with their text kept as text."""

import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
lazy from matplotlib.figure import Figure
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.progress import Progress

from .._atomic import replacing
from .spelling import as_typed

# Exit statuses. A mistyped command gives Typer's 2, and Ctrl-C 130.
FAILED = 1
SOME_FILES_FAILED = 3
SOME_PIECES_FAILED = 4

Force = Annotated[bool, typer.Option("--force", help="Overwrite existing output files.")]
Threads = Annotated[
    int | None, typer.Option(help="Threads to use. [default: one per core]", metavar="N")
]


def plain(value: object) -> str:
    """Text for a terminal: control characters are spelled out instead of obeyed."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    """One line of results, on standard output."""
    typer.echo(plain(message))


def remark(message: str) -> None:
    """One line that is not a result, on standard error."""
    typer.echo(plain(message), err=True)


def wording_of(error: object) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        error = f"{error.filename}: {error.strerror}"
    return as_typed(str(error))


def complain(error: object) -> None:
    remark(f"error: {wording_of(error)}")


@contextmanager
def relaying() -> Iterator[None]:
    """Pass on the library's warnings and notices as plain lines, each warning once."""
    told: set[str] = set()

    def warn(message: object, *_: object, **__: object) -> None:
        if (text := as_typed(str(message))) not in told:
            told.add(text)
            remark(f"warning: {text}")

    def notify(record: logging.LogRecord) -> bool:
        remark(record.getMessage())
        return False

    logging.getLogger("photoalign").addFilter(notify)
    try:
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = warn
            yield
    finally:
        logging.getLogger("photoalign").removeFilter(notify)


def _count_cells(text: str) -> int:
    """Return the width in terminal cells. ASCII text does not need Rich imported."""
    return len(text) if text.isascii() else cell_len(text)


def _pad_cell(text: str, width: int) -> str:
    return text + " " * (width - _count_cells(text))


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """A table for people. Nothing in it is read as markup, or cut to fit the window.

    Rich's own tables take longer over a row than identifying its picture does.
    """
    head, *body = [[plain(cell) for cell in row] for row in (columns, *rows)]
    widths = [max(map(_count_cells, column)) for column in zip(head, *body, strict=True)]
    first, *rest = (
        "   ".join(map(_pad_cell, row, widths, strict=True)).rstrip()
        for row in (head, ["-" * width for width in widths], *body)
    )
    if title:
        say(title)
    typer.secho(first, bold=True)
    typer.echo("\n".join(rest))


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal. Yields a function that advances it."""
    if total <= 1 or not sys.stderr.isatty():
        yield lambda _: None
        return
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)


def check_output(path: Path, force: bool, inputs: Iterable[os.PathLike[str]] = ()) -> None:
    """Before any work: refuse to overwrite an input ever, or another file without --force."""
    if not path.parent.is_dir():
        raise ValueError(f"{path.parent}: no such folder")
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in map(Path, inputs)):
        raise ValueError(f"{path} is an input; choose another name for the output")
    if not force:
        raise ValueError(f"{path} exists; choose another name, or pass --force to overwrite it")


def save_figure(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        # Given no suffix, Matplotlib would add one, and write another file than the one named.
        figure.savefig(draft, format=path.suffix[1:] or "png")
