"""Origins, regions, visible fractions and tolerances."""

import copy
import pickle

import numpy as np
import pytest

import photoalign as pa
from scenes import NEAR_LIGHTS, enrolment, part, photographed, render_table

NOMINAL = 150, 60, 0
PICK_POINT = 170, 60


@pytest.fixture(scope="module")
def references():
    return render_table([NOMINAL], light=NEAR_LIGHTS)


@pytest.fixture(scope="module")
def probe():
    return render_table([(60, 100, 90)], light=(-0.3, 0.2, 0.9))


@pytest.fixture(scope="module")
def shared_gallery(references):
    gallery = pa.Gallery()
    gallery.enroll("coin", references)
    return gallery


@pytest.fixture
def gallery(shared_gallery):
    return copy.deepcopy(shared_gallery)


def test_position_is_the_centroid_and_centre_is_the_middle_of_the_image(shared_gallery, probe):
    (match,) = shared_gallery.find(probe)
    assert match.position == pytest.approx((60, 100), abs=1)
    assert (match.angle, match.scale) == pytest.approx((90, 1), abs=0.3)
    assert match.placement.centre == pytest.approx((79.5, 140.5), abs=1)
    assert shared_gallery.identify(probe)[0].position == pytest.approx((60, 100), abs=2)
    within = np.zeros(probe.shape[:2], bool)
    within[90:110, 50:70] = True
    assert len(shared_gallery.find(probe, within=within)) == 1


def test_a_given_origin_survives_extend_save_and_pickle(references, probe, tmp_path):
    gallery = pa.Gallery()
    gallery.enroll("coin", references, origin=PICK_POINT)
    gallery.extend("coin", [render_table([(45, 45, a)], size=(90, 90)) for a in (70, 200)])
    gallery.save(tmp_path / "a.gallery")
    for each in gallery, pa.Gallery.load(tmp_path / "a.gallery"), copy.deepcopy(gallery):
        assert each.get_origins("coin") == [PICK_POINT]
        (match,) = pickle.loads(pickle.dumps(each.find(probe)))
        assert match.position == pytest.approx((60, 80), abs=0.3)
        assert match.angle == pytest.approx(90, abs=0.5)


def test_extend_keeps_the_centroid(gallery):
    origins = gallery.get_origins("coin")
    gallery.extend("coin", render_table([(60, 90, 130)], light=[(0.8, 0, 0.6), (0.7, 0.3, 0.6)]))
    assert gallery.get_origins("coin") == origins


def test_extend_keeps_the_angle_of_a_nearly_symmetric_part():
    gear, gallery = pa.synthetic.gear(16, 4), pa.Gallery()

    def render(angle, light, x=80):
        return render_table([(x, 80, angle)], (160, 200), light, gear, 70)

    gallery.enroll("gear", render(0, (0.4, 0.1, 0.8), x=120))
    # Each repeats the first image's light if it is registered at another of the four turns.
    gallery.extend("gear", [render(angle, (0.4, 0.1, 0.8)) for angle in (90, 180, 270)])
    matches = gallery.identify([render(a, (0.1, 0.3, 0.9)) for a in (20, 110, -70)], precise=True)
    assert [match.angle for match in matches] == pytest.approx([20, 110, -70], abs=1)


@pytest.mark.parametrize("region", [(113, 23, 188, 98), (105, 5, 215, 140)])
def test_region_enrolls_one_part_of_a_scene(region, probe):
    gallery = pa.Gallery()
    gallery.enroll("coin", render_table([NOMINAL, (50, 90, 40)]), region=region)
    (match,) = gallery.find(probe)
    assert match.position == pytest.approx((60, 100), abs=1)
    assert match.angle == pytest.approx(90, abs=2)


