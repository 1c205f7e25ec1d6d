"""One picture on several threads gives what it gives on one."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import photoalign as pa
from scenes import NEW_LIGHTS, enrolment, part, photographed

TEAMS = 2, 3, 8


def answer(match):
    return match.label, match.confidence, match.candidates, match.placement.matrix.tobytes()


def judgement(verdict):
    regions = [(each.box, each.area, each.kind, each.mask.tobytes()) for each in verdict.regions]
    return verdict.reason, verdict.score, regions, verdict.heat.tobytes(), answer(verdict.match)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Three small parts, and a large plate."""
    gallery, path = pa.Gallery(), tmp_path_factory.mktemp("team") / "gallery"
    for seed in range(3):
        gallery.enroll(seed, enrolment(part(seed)))
    gallery.save(path)
    plate = pa.Gallery()
    plate.enroll("plate", enrolment(part(7, (400, 520))))
    plate.save(path.with_name("plate"))
    return path


@pytest.fixture(scope="module")
def table():
    """Thirty objects in rows, some overlapping, and some of them strangers."""
    scene, rng = part(500, (560, 680)).render(NEW_LIGHTS[0]), np.random.default_rng(0)
    for k in range(30):
        y, x = np.multiply(divmod(k, 6), 106) + rng.integers(0, 30, 2)
        scene[y : y + 96, x : x + 96] = np.rot90(part(k % 4).render(NEW_LIGHTS[k % 2]), k)
    return np.uint8(255 * scene.clip(0, 1))[..., None].repeat(3, axis=2)


@pytest.fixture(scope="module")
def found(saved, table):
    matches = pa.Gallery.load(saved, threads=1).find(table)
    assert len(matches) > 15
    return list(map(answer, matches))


@pytest.mark.parametrize("threads", TEAMS)
def test_finds_do_not_depend_on_the_threads(saved, table, found, threads):
    gallery = pa.Gallery.load(saved, threads=threads)
    for _ in range(2):
        assert list(map(answer, gallery.find(table))) == found


def test_verdicts_do_not_depend_on_the_threads(saved):
    image = photographed(part(7, (400, 520)).render(NEW_LIGHTS[0]), scale=2, frame=(790, 1100))
    image[300:312, 200:600] *= 0.3
    alone, *shared = (
        judgement(pa.Gallery.load(saved.with_name("plate"), threads=threads).inspect(image))
        for threads in (1, *TEAMS)
    )
    assert alone[0] == "defect" and alone[2]
    assert all(each == alone for each in shared)


def test_callers_on_many_threads_get_the_same(saved, table, found):
    gallery = pa.Gallery.load(saved, threads=2)
    with ThreadPoolExecutor(3) as pool:
        for matches in pool.map(gallery.find, [table] * 4):
            assert list(map(answer, matches)) == found


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_a_team_of_its_own(saved, table, found):
    gallery = pa.Gallery.load(saved, threads=2)
    gallery.find(table)
    if not (child := os.fork()):
        try:
            os._exit(list(map(answer, gallery.find(table))) != found)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
