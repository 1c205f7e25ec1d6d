"""The option --expect: the exact count of each label."""

from collections.abc import Iterable, Mapping
from typing import Annotated

import typer

from .._types import Label
from ..counting import CountDifference, compare_counts
from ..gallery import Gallery
from .options import label_named
from .records import Record

_MAX_IN_PICTURE = 4096  # as many as `find` can return
_MAX_IN_STREAM = 10**9

Expect = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LABEL=COUNT",
        help="Exit with 4 unless each picture, or with --track the stream, has exactly these "
        "objects and no others. It may be repeated.",
    ),
]


def parse_counts(typed: list[str] | None, is_for_stream: bool) -> dict[str, int] | None:
    max_count = _MAX_IN_STREAM if is_for_stream else _MAX_IN_PICTURE
    if not typed:
        return None
    counts: dict[str, int] = {}
    for item in typed:
        name, _, count = item.rpartition("=")
        count = count.strip()
        if not (name and count.isdecimal() and len(count) < 12 and int(count) <= max_count):
            message = f"{item!r} is not LABEL=COUNT, with a count from 0 to {max_count:,}"
            raise typer.BadParameter(message, param_hint="'--expect'")
        if name in counts:
            raise typer.BadParameter(f"{name!r} is given twice", param_hint="'--expect'")
        counts[name] = int(count)
    return counts


def resolve_counts(gallery: Gallery, counts: Mapping[str, int] | None) -> dict[Label, int] | None:
    if counts is None:
        return None
    return {label_named(gallery, name): count for name, count in counts.items()}


def check_counts(
    labels: Iterable[Label | None], expected: Mapping[Label, int] | None
) -> CountDifference | None:
    return None if expected is None else compare_counts(labels, expected)


def describe_difference(difference: CountDifference | None) -> Record:
    """Return the fields that each record of the picture gets in JSON."""
    return {} if difference is None else {"missing": difference.missing, "extra": difference.extra}
