"""Fitting the reference model of one view, without the images that are outliers."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._core.anomaly.canvas import Canvas, ReferenceImage
from .._core.anomaly.cell_features import describe_reference
from .._core.anomaly.image_quality import SRGB_GAMMA, measure_reference_quality
from .._core.anomaly.reference_model import ReferenceModel
from .._core.features.cell_descriptors import Descriptor
from .._core.registration.pose_alignment import PoseAligner
from .._types import Doubles, Mask, Size
from ..images.resizing import averaged
from .cell_metric import fit_metric
from .item_fitting import fit_loose_items
from .layout import Layout, fit_size
from .leave_one_out import Folds, build_folds
from .mark_fitting import MarkFit
from .patch_fitting import PatchDetector, stretch_grid
from .references import Reference
from .relighting import measure_light_changes
from .texture_fitting import MIN_REFERENCE_COUNT, fit_texture_detector

_SMALL_PIXELS = 64 * 64  # light and colour are measured at this size
# One image in this many may be an outlier, if it scores this many times the others' threshold.
_IMAGES_PER_OUTLIER, _MIN_OUTLIER_SCORE = 6, 1.25
# An image whose texture the others explain is only lit differently. So the patch memory's score is
# weighted down, at most to the second value, where the texture residual's is below the first.
_UNEXPLAINED_SCORE, _MIN_OUTLIER_WEIGHT = 0.8, 0.5


class Detector(Protocol):
    scores: Doubles

    def estimate_threshold(self, scores: Doubles) -> float: ...

    def score_without(self, index: int, excluded: Mask) -> float: ...


@dataclass(frozen=True, eq=False)
class ViewModel:
    """It never changes, so threads may share it."""

    model: ReferenceModel
    references: list[Reference]  # those that it was fitted to
    outliers: list[int]  # the indexes, among all enrolled images, of those that were left out
    pixel_size: float  # of the canvas, in pixels of the enrolled images


def fit_view_model(
    references: list[Reference],
    layout: Layout,
    size: Size,
    aligner: PoseAligner | None,
    descriptor: Descriptor,
    threshold: float,
) -> ViewModel:
    """Without an `aligner`, the view is a surface."""
    canvas = _build_canvas(references, layout, size, descriptor, is_surface=aligner is None)
    references, images = _read_in_one_transfer(references, canvas)
    layers = np.array([image.get_small_layers() for image in images])
    usual = np.sort(layers, axis=0)[(len(layers) - 1) // 2 : len(layers) // 2 + 1].mean(axis=0)
    canvas.set_usual_image(usual, float(np.median([image.level for image in images])))
    features = list(map(describe_reference, images))
    light_changes = measure_light_changes(canvas, references, images, features)

    outliers: list[int] = []
    kept = list(range(len(references)))
    while True:
        cells = [features[k][:2] for k in kept]
        grids = np.array([stretch_grid(grid, cells[0][1].shape) for grid, _ in cells])
        is_trusted = [references[k].sample.trusted for k in kept]
        folds = build_folds(grids, is_trusted)
        metric = fit_metric(cells, light_changes)
        patches = PatchDetector(cells, metric, folds)
        marks, texture_detector = None, None
        weights = np.ones(len(kept))
        if aligner:
            own = [images[k] for k in kept]
            marks = MarkFit(own, folds, layout.fringe, not aligner.has_flow)
            if len(folds.list_distinct()) >= MIN_REFERENCE_COUNT:
                texture_detector, texture_scores = fit_texture_detector(own, folds, size)
                weights = (texture_scores / _UNEXPLAINED_SCORE).clip(_MIN_OUTLIER_WEIGHT, 1)
        found = []
        if not outliers and not all(is_trusted):
            is_outlier = _find_outliers(patches, folds, weights)
            if marks:
                is_outlier |= _find_outliers(marks, folds, np.ones(len(kept)))
            found = np.flatnonzero(is_outlier).tolist()
        if not found:
            break
        outliers = [references[kept[k]].sample.index for k in found]
        kept = [index for k, index in enumerate(kept) if k not in found]

    qualities = [measure_reference_quality(images[k]) for k in kept]
    is_known = any(each.sample.has_known_transfer for each in references)
    model = ReferenceModel(
        canvas,
        aligner,
        patches.projection,
        patches.memory,
        marks.finish() if marks else None,
        texture_detector,
        fit_loose_items([features[k][2] for k in kept]),
        layers[kept, 0],
        _find_worst_quality(qualities),
        0 if is_known else float(np.median([each["contrast"] for each in qualities])),
        threshold,
    )
    pixel_size = math.sqrt(math.prod(layout.extent) / math.prod(size))
    return ViewModel(model, [references[k] for k in kept], outliers, pixel_size)


def _build_canvas(
    references: list[Reference],
    layout: Layout,
    size: Size,
    descriptor: Descriptor,
    is_surface: bool,
) -> Canvas:
    small_size, colour_size = fit_size(size, _SMALL_PIXELS), None
    stored = [
        each.count_canvas_pixels(each.sample.colour.shape[:2])
        for each in references
        if each.sample.colour is not None
    ]
    if len(stored) == len(references):
        # At half the stored pixels, a probe's colour is no sharper than that of the references.
        colour_size = fit_size(small_size, float(np.median(stored)) / 2, 1)
    masks = layout.mask.astype(np.float32), layout.resize_mask(small_size)
    fringe, frame_size = averaged(layout.fringe, small_size), layout.extent if is_surface else None
    return Canvas(descriptor, size, *masks, fringe, colour_size, frame_size)


def _read_in_one_transfer(
    references: list[Reference], canvas: Canvas
) -> tuple[list[Reference], list[ReferenceImage]]:
    """Read the references, and decode any that have been stored as sRGB codes beside linear ones.

    Gallery files before format 3 do not say which they hold, but decoding multiplies contrast.
    """
    images = [each.read(canvas) for each in references]
    is_known = np.array([each.sample.has_known_transfer for each in references])
    if is_known.any() and not is_known.all():
        contrasts = np.array([measure_reference_quality(image)["contrast"] for image in images])
        if np.median(contrasts[is_known]) > SRGB_GAMMA**0.5 * np.median(contrasts[~is_known]):
            references = [r if r.sample.has_known_transfer else r.decode_srgb() for r in references]
            images = [each.read(canvas) for each in references]
    return references, images


def _find_outliers(detector: Detector, folds: Folds, weights: Doubles) -> Mask:
    """Score the worst few images without each other, since similar defects hide each other.

    Each image's score is multiplied by its entry of `weights`.
    """
    suspect_count = min(len(folds.is_duplicate) // _IMAGES_PER_OUTLIER, len(folds.held_out))
    held_out, is_outlier = np.array(folds.held_out, int), np.zeros(len(folds.is_duplicate), bool)
    suspects = held_out[np.argsort(-detector.scores)[:suspect_count]]
    excluded = folds.is_duplicate[suspects].any(axis=0)
    if 2 * excluded.sum() < len(excluded):
        threshold = detector.estimate_threshold(detector.scores[~excluded[held_out]])
        for index in suspects.tolist():
            score = weights[index] * detector.score_without(index, excluded)
            if score > _MIN_OUTLIER_SCORE * threshold:
                is_outlier |= folds.is_duplicate[index]
    return is_outlier


def _find_worst_quality(qualities: list[dict[str, float]]) -> dict[str, float]:
    return {
        name: (max if name == "clipped_fraction" else min)(each[name] for each in qualities)
        for name in qualities[0]
    }
