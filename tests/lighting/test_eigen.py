import numpy as np
import pytest

import photoalign as pa
from photoalign import synthetic
from photoalign.lighting import EigenLighting

LIGHTS = synthetic.lights(48, max_angle=70)
NEW = synthetic.lights(9, max_angle=60, seed=1)
PART = synthetic.relief((40, 40), gloss=0.1)
PICTURES = PART.render(LIGHTS)


@pytest.fixture(scope="module")
def model():
    return EigenLighting.fit(PICTURES, LIGHTS)


def degrees(model, images, lights):
    found = np.array([model.estimate(image) for image in images])
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1, 1e-5)
    return np.degrees(np.arccos(np.minimum((found * lights).sum(axis=1), 1)))


def test_eigenimages_are_orthonormal_and_explain_what_they_claim(model):
    rows = model.eigenimages.reshape(5, -1)
    np.testing.assert_allclose(rows @ rows.T, np.eye(5), atol=1e-5)
    kept = sum((model.project(image) ** 2).sum() for image in PICTURES) / (PICTURES**2).sum()
    assert model.explained.sum() == pytest.approx(kept, abs=1e-4)


def test_new_light_is_synthesised(model):
    for light in NEW:
        assert np.abs(model.synthesize(light) - PART.render(light)).mean() < 0.02


def test_lights_add_and_scale(model):
    both = model.synthesize([2 * NEW[0], NEW[8], [0, 0, 0]])
    np.testing.assert_allclose(
        both, 2 * model.synthesize(NEW[0]) + model.synthesize(NEW[8]), 0, 1e-5
    )


def test_lamp_strengths_are_divided_out(model):
    strengths = np.linspace(0.3, 0.9, 48)[:, None]
    other = EigenLighting.fit(PICTURES * strengths[..., None], LIGHTS * strengths)
    np.testing.assert_allclose(other.synthesize(NEW[3]), model.synthesize(NEW[3]), atol=1e-4)


def test_light_between_the_lamps_is_estimated_at_any_brightness(model):
    assert degrees(model, 40 * PART.render(NEW, noise=0.005), NEW).max() < 2


def test_generic_model_estimates_the_light_on_a_stranger():
    images = [
        synthetic.dome((32, 32), seed=seed, texture=0.2).render(LIGHTS) * (1 + seed)
        for seed in range(8)
    ]
    labels = np.repeat(list("abcdefgh"), 48)
    model = EigenLighting.fit(np.concatenate(images), np.tile(LIGHTS, (8, 1)), labels=labels)
    assert (
        np.median(degrees(model, synthetic.dome((32, 32), seed=9, texture=0.2).render(NEW), NEW))
        < 6
    )


def test_bad_input_is_refused(model):
    with pytest.raises(ValueError, match="rank is 5, but there are 4 different lights"):
        EigenLighting.fit(PICTURES[:4], LIGHTS[:4])
    with pytest.raises(ValueError, match="labels has 2 entries but there are 48"):
        EigenLighting.fit(PICTURES, LIGHTS, labels=["a", "b"])
    with pytest.raises(ValueError, match=r"40 wide by 39 high"):
        model.estimate(PICTURES[0, 1:])
    with pytest.raises(ValueError, match="black"):
        model.estimate(0 * PICTURES[0])


def test_light_on_unseen_faces(data):
    yale = pa.datasets.load_yale_b(data / "CroppedYale")
    images, seen = yale.images[:, ::4, ::4], yale.labels < "yaleB18"
    model = EigenLighting.fit(images[seen], yale.lights[seen], labels=yale.labels[seen])
    probes = ~seen & (yale.subsets <= 4)
    assert np.median(degrees(model, images[probes], yale.lights[probes])) < 4.5
