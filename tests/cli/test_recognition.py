import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import photoalign as pa
from photoalign.cli.app import COMMAND_MODULES
from scenes import enrolment, part, photographed, probes, save_pictures

NAMES = ["part 2", "part 10", "écrou"]


@pytest.fixture
def photos(tmp_path):
    for seed, name in enumerate(NAMES):
        save_pictures(tmp_path / "photos" / name, enrolment(part(seed)))
    for clutter in "Thumbs.db", "._0.png", "notes.log":
        (tmp_path / "photos" / NAMES[0] / clutter).write_text("clutter")
    save_pictures(tmp_path / "new", [probes(part(1))[0], probes(part(9))[0]])
    return tmp_path / "photos"


@pytest.fixture
def enrolled(run, photos):
    result = run("enroll", "g", photos)
    assert (result.status, result.err) == (0, "")
    return photos


def identified(run, *arguments):
    return [
        row["label"] for row in json.loads(run("identify", "g", *arguments, "--format", "json").out)
    ]


def test_two_commands_give_an_answer(run, enrolled):
    assert pa.Gallery.load("g").labels == NAMES
    known, stranger = json.loads(run("identify", "g", "new", "--format", "JSON").out)
    assert (known["file"], known["label"], known["nearest"]) == ("new/0.png", "part 10", "part 10")
    assert stranger["label"] is None and stranger["confidence"] < 0.5 < known["confidence"]
    table = run("identify", "g", "new/0.png", "new/1.png").out.splitlines()
    assert "part 10" in table[2] and "unknown" in table[3]


def test_good_files_are_answered_and_bad_ones_listed(run, enrolled, tmp_path):
    (tmp_path / "cut.png").write_bytes((tmp_path / "new/0.png").read_bytes()[:3000])
    save_pictures(tmp_path / "odd", [probes(part(1))[0, :40]])
    files = "cut.png", *["new/0.png"] * 40, "gone.png", "odd"
    result = run("identify", "g", *files, "--format", "csv", "--placement", "near")
    assert result.status == 3
    assert [row["label"] for row in csv.DictReader(io.StringIO(result.out))] == ["part 10"] * 40
    errors = result.err.splitlines()
    assert (
        len(errors) == 3
        and "cut.png" in errors[0]
        and "gone.png" in errors[1]
        and "free" in errors[2]
    )


def test_labels_stay_text(run, photos):
    label = "=SUM(A1)[red]:smile:\x1b[2J"
    assert run("enroll", "g", photos / NAMES[1], "--label", label).status == 0
    for command in ("identify", "g", "new"), ("info", "g"), ("explain", "g", "new/0.png"):
        assert r"=SUM(A1)[red]:smile:\x1b[2J" in run(*command).out
    rows = list(csv.DictReader(io.StringIO(run("identify", "g", "new", "--format", "csv").out)))
    assert rows[0]["label"].startswith("'=SUM")
    assert identified(run, "new/0.png") == [label]


def test_enrolled_objects_are_replaced_or_extended_only_on_request(run, enrolled, tmp_path):
    before = (tmp_path / "g").read_bytes()
    assert "--replace" in run("enroll", "g", enrolled).err
    assert (
        "uses the method local" in run("enroll", "g", enrolled, "--replace", "--method", "cone").err
    )
    assert (tmp_path / "g").read_bytes() == before
    save_pictures(tmp_path / "more", probes(part(0)))
    run("enroll", "g", "more", "--label", NAMES[0], "--extend")
    run("enroll", "g", "more", "--label", NAMES[1], "--replace")
    objects = json.loads(run("info", "g", "--format", "json").out)["objects"]
    assert [each["pictures"] for each in objects] == [11, 4, 7]


def test_nothing_overwrites_an_input_or_a_foreign_file(run, enrolled, tmp_path):
    picture = (tmp_path / "new/0.png").read_bytes()
    assert "not a photoalign gallery" in run("enroll", "new/0.png", enrolled).err
    assert "is an input" in run("explain", "g", "new/0.png", "--out", "new/0.png", "--force").err
    assert "--force" in run("explain", "g", "new/1.png", "--out", "new/0.png").err
    assert (tmp_path / "new/0.png").read_bytes() == picture


