"""Telling an object from its ground without being asked."""

import numpy as np

from ..._core.batch import Batch, resized
from ..._core.features.foreground import object_labels
from ..._core.features.orientation_field import blurred, toned
from ..._core.proposals.anchors import BLOB_BUDGET
from ..._types import Floats, Mask
from ...images.masks import large_parts
from ...images.resizing import at_most, averaged
from ..enrolment import WHOLE
from .samples import Sample

_ALPHA_PIXELS = 384 * 384
_CLEAR = 0.02  # of the greatest opacity; a picture that is only translucent has no clear ground
_LEAST_GROUND = 0.08  # of the picture
# Texture is this many times as strong at eight pixels as at two, where white noise is as strong,
# and has at least this contrast.
_ABOVE_NOISE, _FAINTEST = 3.0, 0.002
_FAINTER = 0.3  # the quantile that is compared, low enough to pass over the edges of holes
# A ground with texture of its own is plain beside an outline this many times as steep.
_OUTSHONE = 3.5
_SHADOW = 0.08  # of the picture's side around the object slopes with its shadow, plain or not
# A place moves with the object if its samples agree this much of what the best places do.
_TOGETHER = 0.3
_CUT = 0.5  # of the object's side along the frame's edge; with less it merely ends there
# Marks: this quantile of the contrast at a few pixels exceeds this multiple of the noise.
_MARK_QUANTILE, _MARK_RATIO = 0.95, 1.5
_DENSE_CONTRAST = 0.008  # a median above this is a thread or a knurl, too fine to tell from noise
_HOLE_MARGIN = 7  # pixels, within which the filters respond to the edge of a hole
_COLOUR_PIXELS, _MIN_COLOUR_SIDE, _BORDER_POINTS = 80 * 80, 12, 96
# Brightness, at a low weight, red against green, and yellow against blue: on natural logs.
_OPPONENT_AXES = np.array([[0.1, 0.1, 0.1], [1, -1, 0], [0.5, 0.5, -1]], np.float32)
_DARK_OFFSET = 0.15  # of the mean, added before the logarithm
# A pixel is foreground beyond this multiple of the border's own colour distances, and this minimum.
_COLOUR_NOISE_RATIO, _MIN_COLOUR_DISTANCE = 3, 0.1
_MIN_BACKGROUND_LEVEL = 0.35  # of the mean; a darker background has no reliable hue
_MAX_BORDER_NOISE = 0.07
_COLOUR_MARGIN = 1.5  # times that threshold, for the object's median pixel
_EDGE_ENERGY_WEIGHTS, _MIN_EDGE_FRACTION = np.array([11, 1, 1], np.float32), 0.5
_HULL_SIDES = 24


def grown(mask: Mask, steps: int) -> Mask:
    """Dilate by so many pixels, or erode if that is negative. Nothing grows in from outside."""
    if steps < 0:
        return ~grown(~mask, -steps)
    for _ in range(steps):
        wider = mask.copy()
        wider[:, 1:] |= mask[:, :-1]
        wider[:, :-1] |= mask[:, 1:]
        mask = wider.copy()
        mask[1:] |= wider[:-1]
        mask[:-1] |= wider[1:]
    return mask


def widened(cells: Floats) -> Floats:
    """The greatest value within one cell."""
    padded = np.pad(cells, [(0, 0)] * (cells.ndim - 2) + [(1, 1), (1, 1)], "edge")
    rows = np.maximum(np.maximum(padded[..., :-2, :], padded[..., 1:-1, :]), padded[..., 2:, :])
    return np.maximum(np.maximum(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])


def texture_in(image: Floats, place: Mask) -> bool:
    """Whether most of a place has more contrast than its noise would explain."""
    rows, columns = image.shape[0] // 4, image.shape[1] // 4
    inside = averaged(place[: 4 * rows, : 4 * columns], (rows, columns)) > 0.99
    inside = inside[1:, 1:] & inside[1:, :-1] & inside[:-1, 1:] & inside[:-1, :-1]
    if not inside.any():
        return False
    blocks = averaged(image[: 4 * rows, : 4 * columns], (rows, columns))
    # Checkerboards of single pixels and of blocks, to which white noise responds alike.
    fine = np.diff(np.diff(image[3 : 4 * rows - 1, 3 : 4 * columns - 1], axis=0)[::4], axis=1)[
        :, ::4
    ]
    coarse = 4 * np.diff(np.diff(blocks, axis=0), axis=1)
    sizes = np.abs([fine[inside], coarse[inside]])
    noise, texture = np.sort(sizes)[:, int(_FAINTER * sizes.shape[1])]
    return bool(texture > max(_ABOVE_NOISE * noise, 2 * _FAINTEST * blocks[1:, 1:][inside].mean()))


