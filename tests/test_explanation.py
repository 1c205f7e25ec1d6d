import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import photoalign as pa
from photoalign import Kind
from photoalign.explanation import sorting
from photoalign.images.transfer import srgb_bytes
from scenes import SIZE, enrolment, gallery_of, part, photographed, probes, with_detail


@pytest.fixture(scope="module", params=["local", "ransac"])
def gallery(request):
    return gallery_of(3, request.param, size=SIZE if request.param == "ransac" else None)


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def test_the_right_class_reproduces_the_probe_and_a_wrong_one_does_not(gallery):
    image = probes(part(1))[0]
    right, wrong = gallery.explain(image), gallery.explain(image, 2)
    assert (right.label, wrong.label, wrong.match.label) == (1, 2, 1)
    assert right.shares()[Kind.REPRODUCED] > 0.8 > 0.5 > wrong.shares()[Kind.REPRODUCED]
    assert np.median(np.abs(right.synthesized - image)) < 0.02
    assert right.regions == ()


@pytest.mark.parametrize("method", ["local", "ransac"])
def test_shadows_highlights_and_the_mask_are_told_apart(method):
    ball, light = pa.synthetic.sphere(SIZE, gloss=0.6), np.float32([0.7, 0, 0.4])
    matte, gallery = replace(ball, gloss=0), pa.Gallery(method)
    gallery.enroll("ball", 0.8 * enrolment(matte), mask=ball.albedo > 0)
    image = ball.render(light, noise=0.003)
    found = gallery.explain(image)
    assert overlap(found.kinds == Kind.MASKED, ball.albedo == 0) > 0.8
    away = (ball.normals @ light < -0.05) & (ball.albedo > 0) & (found.kinds != Kind.MASKED)
    assert (found.kinds[away] == Kind.ATTACHED_SHADOW).mean() > 0.9
    assert (found.kinds[image - matte.render(light) > 0.25] == Kind.HIGHLIGHT).mean() > 0.8
    assert found.regions == ()


def test_cast_shadows_are_not_defects(gallery):
    solid, light = replace(part(0), gloss=0), np.float32([0.97, 0, 0.22])
    found = gallery.explain(solid.render(light, noise=0.003), 0)
    cast = solid.render(light) < 0.3 * replace(solid, height=None).render(light) - 0.01
    assert (
        cast.sum() > 20
        and np.isin(found.kinds[cast], [Kind.CAST_SHADOW, Kind.ATTACHED_SHADOW]).mean() > 0.8
    )
    assert found.regions == ()


@pytest.mark.parametrize(
    ("place", "factor", "kind"),
    [
        (np.s_[20:30, 60:70], 0.4, "dark"),
        (np.s_[50:53, 20:60], 0.4, "dark"),
        (np.s_[60:68, 40:50], 2.2, "bright"),
    ],
)
def test_a_mark_is_a_region_and_strict_refuses_it(gallery, place, factor, kind):
    clean, truth = 0.4 * probes(part(2))[0], np.zeros(SIZE, bool)
    truth[place] = True
    spoilt = np.where(truth, clean * factor, clean)
    found = gallery.explain(spoilt)
    (region,) = found.regions
    assert region.kind == kind and overlap(region.mask, truth) > 0.7
    assert region.area == region.mask.sum() and (found.kinds[region.mask] == Kind.MISMATCH).all()
    np.testing.assert_allclose(region.box[:2], (place[0].start, place[1].start), atol=2)

    room = enrolment(part(0))[0]
    batch = np.array([spoilt, clean]) + room
    assert [m.label for m in gallery.identify(batch, ambient=room)] == [2, 2]
    strict = gallery.identify(batch, ambient=room, strict=True)
    assert [(m.label, m.nearest) for m in strict] == [(None, 2), (2, 2)]


def test_strict_keeps_out_a_look_alike_that_was_never_enrolled():
    gallery, image = gallery_of(3), probes(with_detail(part(1), 0, np.s_[30:54, 40:64]))[0]
    assert gallery.identify(image)[0].label == 1
    assert gallery.identify(image, strict=True)[0].label is None


def test_everything_is_in_the_probes_pixels():
    pose = {"angle": 12, "scale": 3, "shift": (60, -20), "frame": (420, 560), "outside": 0.3}
    image = photographed(probes(part(1))[0], **pose)
    image[150:185, 300:335] *= 0.4
    found = gallery_of(2, placement="free").explain(image)
    assert found.synthesized.shape == found.kinds.shape == image.shape
    assert overlap(found.kinds != Kind.MASKED, photographed(np.ones(SIZE), **pose) > 0.9) > 0.95
    np.testing.assert_allclose(found.regions[0].box, (150, 300, 35, 35), atol=3)


def test_a_black_probe_can_be_explained(gallery):
    found = gallery.explain(np.zeros(SIZE))
    assert not found.match.known and found.synthesized.max() < 1e-6


def test_other_methods_say_that_they_cannot():
    with pytest.raises(ValueError, match="'subspace' cannot explain"):
        gallery_of(1, "subspace").explain(probes(part(0))[0])


def test_classifying_in_bands_equals_classifying_at_once(gallery, monkeypatch):
    image = probes(part(1))[0]
    expected = [gallery.explain(image, label).kinds for label in (1, 2)]
    monkeypatch.setattr(sorting, "_BAND_PIXELS", 7 * SIZE[1])
    np.testing.assert_array_equal([gallery.explain(image, k).kinds for k in (1, 2)], expected)


def test_lazy_images_survive_a_reused_buffer_and_pickling(gallery):
    frame = np.dstack([probes(part(1))[0]] * 3)
    expected, explanation = frame.clip(0), gallery.explain(frame)
    frame[:] = 0
    for each in pickle.loads(pickle.dumps(explanation)), explanation:
        np.testing.assert_allclose(each.probe_colour, expected, atol=1e-5)
        assert np.median(np.abs(each.synthesized_colour - expected)) < 0.02


def test_a_large_probe_allocates_no_float_image():
    gallery, image = gallery_of(1), srgb_bytes(probes(part(0))[0])
    frame = np.dstack([image.repeat(40, axis=0).repeat(40, axis=1)] * 3)
    gallery.explain(frame)  # fits the class's model and sizes the workspaces
    tracemalloc.start()
    try:
        assert gallery.explain(frame).shares()[Kind.REPRODUCED] > 0.8
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # Three bytes per pixel hold the copy of the probe, and one holds `kinds`.
    assert peak_bytes < 7 * frame[..., 0].size
