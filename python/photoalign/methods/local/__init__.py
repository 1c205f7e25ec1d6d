"""Photometric alignment patch by patch, and edge by edge: the default method."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from ..._core.batch import Batch
from ..._core.patch_snapshot import PatchSnapshot
from ..._core.views.view_model import Model
from ..._types import Array, Floats, Label
from ...images import Images
from ..enrolment import Enrolment
from ..geometry import fit_geometry
from ..hints import Hints
from ..protocol import PLACEMENTS, Entry, Kept, PlacementMode, Scorer, Setup, Template
from .appearance import Appearance
from .learning import learn
from .samples import Look, Looks, check_placement
from .score_weights import load_weights
from .subject import classify_subject
from .templates import model_of, scanning_template, search_template, view_of

# Raise it with any change to how templates are derived: stored ones are then derived again.
VERSION = 6
_SECONDS = {"fixed": 2e-5, "near": 3e-5, "turn": 3e-4, "free": 5e-3}


@dataclass(frozen=True)
class Local:
    """Three basis vectors for each small patch of the object, and the directions of its edges.

    A cast shadow, a highlight or a second lamp breaks the three-image model of a whole picture.
    Inside a small patch each of them is again one effective light, and the model holds.
    """

    name: ClassVar[str] = "local"
    min_confidence: ClassVar[float] = 0.5
    placements: ClassVar[tuple[PlacementMode, ...]] = ("free", "turn", "near", "fixed")
    explains: ClassVar[bool] = True
    randomised: ClassVar[bool] = False
    registers: ClassVar[bool] = True

    def learn(self, pictures: Images, hints: Hints, setup: Setup, earlier: Kept | None) -> Kept:
        return learn(pictures, hints, setup, None if earlier is None else _looks(earlier))

    def fit(self, kept: Kept, setup: Setup) -> Template:
        looks = _looks(kept).looks
        samples = [sample for look in looks for sample in look.samples]
        if all(sample.pixels.min() == sample.pixels.max() for sample in samples):
            raise ValueError("its images are blank")
        header = [VERSION, len(looks), classify_subject(_looks(kept)).value]
        header.append(samples[0].holds_codes)
        template: dict[str, Array] = {"version": np.array(header)}
        appearances = [Appearance.of(look, setup.size) for look in looks]
        template |= fit_geometry(_looks(kept), appearances)
        # One image cannot show how much pieces vary, so its view follows the others of its class.
        has_varied_view = any(appearance.varied for appearance in appearances)
        for k, appearance in enumerate(appearances):
            is_single = len(appearance.view.look.samples) == 1
            arrays = scanning_template(appearance, has_varied_view and is_single)
            arrays |= search_template(appearance)
            template |= {sys.intern(f"{k}.{name}"): array for name, array in arrays.items()}
        return template

    def is_current(self, template: Template, setup: Setup) -> bool:
        return "version" in template and template["version"].item(0) == VERSION

    def stack(self, entry: Entry, look: int) -> Enrolment:
        view, mask = view_of(_of_look(entry.template, look), _look(entry.kept, look), "outline")
        return view.stack(mask)

    def pool(self, entries: Sequence[Entry], setup: Setup) -> PatchScorer:
        classes = [entry.compiled(_models) for entry in entries]
        mode = PLACEMENTS.index(setup.placement)
        coded_count = sum(bool(entry.template["version"][3:].any()) for entry in entries)
        reads_codes = 2 * coded_count > len(entries)
        snapshot = PatchSnapshot(
            classes, mode, setup.frame, load_weights(), setup.scale, reads_codes
        )
        seconds = _SECONDS[setup.placement] * (1 + sum(map(len, classes)) / 500)
        return PatchScorer(snapshot, seconds)


@dataclass(frozen=True)
class PatchScorer(Scorer):
    snapshot: PatchSnapshot
    seconds: float

    def match(
        self, batch: Batch, labels: list[Label], min_confidence: float, scores: Floats, prune: bool
    ) -> list[tuple[Any, ...]]:
        return self.snapshot.match(batch, labels, min_confidence, scores, prune)


def _looks(kept: Kept) -> Looks:
    assert isinstance(kept, Looks | Enrolment)
    return Looks.of(kept)


def _look(fetch: Callable[[], Kept], number: int) -> Look:
    return _looks(fetch()).looks[number]


def _of_look(template: Template, number: int) -> Template:
    prefix = f"{number}."
    own = (name for name in template if name.startswith(prefix))
    return {sys.intern(name.removeprefix(prefix)): template[name] for name in own}


def _models(template: Template, fetch: Callable[[], Kept]) -> list[Model]:
    count = max(template["version"].item(1), 1)
    looks = [_checked(_of_look(template, k)) for k in range(count)]
    return [model_of(look, partial(_look, fetch, k)) for k, look in enumerate(looks)]


def _checked(look: Template) -> Template:
    """It may have come from a file. The core checks what it reads at once, and this the rest."""
    if "anchors" not in look or "cells" not in look or ("mask" in look) != ("outline" in look):
        raise ValueError("a template is incomplete")
    if any(look[name].dtype != np.uint8 for name in ("cells", "mask", "outline") if name in look):
        raise ValueError("a template's masks are malformed")
    check_placement(look["origin"])
    return look