def has_marks(image: Floats, inside: Mask, outline: Mask) -> bool:
    """Whether an object has marks, such as embossed letters, that are not holes."""
    if outline.all() or not inside.any():
        return False
    tones = toned(image[None])[0]
    contrast = np.abs(blurred(tones, 1) - blurred(tones, 2))
    surface, background = np.median(tones[inside]), np.median(tones[~outline])
    if min(np.median(contrast[inside]), np.median(abs(tones[inside] - surface))) > _DENSE_CONTRAST:
        return True
    is_hole = np.abs(tones - background) < np.abs(tones - surface)
    region = inside & ~grown(is_hole | ~outline, _HOLE_MARGIN)
    if region.sum() < inside.sum() / 4 or not region[1:, 1:].any():
        return False
    noise = np.median(np.abs(np.diff(np.diff(tones, axis=0), axis=1))[region[1:, 1:]])
    return bool(np.quantile(contrast[region], _MARK_QUANTILE) > max(_MARK_RATIO * noise, _FAINTEST))


def by_transparency(batch: Batch, sample: Sample) -> Mask | None:
    """The opaque part of a batch's one picture, if it has both that and a clear part."""
    if batch.alpha is None:
        return None
    alpha = resized(Batch(batch.alpha[..., None]), at_most(sample.pixels.shape, _ALPHA_PIXELS))[0]
    opaque: Mask = alpha > alpha.max() / 2
    return opaque if alpha.min() < _CLEAR * alpha.max() and grown(opaque, -1).any() else None


def on_plain_ground(sample: Sample) -> Mask | None:
    """The object in a whole sample, with its holes filled, if its ground is plain."""
    small = resized(sample.batch, at_most(sample.pixels.shape, BLOB_BUDGET))[0]
    labels = object_labels(small)
    if labels is None or (labels == 0).sum() < _LEAST_GROUND * labels.size:
        return None
    large = large_parts(labels)
    found: Mask = large[labels]
    # A smooth painting with one bold stroke is not a stroke on a plain ground.
    slope, ground = np.hypot(*np.gradient(np.sqrt(small))), grown(labels == 0, -1)
    outline = np.quantile(slope[grown(found, 1) & ~grown(found, -1)], 0.75)
    clear = ground & ~grown(found, round(_SHADOW * np.sqrt(small.size)))
    clear = clear if 2 * clear.sum() > ground.sum() else ground
    if ground.any() and outline < _OUTSHONE * np.quantile(slope[clear], 0.9):
        return None
    touches_edge = touches_border(found)
    if touches_edge and texture_in(small, ground):
        return None
    # Where the object is as pale as its ground the flood gets in, and leaves it in pieces.
    hull = convex_hull(found)
    in_pieces = large.sum() > 1 and not touches_edge
    return hull if in_pieces or texture_in(small, hull & ground) else found


