from dataclasses import replace

import numpy as np
import pytest

import photoalign as pa
from scenes import NEAR_LIGHTS, SIZE, enrolment, gallery_of, part, photographed, probes, with_detail


def labels(gallery, images, **options):
    return [match.label for match in gallery.identify(images, **options)]


def test_classes_enrolled_from_one_image_hold_their_own():
    gallery = pa.Gallery()
    many = pa.synthetic.lights(100, max_angle=50)
    for seed, count in enumerate([1, 100, 3, 1]):
        gallery.enroll(seed, part(seed).render(many[:count], noise=0.004))
    for seed in range(4):
        assert labels(gallery, probes(part(seed))) == [seed] * 4


def test_flat_objects_and_unpainted_ones_are_recognised():
    flat = replace(part(0), normals=np.broadcast_to(np.float32([0, 0, 1]), (*SIZE, 3)), height=None)
    solids, gallery = (
        [flat, *(pa.synthetic.relief(seed=k, texture=0) for k in (1, 2))],
        pa.Gallery(),
    )
    for number, solid in enumerate(solids):
        gallery.enroll(number, enrolment(solid))
    for number, solid in enumerate(solids):
        assert labels(gallery, probes(solid)) == [number] * 4


@pytest.mark.parametrize("count", [1, 2, 30])
def test_strangers_are_unknown_in_a_gallery_of_any_size(count):
    strangers = np.concatenate([probes(part(seed)) for seed in range(50, 56)])
    assert labels(gallery_of(count), strangers) == [None] * 24


def test_two_lamps_and_a_cover_do_not_matter():
    images = probes(part(1))
    covered = (images[0] + images[3]) / 2
    covered[:60, :60] = probes(part(20))[0, :60, :60]
    assert labels(gallery_of(3), covered) == [1]


@pytest.mark.parametrize("side", [60, 131, 700])
def test_a_probe_may_have_another_resolution(side):
    (match,) = gallery_of(3).identify(probes(part(2, (side, side)))[0])
    assert match.label == 2
    assert match.placement.scale == pytest.approx(side / 96, rel=0.02)


@pytest.mark.parametrize(
    ("placement", "pose"),
    [
        ("near", {"angle": 3, "scale": 1.03, "shift": (4, -3)}),
        ("near", {"angle": -2, "scale": 0.97, "shift": (-4.5, 1.5)}),
        ("turn", {"angle": 137, "scale": 1, "shift": (0, 0)}),
        ("turn", {"angle": -80, "scale": 1.02, "shift": (4, 3)}),
        (
            "free",
            {"angle": 10, "scale": 0.6, "shift": (30, -12), "frame": (130, 170), "outside": 0.2},
        ),
        (
            "free",
            {"angle": -12, "scale": 1.9, "shift": (-20, 9), "frame": (230, 300), "outside": 0.2},
        ),
        ("free", {"angle": 150, "scale": 1, "shift": (5, 20), "frame": (180, 140), "outside": 0.2}),
    ],
)
def test_the_placement_is_found_and_strangers_stay_out(placement, pose, kernel):
    gallery = gallery_of(3, placement=placement)
    image = photographed(probes(part(1))[0], **pose)
    match, stranger = gallery.identify([image, photographed(probes(part(9))[0], **pose)])
    assert (match.label, stranger.label) == (1, None)
    assert match.placement.angle == pytest.approx(pose["angle"], abs=1)
    assert match.placement.scale == pytest.approx(pose["scale"], rel=0.02)
    middle = (np.array(image.shape[::-1]) - 1) / 2
    np.testing.assert_allclose(match.placement.centre, middle + pose["shift"], atol=0.6)


def test_fixed_does_not_search():
    image = photographed(probes(part(1))[0], shift=(5, 5))
    assert labels(gallery_of(3, placement="fixed"), image) == [None]


