"""Photometric alignment with RANSAC: Okabe and Sato's own method, PA2 in their Table 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .._checking import number
from .._core.batch import Batch, resized
from .._core.decide import by_margin
from .._core.runtime.random import shuffled
from .._core.support_snapshot import SupportSnapshot
from .._threads import in_pieces
from .._types import Floats, Label
from ..alignment import SIGMAS, alignment_seconds, default_threshold, fit_image, ransac_options
from .protocol import Entry, Reproduction, Scorer, Setup, Template
from .whole import WholePicture, working_size


@dataclass(frozen=True, kw_only=True)
class Ransac(WholePicture):
    """A class scores the number of pixels that its basis reproduces under the best light.

    Parameters
    ----------
    trials, threshold, saturation, exhaustive
        As for `align`. One threshold serves the whole gallery.
    sigmas
        The default threshold, in units of the root mean square of the classes' sigmas.
    """

    name: ClassVar[str] = "ransac"
    randomised: ClassVar[bool] = True
    explains: ClassVar[bool] = True

    trials: int = 1024
    threshold: float | None = None
    sigmas: float = SIGMAS
    saturation: float = 1.0
    exhaustive: bool = False

    def __post_init__(self) -> None:
        number(self.sigmas, "sigmas", 0)
        threshold = 1 if self.threshold is None else self.threshold
        ransac_options(threshold, self.trials, 0, self.saturation, self.exhaustive)

    def is_current(self, template: Template, setup: Setup) -> bool:
        # Scoring flattens these, but a reproduction hands them to the core as they are.
        basis, used, size = template["basis"], template["used"], working_size(setup)
        expected = (3, *size), np.dtype(np.float32), size, np.dtype(bool)
        if (basis.shape, basis.dtype, used.shape, used.dtype) != expected:
            raise ValueError("a template does not fit the gallery's size")
        return super().is_current(template, setup)

    def pool(self, entries: Sequence[Entry], setup: Setup) -> Scorer:
        return SupportScorer(self, entries, setup)


class SupportScorer(Scorer):
    """The compiled probe path, with the classes shared among threads when the probes are few."""

    snapshot: SupportSnapshot

    def __init__(self, method: Ransac, entries: Sequence[Entry], setup: Setup) -> None:
        templates = [entry.template for entry in entries]
        threshold = method.threshold or default_threshold(
            [template["tolerance"].tolist() for template in templates], method.sigmas
        )
        options = ransac_options(
            threshold, method.trials, setup.seed, method.saturation, method.exhaustive
        )
        used = np.array([template["used"].ravel() for template in templates])
        if used.shape[1] != math.prod(working_size(setup)) or not used.any(axis=1).all():
            raise ValueError("the templates do not fit the gallery's size")
        order = np.flatnonzero(used.any(axis=0)).astype(np.intc)
        order = order[shuffled(setup.seed, len(order))]
        bases = np.array([template["basis"].reshape(3, -1)[:, order] for template in templates])
        # A basis has any scale, but the solver cubes it in single precision.
        bases /= np.abs(bases).max(axis=(1, 2), keepdims=True) + np.float32(1e-30)
        bases[:, 0][~used[:, order]] = np.nan
        weights = (len(order) / used.sum(axis=1)).astype(np.float32)

        self.setup, self.options, self.pixels = setup, options, len(order)
        self.snapshot = SupportSnapshot(
            np.ascontiguousarray(bases), weights, order, setup.frame, working_size(setup), options
        )
        self.seconds = len(entries) * alignment_seconds(options, len(order))

    def match(
        self, batch: Batch, labels: list[Label], min_confidence: float, scores: Floats, prune: bool
    ) -> list[tuple[Any, ...]]:
        if len(batch) > 1 or self.setup.threads == 1:
            return self.snapshot.match(batch, labels, min_confidence, scores, prune)
        floors = in_pieces(
            lambda first, last: self.snapshot.score_some(batch, scores, first, last),
            len(labels),
            seconds_each=self.seconds / len(labels),
            threads=self.setup.threads,
        )[0]
        return by_margin(
            scores, floors, self.pixels, min_confidence, labels, self.setup.frame, batch.size
        )

    def reproduction(self, batch: Batch, entry: Entry) -> Reproduction:
        basis, inside = entry.template["basis"], entry.template["used"]
        fit = fit_image(np.maximum(resized(batch, inside.shape)[0], 0), basis, inside, self.options)
        return Reproduction(fit.synthesized, fit.inliers)