def test_enroll_warns_of_odd_pictures_and_duplicates_and_goes_on(run, photos):
    pa.images.write_image(photos / NAMES[0] / "other.png", probes(part(8))[0])
    pa.images.write_image(
        photos / NAMES[0] / "moved.png", photographed(probes(part(0))[0], shift=(4, 0))
    )
    (photos / NAMES[2] / "empty.jpg").touch()
    (photos / "nothing").mkdir()
    shutil.copytree(photos / NAMES[1], photos / "copy")
    result = run("enroll", "g", photos)
    assert result.status == 3 and pa.Gallery.load("g").labels == ["copy", *NAMES]
    assert "part 2: 2 looks; other.png stands alone" in result.err and "moved" not in result.err
    assert "4 objects from 30 pictures, in 5 looks" in result.out
    assert "copy looks like a duplicate of part 10" in result.err
    assert "empty.jpg" in result.err and "nothing was not enrolled" in result.err
    assert "ambiguous: copy or part 10" in run("identify", "g", "new/0.png").out


def test_enroll_names_a_file_that_looks_like_another_label(run, photos):
    turned = photographed(probes(part(1))[0], angle=90)
    pa.images.write_image(photos / NAMES[0] / "misfiled.png", turned)
    assert "part 2: misfiled.png looks like part 10" in run("enroll", "g", photos).err


def test_enroll_warns_a_method_that_cannot_register_of_a_moved_picture(run, photos):
    moved = photographed(probes(part(0))[0], shift=(4, 0))
    pa.images.write_image(photos / NAMES[0] / "moved.png", moved)
    result = run("enroll", "g", photos, "--method", "ransac")
    assert "1 of 8 pictures disagree" in result.err and "moved.png" in result.err


def test_coins_are_named_with_no_options(run, data):
    assert run("enroll", "g", data / "photos/coins/teach").status == 0
    names = identified(run, data / "photos/coins/probes/1e")
    assert set(names) <= {"1e", None} and names.count("1e") >= 23


def test_two_enroll_commands_at_once_both_end_up_in_the_file(photos, tmp_path):
    command = [sys.executable, "-m", "photoalign", "enroll", tmp_path / "g"]
    running = [subprocess.Popen([*command, photos / name, "--label", name]) for name in NAMES]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert set(pa.Gallery.load(tmp_path / "g").labels) == set(NAMES)


@pytest.mark.parametrize("hint", ["--mask", "--background", "a file in the folder"])
def test_the_object_can_be_told_from_its_tray(run, tmp_path, hint):
    mask, tray = np.pad(np.ones((60, 60), bool), 18), enrolment(part(50))
    save_pictures(tmp_path / "empty", tray)
    pa.images.write_image(tmp_path / "mask.png", mask)
    for seed in range(2):
        save_pictures(tmp_path / "photos" / str(seed), np.where(mask, enrolment(part(seed)), tray))
        if not hint.startswith("--"):
            shutil.copy(tmp_path / "mask.png", tmp_path / "photos" / str(seed) / "Part.Mask.PNG")
    run(
        "enroll",
        "g",
        "photos",
        *{"--mask": [hint, "mask.png"], "--background": [hint, "empty"]}.get(hint, []),
    )
    save_pictures(tmp_path / "new", np.where(mask, probes(part(1)), probes(part(51))))
    assert identified(run, "new") == ["1"] * 4
    assert pa.Gallery.load("g").explain("new/0.png").kinds[0, 0] == pa.Kind.MASKED


def test_ambient_and_placement_options(run, enrolled, tmp_path):
    room, turned = 0.6 * enrolment(part(0))[0], photographed(probes(part(1))[0], angle=90)
    save_pictures(tmp_path / "lit", [0.1 * turned + room, room])
    assert identified(run, "lit/0.png", "--ambient", "lit/1.png") == ["part 10"]
    assert identified(run, "lit/0.png", "--ambient", "lit/1.png", "--placement", "near") == [None]


