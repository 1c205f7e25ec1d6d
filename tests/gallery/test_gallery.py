import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import photoalign as pa
from scenes import NEAR_LIGHTS, SIZE, enrolment, gallery_of, part, probes

PAPER = ["ransac", "projection", "subspace"]
MAIN = ["local", *PAPER]


@pytest.fixture(scope="module", params=MAIN)
def gallery(request):
    return gallery_of(4, request.param)


@pytest.mark.parametrize("method", pa.methods.METHODS)
def test_every_method_names_rendered_objects_under_new_lights(method):
    gallery = gallery_of(3, method)
    for seed in range(3):
        assert [match.label for match in gallery.identify(probes(part(seed)))] == [seed] * 4


def test_scores_and_matches_agree(gallery):
    images = probes(part(2))
    scores, matches = gallery.scores(images), gallery.identify(images, prune=False)
    assert scores.shape == (4, 4) and scores.dtype == np.float32
    for row, match in zip(scores, matches, strict=True):
        assert match.candidates == tuple((k, row[k]) for k in np.argsort(-row, kind="stable"))
        assert match.known and 0 < match.confidence <= 1


def test_a_black_probe_ties_and_is_never_a_match(gallery):
    gallery = copy.copy(gallery)
    gallery.min_confidence = 0
    (match,) = gallery.identify(np.zeros(SIZE, np.uint8))
    assert (match.known, match.label, match.nearest, match.confidence) == (False, None, None, 0)


@pytest.mark.parametrize("method", MAIN)
@pytest.mark.parametrize("count", [1, 3])
def test_featureless_probes_are_unknown(method, count):
    noise = np.random.default_rng(0).random((3, *SIZE))
    images = [np.zeros(SIZE), np.full(SIZE, 0.4), np.ones(SIZE), *noise]
    assert not any(match.known for match in gallery_of(count, method).identify(images))


@pytest.mark.parametrize(
    "disguise",
    [
        lambda x: x.astype(np.float64),
        lambda x: x.astype(">f4"),
        lambda x: np.asfortranarray(x),
        lambda x: np.repeat(x, 2, axis=2)[:, :, ::2],
        lambda x: np.broadcast_to(x, x.shape),
        list,
    ],
)
def test_any_layout_gives_the_same_scores(gallery, disguise):
    images = probes(part(1))
    np.testing.assert_allclose(gallery.scores(disguise(images)), gallery.scores(images), rtol=2e-3)


@pytest.mark.parametrize("method", MAIN)
def test_data_in_0_to_255_gives_the_same_answers(method):
    bright, images = pa.Gallery(method), 0.8 * probes(part(1))
    plain = pa.Gallery(method)
    for seed in range(3):
        plain.enroll(seed, 0.8 * enrolment(part(seed)))
        bright.enroll(seed, 0.8 * 255 * enrolment(part(seed)))
    np.testing.assert_allclose(
        bright.scores(255 * images), plain.scores(images), rtol=0.01, atol=1e-3
    )


@pytest.mark.parametrize("method", MAIN)
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_unit_of_light_does_not_matter(method, scale):
    gallery = pa.Gallery(method)
    for seed in range(2):
        gallery.enroll(seed, scale * enrolment(part(seed)))
    assert [match.label for match in gallery.identify(scale * probes(part(1)))] == [1] * 4


@settings(max_examples=8)
@given(st.sampled_from(MAIN), st.integers(0, 2**64 - 1), st.integers(2, 5))
def test_answers_depend_on_neither_threads_nor_batch(method, seed, threads):
    images = np.concatenate([probes(part(k)) for k in range(10)])
    expected = gallery_of(3, method, seed=seed, threads=1).scores(images)
    shared = gallery_of(3, method, seed=seed, threads=threads)
    np.testing.assert_array_equal(shared.scores(images), expected)
    np.testing.assert_array_equal(shared.scores(images[5]), expected[5:6])


def test_one_probe_is_shared_among_threads_by_class():
    method, image = pa.methods.Ransac(exhaustive=True), probes(part(3))[0]
    assert gallery_of(9, method, threads=3).identify(image) == (
        gallery_of(9, method, threads=1).identify(image)
    )


