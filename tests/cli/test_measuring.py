"""The commands evaluate and calibrate, on folders as people lay them out."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import photoalign as pa
from photoalign.images import sources
from scenes import enrolment, part, probes, save_pictures

NEAR = "--placement", "near"  # a stranger then takes little time


def split(root, taught="teach", others="probes"):
    for seed, name in enumerate(["bolt", "nut"]):
        save_pictures(Path(root, taught, name), enrolment(part(seed)))
        save_pictures(Path(root, others, name), probes(part(seed)))


def measured(run, *arguments):
    return json.loads(run(*arguments, "--format", "json").out)


@pytest.mark.parametrize("names", [("teach", "probes"), ("Train", "TEST")])
def test_a_folder_that_is_split_is_taught_from_one_half_and_probed_with_the_other(run, names):
    split("set", *names)
    found = measured(run, "evaluate", "set", *NEAR)
    assert (found["probes"], found["named rightly (%)"], found["strangers named (%)"]) == (
        8,
        100,
        0,
    )

    shutil.copytree(Path("set", names[1], "nut"), Path("set", names[1], "never taught"))
    found = measured(run, "evaluate", "set", *NEAR)
    assert (found["probes"], found["strangers named (%)"]) == (8, 100)


def test_methods_are_compared_side_by_side(run):
    split("set")
    methods = "--method", "local", "--method", "Subspace", "--placement", "fixed"
    records = measured(run, "evaluate", "set", *methods, "--out", "both.png")
    assert [(each["method"], each["probes"]) for each in records] == [("local", 8), ("subspace", 8)]
    assert pa.read_image("both.png").shape == (960, 1040)
    assert run("evaluate", "set", *methods).out.split()[:2] == ["local", "subspace"]
    assert len(run("evaluate", "set", *methods, "--format", "csv").out.splitlines()) == 3


@pytest.mark.parametrize("folder", ["set", "set/teach"])
def test_evaluate_decodes_no_picture_twice(run, monkeypatch, folder):
    split("set")
    read, paths = sources.read_stored, []
    monkeypatch.setattr(sources, "read_stored", lambda *a: paths.append(a[0]) or read(*a))
    assert run("evaluate", folder, *NEAR).status == 0
    assert sorted(paths) == sorted(Path(folder).rglob("*.png"))


def test_evaluate_goes_on_past_all_that_enroll_does(run):
    split("set")
    Path("set/teach/nut/broken.jpg").write_text("no picture")
    Path("set/teach/empty").mkdir()
    save_pictures(Path("set/teach/blank"), np.zeros((3, 96, 96)))
    for folder, count in ("set", 8), ("set/teach", 14):
        result = run("evaluate", folder, *NEAR, "--scale", 1, "--format", "json")
        assert (result.status, json.loads(result.out)["probes"]) == (3, count)
        broken, blank = result.err.splitlines()
        assert "broken.jpg" in broken and "blank was not enrolled" in blank
    assert measured(run, "evaluate", "set/teach/bolt", "--label", "bolt", *NEAR)["probes"] == 7


def test_calibrate_saves_a_threshold_that_shuts_the_strangers_out(run):
    split("set")
    run("enroll", "g", "set/teach", *NEAR)
    save_pictures(Path("others"), 0.85 * probes(part(0)) + 0.15 * probes(part(7)))
    assert all(each["known"] for each in measured(run, "identify", "g", "others"))

    command = "calibrate", "g", "--known", "set/probes", "--strangers", "others", "--rate", 0
    assert "left as it was" in run(*command, "--dry-run").out
    assert pa.Gallery.load("g").min_confidence == 0.5
    found = measured(run, *command)
    assert found["false_accept_rate"] == 0 < found["true_accept_rate"]
    assert pa.Gallery.load("g").min_confidence == found["min_confidence"] > 0.5
    assert not any(each["known"] for each in measured(run, "identify", "g", "others"))
    assert run("calibrate", "g", "--known", "set/probes").status == 2
