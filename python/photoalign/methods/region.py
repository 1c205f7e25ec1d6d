"""Enrolling the object within a box of the first image."""

from dataclasses import replace

import numpy as np

from .._core.batch import Batch
from .._types import Mask, Size
from .._wording import in_words
from ..images import Images, as_mask
from ..images.masks import bounding_box
from ..images.resizing import at_most, averaged
from .enrolment import WHOLE, Crop
from .hints import Hints
from .local.ground import by_transparency, on_plain_ground
from .local.samples import Sample

type Slices = tuple[slice, slice]

_SEGMENTED_PIXELS = 384 * 384
_MARGIN = 0.08  # of the box on each side, in which a tight box's background is sampled
_MIN_INSIDE_FRACTION = 0.95  # of what is segmented must lie in the box
_MIN_SPAN_FRACTION = 0.4  # of the box's longer side; anything smaller is a detail of the object


def restrict_to_region(hints: Hints, images: Images, region: object, segments: bool) -> Hints:
    """Return `hints` with the object confined to `region`, (left, top, right, bottom).

    With `segments` and no other hint, an object on a uniform background is segmented in the box.
    """
    size = images.size()
    slices = _check_region(region, size)
    box = np.zeros(size, bool)
    box[slices] = True
    if hints.background is not None:
        return replace(hints, shared=replace(hints, mask=box, background=None).given_mask(size))
    if hints.mask is not None:
        mask = box & as_mask(hints.mask, size)
        if not mask.any():
            raise ValueError(f"mask is empty within region={region!r}")
        return replace(hints, mask=mask)
    if not segments:
        return replace(hints, mask=box)
    (mask,) = images.some([0]).each(lambda batch, _: _segment_box(batch, box, slices), threads=1)
    return replace(hints, mask=mask)


def _check_region(region: object, size: Size) -> Slices:
    try:
        left, top, right, bottom = (round(float(value)) for value in np.asarray(region, float))
    except TypeError, ValueError, OverflowError:
        raise ValueError(f"region is {region!r}; give (left, top, right, bottom)") from None
    if not (0 <= left < right <= size[1] and 0 <= top < bottom <= size[0]):
        raise ValueError(
            f"region is {region!r}; give (left, top, right, bottom) within the first image, which "
            f"is {in_words(size)}"
        )
    return np.s_[top:bottom, left:right]


def _segment_box(batch: Batch, box: Mask, slices: Slices) -> Mask:
    """Return the object's mask, or `box` itself if its background cannot be separated."""
    if (opaque := by_transparency(batch, Sample.of(batch, 0, _SEGMENTED_PIXELS))) is not None:
        mask: Mask = box & Crop(WHOLE, box.shape).of_mask(opaque)
        if mask.any() and (box & ~mask).any():
            return mask
    extent = max(box[slices].shape)
    for margin in round(_MARGIN * extent), 0:
        found = _segment_crop(batch.get_codes() or batch, slices, margin)
        mask = found & box
        if not mask.any() or mask.sum() < _MIN_INSIDE_FRACTION * found.sum():
            continue
        if max(mask[bounding_box(mask)].shape) >= _MIN_SPAN_FRACTION * extent:
            return mask
    return box


def _segment_crop(batch: Batch, slices: Slices, margin: int) -> Mask:
    """Return a mask of the whole image, which is empty if the crop's background is not uniform."""
    mask = np.zeros(batch.size, bool)
    top, left = (max(span.start - margin, 0) for span in slices)
    crop = mask[top : slices[0].stop + margin, left : slices[1].stop + margin]
    window = np.divide([top, left, *crop.shape], batch.size * 2).tolist()
    luma = Crop(tuple(window), at_most(crop.shape, _SEGMENTED_PIXELS)).of(batch)
    found = on_plain_ground(Sample.of(Batch(luma[..., None]), 0, _SEGMENTED_PIXELS))
    if found is not None:
        crop[:] = averaged(found, crop.shape) > 0.5
    return mask