def test_free_galleries_hold_objects_of_any_shape():
    gallery, wide = gallery_of(1, placement="free"), part(5, (64, 128))
    gallery.enroll("wide", enrolment(wide))
    (match,) = gallery.identify(
        photographed(probes(wide)[0], shift=(9, 4), frame=(150, 200), outside=0.3)
    )
    assert match.label == "wide"
    np.testing.assert_allclose(match.placement.centre, (108.5, 78.5), atol=0.6)


def test_pruning_a_large_gallery_keeps_the_answers():
    gallery = pa.Gallery(placement="near")
    for seed in range(130):
        gallery.enroll(seed, part(seed, (48, 48)).render(NEAR_LIGHTS[:3]))
    images = [probes(part(seed, (48, 48)))[seed % 4] for seed in range(0, 150, 5)]
    expected = [seed if seed < 130 else None for seed in range(0, 150, 5)]
    assert labels(gallery, images) == labels(gallery, images, prune=False) == expected


def test_a_duplicate_at_the_far_end_of_a_large_gallery_is_not_overlooked():
    gallery, images = pa.Gallery(placement="fixed"), np.random.default_rng(0).random((1100, 30, 30))
    for label, image in enumerate([*images, images[3]]):
        gallery.enroll(label, image)
    lone, last, twice = gallery.identify(images[[2, 1099, 3]])
    assert (lone.label, last.label, twice.ambiguous) == (2, 1099, (3, 1100))


@pytest.mark.parametrize("size", [(9, 9), (10, 150), (47, 49), (50, 17), (145, 143)])
def test_odd_sizes_work(size, kernel):
    images = np.random.default_rng(0).random((3, *size), np.float32)
    gallery = pa.Gallery(placement="turn")
    for label, image in enumerate([images[0], images[1], images[1]]):
        gallery.enroll(label, image)
    assert [match.nearest for match in gallery.identify(images)[:2]] == [0, 1]


def test_too_small_an_object_is_refused():
    with pytest.raises(ValueError, match="is 40 wide by 8 high"):
        pa.Gallery().enroll(0, np.random.default_rng(0).random((8, 40)))


class TestTrays:
    MASK = np.pad(np.ones(SIZE, bool), 40)

    def on_tray(self, tray, images, render):
        scenes = render(part(100 + tray, self.MASK.shape))
        scenes[:, self.MASK] = images.reshape(len(images), -1)
        return scenes

    def gallery(self, given):
        gallery = pa.Gallery()
        for seed in range(4):
            empty = enrolment(part(100 + seed % 2, self.MASK.shape), 7)
            hints = {"mask": {"mask": self.MASK}, "background": {"background": empty}, None: {}}
            gallery.enroll(
                seed, self.on_tray(seed % 2, enrolment(part(seed)), enrolment), **hints[given]
            )
        return gallery

    @pytest.mark.parametrize("given", ["mask", "background"])
    def test_the_object_is_named_on_any_tray(self, given):
        gallery = self.gallery(given)
        for tray in range(3):
            assert labels(gallery, self.on_tray(tray, probes(part(2)), probes)) == [2] * 4

    def test_a_shared_tray_is_no_evidence(self):
        gallery = self.gallery(None)
        assert labels(gallery, self.on_tray(0, probes(part(2)), probes)) == [2] * 4
        assert set(labels(gallery, self.on_tray(1, probes(part(2)), probes))) <= {2, None}
        assert labels(gallery, probes(part(101, self.MASK.shape))) == [None] * 4

    def test_an_empty_scene_has_no_object(self):
        with pytest.raises(ValueError, match="no object was found"):
            pa.Gallery().enroll(0, enrolment(part(0)), background=enrolment(part(0), 1))


