"""From a probe and a placed class to an explanation in the probe's pixels."""

from copy import deepcopy

from .._core.batch import Batch
from .._types import Label
from ..images.resizing import averaged, repeated
from ..inspection import Explained, Verdict
from ..matches import Match
from ..methods.protocol import Reproduction
from .rendering import Renderer, render_probe
from .results import Explanation
from .sorting import Residual, classify_pixels


def explain(
    batch: Batch,
    match: Match,
    label: Label,
    verdict: Verdict,
    planes: Explained,
    own: Reproduction | None,
) -> Explanation:
    """Explain the batch's one image by a class's look. A method may have its `own` synthesis."""
    residual = None
    if own is not None:
        is_brighter = render_probe(batch) > averaged(own.synthesized, batch.size)
        residual = Residual(repeated(~own.inliers, batch.size), is_brighter)
    kinds = classify_pixels(verdict, planes, residual, match.label == label)
    renderer = Renderer(
        deepcopy(batch),  # the caller may reuse its buffer before the images are rendered
        verdict._overlay,
        planes.expected if own is None else own.synthesized,
        own is None,
        list(verdict._nearest.render_layers(verdict._heat.shape)),
    )
    pose = verdict.match.placement, verdict.match.position
    return Explanation(label, match, kinds, *pose, verdict.regions, renderer)
