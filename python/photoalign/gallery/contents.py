"""Everything that a gallery is, as plain data: what is saved, loaded and pickled."""

import json
import numbers
from dataclasses import asdict, dataclass, field
from typing import Any, get_args
lazy import hashlib

import numpy as np

from .._checking import checked_size, number, whole_number
from .._types import Label, Mask, Size
from ..alignment import MAX_SEED
from ..camera import Camera
from ..methods import METHODS
from ..methods.protocol import MEGAPIXELS, DescriptorName, Entry, Method, PlacementMode, Setup
from .packing import pack, unpack


@dataclass(eq=False)
class Contents:
    """A gallery's settings and classes. Making one checks the settings."""

    method: Method
    size: Size | None
    mask: Mask | None
    placement: PlacementMode
    seed: int
    min_confidence: float
    frame: Size | None = None  # of the first enrolled picture
    entries: dict[Label, Entry] = field(default_factory=dict)
    scale: tuple[float, float] | None = None
    megapixels: float = MEGAPIXELS
    descriptor: DescriptorName = "builtin"
    camera: Camera | None = None

    def __post_init__(self) -> None:
        if self.placement not in get_args(PlacementMode.__value__):
            raise ValueError(f"placement is {self.placement!r}; give fixed, near, turn or free")
        if self.placement not in self.method.placements:
            raise ValueError(f"placement is {self.placement!r}, which needs the method 'local'")
        if self.descriptor not in get_args(DescriptorName.__value__):
            raise ValueError(f"descriptor is {self.descriptor!r}; give 'builtin' or 'dinov2'")
        self.scale = None if self.scale is None else checked_scale(self.scale, self.method)
        self.size = None if self.size is None else checked_size(self.size)
        self.megapixels = number(self.megapixels, "megapixels", 0.01, 256)
        self.seed = whole_number(self.seed, "seed", 0, MAX_SEED)
        self.min_confidence = number(self.min_confidence, "min_confidence", 0, 1)

    def setup(self, threads: int, first: Size | None = None) -> Setup:
        """`first` is the size of a picture that is about to be enrolled."""
        if (frame := self.frame or first) is None:
            raise ValueError("the gallery is empty; enrol an object first")
        inspection = self.megapixels, self.descriptor
        return Setup(frame, self.size, self.placement, self.seed, threads, self.scale, *inspection)

    def fixed_settings(self) -> dict[str, Any]:
        """Those that are chosen when the gallery is made, as JSON values."""
        options = asdict(self.method)  # type: ignore[call-overload]
        settings = {"method": self.method.name, "options": options, "size": self.size}
        settings |= {"placement": self.placement, "seed": self.seed, "scale": self.scale}
        settings["descriptor"] = self.descriptor
        return json.loads(json.dumps(settings, default=np.generic.item))  # type: ignore[no-any-return]

    def packed_settings(self) -> bytes:
        settings = self.fixed_settings()
        settings |= {"min_confidence": self.min_confidence, "frame": self.frame}
        settings["megapixels"] = self.megapixels
        if self.camera is not None:
            settings["camera"] = self.camera.to_dict()
        arrays = {"settings": np.frombuffer(json.dumps(settings).encode(), np.uint8)}
        return pack(arrays if self.mask is None else arrays | {"mask": self.mask})

    def compute_revision(self) -> str:
        """Return a digest of the classes and the camera. Each change of a class has a new token."""
        camera = None if self.camera is None else self.camera.to_dict()
        tokens = sorted((repr(label), entry.token.hex()) for label, entry in self.entries.items())
        return hashlib.sha256(json.dumps([tokens, camera]).encode()).hexdigest()[:12]

    @classmethod
    def from_settings(cls, packed: bytes) -> Contents:
        arrays = unpack(packed)
        settings, mask = json.loads(arrays["settings"].tobytes()), arrays.get("mask")
        method = METHODS[settings.pop("method")](**settings.pop("options"))
        if frame := settings.pop("frame"):
            height, width = (whole_number(side, "frame", 1, 2**29) for side in frame)
            frame = height, width
        if mask is not None and (mask.dtype != bool or mask.ndim != 2 or not mask.any()):
            raise ValueError("the mask is malformed")
        if "camera" in settings:
            settings["camera"] = Camera.from_dict(settings["camera"])
        return cls(method, mask=mask, frame=frame, **settings)


def checked_label(label: object) -> Label:
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, numbers.Integral) and not isinstance(label, bool):
        return int(label)
    raise ValueError(f"label is {label!r}; give a str or an int")


def checked_scale(scale: Any, method: Method) -> tuple[float, float]:
    if not method.registers:
        raise ValueError("scale needs the method 'local'")
    bounds = tuple(scale) if isinstance(scale, tuple | list | np.ndarray) else (scale, scale)
    if len(bounds) != 2:
        raise ValueError(f"scale is {scale!r}; give a number, or (low, high)")
    low, high = (number(bound, "scale", 1e-3, 1e3) for bound in bounds)
    if low > high:
        raise ValueError(f"scale is {scale!r}; give the lower bound first")
    return low, high


def checked_method(method: str | Method) -> Method:
    if isinstance(method, str) and method.lower() in METHODS:
        return METHODS[method.lower()]()
    if isinstance(method, str | type) or not hasattr(method, "pool"):
        raise ValueError(f"method is {method!r}; give one of {', '.join(METHODS)}")
    return method
