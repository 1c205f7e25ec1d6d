"""The measurements that recognition's score weighs, and the script that fits its weights."""

import numpy as np
import pytest

import fit_score
import photoalign as pa
from photoalign._core.batch import Batch
from photoalign._core.features.colour_descriptors import compute_keypoint_colours
from photoalign._core.recognition.scoring import FEATURE_NAMES
from photoalign.methods.local.ground import has_marks, segment_by_colour
from photoalign.methods.local.samples import Sample
from scenes import enrolment, part, probes
from score_decisions import Decision, record_probe

Y, X = np.indices((144, 144)) - 71.5
DISC = np.hypot(X, Y) < 50


def measure_features(gallery: pa.Gallery, probe: np.ndarray) -> dict[str, float]:
    """Return the features of the hypothesis whose coarse edges fit best."""
    (decision,) = record_probe(gallery, probe, "")
    best = decision.features[:, FEATURE_NAMES.index("coarse_edges")].argmax()
    return dict(zip(FEATURE_NAMES, decision.features[best].tolist(), strict=True))


def test_keypoint_colours_rotate_with_the_keypoint():
    image = np.where(X[..., None] < 0, np.float32([0.8, 0.2, 0.2]), np.float32([0.2, 0.8, 0.2]))
    keypoints = np.float32([[72, 72, 2, 0], [72, 72, 2, np.pi]])
    upright, inverted = compute_keypoint_colours(Batch(image[None]), keypoints)[:, ::2]
    assert np.sign(upright).tolist() == [1, -1, 1, -1]
    np.testing.assert_array_equal(inverted, -upright)


def test_a_cast_is_measured_apart_from_the_colour_pattern():
    def render_tag(left_colour, cast=(1, 1, 1)):
        paint = np.where(X[..., None] < 0, left_colour, 0.6) * cast
        return np.float32(np.where(DISC[..., None], paint, 0.03))

    gallery = pa.Gallery(placement="fixed", threads=1)
    gallery.enroll("tag", render_tag([0.8, 0.53, 0.45]), mask=DISC)
    same, cast, repainted = (
        measure_features(gallery, probe + np.float32(0.02 * np.sin(X * Y))[..., None] ** 2)
        for probe in (
            render_tag([0.8, 0.53, 0.45]),
            render_tag([0.8, 0.53, 0.45], (1.4, 1, 0.7)),
            render_tag([0.35, 0.7, 0.75]),
        )
    )
    assert cast["colour_cast"] > same["colour_cast"] + 0.3
    assert cast["chroma_residual"] == pytest.approx(same["chroma_residual"], abs=0.1)
    assert repainted["chroma_residual"] > cast["chroma_residual"] + 0.5


def test_a_faint_mark_is_a_mark_and_a_hole_is_not():
    noise = np.random.default_rng(0).normal(0, 0.002, DISC.shape)
    blank, inside = np.where(DISC, 0.6, 0.02), np.hypot(X, Y) < 44
    embossed = blank * np.where((abs(X) < 2) | (abs(Y) < 2), 0.9, 1)
    drilled = np.where(np.hypot(X - 10, Y) < 12, 0.02, blank)
    images = np.float32(np.stack([blank, embossed, drilled]) + noise)
    assert [has_marks(image, inside, DISC) for image in images] == [False, True, False]


def test_an_object_of_the_backgrounds_brightness_is_segmented_by_colour():
    background = np.float32([0.2, 0.4, 0.9]) * (1 + 0.3 * (Y > 20))[..., None]
    image = np.float32(np.where(DISC[..., None], [0.6, 0.35, 0.1], background))
    mask = segment_by_colour(Sample.of(Batch(image[None]), 0, DISC.size))
    assert mask.mean() == pytest.approx(DISC.mean(), rel=0.2)


def test_a_coloured_mark_on_a_textured_object_is_not_taken_for_the_object():
    paint = np.ones((96, 96, 3), np.float32)
    paint[20:36, 20:36] = 1.4, 0.83, 0.83
    image = np.float32(enrolment(part(0))[0][..., None] * paint)
    assert segment_by_colour(Sample.of(Batch(image[None]), 0, image.size)) is None


def test_votes_favour_the_class_whose_keypoints_are_nearest():
    gallery = pa.Gallery(threads=1)
    for seed in range(12):
        gallery.enroll(str(seed), enrolment(part(seed))[:2])
    # Swapped halves fit no single pose well.
    probe = np.roll(probes(part(5))[0], (48, 48), (0, 1))
    (decision,) = record_probe(gallery, probe, "5")
    assert decision.is_correct[decision.features[:, FEATURE_NAMES.index("shared_votes")].argmax()]


def test_the_fit_accepts_what_is_separable_and_keeps_the_signs():
    rng, decisions = np.random.default_rng(0), []
    for index in range(200):
        features = np.zeros((3, len(FEATURE_NAMES)), np.float32)
        features[:, fit_score.COLUMNS["bias"]] = 1
        is_correct = np.arange(3) == index % 4
        features[:, fit_score.COLUMNS["strong_edges"]] = 3 * is_correct + rng.uniform(0, 1, 3)
        features[:, fit_score.COLUMNS["colour_cast"]] = is_correct
        decisions.append(Decision(features, np.arange(3), is_correct, bool(is_correct.any())))
    data = fit_score.Decisions.from_sets({"generated": decisions})
    weights = fit_score.fit_weights(data)
    features, is_correct, _ = fit_score.select_winners(data, weights[0])
    is_accepted = np.logaddexp.reduce(weights[1:] @ features.T) > fit_score.LOG_ODDS_UNIT
    assert (is_correct == data.is_enrolled).all() and (is_accepted == data.is_enrolled).all()
    assert (weights[:, fit_score.COLUMNS["colour_cast"]] <= 0).all()
