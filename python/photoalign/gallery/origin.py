"""What a gallery remembers of each of its files, to tell its own changes from other programs'."""

from dataclasses import dataclass
from pathlib import Path

from .._types import Label
from ..camera import Camera
from ..methods.protocol import PlacementMode
from .contents import Contents

type Inode = tuple[int, int]


def inode_of(path: Path) -> Inode | None:
    """What stays with a file when it is renamed, and not with its name. None if it is missing."""
    try:
        status = path.stat()
    except FileNotFoundError, NotADirectoryError:
        return None
    return status.st_dev, status.st_ino


@dataclass(frozen=True)
class Origin:
    """The gallery as it was when it last read or wrote one file."""

    path: str  # resolved; as text, so that it can be unpickled on another system
    inode: Inode | None
    identity: bytes
    tokens: dict[Label, bytes]
    min_confidence: float
    placement: PlacementMode
    camera: Camera | None

    @classmethod
    def of(cls, path: Path, identity: bytes, contents: Contents) -> Origin:
        tokens = {label: entry.token for label, entry in contents.entries.items()}
        settings = contents.min_confidence, contents.placement, contents.camera
        return cls(str(path.resolve()), inode_of(path), identity, tokens, *settings)

    def describes(self, path: Path, identity: bytes) -> bool:
        """A copy has the same identity but goes its own way, so the name or inode must agree."""
        if identity != self.identity:
            return False
        return str(path.resolve()) == self.path or inode_of(path) == self.inode