def segment_by_colour(sample: Sample) -> Mask | None:
    """Return the object in a whole sample if its colours are absent from a border of one hue.

    That background may have texture and shadows, and the object's brightness.
    """
    if sample.colour is None:
        return None
    size = at_most(sample.pixels.shape, _COLOUR_PIXELS)
    if min(size) < _MIN_COLOUR_SIDE:
        return None
    colours = sample.read_gamma_colours(np.eye(3), size)
    if np.median(colours[[0, -1]]) < _MIN_BACKGROUND_LEVEL * colours.mean():
        return None
    points = np.log(colours + _DARK_OFFSET * colours.mean()) @ _OPPONENT_AXES.T
    border = np.concatenate([points[0], points[-1], points[:, 0], points[:, -1]])
    border = border[:: len(border) // _BORDER_POINTS + 1]

    def measure_distances(rows: Floats) -> Floats:
        """To the third nearest border colour, since the object may touch the border."""
        squares = (border**2).sum(axis=1) - 2 * rows @ border.T
        nearest = np.partition(squares, 2, axis=-1)[..., 2] + (rows**2).sum(axis=-1)
        return np.asarray(np.sqrt(nearest.clip(0)))

    noise = float(np.quantile(measure_distances(border), 0.75))
    if noise > _MAX_BORDER_NOISE:
        return None
    distances = measure_distances(points)
    threshold = max(_COLOUR_NOISE_RATIO * noise, _MIN_COLOUR_DISTANCE)
    labels = object_labels(np.where(distances > threshold, np.float32(0.1), np.float32(1)))
    if labels is None:
        return None
    large = large_parts(labels)
    found: Mask = large[labels]
    # The colour must come from the hue, since a shadow or a highlight changes the rest.
    hues = np.hypot(*(points[found, 1:] - np.median(border[:, 1:], axis=0)).T)
    is_distinct = min(np.median(distances[found]), np.median(hues)) > _COLOUR_MARGIN * threshold
    # A coloured mark on a textured object has few of the image's edges.
    energy = (np.array(np.gradient(points, axis=(0, 1))) ** 2).sum(axis=0) @ _EDGE_ENERGY_WEIGHTS
    has_edges = energy[grown(found, 1)].sum() > _MIN_EDGE_FRACTION * energy.sum()
    return found if is_distinct and has_edges and large.sum() == 1 and not is_cut(found) else None


def touches_border(mask: Mask) -> bool:
    return any(edge.any() for edge in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))


def is_cut(mask: Mask) -> bool:
    """Whether much of the object lies on the frame's edge."""
    cuts = np.array([edge.sum() for edge in (mask[0], mask[-1], mask[:, 0], mask[:, -1])])
    return bool(np.count_nonzero(cuts) > 2 or cuts.sum() > _CUT * np.sqrt(mask.sum()))


def fills_frame(sample: Sample) -> bool:
    """Whether the frame cuts what was guessed to be the object, as it does a circuit's tracks.

    What passed for its ground may then be part of it, so all of the picture is kept and inspected.
    """
    if (mask := sample.mask) is None or sample.given or sample.box != WHOLE:
        return False
    return is_cut(mask)


def agreement(fields: Floats) -> Floats:
    """Per pixel of (n, 2, h, w) edge fields: the mean product of two of them, and of one alone."""
    own, count = (fields**2).sum(axis=(0, 1)), len(fields)
    pairs = (fields.sum(axis=0) ** 2).sum(axis=0) - own
    return np.stack([pairs / (count * (count - 1)), own / count])


def moving_together(shared: Floats) -> Mask | None:
    """The convex hull of where registered samples agree, from their `agreement` in pairs."""
    height, width = shared.shape
    shared = averaged(shared, (height // 4, width // 4))
    shared = averaged(averaged(shared, (height // 8 + 1, width // 8 + 1)), (height, width))
    together = grown(grown(shared > _TOGETHER * np.quantile(shared, 0.95), -2), 2)
    if not together.any():
        return None
    return convex_hull(together)


def convex_hull(mask: Mask) -> Mask:
    """To within the corners of a polygon of many sides."""
    angles = np.arange(_HULL_SIDES) * 2 * np.pi / _HULL_SIDES
    directions = np.array([np.sin(angles), np.cos(angles)]).T
    rows = np.flatnonzero(mask.any(axis=1))
    ends = mask[rows].argmax(axis=1), mask.shape[1] - 1 - mask[rows, ::-1].argmax(axis=1)
    reach = (directions @ np.array([np.tile(rows, 2), np.concatenate(ends)])).max(axis=1) + 1e-3
    # Each side bounds each row from the left or the right, or else leaves it whole or empty.
    down, across = directions.T[..., None]
    bounds = (reach[:, None] - down * np.arange(len(mask))) / np.where(across, across, 1e-30)
    left = bounds.max(axis=0, where=across < 0, initial=-np.inf)
    right = bounds.min(axis=0, where=across >= 0, initial=np.inf)
    columns = np.arange(mask.shape[1])
    return np.asarray((left[:, None] <= columns) & (columns <= right[:, None]))
