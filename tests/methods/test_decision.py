"""What a name needs, what it costs, and which object a picture is of."""

import numpy as np
import pytest

import photoalign as pa
from photoalign._core.batch import Batch
from scenes import SIZE, enrolment, gallery_of, part, photographed, probes


def labels(gallery, images):
    return [match.label for match in gallery.identify(images)]


def work_on(gallery, image):
    work, scores = [], np.empty((1, len(gallery)), np.float32)
    snapshot = gallery._snapshot().scorer.snapshot
    snapshot.match(Batch(image[None, ..., None]), gallery.labels, 0.5, scores, True, work=work)
    return work[0]


def stamped(outer, hole=0, teeth=0, angle=0, seed=0):
    y, x = np.indices((200, 200)) - 99.5
    radius, edge = (
        np.hypot(x, y),
        outer + 6 * np.tanh(4 * np.sin(teeth * (np.arctan2(y, x) + angle))),
    )
    shape = np.clip(np.minimum(edge - radius, radius - hole + 9 * (not hole)) + 0.5, 0, 1)
    return np.float32(0.1 + 0.5 * shape + np.random.default_rng(seed).normal(0, 0.004, x.shape))


def test_the_default_is_free_and_an_easy_probe_is_only_scanned():
    gallery, image = gallery_of(3, placement=None), probes(part(1))[0]
    assert (gallery.placement, pa.Gallery("ransac").placement) == ("free", "near")
    assert work_on(gallery, image) == {"scanned": 3, "refined": 0, "verified": 0}
    assert work_on(gallery, np.rot90(image).copy())["refined"] > 0


def test_a_classs_score_does_not_depend_on_the_others():
    images = np.concatenate([probes(part(seed))[:2] for seed in (0, 3, 50)])
    together = gallery_of(8, placement="fixed").scores(images)
    for seed in range(8):
        alone = pa.Gallery(placement="fixed")
        alone.enroll(seed, enrolment(part(seed), seed))
        np.testing.assert_allclose(alone.scores(images)[:, 0], together[:, seed], atol=1e-6)


def test_an_outline_is_not_enough():
    def on_table(images):
        return np.pad(images, [(0, 0), (20, 20), (30, 30)], constant_values=0.03)

    gallery = pa.Gallery()
    gallery.enroll("a", on_table(enrolment(part(0))))
    images = np.stack([probes(part(0))[0], probes(part(1))[0], np.full(SIZE, 0.8)])
    assert labels(gallery, on_table(images)) == ["a", None, None]


def test_a_tray_that_one_class_has_is_not_enough():
    def laid(images, trays):
        trays = trays.copy()
        trays[:, 48:-48, 48:-48] = images
        return trays

    tray, gallery = part(40, (192, 192)), pa.Gallery(placement="near")
    gallery.enroll("a", laid(enrolment(part(0)), enrolment(tray)))
    assert labels(gallery, laid(probes(part(0)), probes(tray))) == ["a"] * 4
    assert labels(gallery, [*probes(tray), *laid(probes(part(1)), probes(tray))]) == [None] * 8


def test_plain_parts_are_known_by_outlines_holes_and_teeth(kernel):
    known = {
        "washer": (70, 35, 0),
        "spacer": (70, 18, 0),
        "gear": (70, 20, 14),
        "finer": (70, 20, 15),
    }
    gallery = pa.Gallery()
    for label, shape in known.items():
        gallery.enroll(label, stamped(*shape))
    assert labels(gallery, [stamped(*shape, 0.6, 1) for shape in known.values()]) == list(known)
    strangers = (70, 0, 0), (70, 52, 0), (70, 20, 11), (70, 0, 14), (70, 40, 14)
    assert labels(gallery, [stamped(*shape, 0.6, 1) for shape in strangers]) == [None] * 5


def test_parts_that_differ_only_in_size_are_told_apart_at_the_taught_scale():
    gallery, sizes = pa.Gallery(), [52, 58, 76]
    for size in sizes:
        gallery.enroll(size, stamped(size, size / 2))
    images = [photographed(stamped(size, size / 2, seed=1), shift=(9, -6)) for size in sizes]
    assert labels(gallery, images) == sizes


def test_of_two_objects_the_larger_and_more_central_is_named():
    gallery = gallery_of(3, placement="free")
    for main, other in (0, 1), (1, 0):
        pair = [
            photographed(probes(part(seed))[0], frame=(220, 320), outside=0, **pose)
            for seed, pose in [(main, {"scale": 1.4}), (other, {"shift": (115, 40), "scale": 0.9})]
        ]
        assert labels(gallery, np.maximum(*pair)) == [main]


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (300, 3), (20, 20)])
def test_a_probe_of_any_shape_gets_an_answer(size):
    gallery = pa.Gallery()
    gallery.enroll("washer", stamped(70, 35))
    gallery.enroll("tile", enrolment(part(0)))
    assert labels(gallery, np.random.default_rng(0).random(size, np.float32)) == [None]
