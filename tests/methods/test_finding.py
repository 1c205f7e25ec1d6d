"""`Gallery.find`, and the precise pose."""

import signal
import threading
from functools import partial

import numpy as np
import pytest

import failure_cases
import finding_scenes
import photoalign as pa
import photographs
import traps
from finding_scenes import Layout
from scenes import NEW_LIGHTS, NOISE, enrolment, gallery_of, part, photographed, with_detail
from scoreboard import finding
from scoreboard.tables import enroll_classes

FRAME = 300, 420


def table(*laid, frame=FRAME):
    """Pictures on a cluttered ground. Each comes with the options of `photographed`."""
    scene = part(500, frame).render(NEW_LIGHTS[0])
    for image, options in laid:
        cover = photographed(np.ones_like(image), frame=frame, outside=0, **options)
        scene += cover * (photographed(image, frame=frame, **options) - scene)
    return scene


def lit(solid, lamp=0):
    return solid.render(NEW_LIGHTS[lamp], noise=NOISE)


@pytest.fixture(scope="module")
def gallery():
    return gallery_of(3)


@pytest.fixture(scope="module")
def tray():
    places = {0: (-140, -70), 1: (0, -70), 2: (140, 70), 9: (140, -70)}
    laid = [(lit(part(k)), {"shift": at, "angle": 50 * k}) for k, at in places.items()]
    return table(*laid, (lit(part(0), 1), {"shift": (-100, 75), "angle": 200, "scale": 0.7}))


def test_every_enrolled_object_is_found_with_its_pose_and_the_stranger_is_not(gallery, tray):
    matches = gallery.find(tray)
    confidences = [match.confidence for match in matches]
    assert confidences == sorted(confidences, reverse=True)
    poses = sorted(
        (m.label, (m.placement.angle + 1) % 360 - 1, m.placement.scale, *m.placement.centre)
        for m in matches
    )
    expected = [
        (0, 0, 1, 69.5, 79.5),
        (0, 200, 0.7, 109.5, 224.5),
        (1, 50, 1, 209.5, 79.5),
        (2, 100, 1, 349.5, 219.5),
    ]
    assert (np.abs(np.subtract(poses, expected)) < [0.1, 0.3, 0.005, 0.2, 0.2]).all()


def test_labels_and_a_mask_narrow_the_answer(gallery, tray):
    assert [match.label for match in gallery.find(tray, labels=0)] == [0, 0]
    upper = np.indices(FRAME)[0] < 150
    assert sorted(match.label for match in gallery.find(tray, within=upper)) == [0, 1]
    assert [match.label for match in gallery.find(tray, [1, 2], upper)] == [1]
    with pytest.raises(ValueError, match="'nut' is not enrolled"):
        gallery.find(tray, "nut")
    with pytest.raises(ValueError, match="one shape"):
        gallery.find(tray, within=upper[:100])


@pytest.mark.parametrize("scene", [table(), np.zeros(FRAME), np.ones((1, 1)), np.eye(3, 5000)])
def test_a_scene_without_objects_gives_none(gallery, scene):
    assert gallery.find(scene) == []


def test_other_methods_cannot_find(tray):
    with pytest.raises(ValueError, match="cannot find"):
        gallery_of(1, "ransac", placement="fixed").find(tray)


@pytest.mark.parametrize("scale", [0.27, 3.8])
def test_an_object_is_found_from_a_quarter_to_four_times_its_size(scale):
    solid = part(1, (192, 192) if scale < 1 else (72, 72))
    scene = table((lit(solid), {"scale": scale, "angle": 10}), frame=(340, 420))
    (match,) = enroll_classes({"part": enrolment(solid)}).find(scene)
    assert match.placement.scale == pytest.approx(scale, rel=0.01)


def test_the_scale_is_fixed_or_bounded():
    scene = table(
        (lit(part(0)), {"shift": (-110, 0)}), (lit(part(0)), {"shift": (90, 0), "scale": 1.7})
    )
    for scale, expected in (1, [1]), ((1.4, 2), [1.7]), (None, [1, 1.7]):
        scales = sorted(m.placement.scale for m in gallery_of(1, scale=scale).find(scene))
        assert scales == pytest.approx(expected, abs=1e-5 if scale == 1 else 0.01)


def lying(parts, size, lamps):
    laid = [pa.synthetic.Lying(*each) for each in parts]
    return pa.synthetic.on_table(size, laid).render(lamps, fill=0.2, noise=NOISE)


@pytest.fixture(scope="module")
def hardware():
    made, lamps = pa.synthetic, pa.synthetic.lights(3, max_angle=30)
    parts = {"coin": made.coin(), "gear": made.gear(12, 4), "washer": made.washer().tarnished(1)}
    taught = {
        label: lying([(each, 100, 100, 80)], (200, 200), lamps) for label, each in parts.items()
    }
    return parts, enroll_classes(taught)


def test_objects_may_overlap_and_be_cut_by_the_edge(hardware):
    parts, gallery = hardware
    places = ("washer", 80, 100), ("coin", 160, 110), ("gear", 240, 90), ("coin", 405, 100)
    scene = lying([(parts[k], x, y, 60, x) for k, x, y in places], (200, 430), [0.4, 0.2, 0.8])
    matches = sorted(gallery.find(scene), key=lambda match: match.placement.centre)
    assert [match.label for match in matches] == [label for label, *_ in places]


