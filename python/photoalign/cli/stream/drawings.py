"""Where --out puts each picture's drawing."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from ...images.folders import SUFFIXES
from ...images.writing import format_to_write
from ..console import check_output
from ..records import Record


class Drawings:
    """One file if `out` is named like a picture, and otherwise a folder of `NAME.command.png`."""

    def __init__(
        self, out: Path, command: str, inputs: Sequence[Path], *, lone: bool, force: bool
    ) -> None:
        self._out, self._ending = out, f".{command}.png"
        self._taken: set[str] = set()
        self._is_file = out.suffix.lower() in SUFFIXES and not out.is_dir()
        if self._is_file:
            if not lone:
                raise ValueError(f"{out} can show only one picture; give --out a folder's name")
            format_to_write(out)
            check_output(out, force, inputs)
        elif out.exists() and not out.is_dir():
            raise ValueError(f"{out} is no folder; give --out a folder, or a name ending in .png")
        elif out.is_dir():
            earlier = list(out.glob(f"*{self._ending}"))
            given = {path.resolve() for path in inputs} if earlier else set()
            for path in earlier:
                check_output(path, force, {path.resolve()} & given)
        else:
            out.mkdir(parents=True)

    def path_for(self, origin: Record) -> Path:
        """A name that no other picture of this stream has had, whatever the letter case."""
        if self._is_file:
            return self._out
        # Forty characters of four bytes each leave the name under the usual limit of 255.
        stem = re.sub(r"^\.+", "", Path(origin["file"]).stem)[-40:]
        stem += "".join(f"-{part}{origin[part]:06}" for part in ("page", "frame") if part in origin)
        stem += f"-track{origin['track_id']:06}" if "track_id" in origin else ""
        if stem.casefold() in self._taken:
            names = (f"{stem}-{number}" for number in count(len(self._taken) + 1))
            stem = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(stem.casefold())
        return self._out / (stem + self._ending)
