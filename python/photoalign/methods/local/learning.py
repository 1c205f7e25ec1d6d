"""From a user's pictures of one object to its looks, a few pictures at a time."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ..._core.batch import Batch
from ..._types import Array, Mask
from ...images import Images, as_images
from ...images.resizing import at_most, averaged
from ...tolerances import Tolerances
from ..background import PIXEL_BUDGET
from ..enrolment import WHOLE, Crop
from ..hints import Hints
from ..intake import check_shape, same_shape
from ..protocol import Setup
from .appearance import window_around
from .ground import by_transparency, on_plain_ground, segment_by_colour, touches_border
from .keeping import share_of, with_detail, within_megapixels
from .registration import SAMPLE_PIXELS, Grouping
from .samples import Look, Looks, Sample

# A picture is registered at this size, or larger if a mask shows the object to be small.
_WORKING_PIXELS, _MOST_WORKING_PIXELS = 2**20, 2**24
_HELD_PIXELS = 100_000_000  # of the pictures that wait, decoded, for their turn


def learn(pictures: Images, hints: Hints, setup: Setup, earlier: Looks | None) -> Looks:
    """Add pictures to an object's looks, or start them."""
    first = sum(map(len, earlier.members)) if earlier else 0
    mask = earlier.mask if earlier else hints.given_mask(pictures.size())
    mask = hints.shared if mask is None else mask
    budget: float = _WORKING_PIXELS
    if mask is not None:
        share = math.prod(window_around(mask)[2:])
        budget = min(max(budget, SAMPLE_PIXELS / share), _MOST_WORKING_PIXELS)
        mask = _reduced(mask, budget)

    ignore = earlier.ignore if earlier else hints.ignored(pictures.size())
    grouping = Grouping(earlier.looks if earlier else (), setup)
    share, thumbnails = share_of(setup, first + len(pictures)), {}
    for sample, picture in _samples(pictures, first, budget, setup, hints.background is None):
        grouping.add(
            replace(sample, trusted=hints.trusted),
            lambda whole: _mask_for(whole, mask, hints),
            partial(with_detail, picture=picture, share=share),
        )
        if hints.background is not None:
            thumbnails[sample.index] = sample.shrunk(PIXEL_BUDGET).pixels
            thumbnails = {each.index: thumbnails[each.index] for each in grouping.samples}
    looks = grouping.looks()
    if hints.background is not None:
        looks = [_against_background(look, thumbnails, hints) for look in looks]
    own = hints.mask is not None or (earlier is not None and earlier.mask is not None)
    return Looks(
        tuple(within_megapixels(looks, setup)),
        _reduced(mask, SAMPLE_PIXELS) if mask is not None and own else None,
        None if ignore is None else _covering(ignore),
        origins=earlier.origins if earlier else {0: hints.origin} if hints.origin else {},
        tolerances=earlier.tolerances if earlier else Tolerances(),
    )


def _covering(mask: Mask) -> Mask:
    """With fewer pixels, each of which is True if any part of it was."""
    return np.asarray(averaged(mask, at_most(mask.shape, SAMPLE_PIXELS)) > 0)


def _reduced(mask: Mask, budget: float) -> Mask:
    """With fewer pixels, unless the object would then be lost among them."""
    smaller = Crop(WHOLE, at_most(mask.shape, budget)).of_mask(mask)
    return smaller if smaller.any() else mask


def _samples(
    pictures: Images, first: int, budget: float, setup: Setup, keeps_codes: bool
) -> Iterator[tuple[Sample, Batch]]:
    """Each picture whole, reduced and as given. They are read in parallel, a few at a time."""
    step = min(2 * setup.threads, max(_HELD_PIXELS // math.prod(pictures.size()), 1))
    for start in range(0, len(pictures), step):
        some = pictures.some(range(start, min(start + step, len(pictures))))
        reduce = partial(_reduce, some, first + start, budget, setup, keeps_codes)
        for run in some.each(reduce, threads=setup.threads):
            yield from run


def _reduce(
    pictures: Images,
    first: int,
    budget: float,
    setup: Setup,
    keeps_codes: bool,
    batch: Batch,
    at: int,
) -> list[tuple[Sample, Batch]]:
    if setup.placement != "free":
        check_shape(pictures, at, batch.size, setup.frame, "crop it to match")
    codes = batch.get_codes() if keeps_codes else None
    samples = [Sample.of((codes or batch)[k], first + at + k, budget) for k in range(len(batch))]
    return [
        (_with_own_mask(replace(sample, holds_codes=codes is not None), batch[k]), batch[k])
        for k, sample in enumerate(samples)
    ]


def _with_own_mask(sample: Sample, batch: Batch) -> Sample:
    if (opaque := by_transparency(batch, sample)) is not None:
        return replace(sample, mask=opaque, given=True)
    mask = on_plain_ground(sample)
    if (mask is None or touches_border(mask)) and (found := segment_by_colour(sample)) is not None:
        mask = found
    return replace(sample, mask=mask)


def _mask_for(sample: Sample, mask: Mask | None, hints: Hints) -> Mask | None:
    """The user's word on where the object is in the first picture of a look."""
    if hints.background is not None:
        with suppress(ValueError):  # more pictures may show it
            return hints.found_mask(as_images(sample.pixels), sample.frame, 1)
    return mask if mask is not None and same_shape(mask.shape, sample.frame) else None


def _against_background(look: Look, thumbnails: dict[int, Array], hints: Hints) -> Look:
    """Find the object again in all the pictures where it lies still: its shadows then drop out."""
    first, *others = look.samples
    still = as_images([thumbnails[sample.index] for sample in look.samples if sample.still])
    mask = hints.found_mask(still, first.frame, 1)
    mask = Crop(first.box, mask.shape).of_mask(mask)
    others = [replace(sample, mask=None, given=False) for sample in others]
    return replace(look, samples=(replace(first, mask=mask, given=True), *others))
