"""Results for programs: JSON, JSON Lines or CSV on standard output."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated, Any, TextIO
lazy import csv

import typer

from .console import plain

type Record = Mapping[str, Any]


class Format(StrEnum):
    table = "table"
    json = "json"
    jsonl = "jsonl"
    csv = "csv"

    @property
    def is_json(self) -> bool:
        return self in (Format.json, Format.jsonl)


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="For people, or for programs.")
]


def write_json(value: object, form: Format = Format.json) -> None:
    _as_utf8().write(_json(value, 1 if form is Format.json else None) + "\n")


def write_records(form: Format, columns: Sequence[str], records: Iterable[Record]) -> None:
    with recording(form, columns) as write:
        write(records)


@contextmanager
def recording(form: Format, columns: Sequence[str]) -> Iterator[Callable[[Iterable[Record]], None]]:
    """Yield a function that writes some records and flushes them.

    JSON gets every field of each record, and CSV the named columns.
    """
    out, separator = _as_utf8(), "["
    table = csv.writer(out, lineterminator="\n")

    def write(records: Iterable[Record]) -> None:
        nonlocal separator
        for record in records:
            if form is Format.csv:
                table.writerow(_cell(record.get(column)) for column in columns)
            elif form is Format.jsonl:
                out.write(_json(record, None) + "\n")
            else:
                item = _json([record], 1)[1:-2]  # as an item of the one array
                # Updated first: a signal handler may raise as soon as the write returns.
                text, separator = separator + item, ","
                out.write(text)
        out.flush()

    if form is Format.csv:
        table.writerow(columns)
    try:
        yield write
    finally:
        if form is Format.json:
            out.write("\n]\n" if separator == "," else "[]\n")


def _json(value: object, indent: int | None) -> str:
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    if text.isascii() and "\x7f" not in text:
        return text
    # What a terminal might obey is escaped.
    return "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in text)


def _as_utf8() -> TextIO:
    """Standard output, whatever the locale would make of it."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    return sys.stdout


def _cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless a quote comes first."""
    if not isinstance(value, str):
        return value
    text = plain(value)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
