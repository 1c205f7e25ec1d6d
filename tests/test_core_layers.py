"""The direction of the core's cimports, which lint-imports cannot see."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CORE = ROOT / "src" / "photoalign" / "_core"
# Innermost first. A package may cimport from itself and from those before it.
PACKAGES = [
    "runtime",
    "imgproc",
    "features",
    "views",
    "retrieval",
    "registration",
    "proposals",
    "recognition",
    "detection",
    "pose",
    "anomaly",
    "segment",
    "stereo",
    "interface",
]


def test_every_package_has_a_layer():
    assert {path.parent.name for path in CORE.glob("*/*.pyx")} == set(PACKAGES)


@pytest.mark.parametrize("package", PACKAGES)
def test_cimports_point_inward(package):
    outer = PACKAGES[PACKAGES.index(package) + 1 :]
    violations = [
        (path.name, imported)
        for path in (CORE / package).glob("*.p[xy][dx]")
        for imported in re.findall(r"from photoalign\._core\.(\w+)", path.read_text())
        if imported in outer
    ]
    assert violations == []
