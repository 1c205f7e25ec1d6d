"""Grouping an object's pictures into looks, and registering each to its look."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..._core.patch_snapshot import PatchSnapshot
from ..._core.views.view_model import MOST_SAMPLES, Model
from ..._types import Doubles, Floats, Mask, Size
from ...images.masks import bounding_box
from ..enrolment import WHOLE, Window, representatives
from ..intake import same_shape
from ..protocol import PLACEMENTS, Setup
from .appearance import POSED, Appearance
from .ground import fills_frame
from .samples import (
    CORNERS,
    MOST_LOOKS,
    MOST_SPARES,
    Look,
    Sample,
    inverse,
    mapped,
    onto,
    travel,
)
from .score_weights import load_weights
from .templates import model_of, scanning_template, search_template

SAMPLE_PIXELS = 384 * 384
_MARGIN = 0.25  # of its extent is kept around the object
_THUMBNAIL = 16  # pixels each way, by which samples are compared

# A look is modelled again once its model lacks this share of its samples, or fails to fit one.
_MOST_LAG = 0.4

# A picture joins a look with this evidence from patches; it need not be searched with the second.
_EVIDENCE, _PLAIN_EVIDENCE = 1.5, 4
_CLOSE_FIT = 0.6  # a score that no other placement would better
# Or with this score from edges. Two worn coins reach the first, and unrelated pictures stay below
# it unless they may be squeezed to fit, which takes the second.
_EDGES, _SAME_VIEW = 0.5, 0.8
_RIGID_EDGES = 0.5
_SQUEEZED = 1.12
# A picture lies still if it seems to have moved under this share of the side, or scores this share
# of its best without moving. A moving lamp shifts edges too, the more the less there is to match.
_UNMOVED, _AS_GOOD, _DRIFT = 0.003, 0.92, 0.04
# A picture that fits no look joins one that lies still in its frame with this little evidence, or
# if it is this much darker, and so has none to give.
_SOME_EVIDENCE, _TOO_DARK = 0.7, 0.1


class Fit(NamedTuple):
    """How well a picture fits one look at one placement."""

    number: int
    placement: Doubles  # from the unit square of the look's frame to the picture's
    score: float
    evidence: float  # of the patches
    edges: float  # each cell may shift
    rigid_edges: float


@dataclass(eq=False)
class _Group:
    """A look in the making, with a model that may lag behind its samples."""

    samples: list[Sample]
    members: list[int]
    spares: list[Sample] = field(default_factory=list)
    model: Model | None = None
    appearance: Appearance | None = None
    searchable: bool = False  # whether the model can be searched for
    lag: int = 0  # how many samples it lacks

    @property
    def look(self) -> Look:
        return Look(tuple(self.samples), np.array(sorted(self.members)), tuple(self.spares))

    @property
    def window(self) -> Window:
        return self.appearance.view.window if self.appearance else WHOLE

    def modelled(self, size: Size | None, fully: bool, lag: float) -> Model:
        """A model that can be searched for if `fully`, and then lacks at most that share."""
        if self.model is None or (
            fully and (not self.searchable or self.lag > lag * len(self.samples))
        ):
            self.thin(MOST_SAMPLES)
            look = self.look
            self.appearance = Appearance.of(look, size)
            template = scanning_template(self.appearance)
            template |= search_template(self.appearance) if fully else {}
            self.model, self.searchable, self.lag = model_of(template, lambda: look), fully, 0
        return self.model

    def settle(self, newest: Sample) -> None:
        """Make home the place where most samples lie, since that is where probes will."""
        if newest.still:
            return
        back = inverse(newest.placement)
        there = [
            sample.frame == self.samples[0].frame
            and travel(sample.placement @ back, self.window) < 2 * _UNMOVED
            for sample in self.samples
        ]
        weights = np.array([sample.weight for sample in self.samples])
        if weights @ there > weights @ [sample.still for sample in self.samples]:
            self.samples = [
                replace(sample, placement=np.eye(3)) if same else _composed(sample, back)
                for sample, same in zip(self.samples, there, strict=True)
            ]
            self.spares = [_composed(spare, back) for spare in self.spares]
            self.model, self.appearance = None, None

    def thin(self, most: int) -> None:
        """Keep the first sample, and those that best stand for the rest. Others become spares."""
        if len(self.samples) > most:
            thumbnails = self._thumbnails(self.samples)
            weights = np.array([sample.weight for sample in self.samples])
            kept, totals = representatives(thumbnails, most, weights, first=0)
            others = [sample for k, sample in enumerate(self.samples) if k not in kept]
            self.samples = [
                replace(self.samples[k], weight=int(total))
                for k, total in sorted(zip(kept, totals, strict=True))
            ]
            self.spares += others
            self._thin_spares(thumbnails[kept])

    def _thin_spares(self, known: Floats) -> None:
        """Order them: each is the least like all before it, so they show how far pieces vary."""
        self.spares.sort(key=lambda spare: -spare.index)
        units = np.concatenate([known, self._thumbnails(self.spares)]).reshape(-1, _THUMBNAIL**2)
        units /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-30
        alike = units[len(known) :] @ units.T
        nearest = alike[:, : len(known)].max(axis=1)
        untrusted, order = np.array([not spare.trusted for spare in self.spares]), []
        for _ in range(min(len(self.spares), MOST_SPARES)):
            order.append(k := int((nearest + 2 * untrusted).argmin()))
            nearest = np.maximum(nearest, alike[:, len(known) + k])
            nearest[k] = np.inf
        self.spares = [self.spares[k] for k in order]

    def _thumbnails(self, samples: list[Sample]) -> Floats:
        return np.array(
            [each.luma(onto(self.window), (_THUMBNAIL, _THUMBNAIL)) for each in samples]
        )


class Grouping:
    """Takes pictures one by one, and holds only a few of each look."""

    def __init__(self, looks: Iterable[Look], setup: Setup) -> None:
        self._groups = [
            _Group(list(look.samples), look.members.tolist(), list(look.spares)) for look in looks
        ]
        self._setup = setup

    @property
    def samples(self) -> list[Sample]:
        """Those that may yet be kept for naming."""
        return [sample for group in self._groups for sample in group.samples]

    def add(
        self,
        sample: Sample,
        mask_for: Callable[[Sample], Mask | None],
        detailed: Callable[[Sample], Sample],
    ) -> None:
        """Add a whole sample. If it starts a look, the user may have a mask for it.

        It is `detailed` once it is known where the object lies.
        """
        fit = self._quick_fit(sample) or self._best_fit(sample, self._groups, _MOST_LAG)
        if fit is None and any(group.lag for group in self._groups):
            fit = self._best_fit(sample, self._groups)
        if fit is None:
            if len(self._groups) == MOST_LOOKS:
                self._merge()
            if len(self._groups) == MOST_LOOKS:
                raise ValueError(
                    f"its pictures show more than {MOST_LOOKS} different sides or views; give each "
                    "object a label of its own"
                )
            if (mask := mask_for(sample)) is not None:
                sample = replace(sample, mask=mask, given=True)
            group = _Group([], [])
            self._groups.append(group)
            box = _box_around(_bounds_of(sample.mask))
        else:
            group, sample = self._groups[fit.number], replace(sample, placement=fit.placement)
            box = _box_around(mapped(fit.placement @ onto(group.window), CORNERS))
        box = WHOLE if fills_frame((group.samples or [sample])[0]) else box
        group.samples.append(detailed(sample.cropped(box, SAMPLE_PIXELS)))
        group.members.append(sample.index)
        group.lag += 1
        group.settle(group.samples[-1])
        if len(group.samples) == 2 * MOST_SAMPLES:
            group.thin(MOST_SAMPLES)

    def looks(self) -> list[Look]:
        """Finish: the looks, in the order of their first pictures."""
        self._merge()
        for group in self._groups:
            group.thin(MOST_SAMPLES)
        return sorted((group.look for group in self._groups), key=lambda look: look.members[0])

    def _snapshot(
        self, groups: list[_Group], placement: str, fully: bool, lag: float = 0
    ) -> PatchSnapshot:
        models = [[group.modelled(self._setup.size, fully, lag)] for group in groups]
        return PatchSnapshot(models, PLACEMENTS.index(placement), self._setup.frame, load_weights())

    def _quick_fit(self, sample: Sample) -> Fit | None:
        """Most often only the lamp has moved, and the look's first model is enough to see that."""
        numbers = [
            k for k, g in enumerate(self._groups) if same_shape(g.samples[0].frame, sample.frame)
        ]
        if not numbers:
            return None
        groups = [self._groups[k] for k in numbers]
        snapshot = self._snapshot(
            groups, "fixed" if self._setup.placement == "fixed" else "near", False
        )
        fit = Fit(*snapshot.locate(sample.batch))
        if fit.evidence < _PLAIN_EVIDENCE:
            return None
        if _lies_still(snapshot, sample, fit, groups[fit.number], fully=False):
            return fit._replace(number=numbers[fit.number], placement=np.eye(3))
        return fit._replace(number=numbers[fit.number]) if fit.score > _CLOSE_FIT else None

    def _best_fit(self, sample: Sample, groups: list[_Group], lag: float = 0) -> Fit | None:
        """Search as a probe would be searched: a pose that no probe finds must be a look too."""
        if not groups:
            return None
        snapshot = self._snapshot(groups, self._setup.placement, True, lag)
        number, placement, *_ = snapshot.locate(sample.batch)
        fit, group = Fit(*snapshot.measure(sample.batch, number, placement)), groups[number]
        if same_shape(group.samples[0].frame, sample.frame):
            spun = _is_spun(sample, fit, group)
            if spun or _lies_still(snapshot, sample, fit, group):
                fit = fit._replace(placement=_in_place(sample))
                if fit.evidence > _EVIDENCE or (spun and fit.edges > _EDGES):
                    return fit
        assert group.appearance is not None
        squeeze = _squeeze(fit, group, sample)
        if (fit.evidence > _PLAIN_EVIDENCE and squeeze < _SQUEEZED) or fit.edges > _SAME_VIEW:
            return fit
        posed = travel(fit.placement, group.window) < POSED and all(
            travel(each.placement, group.window) < POSED for each in group.samples
        )
        if posed or squeeze > _SQUEEZED:
            return None
        return fit if fit.rigid_edges > _RIGID_EDGES and not group.appearance.plain else None

    def _merge(self) -> None:
        """Try each look against the larger ones, which know more than when it was started."""
        for group in sorted(self._groups, key=lambda group: len(group.members)):
            size = len(group.members)
            others = [g for g in self._groups if g is not group and len(g.members) >= max(size, 2)]
            for sample in group.samples[:2]:
                if fit := self._best_fit(sample, others):
                    placement = onto(sample.box) @ fit.placement
                    self._absorb(others[fit.number], group, inverse(sample.placement) @ placement)
                    break
            else:
                self._merge_in_place(group)

    def _merge_in_place(self, group: _Group) -> None:
        """With nothing to say otherwise, the object has stayed where it has always lain."""
        sample = group.samples[0]
        for other in sorted(self._groups, key=lambda other: -len(other.members)):
            if other is group or not all(
                each.still and each.frame == sample.frame for each in other.samples + group.samples
            ):
                continue
            snapshot = self._snapshot([other], "fixed", True)
            fit = Fit(*snapshot.measure(sample.batch, 0, _in_place(sample)))
            darker = max(map(_brightness, group.samples)) / max(map(_brightness, other.samples))
            if fit.evidence > _SOME_EVIDENCE or darker < _TOO_DARK:
                return self._absorb(other, group, np.eye(3))
        return None

    def _absorb(self, host: _Group, guest: _Group, placement: Doubles) -> None:
        """`placement` leads from the host's frame to the guest's. The earlier frame is kept."""
        samples = host.samples + [_composed(sample, placement) for sample in guest.samples]
        samples.sort(key=lambda sample: sample.index)
        spares = host.spares + [_composed(spare, placement) for spare in guest.spares]
        if samples[0].frame != host.samples[0].frame:
            back = inverse(samples[0].placement)
            samples = [_composed(sample, back) for sample in samples]
            spares = [_composed(spare, back) for spare in spares]
        host.samples, host.members = samples, host.members + guest.members
        host.spares = sorted(spares, key=lambda spare: not spare.trusted)[:MOST_SPARES]
        host.model, host.appearance = None, None
        self._groups.remove(guest)