def test_neither_a_hub_nor_a_strange_coin_is_a_washer(hardware):
    parts, gallery = hardware
    gear, coin = (
        lying([(each, 130, 120, 75)], (240, 260), [0.4, 0.2, 0.8])
        for each in (parts["gear"], pa.synthetic.coin("77", "ELSEWHERE", metal="steel"))
    )
    assert [match.label for match in gallery.find(gear)] == ["gear"]
    assert "washer" not in [match.label for match in gallery.find(coin) + gallery.identify(coin)]


def test_look_alikes_get_their_second_look():
    twins = {k: with_detail(part(0), k) for k in range(3)}
    gallery = enroll_classes({k: enrolment(solid, k) for k, solid in twins.items()})
    scene = table(*[(lit(twins[k]), {"shift": (135 * k - 135, 0), "angle": 70 * k}) for k in twins])
    matches = sorted(gallery.find(scene), key=lambda match: match.placement.centre)
    assert [match.label for match in matches] == [0, 1, 2]


def test_an_object_that_fits_two_near_duplicates_is_reported_as_ambiguous():
    gallery = enroll_classes({"a": enrolment(part(0)), "b": enrolment(part(0), 5)})
    scene = table((lit(part(0)), {"shift": (60, -20), "angle": 40}))
    (match,) = gallery.find(scene)
    assert (match.label, set(match.ambiguous)) == (None, {"a", "b"})
    assert match.placement.centre == pytest.approx((269.5, 129.5), abs=0.5)
    assert len(gallery.find(scene, labels="b")) == 1


@pytest.mark.parametrize(
    "check",
    [
        failure_cases.check_colour_variants,
        failure_cases.check_separated_gears,
        partial(failure_cases.check_thin_rod, widths=(24, 12)),
        pytest.param(
            partial(failure_cases.check_thin_rod, widths=(24, 12, 6)),
            marks=pytest.mark.xfail(reason="one pose in ten of a 6-pixel rod is out of tolerance"),
        ),
        failure_cases.check_inverted_polarity,
    ],
)
def test_failure_cases_pass(check):
    is_correct, summary = check()
    assert is_correct, summary


@pytest.mark.parametrize("angle", [25, 100, 230, 310])
def test_a_keyway_decides_the_angle_of_a_gear(hardware, angle):
    parts, gallery = hardware
    (match,) = gallery.find(
        lying([(parts["gear"], 100, 100, 80, angle)], (200, 200), [0.3, 0.2, 0.9])
    )
    assert match.placement.angle % 360 == pytest.approx(angle, abs=0.5)


@pytest.mark.parametrize("placement", ["near", "free"])
def test_a_precise_pose_shows_a_small_motion_under_another_light(placement):
    probe = photographed(lit(part(1)), angle=0.3, shift=(0.4, -0.25))
    (match,) = gallery_of(2, placement=placement).identify(probe, precise=True)
    assert match.placement.angle == pytest.approx(0.3, abs=0.08)
    assert match.placement.centre == pytest.approx((47.9, 47.25), abs=0.08)


def test_a_fixed_scale_places_a_taper():
    assert finding.compute_pose_errors([traps.taper()], scale=1).max() < 1


def test_identify_finds_a_small_turned_object_in_a_large_frame():
    scene = table((lit(part(1)), {"shift": (300, -200), "angle": 120}), frame=(1000, 1300))
    (match,) = gallery_of(3, placement="free").identify(scene)
    assert match.label == 1
    assert match.placement.centre == pytest.approx((949.5, 299.5), abs=1)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs SIGINT")
def test_ctrl_c_ends_a_search_and_the_gallery_still_answers():
    gallery = enroll_classes({k: part(k, (40, 40)).render(NEW_LIGHTS[0]) for k in range(40)})
    noise, main = np.random.default_rng(0).random((2000, 3000), np.float32), threading.get_ident()
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, signal.pthread_kill, [main, signal.SIGINT]).start()
            gallery.find(noise)
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert gallery.identify(part(7, (40, 40)).render(NEW_LIGHTS[0]))[0].label == 7


# On real photographs. Each bound leaves an object or two of room for other processors' rounding.


@pytest.mark.parametrize(("name", "least"), [("cards", 97), ("change", 110)])
def test_objects_are_found_in_photographs(data, name, least):
    protocol = getattr(photographs, name)(data)
    right, false, _ = finding.count_finds(enroll_classes(protocol.teach), protocol)
    assert right >= least and false <= 2


@pytest.mark.parametrize("name", finding.PANELS)
def test_every_copy_on_a_panel_is_found(data, name):
    right, false, total = finding.count_panel_finds(name)
    assert (right, false) == (total, 0)


def test_tilted_prints_are_found_in_clutter(data):
    protocol = finding_scenes.prints(data, Layout((100, 170), tilt=45), seed=7)
    right, false, total = finding.count_finds(enroll_classes(protocol.teach), protocol)
    assert right >= 0.85 * total and not false
