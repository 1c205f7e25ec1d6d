"""Drawings of verdicts."""

import numpy as np

from photoalign import drawing
from scenes import gallery_of, part, probes


def test_an_unrecognised_probe_is_drawn_with_its_anomaly_map():
    gallery, image = gallery_of(1), probes(part(0))[0]
    image[50:80, 20:50] *= 0.3
    gallery.min_confidence = 1
    verdict = gallery.inspect(image)
    assert not verdict.match.known and verdict.regions
    drawn = drawing.inspected(gallery, image, [verdict], side=len(image))
    red, _, blue = np.moveaxis(np.asarray(drawn, int), 2, 0)
    assert (red - blue)[verdict.heat > 1.5].mean() > 50
    assert (red == blue)[25:][verdict.heat[25:] < 0.7].mean() > 0.8  # the caption is above row 25