def _in_place(sample: Sample) -> Doubles:
    """The placement, in a sample's box, of a look in which it lies still."""
    return inverse(onto(sample.box))


def _is_spun(sample: Sample, fit: Fit, group: _Group) -> bool:
    """Whether a smooth round object only seems turned on the spot, as a ball by its lamp."""
    appearance = group.appearance
    if not (appearance and appearance.view.circle and (appearance.plain or appearance.hollow)):
        return False
    x, y, radius = appearance.view.circle
    frame = group.samples[0].frame[::-1]
    rim = np.array([[x - radius, y], [x + radius, y], [x, y - radius], [x, y + radius]])
    moved = mapped(onto(sample.box) @ fit.placement, rim / frame) * frame - (x, y)
    return bool(np.abs(np.hypot(*moved.T) / radius - 1).max() < _DRIFT)


def _lies_still(
    snapshot: PatchSnapshot, sample: Sample, fit: Fit, group: _Group, fully: bool = True
) -> bool:
    """Whether a fit is no reason to think that the object has moved: `fully`, or by patches."""
    travelled = travel(onto(sample.box) @ fit.placement, group.window)
    if travelled < max(_UNMOVED, _DRIFT * max(1 - fit.score, 0) ** 2):
        return True
    moved, still = (
        Fit(*snapshot.measure(sample.batch, fit.number, placement, fully))
        for placement in (fit.placement, _in_place(sample))
    )
    # The elastic edge score hides a rotation of a few degrees, and the rigid one does not.
    return still.score > _AS_GOOD * moved.score and (
        still.rigid_edges >= _AS_GOOD**2 * moved.rigid_edges
    )


