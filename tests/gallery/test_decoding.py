"""Enrolling from files reads each of them once."""

from collections import Counter

import pytest

import photoalign as pa
from photoalign.images import sources
from scenes import enrolment, part, save_pictures


@pytest.fixture
def decoded(monkeypatch):
    read, counts = sources.read_stored, Counter()
    monkeypatch.setattr(sources, "read_stored", lambda *a: counts.update(a[:1]) or read(*a))
    return counts


def test_pictures_with_more_detail_than_naming_needs(tmp_path, decoded):
    paths = save_pictures(tmp_path, enrolment(part(0, (500, 600)))[:3])
    gallery = pa.Gallery()
    gallery.enroll("plate", paths)
    assert decoded == Counter(paths)
    assert gallery.smallest_defect("plate") < 5.5


@pytest.mark.parametrize("method", ["local", "ransac"])
def test_pictures_and_their_background(tmp_path, decoded, method):
    empty = enrolment(part(9, (160, 160)))
    full = empty.copy()
    full[:, 32:128, 32:128] = enrolment(part(0))
    pictures, background = (
        save_pictures(tmp_path / str(k), each) for k, each in enumerate([full, empty])
    )
    pa.Gallery(method).enroll("part", pictures, background=background)
    assert decoded == Counter(pictures + background)
