import pickle
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import photoalign as pa
import protocols
from scenes import SIZE, enrolment, gallery_of, part, photographed, probes, with_detail

FRAME = (160, 200)
PAINT = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=FRAME), 2.5)


def bracket(seed, fault=None, angle=None):
    """A painted piece on a pale ground. Each has its own grain and pose, and an arm that bends."""
    rng, (y, x) = np.random.default_rng(seed), np.indices(FRAME) - np.c_[[80, 100]][..., None]
    arm = (np.abs(y - rng.uniform(-0.04, 0.04) * x) < 10) & (x > 0) & (x < 72)
    body = ((np.hypot(x + 15, y) < 48) | arm) & (np.hypot(x + 30, y - 12) > 9)
    body &= ~((fault == "short") & (x > 52)) & ~(
        (fault == "chip") & (np.hypot(x + 15, y + 48) < 12)
    )
    body |= (fault == "burr") & (np.abs(x + 25) < 5) & (y > 30) & (y < 60)
    grain = ndimage.gaussian_filter(rng.normal(size=FRAME), 1)
    colour = (1 + 1.5 * PAINT + 0.1 * grain)[..., None] * [0.2, 0.35, 0.3]
    spot = np.hypot(x, y + 15) < 9
    colour[spot] *= {"dirt": 0.35, "stain": [2.0, 0.65, 0.8]}.get(fault, 1)
    image = ndimage.gaussian_filter(np.where(body[..., None], colour, 0.85), (0.7, 0.7, 0))
    pose = {"angle": rng.uniform(-6, 6) if angle is None else angle, "shift": rng.uniform(-4, 4, 2)}
    image = np.dstack([photographed(channel, **pose) for channel in image.transpose(2, 0, 1)])
    return np.float32(image + rng.normal(0, 0.004, image.shape))


def relit(image):
    """A slope of light, a soft shadow, another exposure and a colour cast."""
    y, x = np.indices(image.shape[:2]) / image.shape[1]
    gain = 0.6 * np.exp(0.7 * y) * (0.8 + 0.2 * np.tanh((x + 0.3 * y - 0.55) / 0.05))
    return image * np.float32(gain[..., None] * [1, 0.85, 0.7])


def taught(images, **options):
    gallery = pa.Gallery()
    gallery.enroll("bracket", images, **options)
    return gallery


@cache
def pieces():
    return [bracket(seed) for seed in range(10)]


@pytest.fixture(scope="module")
def brackets():
    return taught(pieces())


@pytest.fixture(scope="module")
def reliefs():
    return gallery_of(2)


def blotted(image, place=np.s_[40:50, 30:42]):
    image = image.copy()
    image[place] *= 0.35
    return image


def test_taught_and_new_pieces_pass_under_any_light(brackets):
    new = [bracket(seed) for seed in range(20, 24)]
    for image in [*pieces(), *new, *map(relit, new), bracket(25, angle=170)]:
        verdict = brackets.inspect(image, "bracket")
        assert verdict.passed and verdict.score < 1 and verdict.regions == ()
    assert brackets.outliers("bracket") == []


@pytest.mark.parametrize("light", [np.asarray, relit])
@pytest.mark.parametrize(
    ("fault", "x", "y"),
    [
        ("dirt", 100, 65),
        ("stain", 100, 65),
        ("chip", 85, 38),
        ("burr", 75, 131),
        ("short", 162, 80),
    ],
)
def test_a_fault_fails_and_is_shown_where_it_lies(brackets, light, fault, x, y):
    verdict = brackets.inspect(light(bracket(30, fault, angle=0)))
    assert verdict.reason == "defect" and verdict.score > 1
    assert np.hypot(*np.subtract(verdict.regions[0].centre, (x, y))) < 15
    assert verdict.heat.shape == FRAME and verdict.heat[:15].max() == 0
    assert verdict.heat[verdict.regions[0].mask].max() == pytest.approx(verdict.score, rel=0.1)


def test_one_piece_under_another_lamp_passes_unless_its_surface_differs(reliefs):
    assert all(reliefs.inspect(image, 1).passed for image in probes(part(1)))
    other = with_detail(part(1), 0, np.s_[30:54, 40:64])
    assert {reliefs.inspect(image).reason for image in probes(other)} == {"defect"}


@pytest.mark.parametrize(("radius", "gain"), [(14, 1.8), (24, 1.8), (24, 0.5), (30, 0.5)])
def test_a_broad_stain_does_not_pass_for_light(reliefs, radius, gain):
    stain = np.hypot(*(np.indices(SIZE) - 44)) < radius
    for image in probes(part(0))[:2]:
        assert reliefs.inspect(image).passed
        assert not reliefs.inspect(np.where(stain, gain * image, image)).passed