def test_explain_prints_and_draws_regions_and_strict_refuses_them(run, enrolled, tmp_path):
    image = probes(part(1))[0]
    image[40:52, 20:32] *= 0.4
    save_pictures(tmp_path / "spoilt", [image])
    found = json.loads(
        run("explain", "g", "spoilt/0.png", "--format", "json", "--out", "why.png").out
    )
    assert found["label"] == "part 10" and found["kinds"]["reproduced"] > 0.7
    assert [(r["kind"], abs(r["top"] - 40) < 2) for r in found["regions"]] == [("dark", True)]
    assert pa.read_image("why.png").std() > 0.1
    assert "dark" in run("explain", "g", "spoilt/0.png").out
    assert "like part 10, but with a defect" in run("identify", "g", "spoilt", "--strict").out


def test_remove_takes_all_or_nothing_and_finds_int_labels(run, enrolled):
    gallery = pa.Gallery.load("g")
    gallery.enroll(5, enrolment(part(5)))
    gallery.save("g")
    assert run("enroll", "g", "new", "--label", "5").status == 1
    assert run("remove", "g", "5", "absent").status == 1
    assert run("remove", "g", "5", "part 2").status == 0
    assert run("info", "g", "--format", "csv").out.splitlines()[1:] == [
        "part 10,7,96,96,1,7,1.0,,,,,,47.5,47.5",
        "écrou,7,96,96,1,7,1.0,,,,,,47.5,47.5",
    ]
    assert run("info", "g", "--label", "écrou", "--out", "basis.png").status == 0
    assert pa.read_image("basis.png").std() > 0.1


def test_evaluate_cross_validates_a_folder(run, photos):
    shutil.copy(photos / NAMES[0] / "3.png", photos / NAMES[1] / "misfiled.png")
    found = json.loads(run("evaluate", photos, "--format", "json", "--out", "report.png").out)
    assert found["probes"] == 22
    assert {"true": "part 10", "nearest": "part 2", "probes": 1} in found["confusions"]
    assert (
        found["tradeoff"][0]["named rightly (%)"] >= found["tradeoff"][-1]["named rightly (%)"] > 50
    )
    assert "errors (%)" in run("evaluate", photos, "--method", "ransac").out
    assert pa.read_image("report.png").std() > 0.05


def test_evaluate_prints_the_papers_table(run, data):
    result = run(
        "evaluate",
        data / "CroppedYale",
        "--protocol",
        "paper",
        "--format",
        "json",
        "--out",
        "t.png",
    )
    rows = {row["row"]: row for row in json.loads(result.out)}
    assert list(rows) == ["LS", "PA1", "PA2", "IC", "9PL", "9PL'", "SLS"]
    assert rows["PA2"]["subset 5"] < rows["PA1"]["subset 5"] < rows["LS"]["subset 5"]
    assert (
        rows["PA2"]["subset 3"] == 0
        and rows["PA2"]["subset 4"] <= 1.5
        and rows["PA2"]["subset 5"] <= 25
    )
    assert rows["PA2"]["paper, subset 5"] == 18.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["identify", "absent", "x.png"], "absent: no such gallery file"),
        (["enroll", "g", "absent"], "absent: no such folder"),
        (["enroll", "g", "new"], "give each object a sub-folder"),
        (["enroll", "g", "photos", "--method", "deep"], "give one of local"),
        (["enroll", "absent/g", "photos"], "existing folder"),
        (["enroll", "g", "photos", "--threads", "0"], "threads is 0"),
        (["evaluate", "photos", "--protocol", "paper"], "no files named like"),
    ],
)
def test_errors_take_one_line(run, photos, arguments, message):
    result = run(*arguments)
    assert result.status == 1 and result.out == ""
    assert message in result.err and result.err.count("\n") == 1


def test_version_usage_and_examples(run):
    assert run("--version").out == f"photoalign {pa.__version__}\n"
    assert run("identify").status == 2
    for name in COMMAND_MODULES:
        assert f"  photoalign {name} " in run(name, "--help").out
