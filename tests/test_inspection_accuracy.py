"""Real parts and surfaces, and inputs on which inspection once gave a wrong answer."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import failure_cases
import photoalign as pa
import photographs


@pytest.mark.parametrize(
    ("name", "is_surface", "min_auroc"),
    [
        ("wood", True, 0.9),
        ("hazelnut", True, 0.95),
        ("juice_bottle", False, 0.9),
        ("transistor", False, 0.88),
    ],
)
def test_real_defects_are_ranked_above_good_parts(data, name, is_surface, min_auroc):
    inspection, gallery = photographs.part(data, name, "inspection"), pa.Gallery(threads=1)
    gallery.enroll(name, inspection.teach)
    scores = np.array([gallery.inspect(probe).score for probe in inspection.probes])
    assert gallery.is_surface(name) == is_surface
    assert roc_auc_score(inspection.faulty, scores) > min_auroc
    assert np.mean(scores[~inspection.faulty] > 1) < 0.15
    assert np.mean(scores[inspection.faulty] > 1) > 0.5


@pytest.mark.parametrize(
    "check",
    [
        failure_cases.check_large_defects,
        failure_cases.check_wrong_colour,
        failure_cases.check_overexposure,
        failure_cases.check_contaminated_enrollment,
        failure_cases.check_threshold_after_extend,
    ],
)
def test_failure_case_on_photographs(data, check):
    is_correct, summary = check(data)
    assert is_correct, summary


@pytest.mark.parametrize(
    "check",
    [
        failure_cases.check_wrong_variant,
        failure_cases.check_kit_count,
        failure_cases.check_continuous_fabric,
        failure_cases.check_line_scan,
    ],
)
def test_rendered_failure_case(check):
    is_correct, summary = check()
    assert is_correct, summary


def test_relit_good_parts_pass_and_defective_ones_fail(data):
    inspection, gallery = photographs.relit(photographs.part(data, "bottle")), pa.Gallery(threads=1)
    gallery.enroll("bottle", inspection.teach)
    has_passed = np.array([gallery.inspect(probe).passed for probe in inspection.probes[::3]])
    is_defective = inspection.faulty[::3]
    assert has_passed[~is_defective].mean() > 0.9 and not has_passed[is_defective].any()


def test_a_surface_of_another_length_is_inspected_at_the_enrolled_scale():
    rng = np.random.default_rng(0)
    gallery = pa.Gallery(threads=1)
    gallery.enroll("cloth", [failure_cases.render_fabric((256, 256), rng) for _ in range(8)])
    assert gallery.inspect(failure_cases.render_fabric((600, 256), rng)).passed
    image = failure_cases.render_fabric((600, 256), rng)
    image[500:516, 60:76] = 20
    verdict = gallery.inspect(image)
    assert (verdict.reason, verdict.match.label) == ("defect", "cloth")
    np.testing.assert_allclose(verdict.regions[0].centre, (68, 508), atol=16)
    assert gallery.inspect(pa.synthetic.sphere((256, 256)).render([0, 0, 1])).reason == "unknown"
