"""The quick protocols on real photographs, so that a loss of accuracy is noticed.

Each bound leaves a probe or two of room over docs/accuracy.md, for other processors' rounding.
"""

import numpy as np
import pytest

import traps
from photographs import part_types, photos
from scoreboard.naming import identify_left_out, identify_probes
from scoreboard.tables import enroll_classes


@pytest.mark.parametrize(
    ("name", "errors", "named", "strangers"),
    [
        ("coins", 3, 0.88, 5),
        ("covers", 1, 0.97, None),
        ("turntable", 1, 0.88, 1),
        ("heads", 3, 0.88, 2),
    ],
)
def test_objects_are_named_in_photographs(data, name, errors, named, strangers):
    protocol = photos(data, name)
    right, known = identify_probes(enroll_classes(protocol.teach), protocol)
    assert (~right).sum() <= errors and (right & known).mean() >= named
    assert (~right & known).mean() <= 0.01
    assert strangers is None or identify_left_out(protocol).sum() <= strangers


def test_pieces_of_a_part_form_one_look_and_name_the_rest(data):
    protocol = part_types(data)
    gallery = enroll_classes(protocol.teach)
    assert [len(gallery.looks(label)) for label in gallery.labels] == [1, 1, 1]
    assert np.all(identify_probes(gallery, protocol))


@pytest.mark.parametrize(
    "trap",
    [
        traps.own_tray,
        traps.two_sides,
        lambda data: traps.on_a_table(data, 4),
        lambda _: traps.hardware(),
    ],
    ids=["own_tray", "two_sides", "on_a_table", "hardware"],
)
def test_traps_give_no_wrong_name(data, trap):
    protocol = trap(data)
    right, known = identify_probes(enroll_classes(protocol.teach), protocol)
    assert not (known & ~right).any() and known[protocol.truth != ""].mean() >= 0.95
