"""The C entry that inspects."""

import ctypes
import os

import numpy as np
import pytest

from embedding import c_interface as c
from embedding.c_interface import described, described_match, shared, table

ANY = -1


@pytest.fixture(scope="module")
def gallery(enrolled):
    return enrolled(scale=1)


@pytest.fixture(scope="module")
def handle(gallery):
    with shared(gallery, table.share_for_inspection) as handle:
        yield handle


def arguments(handle, image, expected=ANY, found=None):
    *first, workspace = c.arguments(handle, image, size=table.inspect_workspace_size)
    return [*first, expected, found, workspace, c.Verdict(), None]


def inspected(handle, image, expected=ANY, found=None):
    """C's verdict, in the form of `in_python`. The heat goes into rows that run backwards."""
    *given, verdict, _ = arguments(handle, image, expected, found)
    heat = np.full((len(image), image.shape[1] + 3), np.nan, np.float32)[::-1]
    assert table.inspect(*given, verdict, c.rows(heat)) == c.OK
    assert np.isnan(heat[:, -3:]).all()
    regions = [
        (tuple(each.box), each.area, c.KINDS[each.kind], each.score)
        for each in verdict.regions[: verdict.count]
    ]
    piece = described(handle, verdict.piece)
    return c.REASONS[verdict.reason], verdict.score, regions, piece, heat[:, :-3].tobytes()


def in_python(verdict):
    regions = [(each.box, each.area, each.kind, each.score) for each in verdict.regions]
    piece = described_match(verdict.match)
    return verdict.reason, verdict.score, regions, piece, verdict.heat.tobytes()


def test_every_reason_is_given_as_python_gives_it(gallery, handle, frames, damaged):
    cases = [(frames[0], 0), (damaged, ANY), (frames[16], ANY), (frames[4], 0), (0 * damaged, ANY)]
    verdicts = [inspected(handle, *case) for case in cases]
    assert [reason for reason, *_ in verdicts] == c.REASONS[:5] and verdicts[1][2]
    labels = {0: "bolt", ANY: None}
    assert verdicts == [in_python(gallery.inspect(image, labels[k])) for image, k in cases]


def test_what_find_found_is_inspected_in_its_place(gallery, handle, frames, damaged):
    tray = np.full((120, 170), frames.mean(), np.uint8)
    tray[10:58, 16:76], tray[50:110, 100:148] = damaged, np.rot90(frames[4])
    objects, count = (c.Object * 2)(), ctypes.c_int()
    given = c.arguments(handle, tray, size=table.find_workspace_size)
    assert table.find(*given, objects, 2, count) == c.OK
    expected = [in_python(gallery.inspect(tray, match=match)) for match in gallery.find(tray)]
    assert [inspected(handle, tray, found=each) for each in objects] == expected
    assert sorted(reason for reason, *_ in expected) == ["defect", "sound"]


def test_a_handle_that_inspects_outlives_its_file(gallery, damaged, tmp_path):
    gallery.save(path := tmp_path / "g")
    with shared(os.fsencode(path), table.load_for_inspection) as handle:
        path.write_bytes(b"")
        assert inspected(handle, damaged) == in_python(gallery.inspect(damaged))


def test_a_bad_argument_gives_its_status(gallery, handle, damaged):
    def status(place, value):
        given = arguments(handle, damaged)
        given[place] = value
        return table.inspect(*given)

    narrow, lost = np.empty((48, 59), np.float32), c.Object(look=1)
    for change in (0, None), (1, None), (3, 4), (3, -2), (4, lost), (5, None), (6, None):
        assert status(*change) == c.BAD_ARGUMENT
    assert status(7, c.rows(narrow)) == c.BAD_ARGUMENT
    assert status(1, c.picture(damaged[:20])) == c.WRONG_SHAPE
    assert status(1, c.picture(damaged * np.float32("nan"))) == c.NOT_FINITE
    workspace = arguments(handle, damaged)[5]
    workspace.cancel = ctypes.pointer(ctypes.c_int(1))
    assert status(5, workspace) == c.CANCELLED
    workspace.size -= 1
    assert status(5, workspace) == c.NO_ROOM
    with shared(gallery) as plain:
        assert table.inspect_workspace_size(plain, c.picture(damaged)) == 0
        assert status(0, plain) == c.UNSUPPORTED
