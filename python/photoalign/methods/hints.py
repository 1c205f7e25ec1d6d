"""What a user says of an object besides its pictures."""

from dataclasses import dataclass

from .._types import Floats, Mask, Point, Size
from .._wording import in_words
from ..images import ImageLike, Images, as_mask
from .background import find_object
from .enrolment import WHOLE, Crop
from .intake import same_shape


@dataclass(frozen=True, eq=False)
class Hints:
    """`shared` is the gallery's mask. The object's own is `mask`, or comes from `background`."""

    shared: Mask | None = None
    mask: ImageLike | None = None
    background: Images | None = None
    lights: Floats | None = None
    ignore: ImageLike | None = None
    trusted: bool = False
    origin: Point | None = None

    def __post_init__(self) -> None:
        if self.mask is not None and self.background is not None:
            raise ValueError("mask and background both say where the object is; give one")

    def given_mask(self, size: Size) -> Mask | None:
        """What the masks leave of a first picture of that size."""
        if self.shared is not None and not same_shape(self.shared.shape, size):
            raise ValueError(
                f"mask is {in_words(self.shared.shape)} but the images are {in_words(size)}"
            )
        return self.shared if self.mask is None else self._within_shared(as_mask(self.mask, size))

    def ignored(self, size: Size) -> Mask | None:
        """What may differ freely in a first picture of that size."""
        if self.ignore is None:
            return None
        ignore = as_mask(self.ignore, size, name="ignore")
        if ignore.all():
            raise ValueError("ignore covers the whole picture; mark only what may differ")
        return ignore

    def found_mask(self, pictures: Images, size: Size, threads: int) -> Mask:
        """Where pictures of that shape, with the object still, differ from `background`."""
        assert self.background is not None
        return self._within_shared(find_object(pictures, self.background, size, threads))

    def _within_shared(self, own: Mask) -> Mask:
        if self.shared is None:
            return own
        both: Mask = own & Crop(WHOLE, own.shape).of_mask(self.shared)
        if not both.any():
            raise ValueError("the object lies wholly outside the gallery's mask")
        return both
