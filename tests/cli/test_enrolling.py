"""What enroll reads, and how much it holds at once."""

import shutil
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

import photoalign as pa
from photoalign.cli import prefetching
from photoalign.images import sources
from scenes import enrolment, part, probes, save_pictures


@pytest.fixture(autouse=True)
def photos(run):
    for seed in range(3):
        save_pictures(Path("photos", f"part {seed}"), enrolment(part(seed))[:3])
    Path("photos/part 1/1.png").write_text("no picture")


@pytest.mark.parametrize("options", ["--threads 1", "--threads 2 --scale 1", "--method ransac"])
def test_no_picture_is_decoded_twice(run, monkeypatch, options):
    read, paths = sources.read_stored, []
    monkeypatch.setattr(sources, "read_stored", lambda *a: paths.append(a[0]) or read(*a))
    shutil.copy("photos/part 0/1.png", "photos/part 2/more.png")
    result = run("enroll", "g", "photos", *options.split())
    assert result.status == 3 and "more.png" in result.err
    assert Counter(paths) == Counter(Path("photos").glob("*/*.png"))


def test_a_job_too_large_to_hold_gives_the_same_gallery(run, monkeypatch):
    shutil.copytree("photos/part 0", "photos/twin")
    whole = run("enroll", "whole", "photos", "--scale", "0.9:1.1")
    monkeypatch.setattr(prefetching, "_MOST_HELD", 0)
    monkeypatch.setattr(import_module("photoalign.cli.enroll"), "_MOST_UNSAVED", 0)
    saves, save = [], pa.Gallery.save
    monkeypatch.setattr(
        pa.Gallery, "save", lambda *a, **k: saves.append(len(a[0])) or save(*a, **k)
    )
    streamed = run("enroll", "streamed", "photos", "--scale", "0.9:1.1")
    assert saves[0] == 1 and saves[-1] == 4
    assert streamed.err == whole.err and "looks like a duplicate" in whole.err
    first, second = (pa.Gallery.load(name) for name in ("whole", "streamed"))
    assert (first.scores(probes(part(1))) == second.scores(probes(part(1)))).all()
    assert second.scale == (0.9, 1.1)


def test_a_scale_is_checked(run):
    assert run("enroll", "g", "photos", "--scale", "1,5").status == 2
    assert "--scale is" in run("enroll", "g", "photos", "--scale", "2:1").err
    run("enroll", "g", "photos", "--scale", "1")
    assert "another --scale" in run("enroll", "g", "photos", "--replace", "--scale", "2").err