def test_every_instruction_set_gives_the_same_scores(gallery, kernel):
    images = probes(part(0))
    scores = gallery.scores(images)
    pa._core.kernels.select("baseline")
    np.testing.assert_allclose(scores, gallery.scores(images), rtol=0.02, atol=2e-3)


def test_ambient_is_subtracted(gallery):
    images, room = probes(part(3)), 0.5 * enrolment(part(0))[0]
    expected = gallery.scores(images)
    for ambient in room, np.array([room] * 4):
        np.testing.assert_allclose(
            gallery.scores(images + room, ambient=ambient), expected, 0.01, 1e-3
        )


@pytest.mark.parametrize("method", MAIN)
@pytest.mark.parametrize("shared", [True, False])
def test_what_lies_outside_the_mask_is_ignored(method, shared):
    mask = np.zeros(SIZE, bool)
    mask[:, :48] = True
    gallery = pa.Gallery(method, mask=mask if shared else None)
    for seed in range(3):
        gallery.enroll(seed, enrolment(part(seed)), mask=None if shared else mask)
    mixed = np.where(mask, probes(part(1)), probes(part(2)))
    assert [match.label for match in gallery.identify(mixed)] == [1] * 4


def test_ransac_scores_are_support_under_one_threshold():
    gallery = gallery_of(2, pa.methods.Ransac(threshold=0.05, exhaustive=True), size=SIZE)
    image = probes(part(0))[0]
    for seed, score in enumerate(gallery.scores(image)[0]):
        fit = pa.align(image, pa.estimate_basis(enrolment(part(seed), seed)), threshold=0.05)
        assert score == pytest.approx(fit.support, rel=0.05)


def test_a_noisy_class_does_not_get_a_wider_threshold():
    gallery = gallery_of(2, "ransac")
    gallery.enroll("noisy", part(5).render(NEAR_LIGHTS, noise=0.08))
    assert [match.nearest for match in gallery.identify(probes(part(1)))] == [1] * 4


def test_labels_keep_their_type_and_order():
    gallery = pa.Gallery()
    for seed, label in enumerate([np.int64(7), "7", np.str_("é"), ""]):
        gallery.enroll(label, enrolment(part(seed)))
    gallery.enroll("7", enrolment(part(9)), replace=True)
    gallery.remove("é")
    assert [(type(label), label) for label in gallery.labels] == [(int, 7), (str, "7"), (str, "")]
    assert gallery.identify(probes(part(9)))[0].label == "7"


@pytest.mark.parametrize("method", MAIN)
def test_extending_equals_enrolling_at_once(method):
    stepwise, images = gallery_of(1, method), enrolment(part(1), 1)
    stepwise.enroll(1, images[:4])
    stepwise.extend(1, images[4:])
    at_once = gallery_of(2, method)
    np.testing.assert_array_equal(stepwise.scores(probes(part(1))), at_once.scores(probes(part(1))))


def test_probes_may_run_while_the_gallery_changes():
    gallery, images = gallery_of(3), probes(part(1))
    with ThreadPoolExecutor(3) as pool:
        answers = [pool.submit(gallery.identify, images) for _ in range(30)]
        for seed in range(3, 9):
            gallery.enroll(seed, enrolment(part(seed)))
            gallery.remove(seed - 1)
    assert {match.label for answer in answers for match in answer.result()} == {1}


def test_a_pickled_gallery_scores_the_same_and_is_its_own(gallery):
    twin, images = pickle.loads(pickle.dumps(gallery)), probes(part(2))
    np.testing.assert_array_equal(twin.scores(images), gallery.scores(images))
    twin.remove(2)
    assert 2 in gallery and 2 not in twin


def test_bad_images_in_a_batch_can_be_passed_over(gallery):
    images, failed = probes(part(1)), {}
    images[2, 5, 5] = np.nan
    assert len(gallery.identify(images, on_error=failed.__setitem__)) == 3
    assert list(failed) == [2]


