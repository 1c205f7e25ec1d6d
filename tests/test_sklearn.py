import re

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import photoalign as pa
from photoalign.sklearn import PhotometricClassifier

NAMES = np.repeat(["nut", "bolt", "washer"], 9)


@pytest.fixture(scope="module")
def images():
    lights = pa.synthetic.lights(9, max_angle=50)
    return np.concatenate([pa.synthetic.relief((40, 48), seed=k).render(lights) for k in range(3)])


@pytest.mark.parametrize("method", ["local", "ransac", pa.methods.Ransac(trials=64), "subspace"])
def test_cross_validation_names_every_image(method, images):
    assert cross_val_score(PhotometricClassifier(method), images, NAMES, cv=3).min() == 1


def test_a_grid_search_tunes_it_inside_a_pipeline(images):
    classifier = PhotometricClassifier(image_shape=(40, 48))
    pipeline = make_pipeline(FunctionTransformer(np.abs), classifier)
    methods = [pa.methods.Ransac(threshold=10), "local"]  # the first finds every pixel an inlier
    search = GridSearchCV(pipeline, {"photometricclassifier__method": methods}, cv=3)
    search.fit(images.reshape(len(images), -1), NAMES)
    assert search.best_estimator_[-1].method == "local"
    assert search.cv_results_["mean_test_score"] == pytest.approx([1 / 3, 1])


@pytest.mark.parametrize("coloured", [False, True])
def test_rows_stacks_and_the_gallery_agree(coloured, images):
    stack = (255 * images.clip(0, 1)).astype(np.uint8)
    stack = np.stack([stack] * 3, axis=-1) if coloured else stack
    rows = stack.reshape(len(stack), -1)
    from_stack = PhotometricClassifier().fit(list(stack), NAMES)
    from_rows = PhotometricClassifier(image_shape=stack.shape[1:]).fit(rows, NAMES)
    expected = from_stack.gallery_.scores(stack)
    assert from_stack.classes_.tolist() == ["bolt", "nut", "washer"]
    assert np.array_equal(from_stack.decision_function(rows), expected)
    assert np.array_equal(from_rows.decision_function(stack), expected)


def test_rows_are_square_images_by_default(images):
    rows = images[:18, :, :40].reshape(18, -1)
    classifier = PhotometricClassifier().fit(rows, NAMES[:18])
    assert classifier.image_shape_ == (40, 40, 1)
    assert np.array_equal(classifier.decision_function(rows) > 0, NAMES[:18] == "nut")


@pytest.mark.parametrize(
    ("shape", "message"),
    [(None, "give image_shape"), ((40, 40), "n_features=1920"), (1920, r"give \(h, w\)")],
)
def test_rows_that_do_not_fit_the_shape_are_refused(shape, message, images):
    with pytest.raises(ValueError, match=message):
        PhotometricClassifier(image_shape=shape).fit(images.reshape(len(images), -1), NAMES)


def test_a_transposed_stack_is_refused(images):
    with pytest.raises(ValueError, match="but fit had"):
        PhotometricClassifier().fit(images, NAMES).predict(images.transpose(0, 2, 1))


def test_a_class_that_cannot_be_enrolled_is_named(images):
    with pytest.raises(ValueError, match=r"'bolt' .* blank"):
        PhotometricClassifier().fit(images * (NAMES != "bolt")[:, None, None], NAMES)


class OnTables(PhotometricClassifier):
    """The checks feed rows of a few numbers. This draws each checked row as an image."""

    def _images(self, rows):
        waves = np.random.default_rng(0).uniform(-1, 1, (rows.shape[1], 24, 24))
        return 0.5 + 0.5 * np.sin(np.einsum("nk,khw->nhw", rows.astype(float), waves))

    def _image_shape(self, found):
        return (self.n_features_in_,)


@parametrize_with_checks([OnTables()])
def test_it_passes_the_estimator_checks(estimator, check):
    check(estimator)


@parametrize_with_checks([PhotometricClassifier()])
def test_undrawn_it_fails_a_check_only_because_a_few_numbers_are_no_image(estimator, check):
    try:
        check(estimator)
    except (ValueError, AssertionError) as error:
        assert re.search("not a square|the object is . wide", f"{error} {error.__cause__}")
