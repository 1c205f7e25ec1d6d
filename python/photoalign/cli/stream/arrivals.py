"""Pictures on their way in: from files, folders, videos and standard input."""

import codecs
import io
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...images import Decoded, ImageError, Page, pictures_in
from ...images.stored import UnreadableError
from ...images.video import frames_of, is_video
from ..options import files_in
from ..records import Record

type File = str | Path | Page

_MOST_HELD = 64 << 20  # bytes of decoded pictures that wait for their turn


class Arrival(NamedTuple):
    origin: Record  # the fields that say which picture it is
    content: File | Decoded | ValueError


def origin_of(file: File) -> Record:
    if isinstance(file, Page):
        return {"file": str(file.path), "page": file.number}
    return {"file": str(file)}


def name_of(origin: Record) -> str:
    within = "".join(f" ({part} {origin[part]})" for part in ("page", "frame") if part in origin)
    track = f" (track {origin['track_id']})" if "track_id" in origin else ""
    return f"{origin['file']}{within}{track}"


def listed(paths: Iterable[str | Path]) -> list[Arrival]:
    """The files that paths stand for, after an error for each folder without pictures."""
    errors: list[Arrival] = []
    files: list[File] = []
    for path in paths:
        try:
            is_folder = os.path.isdir(path)  # noqa: PTH112 (the method raises if out of reach)
            files += files_in([Path(path)]) if is_folder else pictures_in([path])
        except ValueError as error:
            errors.append(Arrival(origin_of(path), error))
    return errors + [Arrival(origin_of(file), file) for file in files]


def holds_frames(arrival: Arrival) -> bool:
    return isinstance(arrival.content, str | Path) and is_video(arrival.content)


def from_standard_input() -> Iterator[list[Arrival]]:
    """A path on each line. Those that are waiting come together, and none waits for more."""
    source, rest = sys.stdin.buffer, b""
    assert isinstance(source, io.BufferedIOBase)
    while chunk := source.read1():
        whole, _, rest = (rest + chunk).rpartition(b"\n")
        yield _on_lines(whole)
    yield _on_lines(rest)


def _on_lines(text: bytes) -> list[Arrival]:
    lines = text.removeprefix(codecs.BOM_UTF8).splitlines()
    if b"\0" in text:
        raise ValueError("standard input holds null bytes; give one path on each line, in UTF-8")
    paths = (os.fsdecode(line.rstrip()) for line in lines)
    return [each for path in paths if path for each in listed([path])]


def in_runs(arrivals: Iterable[Arrival], length: int) -> Iterator[list[Arrival]]:
    """A few at a time, to be shared among threads, with each video's frames in its place."""
    run: list[Arrival] = []
    held = 0
    for arrival in arrivals:
        for each in _frames(arrival) if holds_frames(arrival) else [arrival]:
            run.append(each)
            held += each.content.stored.pixels.nbytes if isinstance(each.content, Decoded) else 0
            if len(run) == length or held > _MOST_HELD:
                yield run
                run, held = [], 0
    if run:
        yield run


def _frames(video: Arrival) -> Iterator[Arrival]:
    try:
        for index, seconds, content, is_concealed in frames_of(video.origin["file"]):
            origin = {**video.origin, "frame": index, "time": seconds and round(seconds, 6)}
            if isinstance(content, UnreadableError):
                yield Arrival(origin, ImageError(f"{name_of(origin)}: {content}"))
            else:
                origin |= {"concealed": True} if is_concealed else {}
                yield Arrival(origin, Decoded(name_of(origin), content))
    except ImageError as error:
        yield Arrival(video.origin, error)
