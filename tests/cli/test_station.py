"""Origins, tolerances, the camera, exact counts, tracks and the shift's report, by command."""

import csv
import json
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import photoalign as pa
from measuring_scenes import TrueCamera, measure_plane_error
from photoalign.cli.stream import report_writer, score_chart, serving
from photoalign.drawing.canvas import FAIL
from scenes import enrolment, part, render_belt_frames, save_pictures

SIZE = 48, 48
FACES = [part(seed, SIZE).render([0.3, 0.1, 0.9]) for seed in (0, 1)]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    gallery = pa.Gallery(scale=1)
    for seed, label in enumerate(["bolt", "a=nut"]):
        gallery.enroll(label, enrolment(part(seed, SIZE)))
    gallery.save(path := tmp_path_factory.mktemp("station") / "g")
    return path


@pytest.fixture(autouse=True)
def files(run, saved):
    """A gallery g, and a tray with two bolts and a nut."""
    shutil.copy(saved, "g")
    tray = np.full((70, 190), FACES[0].mean())
    tray[10:58, 10:58], tray[12:60, 70:118] = FACES[0], np.rot90(FACES[0])
    tray[8:56, 130:178] = FACES[1]
    pa.images.write_image("tray.png", tray, bits=16)


def read_records(run, *arguments):
    result = run(*arguments, "--format", "json")
    return result.status, json.loads(result.out)


def test_region_and_origin_give_a_pick_point(run):
    Path("photos").mkdir()
    shutil.copy("tray.png", "photos")
    options = "enroll", "h", "photos", "--label", "bolt"
    assert run(*options, "--region", "10,10,58,58", "--origin", "50, 33.5").status == 0
    _, records = read_records(run, "find", "h", "tray.png")
    poses = sorted((each["x"], each["y"], each["angle"], each["look"]) for each in records)
    np.testing.assert_allclose(poses, [(50, 33.5, 0, 0), (93.5, 19, 90, 0)], atol=0.3)
    assert "keeps its region and origin" in run(*options, "--extend", "--origin", "1,2").err
    assert run(*options, "--replace", "--region", "1,2,3").status == 2
    assert "--region is" in run(*options, "--replace", "--region", "0,0,900,9").err


def test_tolerances_make_a_rotated_part_misplaced_and_info_shows_them(run):
    assert run("set-tolerances", "g", "--label", "bolt", "--angle", 10).status == 0
    status, records = read_records(run, "inspect", "g", "tray.png", "--find")
    reasons = [each["reason"] for each in sorted(records, key=lambda each: each["x"])]
    assert (status, reasons) == (4, ["sound", "misplaced", "sound"])
    bolt = read_records(run, "info", "g")[1]["objects"][0]
    assert (bolt["enrolled"], bolt["threshold"], bolt["scale"]) == (7, 1, [1, 1])
    assert bolt["tolerances"] == {"position": None, "angle": 10, "scale": None}
    assert "10 degrees" in run("info", "g").out
    assert run("set-tolerances", "g", "--label", "bolt").status == 2
    assert "say which with --label" in run("set-tolerances", "g", "--clear").err
    assert run("set-tolerances", "g", "--label", "bolt", "--clear").status == 0
    assert run("inspect", "g", "tray.png", "--find").status == 0


def test_calibrate_camera_from_checkerboards(run):
    truth = TrueCamera((300, 400))
    Path("boards").mkdir()
    for index, board in enumerate(truth.render_checkerboards(7)):
        Image.fromarray(board).save(f"boards/{index}.png")
    result = run("calibrate-camera", "g", "boards", "--square-size", 5, "--out", "plane.png")
    assert result.status == 0 and "reprojection error" in result.out
    assert measure_plane_error(pa.Gallery.load("g").camera, truth) < 0.3
    assert Path("plane.png").exists()
    result = run("find", "g", "tray.png")
    assert result.status == 3 and "calibrated at 400 wide by 300 high" in result.err
    assert run("calibrate-camera", "g", "boards").status == 2


