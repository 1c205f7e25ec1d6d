"""Enrolment from pictures as they come: registering, grouping, and telling the object's ground."""

import pickle
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import photoalign as pa
from photoalign.methods.local import registration
from scenes import SIZE, enrolment, part, photographed, probes

POSES = [
    {"frame": (140, 140)},
    {"angle": 100, "scale": 1.2, "shift": (9, -4), "frame": (170, 200)},
    {"angle": -35, "scale": 0.9, "shift": (-12, 6), "frame": (150, 180)},
    {"angle": 180, "scale": 1.1, "shift": (0, 15), "frame": (190, 160)},
    {"angle": 250, "shift": (14, 3), "frame": (160, 170)},
]


def casual(seed, grounds=None):
    """One picture in each pose, each under its own lamp, on a plain ground or a busy one."""
    pictures = []
    for k, (image, pose) in enumerate(zip(enrolment(part(seed)), POSES, strict=False)):
        laid = photographed(image, outside=-1, **pose)
        ground = 0.05 if grounds is None else probes(part(grounds + k, pose["frame"]))[0]
        pictures.append(np.where(laid < 0, ground, laid))
    return pictures


def taught(**classes):
    gallery = pa.Gallery()
    for label, images in classes.items():
        gallery.enroll(label, images)
    return gallery


def labels(gallery, images):
    return [match.label for match in gallery.identify(images)]


def test_pictures_of_any_size_and_turn_form_one_look_in_the_first_ones_pixels():
    gallery = taught(a=casual(0), b=casual(1))
    assert gallery.looks("a") == gallery.looks("b") == [[0, 1, 2, 3, 4]]
    image = photographed(probes(part(1))[0], angle=60, shift=(8, 5), frame=(180, 150), outside=0.05)
    (match,) = gallery.identify(image)
    assert (match.label, match.look) == ("b", 0)
    assert match.placement.angle == pytest.approx(60, abs=1.5)
    np.testing.assert_allclose(match.placement.centre, (82.5, 94.5), atol=1.5)


def test_two_sides_are_two_looks_in_any_order():
    pictures = [*casual(0), *casual(1)]
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(10)
        gallery = taught(medal=[pictures[k] for k in order])
        sides = sorted(sorted(order[look].tolist()) for look in gallery.looks("medal"))
        assert sides == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]


def test_a_second_side_neither_spoils_the_first_nor_rivals_it():
    gallery = taught(medal=enrolment(part(0)), other=enrolment(part(2)))
    before = gallery.scores(probes(part(0)))
    gallery.extend("medal", enrolment(part(1))[:3])
    gallery.extend("medal", enrolment(part(0), 5)[:1])
    assert gallery.looks("medal") == [[0, 1, 2, 3, 4, 5, 6, 10], [7, 8, 9]]
    assert len(gallery.pictures("medal", 1)) == 3
    np.testing.assert_allclose(gallery.scores(probes(part(0)))[:, 0], before[:, 0], rtol=0.05)
    matches = gallery.identify([probes(part(0))[0], probes(part(1))[0]])
    assert [(match.label, match.look) for match in matches] == [("medal", 0), ("medal", 1)]
    assert gallery.explain(probes(part(1))[0]).regions == ()
    with pytest.raises(ValueError, match="look is 2"):
        gallery.pictures("medal", 2)


@pytest.mark.parametrize("solid", [part(0), pa.synthetic.relief(texture=0)])
def test_aligned_pictures_stay_exactly_so_however_far_the_lamp_has_moved(solid):
    images = solid.render(pa.synthetic.lights(11, max_angle=80), noise=0.004)
    images = np.concatenate([images, np.random.default_rng(0).random((1, *SIZE)) / 255])
    gallery = taught(a=images)
    assert gallery.looks("a") == [list(range(12))]
    np.testing.assert_allclose(gallery.pictures("a"), np.maximum(images, 0), atol=1e-4)


def test_home_is_where_most_pictures_lie_but_placements_are_told_from_the_first():
    images = enrolment(part(0))
    gallery = taught(a=[photographed(images[0], shift=(4, 0)), *images[1:]])
    np.testing.assert_allclose(gallery.pictures("a")[1:], images[1:], atol=1e-4)
    why = gallery.explain(probes(part(0))[0])
    np.testing.assert_allclose(why.placement.centre, (43.5, 47.5), atol=0.3)
    assert why.regions == ()


def test_a_pose_that_no_probe_would_be_searched_at_is_a_look_of_its_own():
    gallery, images = pa.Gallery(placement="near"), enrolment(part(0))
    gallery.enroll("a", [*images[:3], *np.rot90(images[3:], axes=(1, 2))])
    assert gallery.looks("a") == [[0, 1, 2], [3, 4, 5, 6]]
    assert labels(gallery, np.rot90(probes(part(0))[0])) == ["a"]


@pytest.mark.parametrize(
    "told", ["a plain ground", "moving together", "an array's alpha", "a file's"]
)
def test_the_object_is_told_from_its_ground(told, tmp_path):
    pictures = casual(0, None if told == "a plain ground" else 30)
    if "'s" in told:
        opaque = np.pad(np.ones(SIZE), 22)
        pictures = np.uint8(255 * np.dstack([*[pictures[0].clip(0, 1)] * 3, opaque]))
        if told == "a file's":
            Image.fromarray(pictures).save(tmp_path / "cut.png")
            pictures = tmp_path / "cut.png"
    image = np.where(np.pad(np.ones(SIZE), 22), np.pad(probes(part(0))[0], 22), 0.3)
    why = taught(a=pictures).explain(image)
    assert why.match.label == "a"
    inside = why.kinds != pa.Kind.MASKED
    assert inside[32:108, 32:108].all() and inside.mean() < 0.62


def test_memory_does_not_grow_with_the_number_of_pictures():
    images = part(0).render(pa.synthetic.lights(900, max_angle=40), noise=0.004)
    few = taught(a=images[::25])
    tracemalloc.start()
    gallery = taught(a=images)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert gallery.looks("a") == [list(range(900))] and len(gallery.pictures("a")) == 12
    assert peak < images.nbytes / 3 and len(pickle.dumps(gallery)) < 1.05 * len(pickle.dumps(few))


def test_a_small_object_in_a_large_frame_keeps_its_detail():
    frame, mask = np.zeros((3, 1500, 2000), np.float32), np.zeros((1500, 2000), bool)
    frame[:, 600:696, 900:996], mask[600:696, 900:996] = enrolment(part(0))[:3], True
    gallery = pa.Gallery()
    gallery.enroll("a", frame, mask=mask)
    assert min(gallery.pictures("a").shape[1:]) >= 96 and len(pickle.dumps(gallery)) < 2_000_000
    frame[0, 600:696, 900:996] = probes(part(0))[0]
    assert labels(gallery, frame[0]) == ["a"]


def test_pictures_of_many_objects_are_refused(monkeypatch):
    monkeypatch.setattr(registration, "MOST_LOOKS", 3)
    with pytest.raises(ValueError, match="more than 3 different sides or views"):
        taught(a=[enrolment(part(seed))[0] for seed in range(4)])
