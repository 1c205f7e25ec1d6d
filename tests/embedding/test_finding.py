"""The C entries that give a precise pose."""

import ctypes

import numpy as np
import pytest

import photoalign as pa
from embedding import c_interface as c
from embedding.c_interface import arguments, described, described_match, shared, table
from scenes import part


@pytest.fixture(scope="module")
def tray(frames):
    """Three enrolled parts and a stranger, in colour and with its columns reversed in memory."""
    scene = np.full((150, 190), frames.mean(), np.uint8)
    scene[10:58, 15:75], scene[80:140, 20:68] = frames[0], np.rot90(frames[4])
    scene[12:60, 110:170], scene[90:138, 105:165] = frames[12, ::-1, ::-1], frames[16]
    return np.dstack([scene[:, ::-1]] * 3)[:, ::-1]


def found(handle, image, room=8):
    objects, count = (c.Object * room)(), ctypes.c_int()
    given = arguments(handle, image, size=table.find_workspace_size)
    assert table.find(*given, objects if room else None, room, count) == c.OK
    return count.value, [described(handle, each) for each in objects[: count.value]]


@pytest.mark.parametrize(("method", "placement"), [("ransac", "near"), ("local", "turn")])
def test_locate_gives_what_python_gives(method, placement, enrolled, frames):
    gallery, probes = enrolled(method, placement=placement), frames[::3]
    matches = gallery.identify(probes, precise=True)  # before the handle has all parts fetched
    with shared(gallery) as handle:
        for frame, match in zip(probes, matches, strict=True):
            assert table.locate(*arguments(handle, frame), piece := c.Object()) == c.OK
            assert described(handle, piece) == described_match(match)


def test_find_gives_what_python_gives_as_far_as_there_is_room(enrolled, tray, kernel):
    with shared(gallery := enrolled(scale=1)) as handle:
        expected = [described_match(match) for match in gallery.find(tray)]
        assert sorted(each[0] for each in expected) == ["bolt", "washer", "écrou"]
        assert found(handle, tray) == (3, expected)
        assert found(handle, tray, 2) == (3, expected[:2])
        assert found(handle, tray, 0) == (3, [])


def test_find_refuses_what_it_cannot_do(enrolled, tray):
    outputs = [c.Object(), 1, ctypes.c_int()]
    with shared(enrolled("ransac")) as handle:
        assert table.find_workspace_size(handle, c.picture(tray)) == 0
        assert table.find(*arguments(handle, tray), *outputs) == c.UNSUPPORTED
    with shared(enrolled(scale=1)) as handle:
        given = [*arguments(handle, tray, size=table.find_workspace_size), *outputs]
        for place, bad in (0, None), (1, None), (3, None), (4, None), (5, -1), (6, None):
            assert table.find(*given[:place], bad, *given[place + 1 :]) == c.BAD_ARGUMENT
        given[3].cancel = ctypes.pointer(ctypes.c_int(1))
        assert table.find(*given) == c.CANCELLED
        given[3].size -= 1
        assert table.find(*given) == c.NO_ROOM

        (spoilt := tray / np.float32(255))[70, 90] = np.nan
        given = arguments(handle, spoilt, size=table.find_workspace_size)
        assert table.find(*given, *outputs) == c.NOT_FINITE
        assert table.locate(*arguments(handle, tray), None) == c.BAD_ARGUMENT


def test_a_large_gallery_derives_what_a_call_lacks():
    gallery = pa.Gallery(scale=1)
    for seed in range(520):
        gallery.enroll(str(seed), part(seed).render([0, 0, 1.0]))
    probes = [np.rot90(part(seed).render([0.3, 0.2, 0.9])) for seed in (3, 517)]
    with shared(gallery) as handle:
        assert table.locate(*arguments(handle, probes[0]), piece := c.Object()) == c.OK
        assert described(handle, piece) == described_match(
            *gallery.identify(probes[0], precise=True)
        )
        assert found(handle, probes[1]) == (1, [described_match(*gallery.find(probes[1]))])