def _composed(sample: Sample, first: Doubles) -> Sample:
    placement = sample.placement @ first
    placement /= placement[2, 2]
    return replace(sample, placement=np.eye(3) if np.allclose(placement, np.eye(3)) else placement)


def _brightness(sample: Sample) -> float:
    return sample.peak * float(sample.pixels.mean()) + 1e-30


def _squeeze(fit: Fit, group: _Group, sample: Sample) -> float:
    """How much more the object is stretched one way than the other."""
    own = mapped(onto(group.window), CORNERS)
    seen = mapped(onto(sample.box) @ fit.placement, own) * sample.frame[::-1]
    own = own * group.samples[0].frame[::-1]
    gains = np.linalg.svd(np.linalg.lstsq(own - own.mean(0), seen - seen.mean(0))[0])[1]
    return float(gains[0] / (gains[1] + 1e-30))


def _bounds_of(mask: Mask | None) -> Doubles:
    if mask is None:
        return CORNERS
    rows, columns = bounding_box(mask)
    corners = np.array([[columns.start, rows.start], [columns.stop, rows.stop]])
    return np.asarray(corners / mask.shape[::-1])


def _box_around(points: Doubles) -> Window:
    margin = _MARGIN * np.ptp(points, axis=0)
    left, top = np.clip(points.min(axis=0) - margin, 0, 0.99).tolist()
    right, bottom = np.clip(points.max(axis=0) + margin, np.add([left, top], 0.01), 1).tolist()
    return top, left, bottom - top, right - left