def test_records_are_on_the_plane_of_a_camera_given_by_its_parameters(run):
    camera = pa.Camera(np.eye(3), None, [[0, 0.5, 100], [-0.5, 0, 200], [0, 0, 1]])
    Path("camera.json").write_text(json.dumps(camera.to_dict()), "utf-8-sig")
    assert run("calibrate-camera", "g", "--parameters", "camera.json").status == 0
    _, (record,) = read_records(run, "find", "g", "tray.png", "--label", "a=nut")
    assert record["unit"] == "mm"
    assert (record["x"], record["y"]) == pytest.approx((115.75, 123.25), abs=0.1)
    assert record["angle"] == pytest.approx(90, abs=0.3)
    assert "leave out --pixel-size" in run("find", "g", "tray.png", "--pixel-size", 1).err
    assert "not a camera's" in run("calibrate-camera", "g", "--parameters", "tray.png").err
    assert run("calibrate-camera", "g", "--clear").status == 0
    assert read_records(run, "find", "g", "tray.png")[1][0]["unit"] == "px"


@pytest.mark.parametrize("command", ["find", "inspect"])
@pytest.mark.parametrize(
    ("counts", "missing", "extra"),
    [
        (["bolt=2", "a=nut=1"], {}, {}),
        (["bolt=1", "a=nut=1"], {}, {"bolt": 1}),
        (["bolt=3"], {"bolt": 1}, {"a=nut": 1}),
    ],
)
def test_expect_needs_exact_counts(run, command, counts, missing, extra):
    options = [f"--expect={count}" for count in counts]
    status, records = read_records(run, command, "g", "tray.png", *options, "--out", "a.png")
    assert status == (4 if missing or extra else 0)
    assert (records[0]["missing"], records[0]["extra"]) == (missing, extra)
    with Image.open("a.png") as drawing:
        assert (np.asarray(drawing)[-40:, :100] == FAIL).all(axis=2).any() == bool(status)
    if command == "inspect":
        failures = {(each["reason"], each["label"]) for each in records if not each["passed"]}
        assert failures == {("missing", k) for k in missing} | {("extra", k) for k in extra}


def test_expect_on_an_empty_tray_and_mistyped_counts(run):
    pa.images.write_image("empty.png", np.full((70, 190), 0.3))
    result = run("find", "g", "empty.png", "--expect", "bolt=2", "--format", "csv")
    assert result.status == 4 and "missing: bolt" in result.err
    result = run("inspect", "g", "empty.png", "--expect", "bolt=0")
    assert result.status == 0 and "empty.png" in result.out
    for options in ["bolt"], ["bolt=-1"], ["=2"], ["bolt=1", "--expect", "bolt=2"]:
        assert run("find", "g", "tray.png", "--expect", *options).status == 2
    assert "not enrolled" in run("find", "g", "tray.png", "--expect", "cam=1").err


def test_track_gives_one_record_and_one_drawing_per_part(run):
    paths = save_pictures(Path("belt"), render_belt_frames([False, True], step=24))
    paths[3].write_text("a lost frame")
    outputs = "--out", "drawn", "--report", "r.html"
    status, records = read_records(run, "inspect", "g", "belt", "--track", *outputs)
    assert status == 4
    assert [(each["track_id"], each["reason"]) for each in records] == [(1, "sound"), (2, "defect")]
    assert len(list(Path("drawn").glob("*-track00000[12].inspect.png"))) == 2
    page = Path("r.html").read_text()
    assert "<th>defect<td>1" in page and "<svg" in page and pa.Gallery.load("g").revision in page

    result = run("find", "g", "belt", "--track", "--expect", "bolt=3", "--format", "csv")
    assert [row["track_id"] for row in csv.DictReader(result.out.splitlines())] == ["1", "2"]
    assert result.status == 4 and "missing: bolt" in result.err
    assert run("find", "g", "belt", "--max-missed-frames", 2).status == 2


def test_the_report_is_rewritten_while_a_stream_waits(run, monkeypatch):
    pages = []

    def send_path_and_wait():
        yield serving.listed(["tray.png"])
        deadline, path = time.monotonic() + 60, Path("r.html")
        while not (path.exists() and "1 picture" in path.read_text()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        pages.append(path.read_text())

    monkeypatch.setattr(report_writer, "MIN_INTERVAL", 0.01)
    monkeypatch.setattr(serving, "from_standard_input", send_path_and_wait)
    assert run("find", "g", "-", "--report", "r.html").status == 0
    assert "Running" in pages[0] and "Running" not in Path("r.html").read_text()


def test_the_chart_stays_small_over_a_long_shift():
    chart = score_chart.ScoreChart()
    for index in range(30_000):
        chart.add_point(index, 0.9 if index == 15_000 else 0.1, index == 15_000)
    svg = chart.render_svg(score_chart.ScoreAxis("score", 3, 1), str)
    assert len(svg) < 10_000 and 'class="points failed" d="M44' in svg