def test_calibration_keeps_to_the_rate_and_reports_both():
    gallery, base = pa.Gallery("subspace"), pa.synthetic.dome(SIZE, seed=0)
    for seed in range(2):
        gallery.enroll(seed, enrolment(pa.synthetic.dome(SIZE, seed=seed)))
    known = {0: probes(base)}
    strangers = np.concatenate([probes(base) * (1 + k * part(k).albedo / 9) for k in range(1, 6)])
    assert all(match.known for match in gallery.identify(strangers))
    result = gallery.calibrate(known, strangers, false_accept_rate=0.25)
    named = np.mean([match.known for match in gallery.identify(strangers)])
    assert named == result.false_accept_rate <= 0.25
    assert gallery.min_confidence == result.min_confidence > gallery.method.min_confidence
    assert (
        result.true_accept_rate == np.mean([m.label == 0 for m in gallery.identify(known[0])]) > 0
    )


def test_easy_strangers_do_not_lower_the_threshold():
    gallery = gallery_of(2)
    assert gallery.calibrate(probes(part(0)), probes(part(7))) == pa.Calibration(0.5, 0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "deep"}, "method is 'deep'; give one of local"),
        ({"method": "ransac", "placement": "turn"}, "needs the method 'local'"),
        ({"placement": "anywhere"}, "placement is 'anywhere'"),
        ({"size": 40}, "size is 40"),
        ({"seed": -1}, "seed is -1"),
        ({"threads": 0}, "threads is 0"),
        ({"mask": np.zeros(SIZE, bool)}, "mask is empty"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        pa.Gallery(**options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g, x: g.enroll(0, x), "label 0 is enrolled already"),
        (lambda g, x: g.enroll(1.5, x), "label is 1.5"),
        (lambda g, x: g.enroll("new", []), "images is empty"),
        (lambda g, x: g.enroll("new", x[:, :50]), r"images\[0\] is 96 wide by 50 high"),
        (lambda g, x: g.enroll("new", x * np.nan), r"images\[0\] holds NaN"),
        (lambda g, x: g.enroll("new", x * 0), "cannot enrol 'new'"),
        (lambda g, x: g.enroll("new", x, mask=np.ones((5, 5))), r"mask is 5 wide by 5 high"),
        (lambda g, x: g.enroll("new", x, mask=x[0], background=x), "give one"),
        (lambda g, x: g.enroll("new", x, lights=NEAR_LIGHTS[:2]), "lights has 2 rows"),
        (lambda g, x: g.enroll(0, x * np.nan, replace=True), "holds NaN"),
        (lambda g, x: g.extend("new", x), "label 'new' is not enrolled"),
        (lambda g, x: g.remove("0"), "label '0' is not enrolled"),
        (lambda g, x: g.identify(x[:, :50]), 'placement="free"'),
        (lambda g, x: g.identify(x.astype(int)), "images has type int64"),
        (lambda g, x: g.scores(x, ambient=x[0, :9]), r"ambient is 96 wide by 9 high"),
        (lambda g, x: g.explain(x), "image is a stack of 7"),
        (lambda g, x: setattr(g, "min_confidence", 2), "min_confidence is 2"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(gallery, call, message):
    images = enrolment(part(8))
    before = gallery.scores(images)
    with pytest.raises(ValueError, match=message):
        call(gallery, images)
    np.testing.assert_array_equal(gallery.scores(images), before)


def test_an_empty_gallery_says_so_and_forgets_its_shape():
    gallery = gallery_of(1)
    gallery.remove(0)
    with pytest.raises(ValueError, match="the gallery is empty"):
        gallery.identify(np.zeros(SIZE))
    gallery.enroll(0, enrolment(part(0))[:, :50])
    assert gallery.identify(probes(part(0))[:, :50])[0].label == 0


@pytest.mark.parametrize("method", PAPER)
def test_the_papers_methods_need_three_independent_images(method):
    images = enrolment(part(0))
    with pytest.raises(ValueError, match="at least three images"):
        pa.Gallery(method).enroll(0, images[:2])
    with pytest.raises(ValueError, match="rank 2"):
        pa.Gallery(method).enroll(0, [images[0], images[1], (images[0] + images[1]) / 2])