class TestSecondLook:
    def family(self, shifts=((0, 0),) * 3):
        gallery = gallery_of(2)
        for k, shift in enumerate(shifts):
            images = enrolment(with_detail(part(5), k), k)
            gallery.enroll(f"twin {k}", [photographed(image, shift=shift) for image in images])
        return gallery

    def test_look_alikes_are_told_apart_where_they_differ(self, kernel):
        gallery = self.family()
        for k in range(3):
            images = probes(with_detail(part(5), k))
            assert labels(gallery, images) == [f"twin {k}"] * 4
            assert (gallery.scores(images).argmax(axis=1) == 2 + k).all()
        top, left, height, width = gallery.explain(images[0]).detail
        assert top <= 36 <= top + height < 52 and left <= 56 <= left + width < 72

    @pytest.mark.parametrize("pose", [{"angle": 100}, {"scale": 0.8}, {"angle": 200, "scale": 0.7}])
    def test_a_twin_that_was_taught_at_another_turn_or_size_keeps_its_name(self, pose):
        gallery, place = pa.Gallery(), np.s_[50:74, 84:108]
        first, second = (with_detail(part(5, (160, 160)), k, place) for k in range(2))
        gallery.enroll("first", enrolment(first))
        gallery.enroll("second", [photographed(image, **pose) for image in enrolment(second)])
        assert labels(gallery, probes(second)[:2]) == ["second"] * 2
        assert labels(gallery, probes(first)[:2]) == ["first"] * 2

    def test_near_duplicates_may_each_differ_in_a_place_of_their_own(self):
        places = [np.s_[y : y + 16, x : x + 16] for y in (16, 120) for x in (20, 124)]
        twins = [with_detail(part(5, (160, 160)), k, place) for k, place in enumerate(places)]
        gallery = pa.Gallery(placement="near")
        for k, twin in enumerate(twins):
            gallery.enroll(k, enrolment(twin, k))
        for k, twin in enumerate(twins):
            assert labels(gallery, probes(twin)) == [k] * 4

    def test_a_probe_that_lies_where_another_twin_lay_is_not_given_its_name(self):
        gallery = self.family([(0, 0), (4, -3), (-3, 4)])
        assert labels(gallery, probes(with_detail(part(5), 1))) == ["twin 1"] * 4

    def test_a_clear_winner_needs_none(self):
        assert self.family().identify(probes(part(0)))[0].detail is None

    @pytest.mark.parametrize("turn", [0, 5])
    def test_one_object_under_two_labels_is_ambiguous(self, turn):
        gallery, lamps = gallery_of(3), pa.synthetic.lights(7, max_angle=30, seed=turn)
        gallery.enroll("again", part(1).render(lamps, noise=0.004, seed=50))
        for match in gallery.identify(probes(part(1))):
            assert not match.known and match.label is None
            assert set(match.ambiguous) == {1, "again"} and match.nearest in match.ambiguous

    @pytest.mark.parametrize("place", [np.s_[:, :], np.s_[20:36, 20:36]])
    def test_colour_decides_under_a_drifting_white_balance(self, place):
        def painted(images, colour):
            paint = np.ones((*SIZE, 3), np.float32)
            paint[place] = colour / np.dot(colour, [0.299, 0.587, 0.114])  # the same grey
            return images[..., None] * paint

        colours, gallery = (
            {"red": (1, 0.6, 0.6), "blue": (0.6, 0.6, 1), "white": (1, 1, 1)},
            pa.Gallery(),
        )
        for name, colour in colours.items():
            gallery.enroll(name, painted(enrolment(part(0)), np.array(colour)))
        for name, colour in colours.items():
            images = painted(probes(part(0)), np.array(colour)) * np.float32([1.08, 1, 0.93])
            assert labels(gallery, images) == [name] * 4
        assert len(gallery.identify(probes(part(0)))[0].ambiguous) == 3


def test_faces_under_every_light(data):
    faces = pa.datasets.load_yale_b(data / "CroppedYale")
    outcome = pa.evaluation.on_yale(faces, pa.Gallery(placement="near")).outcome
    assert outcome.wrong.sum() <= 1 and outcome.named.mean() > 0.98
    assert np.mean([match.known for match in outcome.strangers]) <= 0.02
