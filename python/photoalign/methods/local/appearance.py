"""Where a look's object lies in its frame, and what kind of evidence it can give."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._core.features.circles import largest_circle
from ..._core.features.orientation_field import edge_fields
from ..._types import Array, Doubles, Floats, Mask, Size
from ..._wording import in_words
from ...images.masks import bounding_box
from ...images.resizing import at_most, averaged, within_budget
from ..enrolment import COLOUR_CELL, WHOLE, Crop, Enrolment, Window, quantised
from .ground import agreement, grown, has_marks, moving_together, texture_in
from .samples import Look, mapped, onto, travel

COARSE, SCAN, FINE, DETAIL, COARSE_EDGES, FINE_EDGES = LEVELS = range(6)
# The resolution of each level, relative to the scan's 48x48.
_ZOOMS = (0.625, 1, 2, 3, 4 / 3, 3)
_PIXEL_BUDGET = 48 * 48
_MOST_PIXELS = 192 * 192  # of the scan, whatever `size` asks for
_CELL, EDGE_CELL = 3, 8  # pixels
_MIN_CELLS = 3
MAX_ASPECT_RATIO = 16  # of a window; a longer strip is recognised by its middle
_MOST_ENLARGED = 1.5  # for edges; more adds only blur, and so likeness

_MASK_PIXELS = 256 * 256
_MARGIN = 0.05  # around a guessed mask, as a share of its extent, so that the outline is seen
_VOTES = 0.4  # of the samples must see the object at a place; a shadow falls there in fewer
POSED = 0.2  # a sample that travels less was put in place, and one that travels more lay anywhere
_FILLS_FRAME = 0.75  # a circle that spans less of the frame may be a mere detail
_WORTH_MASKING = 0.85  # a guessed mask that covers more of the frame is not used
# An object is plain if its inside is under this share of it, or its samples agree there less.
_THIN, _UNSHARED = 0.3, 0.1
_ALIKE = 0.7  # samples that agree less than this show different pieces or poses
# An outline is round if it fills this much of a circle, and that is this much of it: the rest may
# be shadow. The rim lies beyond this share of the radius.
_FILLED, _MOSTLY_ROUND, _WITHIN_RIM = 0.9, 0.5, 0.86
# Of the contrast inside a ring, this much runs round its centre in an eighth of its area. A stained
# washer has 0.99, and a bottle's mouth 0.6.
_RINGED = 0.85
_ROUND_OUTLINE = 0.1  # the weight of a round outline on a textured object: all coins have one


def grids_for(extent: tuple[float, float], size: Size | None) -> list[Size]:
    """Each level's cells for a window of that many pixels. Patches are never finer than those."""
    if min(extent) < _MIN_CELLS * _CELL:
        raise ValueError(
            f"the object is {in_words(extent)}; the method "
            f"'local' needs at least {_MIN_CELLS * _CELL} each way"
        )
    budget = min(math.prod(size), _MOST_PIXELS) if size else _PIXEL_BUDGET
    rows, columns = within_budget(extent, budget / _CELL**2)
    native = min(extent[0] / _CELL / rows, extent[1] / _CELL / columns)
    zooms = [min(zoom, native) for zoom in _ZOOMS[:COARSE_EDGES]]
    zooms += [
        min(zoom, _MOST_ENLARGED * native) * _CELL / EDGE_CELL for zoom in _ZOOMS[COARSE_EDGES:]
    ]
    return [
        (max(int(rows * zoom + 0.5), _MIN_CELLS), max(int(columns * zoom + 0.5), _MIN_CELLS))
        for zoom in zooms
    ]


def window_around(mask: Mask, margin: float = 0) -> Window:
    """The mask's bounding box, widened to round shares so that similar objects share a view."""
    spans = []
    extents = [(span.start, span.stop) for span in bounding_box(mask)]
    slack = margin * max(stop - first for first, stop in extents)
    for (first, stop), length in zip(extents, mask.shape, strict=True):
        low, high = max(first - slack, 0) / length, min(stop + slack, length) / length
        steps = 2 ** round(math.log2(8 / (high - low)))
        start = math.floor(low * steps) / steps
        spans.append((start, math.ceil(high * steps) / steps - start))
    (top, height), (left, width) = spans
    return top, left, height, width


def image_size(cells: Size) -> Size:
    """Of the image that an edge field of those cells is made from."""
    return EDGE_CELL * cells[0] + 2, EDGE_CELL * cells[1] + 2