def test_region_of_a_textured_image_is_the_box():
    gallery = pa.Gallery()
    gallery.enroll("patch", enrolment(part(1)), region=(10, 30, 60, 90))
    assert gallery.get_origins("patch")[0] == pytest.approx((34.5, 59.5), abs=0.6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": (0, 0, 500, 50)}, "within the first image"),
        ({"region": (50, 0, 20, 50)}, "within the first image"),
        ({"region": (0, 0, np.nan, 50)}, "region is"),
        ({"region": "1234"}, "region is"),
        ({"region": (0, 0, 20, 20), "mask": np.eye(160, 220, 100)}, "mask is empty within"),
        ({"origin": (1, 2, 3)}, "origin is"),
        ({"origin": (np.inf, 2)}, "origin is"),
    ],
)
def test_bad_regions_and_origins_are_refused(references, options, message):
    with pytest.raises(ValueError, match=message):
        pa.Gallery().enroll("coin", references[0], **options)


def test_other_methods_report_the_middle_of_the_frame():
    gallery = pa.Gallery("ransac")
    gallery.enroll("part", images := enrolment(part(1)), region=(8, 8, 90, 90))
    (match,) = gallery.identify(images[0])
    assert (match.position, match.visible_fraction) == ((47.5, 47.5), 1)
    with pytest.raises(ValueError, match="origin needs the method 'local'"):
        gallery.enroll("other", images, origin=(1, 2))


@pytest.mark.parametrize("top_index", [0, 1])
def test_the_top_part_is_the_fully_visible_one(shared_gallery, top_index):
    poses = [(70, 80, 20), (125, 85, 100)]
    image = render_table([poses[1 - top_index], poses[top_index]])
    matches = sorted(shared_gallery.find(image), key=lambda match: match.position)
    assert matches[top_index].visible_fraction > 0.98
    assert matches[1 - top_index].visible_fraction == pytest.approx(0.87, abs=0.06)


def test_the_border_and_an_unknown_occluder_lower_the_visible_fraction(shared_gallery, probe):
    assert shared_gallery.find(probe)[0].visible_fraction == 1
    (cut,) = shared_gallery.find(probe[:, 42:])  # half a radius is cut off
    assert cut.visible_fraction == cut.fraction_in_image == pytest.approx(0.8, abs=0.05)
    covered = probe.copy()
    covered[:, :42] = 0.3
    (match,) = shared_gallery.find(covered)
    assert (match.visible_fraction, match.fraction_in_image) == pytest.approx((0.8, 1), abs=0.07)


def test_each_tolerance_makes_its_own_deviation_misplaced():
    gallery = pa.Gallery()
    gallery.enroll("part", [np.pad(image, 20, "edge") for image in enrolment(part(1))])
    image = np.pad(part(1).render([0.2, 0.1, 0.9]), 20, "edge")
    deviations = {"position": {"shift": (6, 0)}, "angle": {"angle": -8}, "scale": {"scale": 1.08}}
    for limited, limit in ("position", 4), ("angle", 5), ("scale", 0.05):
        gallery.set_tolerances("part", **{limited: limit})
        assert gallery.inspect(image).passed
        for name, deviation in deviations.items():
            verdict = gallery.inspect(photographed(image, **deviation))
            assert (verdict.reason == "misplaced") == (name == limited)
            assert verdict.score > 1 or name != limited


def test_tolerances_are_saved_kept_by_extend_and_cleared(gallery, probe, tmp_path):
    gallery.save(path := tmp_path / "a.gallery")
    gallery.set_tolerances("coin", angle=45)
    gallery.save(path)
    loaded = pa.Gallery.load(path)
    loaded.extend("coin", probe)
    assert loaded.get_tolerances("coin") == pa.Tolerances(angle=45)
    assert loaded.inspect(probe, match=loaded.find(probe)[0]).reason == "misplaced"
    loaded.set_tolerances("coin")
    assert loaded.inspect(probe).passed


@pytest.mark.parametrize(
    "options", [{"position": -1}, {"angle": 181}, {"scale": 1.05}, {"angle": np.nan}]
)
def test_bad_tolerances_are_refused(shared_gallery, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} is"):
        shared_gallery.set_tolerances("coin", **options)
    assert shared_gallery.get_tolerances("coin") == pa.Tolerances()