def test_a_blurred_faint_surface_is_unreadable(data):
    images = protocols.centre(protocols.items(data)["item7"], 256)
    gallery = taught(images[:24:2])
    for image in images[1:48:6]:
        assert gallery.inspect(image).passed
        assert gallery.inspect(ndimage.gaussian_filter(image, 4)).reason == "unreadable"


def test_one_picture_is_enough():
    gallery = taught(pieces()[0])
    assert gallery.inspect(relit(bracket(20))).passed
    assert gallery.inspect(bracket(20, "dirt")).reason == "defect"


def test_each_refusal_has_its_reason(reliefs):
    image = probes(part(1))[0]
    refused = {
        "other": [probes(part(0))[0]],
        "unknown": [probes(part(7))[0], np.full(SIZE, 0.5)],
        "unreadable": [
            np.zeros(SIZE),
            np.uint8(8 * image),
            np.minimum(4 * image, 1),
            ndimage.gaussian_filter(image, 2.5),
        ],
    }
    for reason, images in refused.items():
        verdicts = [reliefs.inspect(each, 1) for each in images]
        assert [verdict.reason for verdict in verdicts] == [reason] * len(images)
        assert all(1 < verdict.score < np.inf and not verdict.passed for verdict in verdicts)


def test_a_faulty_taught_picture_is_an_outlier_until_it_is_trusted():
    gallery = taught([*pieces()[:4], faulty := bracket(40, "dirt"), *pieces()[4:]])
    assert gallery.outliers("bracket") == [4]
    assert not any(gallery.inspect(image).passed for image in (faulty, bracket(41, "dirt")))
    gallery.extend("bracket", faulty, trusted=True)
    assert all(gallery.inspect(image).passed for image in (faulty, bracket(41, "dirt")))
    assert gallery.outliers("bracket") == [] and not gallery.inspect(bracket(41, "chip")).passed


def test_what_is_ignored_may_differ(tmp_path):
    ignore, gallery, image = np.zeros(SIZE, bool), pa.Gallery(), probes(part(1))[0]
    ignore[38:52, 28:44] = True
    gallery.enroll(1, enrolment(part(1)), ignore=ignore)
    gallery.save(tmp_path / "g")
    gallery = pa.Gallery.load(tmp_path / "g")
    verdict = gallery.inspect(blotted(image))
    assert verdict.passed and verdict.heat[40:50, 30:42].max() == 0
    assert not gallery.inspect(blotted(image, np.s_[65:75, 60:72])).passed


def test_calibration_keeps_to_the_rate_and_is_saved(tmp_path):
    gallery = taught(pieces()[:4])
    good, faulty = [bracket(k) for k in range(50, 58)], [bracket(60, "chip"), bracket(61, "dirt")]
    result = gallery.calibrate_inspection("bracket", good, faulty, false_alarm_rate=0)
    assert (result.false_alarm_rate, result.detection_rate) == (0, 1)
    result = gallery.calibrate_inspection("bracket", good, false_alarm_rate=0.25)
    assert (result.false_alarm_rate, result.detection_rate) == (0.25, None)
    gallery.save(tmp_path / "g")
    for each in gallery, pa.Gallery.load(tmp_path / "g"), pickle.loads(pickle.dumps(gallery)):
        assert sum(not each.inspect(image).passed for image in good) == 2


def test_each_of_finds_matches_is_inspected():
    table, image = np.full((220, 260), 0.5, np.float32), probes(part(1))[0]
    table[10:106, 20:116], table[115:211, 150:246] = image, np.rot90(blotted(image))
    gallery = gallery_of(2, placement="free", scale=1)
    matches = sorted(gallery.find(table), key=lambda match: match.placement.centre)
    sound, spoilt = (gallery.inspect(table, match=match) for match in matches)
    assert sound.passed and sound.heat[115:].max() == 0
    np.testing.assert_allclose(spoilt.regions[0].box, (169, 190, 12, 10), atol=1)


def test_megapixels_decide_how_small_a_defect_is_seen(tmp_path):
    board = np.float32(np.kron(part(3).render([0, 0, 1]), np.ones((8, 8))))
    speck, sides, sizes = blotted(board, np.s_[300:307, 400:407]), [], []
    for megapixels, passes in (4, False), (0.04, True):
        gallery, path = pa.Gallery(megapixels=megapixels), tmp_path / str(megapixels)
        gallery.enroll(0, board)
        gallery.save(path)
        gallery = pa.Gallery.load(path)
        assert gallery.megapixels == megapixels and gallery.inspect(speck).passed == passes
        sides.append(gallery.smallest_defect(0))
        sizes.append(path.stat().st_size)
    assert sides[0] < 7 < sides[1] and sizes[0] > sizes[1]