@dataclass(frozen=True, eq=False)
class View:
    """A look's samples, registered, within one window of its frame."""

    look: Look
    window: Window
    grids: list[Size]

    @classmethod
    def of(cls, look: Look, window: Window, size: Size | None) -> View:
        extent = np.multiply(window[2:], look.frame)
        if extent.max() > MAX_ASPECT_RATIO * extent.min():
            extent = extent.clip(max=MAX_ASPECT_RATIO * extent.min())
            sides = extent / look.frame
            top, left = (np.add(window[:2], (window[2:] - sides) / 2)).tolist()
            window = top, left, *sides.tolist()
        return cls(look, window, grids_for(tuple(extent.tolist()), size))

    @property
    def size(self) -> Size:
        return _CELL * self.grids[DETAIL][0], _CELL * self.grids[DETAIL][1]

    def images(self, size: Size, to_look: Doubles | None = None) -> Floats:
        to_look = onto(self.window) if to_look is None else to_look
        return np.array([sample.luma(to_look, size) for sample in self.look.samples])

    @cached_property
    def detail(self) -> Floats:
        return self.images(self.size)

    def fields(self, level: int, core: Floats | None = None, plain: bool = False) -> Floats:
        """(n, 2, h, w) edge fields."""
        return edge_fields(averaged(self.detail, image_size(self.grids[level])), core, plain)

    @cached_property
    def fine_fields(self) -> Floats:
        return self.fields(FINE_EDGES)

    @cached_property
    def agreement(self) -> Floats:
        return agreement(self.fine_fields)

    def stack(self, mask: Mask | None, colour: bool = True) -> Enrolment:
        pictures, peaks = quantised(self.detail)
        peaks *= [sample.peak for sample in self.look.samples]
        cells = self.size[0] // COLOUR_CELL, self.size[1] // COLOUR_CELL
        coloured = [sample for sample in self.look.samples if colour and sample.colour is not None]
        rgb = [sample.rgb(onto(self.window), cells) for sample in coloured]
        mean = np.asarray(np.mean(rgb, axis=0), np.float32) if rgb else None
        return Enrolment(self.look.frame, self.window, pictures, peaks, mask, None, mean)

    @cached_property
    def circle(self) -> tuple[float, float, float] | None:
        """The x, y and radius, in the frame's pixels, of a round outline that spans the window."""
        fields = self.fine_fields[:: -(-len(self.fine_fields) // 5)]
        circles = [circle for field in fields if (circle := largest_circle(field))]
        if 2 * len(circles) < len(fields):
            return None
        found = np.median(circles, axis=0).tolist()
        (top, left, height, width), (rows, columns) = self.window, self.look.frame
        down, across = (
            2 * np.array([height * rows, width * columns]) / image_size(self.grids[FINE_EDGES])
        )
        x, y = left * columns + (found[0] + 0.5) * across, top * rows + (found[1] + 0.5) * down
        return x, y, found[2] * math.sqrt(across * down)

    def disc(self, share: float) -> Mask:
        """Within that share of the circle's radius."""
        assert self.circle is not None
        across, down = self.positions(self.size)
        x, y, radius = self.circle
        return np.asarray(np.hypot(across - x, down - y) < share * radius)

    def positions(self, size: Size) -> Array:
        """(2, h, w): the x and y, in the frame's pixels, of an image of the window."""
        shares = (np.indices(size)[::-1].reshape(2, -1).T + 0.5) / size[::-1]
        return (mapped(onto(self.window), shares) * self.look.frame[::-1]).T.reshape(2, *size)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Appearance:
    """A view of the object, its mask there, and what it is known by."""

    view: View
    outline: Mask | None = None  # all of the object; None if its ground is not known
    given: bool = False
    plain: bool = False  # it has an outline and holes, and little else
    hollow: bool = False  # its ground is not known, and its middle has no texture

    @classmethod
    def of(cls, look: Look, size: Size | None) -> Appearance:
        given = any(sample.given for sample in look.samples)
        view, outline = _by_masks(look, size, given)
        if outline is None:
            view, outline = _by_samples(view, size)
        appearance = cls(view, outline, given)
        if outline is None:
            middle = np.zeros(view.size, bool)
            middle[tuple(slice(side // 3 - 4, side - side // 3 + 4) for side in view.size)] = True
            return replace(appearance, hollow=not appearance._is_textured(middle))
        inside = appearance._inside
        thin = inside.sum() < _THIN * outline.sum()
        is_marked = all(has_marks(image, inside, outline) for image in view.detail[:3])
        plain = thin or appearance._is_ring or not (is_marked or appearance._is_textured(inside))
        return replace(appearance, plain=bool(plain))

    @property
    def scattered(self) -> bool:
        """Whether many of the samples lay anywhere."""
        samples = self.view.look.samples
        far = sum(travel(sample.placement, self.view.window) > POSED for sample in samples)
        return far >= max(2, len(samples) / 3)

    @cached_property
    def varied(self) -> bool:
        """Whether the samples have moved, and also differ: other pieces, or other poses."""
        samples = self.view.look.samples
        if 2 * sum(sample.still for sample in samples) > len(samples):
            return False
        shared, own = averaged(self.view.agreement, self.view.grids[FINE_EDGES])
        core = self.cell_weights()[1]
        return bool((shared * core).sum() < _ALIKE * (own * core).sum())

    @property
    def _halo(self) -> int:
        """The pixels of a guessed mask that belong to the outline's own blur."""
        return max(round(math.sqrt(math.prod(self.view.size)) / 48), 1)

    @cached_property
    def _inside(self) -> Mask:
        assert self.outline is not None
        inside = self.outline if self.given else grown(self.outline, -self._halo - 1)
        return inside & self.view.disc(_WITHIN_RIM) if self.round else inside

    @cached_property
    def round(self) -> bool:
        """Whether the outline is a circle."""
        if self.outline is None or self.view.circle is None:
            return False
        disc = self.view.disc(1)
        least = max(_FILLED * disc.sum(), _MOSTLY_ROUND * self.outline.sum())
        return bool((self.outline & disc).sum() > least)

    @property
    def _is_ring(self) -> bool:
        """Whether it is round, and a narrow circle or two are all that is bold inside it."""
        if self.view.circle is None or not self.round:
            return False
        down, across = np.gradient(np.sqrt(self.view.detail.mean(axis=0).clip(0)))
        x, y = self.view.positions(self.view.size)
        outward = np.angle(x - self.view.circle[0] + 1j * (y - self.view.circle[1]))
        energy = ((across + 1j * down) ** 2 * np.exp(-2j * outward))[self._inside]
        boldest = np.sort(energy.real)[-len(energy) // 8 :]
        return bool(boldest.sum() > _RINGED * np.abs(energy).sum())

    def _is_textured(self, place: Mask) -> bool:
        """Whether a place has texture that noise does not explain, and that the samples share."""
        # Resampling smooths noise until it looks like texture, so only still samples can tell.
        still = [k for k, sample in enumerate(self.view.look.samples) if sample.still][:3]
        if 2 * sum(texture_in(self.view.detail[k], place) for k in still) < len(still):
            return False
        if len(self.view.detail) < 3:
            return True
        within = Crop(WHOLE, self.view.agreement.shape[1:]).of_mask(grown(place, -4))
        shared, own = averaged(self.view.agreement * within, self.view.grids[FINE_EDGES])
        return bool(own.any() and np.median(shared[own > 0] / own[own > 0]) > _UNSHARED)

    @property
    def mask(self) -> Mask | None:
        """Where patches are taken from: inside the outline, unless that is all there is."""
        if self.outline is None:
            return None
        if self.plain:
            return grown(self.outline, self._halo)
        return self.outline if self.given else self._inside

    def cell_weights(self) -> Floats:
        """(2, rows, columns) on the fine edge field: each cell's weight, and 1 for the core."""
        cells = self.view.grids[FINE_EDGES]
        if self.outline is None:
            core = np.full(cells, self.hollow, np.float32)
            core[tuple(slice(side // 3, side - side // 3) for side in cells)] = 1
            return np.stack([np.ones_like(core), core])
        around = averaged(grown(self.outline, self._halo), cells) > 0.05
        if self.plain:
            return np.array([around, around], np.float32)
        coverage = averaged(self._inside, cells)
        core = (coverage > 0.9 * coverage.max()).astype(np.float32)
        # Outside a user's mask there may be anything, even beside the outline.
        outline = 0 if self.given else around * (_ROUND_OUTLINE if self.round else 1)
        return np.stack([np.maximum(core, outline), core]).astype(np.float32)


def _by_masks(look: Look, size: Size | None, given: bool) -> tuple[View, Mask | None]:
    """The view and the outline that the samples' own masks agree on."""
    masked = [s for s in look.samples if s.mask is not None and s.given == given]
    if given or 2 * len(masked) >= len(look.samples):

        def outline(window: Window, grid: Size) -> Mask:
            votes = np.mean([sample.coverage(onto(window), grid) for sample in masked], axis=0)
            return np.asarray(votes > (0.5 if given else _VOTES) * votes.max())

        whole = outline(WHOLE, at_most(look.frame, _MASK_PIXELS))
        if whole.any():
            view = View.of(look, window_around(whole, 0 if given else _MARGIN), size)
            return view, outline(view.window, view.size)
    return View.of(look, WHOLE, size), None


def _by_samples(view: View, size: Size | None) -> tuple[View, Mask | None]:
    """With no masks to go by: what moves together, or a round outline with nothing beyond it."""
    samples, found = view.look.samples, None
    if len(samples) >= 3 and not all(sample.still for sample in samples):
        together = moving_together(view.agreement[0])
        if together is not None and together.mean() < _WORTH_MASKING:
            found = Crop(WHOLE, view.size).of_mask(together)
    if view.circle is not None:
        disc = view.disc(1 + _MARGIN / 2)
        fills_frame = 2 * view.circle[2] > _FILLS_FRAME * min(view.look.frame)
        if fills_frame if found is None else (found & disc).sum() > _FILLS_FRAME * found.sum():
            found = disc
    if found is None or not found.any():
        return view, None
    narrowed = View.of(view.look, window_around(found, _MARGIN), size)
    return narrowed, Crop(narrowed.window, narrowed.size).of_mask(found)
