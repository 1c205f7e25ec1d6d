"""A class's stored images, registered to a canvas as probes will be."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._core.anomaly.canvas import Canvas, ReferenceImage
from .._core.batch import Batch
from .._core.features.warping import warped
from .._core.registration.optical_flow import FlowEstimator
from .._core.registration.pose_alignment import PoseAligner
from .._types import Array, Doubles, Floats, Size
from ..images.transfer import LUMA, srgb_to_linear
from ..methods.local.samples import Sample, inverse, onto
from .layout import Layout, fit_size

# From the canvas's unit square: a homography, after a smooth (2, rows, columns) flow if any.
type Warp = tuple[Doubles, Floats | None]

# The sides of the flow's pyramid levels. It is accurate to about a tenth of a pixel of the finest,
# so levels are added up to that fraction of the canvas's side.
_LEVEL_SIDES, _MIN_LEVEL_COUNT, _FINEST_LEVEL_FRACTION = (24, 48, 96, 192, 384), 3, 0.2
# A probe may deform this many times as far as any reference, and by this fraction of its side.
_DEFORMATION_MARGIN, _MIN_DEFORMATION = 1.5, 0.02


@dataclass(frozen=True, eq=False)
class Reference:
    """A stored image, and the warp from the canvas's unit square to that of the image's box."""

    sample: Sample
    homography: Doubles
    flow: Floats | None = None

    def get_warp(self, size: Size) -> Warp:
        """To the pixels of a copy of the box that has this size."""
        return onto((0, 0, *size)) @ self.homography, self.flow

    def count_canvas_pixels(self, size: Size) -> float:
        """Return how many pixels of such a copy the canvas covers."""
        homography = self.get_warp(size)[0]
        return float(abs(np.linalg.det(homography[:2, :2] / homography[2, 2])))

    def read(self, canvas: Canvas) -> ReferenceImage:
        whole, colour = self.sample.in_detail(), _read_colour(self.sample)
        luma = whole.batch, self.get_warp(whole.batch.size), whole.peak
        if colour is None or not canvas.has_colour:
            return ReferenceImage(canvas, whole.frame, *luma)
        return ReferenceImage(
            canvas, whole.frame, *luma, Batch(colour[None]), self.get_warp(colour.shape[:2])
        )

    def render_layers(self, size: Size) -> Floats:
        """Return its luma on a canvas of that size, or its red, green and blue."""
        whole, colour = self.sample.in_detail(), _read_colour(self.sample)
        luma = whole.peak * warped(whole.batch, self.get_warp(whole.batch.size)[0], size)[None]
        if colour is None:
            return luma
        to_colour = self.get_warp(colour.shape[:2])[0]
        rgb = np.array([warped(Batch(colour[None]), to_colour, size, c) for c in range(3)])
        return np.asarray(luma * rgb / (np.tensordot(LUMA, rgb, 1) + 1e-6), np.float32)

    def decode_srgb(self) -> Reference:
        """Return it in linear light, if its stored values are sRGB codes from 0 to 1."""
        whole, colour = (
            self.sample.in_detail(),
            _read_colour(replace(self.sample, holds_codes=True)),
        )
        luma = srgb_to_linear(whole.pixels * np.float32(whole.peak / 65535))
        peak = max(float(luma.max()), 1e-30)
        pixels = (luma * (65535 / peak)).astype(np.uint16)
        sample = replace(whole, pixels=pixels, peak=peak, colour=colour, has_known_transfer=True)
        return replace(self, sample=sample)


def _read_colour(sample: Sample) -> Array | None:
    """Return a sample's uint16 colour in linear light. Its scale is arbitrary."""
    if sample.colour is None or not sample.holds_codes:
        return sample.colour
    level = sample.peak * sample.pixels.mean() / 65535 / ((sample.colour @ LUMA).mean() + 1e-9)
    linear = srgb_to_linear(sample.colour * np.float32(level))
    return np.asarray(linear * (65535 / max(float(linear.max()), 1e-30)), np.uint16)


def place_references(samples: Sequence[Sample], layout: Layout) -> list[Reference]:
    """As enrolment has registered them. The layout lies in the first sample's image."""
    first = samples[0]
    to_look = inverse(onto((0, 0, *first.frame)) @ first.placement) @ layout.to_first
    return [Reference(each, inverse(onto(each.box)) @ each.placement @ to_look) for each in samples]


def choose_canvas_size(references: Sequence[Reference], extent: tuple[float, float]) -> Size:
    """Return the resolution at which most of the references are stored."""
    pixel_counts = [
        each.count_canvas_pixels(detail.size if detail else each.sample.batch.size)
        for each in references
        for detail in [each.sample.detail]
    ]
    return fit_size(extent, float(np.median(pixel_counts)))


def align_references(
    references: list[Reference], layout: Layout, size: Size, scales: tuple[float, float] | None
) -> tuple[list[Reference], PoseAligner]:
    """Fit the flow's template, and refine each reference's warp unless none has ever moved."""
    finest_side = _FINEST_LEVEL_FRACTION * math.sqrt(math.prod(size))
    level_count = max(sum(side < finest_side for side in _LEVEL_SIDES), _MIN_LEVEL_COUNT)
    masks = [layout.resize_mask(fit_size(size, side**2)) for side in _LEVEL_SIDES[:level_count]]
    flow = FlowEstimator(masks, layout.extent[1] / layout.extent[0])
    aligner = PoseAligner(flow, layout.extent, scales)
    has_moved = not all(each.sample.still for each in references)
    # Under a moving light, the flow of an object that is at rest would only follow its shadows.
    aligner.has_flow = has_moved or len(references) == 1
    aligner.usual_angle = _find_usual_angle(references)
    batches = [each.sample.in_detail().shrunk(9 * masks[-1].size).batch for each in references]

    for is_refining in [False, True][: 1 + has_moved]:
        aligned, deformations, textures = [], [], []
        for reference, batch in zip(references, batches, strict=True):
            sample = reference.sample
            box_pixels = math.prod(sample.box[2:]) * math.prod(sample.frame)
            zoom = math.sqrt(math.prod(batch.size) / box_pixels) if is_refining else None
            warp, deformation, levels = aligner.align_reference(
                batch, reference.get_warp(batch.size), zoom
            )
            aligned.append(Reference(sample, inverse(onto((0, 0, *batch.size))) @ warp[0], warp[1]))
            deformations.append(deformation)
            textures.append(levels)
        flow.set_templates([np.mean(level, axis=0) for level in zip(*textures, strict=True)])
    flow.max_deformation = max(_DEFORMATION_MARGIN * max(deformations), _MIN_DEFORMATION)
    return aligned, aligner


def _find_usual_angle(references: Sequence[Reference]) -> float:
    """Return the medoid of the canvas's rotations in the references."""
    axes = np.array([complex(*r.get_warp(r.sample.batch.size)[0][:2, 0]) for r in references])
    axes /= np.abs(axes)
    return float(np.angle(axes[np.abs(axes - axes[:, None]).sum(axis=1).argmin()]))