def test_further_pictures_do_not_lower_the_detail():
    images = part(3, (200, 200)).render(pa.synthetic.lights(40, max_angle=30))
    gallery = pa.Gallery(megapixels=0.6)
    gallery.enroll(0, images[:16])
    before = gallery.smallest_defect(0)
    gallery.extend(0, images[16:])
    assert gallery.smallest_defect(0) == before
    assert all(gallery.inspect(image).passed for image in images[::4])


def test_a_class_of_format_1_is_inspected():
    saved = Path(__file__).parent / "gallery" / "saved"
    gallery = pa.Gallery.load(saved / "1-local.gallery")
    label = gallery.labels[0]
    image = gallery.pictures(label)[0]
    assert gallery.inspect(image, label).passed
    assert gallery.inspect(blotted(image, np.s_[12:20, 12:20]), label).reason == "defect"


def test_the_nearest_good_piece_is_laid_over_the_probe(brackets):
    verdict = brackets.inspect(pieces()[3])
    on_it = verdict.heat > 0
    assert verdict.nearest_index == 3
    assert np.median(np.abs(verdict.nearest_picture() - pieces()[3])[on_it]) < 0.02


def test_explain_agrees_with_the_verdict_and_is_in_colour(brackets):
    for image in relit(bracket(20)), bracket(30, "stain"):
        found, verdict = brackets.explain(image), brackets.inspect(image)
        assert [r.box for r in found.regions] == [r.box for r in verdict.regions]
        assert (found.kinds == pa.Kind.MISMATCH).sum() == sum(r.area for r in verdict.regions)
        gaps = np.abs(found.synthesized_colour - found.probe_colour)[found.kinds == 0]
        assert np.median(gaps) < 0.02


def test_a_black_part_against_the_light_is_not_in_shadow():
    outline = np.float32(ndimage.gaussian_filter(1.0 * (pieces()[0][..., 0] > 0.6), 0.7))
    shares = taught(outline).explain(outline).shares()
    assert shares[pa.Kind.REPRODUCED] > 0.99


@settings(max_examples=25)
@given(
    st.tuples(st.integers(1, 130), st.integers(1, 130), st.sampled_from([1, 3])),
    st.sampled_from([0, 1e-30, 1, 1e30]),
    st.lists(st.sampled_from([0, 1, -1, 0.01, 300, 1e20, np.nan]), min_size=9, max_size=9),
)
def test_any_picture_at_any_placement_fails_with_a_finite_score(brackets, shape, unit, matrix):
    image = np.float32(unit * np.random.default_rng(0).normal(1, 1, shape)).squeeze()
    image = image if image.ndim == 2 + (shape[2] == 3) else np.zeros(shape[:2], np.float32)
    match = brackets.identify(pieces()[0])[0]
    match = replace(match, _geometry=np.float32([0, 0, 0, 0, *matrix, 0, 0]).tobytes())
    for verdict in brackets.inspect(image), brackets.inspect(image, match=match):
        assert 1 < verdict.score < np.inf and np.isfinite(verdict.heat).all()
        assert all(region.area == region.mask.sum() for region in verdict.regions)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g, image: g.inspect(image, "cam"), "'cam' is not enrolled"),
        (lambda g, image: g.inspect([image, image]), "give one image"),
        (lambda g, image: g.inspect(image, match=3), "one of find's matches"),
        (lambda g, image: g.inspect(image * np.nan), "NaN"),
        (lambda g, image: g.calibrate_inspection(1, []), "good is empty"),
        (lambda g, image: g.calibrate_inspection(0, image), "no good picture was recognised"),
        (lambda g, image: g.calibrate_inspection(1, image, None, 2), "false_alarm_rate"),
        (lambda g, image: g.enroll(5, image, ignore=np.ones((9, 9))), "ignore is 9 wide"),
        (lambda g, image: g.enroll(5, image, ignore=np.ones(SIZE)), "covers the whole"),
        (lambda g, image: pa.Gallery("ransac").enroll(5, image, ignore=image), "needs the method"),
        (lambda g, image: pa.Gallery(megapixels=0), "megapixels"),
    ],
)
def test_bad_input_is_refused(reliefs, call, message):
    with pytest.raises(ValueError, match=message):
        call(reliefs, probes(part(1))[0])


@pytest.mark.parametrize("seed", [0, 1])
def test_one_blotted_picture_among_identical_pieces_hides_no_blot(seed):
    solid, blot = pa.synthetic.relief(seed=seed), np.s_[30:40, 52:64]
    images = solid.render(pa.synthetic.lights(16, max_angle=30), noise=0.004)
    probe = solid.render([0.5, 0.2, 0.8], noise=0.004)
    images[5][blot] *= 0.25
    gallery = pa.Gallery()
    gallery.enroll("plate", images)
    assert gallery.outliers("plate") == [5] and gallery.inspect(probe).passed
    probe[blot] *= 0.25
    assert gallery.inspect(probe).reason == "defect"
