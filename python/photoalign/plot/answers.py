"""The pictures that the commands' --out draws, as figures."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from .. import drawing
from .._types import Label
from ..counting import compare_counts
from ..gallery import Gallery
from ..images import ChannelOrder, Decoded, ImageLike, Transfer
from ..inspection import Verdict
from ..matches import Match

_DOTS_PER_INCH = 100


def found(
    gallery: Gallery,
    image: ImageLike,
    matches: Sequence[Match] | None = None,
    *,
    expected: Mapping[Label, int] | None = None,
    transfer: Transfer | None = None,
    channel_order: ChannelOrder = "rgb",
) -> Figure:
    """An image with each object's outline and name. The default is what `gallery.find` gives.

    Counts that differ from `expected` are listed. `transfer` and `channel_order` are as for
    `Gallery.enroll`.

    Examples
    --------
    >>> part = pa.synthetic.relief().render([0.3, 0.0, 1.0])
    >>> gallery = pa.Gallery(scale=1)
    >>> gallery.enroll("part", part)
    >>> pa.plot.found(gallery, np.pad(part, 40, "mean")).savefig("found.png")
    """
    picture = _read_image(gallery, image, transfer, channel_order)
    matches = gallery.find(picture) if matches is None else matches
    labels = [match.label for match in matches]
    difference = None if expected is None else compare_counts(labels, expected)
    return _figure_of(drawing.found(gallery, picture, matches, difference=difference))


def inspected(
    gallery: Gallery,
    image: ImageLike,
    verdicts: Verdict | Sequence[Verdict] | None = None,
    *,
    expected: Mapping[Label, int] | None = None,
    transfer: Transfer | None = None,
    channel_order: ChannelOrder = "rgb",
) -> Figure:
    """An image with each verdict's heat and regions, beside the nearest good piece.

    The default is what `gallery.inspect` gives. Counts that differ from `expected` are listed.
    `transfer` and `channel_order` are as for `Gallery.enroll`.

    Examples
    --------
    >>> part = pa.synthetic.relief()
    >>> gallery = pa.Gallery()
    >>> gallery.enroll("part", part.render(pa.synthetic.lights(7, max_angle=30)))
    >>> image = part.render([0.5, 0.0, 0.8])
    >>> image[30:38, 40:50] *= 0.3
    >>> pa.plot.inspected(gallery, image).savefig("inspected.png")
    """
    picture = _read_image(gallery, image, transfer, channel_order)
    verdicts = gallery.inspect(picture) if verdicts is None else verdicts
    several = [verdicts] if isinstance(verdicts, Verdict) else verdicts
    labels = [verdict.match.label for verdict in several]
    difference = None if expected is None else compare_counts(labels, expected)
    return _figure_of(drawing.inspected(gallery, picture, several, difference=difference))


def _read_image(
    gallery: Gallery, image: ImageLike, transfer: Transfer | None, channel_order: ChannelOrder
) -> Decoded:
    checked = gallery._check_image(image, None, transfer, channel_order)
    return Decoded(checked.describe(0), checked.resolve_tag(0))


def _figure_of(picture: Image.Image) -> Figure:
    inches = picture.width / _DOTS_PER_INCH, picture.height / _DOTS_PER_INCH
    figure = Figure(inches, _DOTS_PER_INCH)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(np.asarray(picture))
    axes.set_axis_off()
    return figure
