"""Galleries so large that an index shortlists their looks."""

import numpy as np
import pytest

import photoalign as pa
from scenes import NEW_LIGHTS, NOISE, part, photographed, with_detail

FRONTAL = [0, 0, 1.0]
COUNT = 300


def probe(solid, k=0):
    image = solid.render(NEW_LIGHTS[k % len(NEW_LIGHTS)], noise=NOISE)
    return photographed(image, angle=40 + 37 * k, shift=(5, -4))


def segments(gallery):
    gallery.identify(probe(part(100)))
    entries = gallery._snapshot().entries
    return {label: entry.compiled(None)[0].indexed[0] for label, entry in entries.items()}


@pytest.fixture
def gallery():
    gallery = pa.Gallery()
    for seed in range(COUNT):
        gallery.enroll(seed, part(seed).render(FRONTAL))
    return gallery


def test_turned_probes_are_named_and_found_and_strangers_are_not(gallery):
    seeds = range(0, COUNT, 15)
    assert [m.label for m in gallery.identify([probe(part(k), k) for k in seeds])] == list(seeds)
    assert not any(m.known for m in gallery.identify([probe(part(-k % 999), k) for k in (1, 2)]))
    pair = np.pad(np.hstack([probe(part(17)), probe(part(290), 1)]), 20, "mean")
    assert sorted(match.label for match in gallery.find(pair)) == [17, 290]


def test_a_change_leaves_the_rest_of_the_index_as_it_was(gallery):
    before = segments(gallery)
    gallery.remove(3)
    gallery.enroll("new", part(700).render(FRONTAL))
    gallery.enroll("twin", with_detail(part(5), 0, np.s_[30:50, 40:60]).render(FRONTAL))
    after = segments(gallery)
    assert after["new"].size == 2 and all(after[k] is before[k] for k in before if k != 3)
    solids = part(3), part(4), part(700), part(5), with_detail(part(5), 0, np.s_[30:50, 40:60])
    matches = gallery.identify([probe(solid) for solid in solids])
    assert [match.label for match in matches] == [None, 4, "new", 5, "twin"]

    for seed in range(701, 750):
        gallery.enroll(seed, part(seed).render(FRONTAL))
        assert len(set(segments(gallery).values())) <= 3
    assert [m.label for m in gallery.identify([probe(part(k)) for k in (4, 749)])] == [4, 749]
