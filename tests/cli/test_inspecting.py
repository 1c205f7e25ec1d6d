"""The commands that find and inspect, and those that teach and measure inspection."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import photoalign as pa
from photoalign.cli.inspect import _score
from photoalign.drawing.canvas import FAIL, PASS
from scenes import enrolment, part, probes, save_pictures

BLOT = np.s_[30:40, 52:64]
FIXED = "--scale", 1, "--placement", "near"


def blotted(images):
    images = np.array(images)
    images[..., *BLOT] *= 0.25
    return images


def records(run, *arguments):
    result = run(*arguments, "--format", "json")
    return result.status, json.loads(result.out)


def drawn(path):
    with Image.open(path) as picture:
        return np.asarray(picture, int)


def share_of(colour, picture):
    return (picture == colour).all(axis=2).mean()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    gallery = pa.Gallery(scale=1, placement="near")
    for seed, label in enumerate(["bolt", "nut"]):
        gallery.enroll(label, enrolment(part(seed)))
    gallery.save(path := tmp_path_factory.mktemp("inspecting") / "g")
    return path


@pytest.fixture(autouse=True)
def files(run, saved):
    """A gallery g; in new/ a sound bolt, a blotted one, a nut and a stranger; and a tray."""
    shutil.copy(saved, "g")
    bolt, nut, stranger = (probes(part(seed))[0] for seed in (0, 1, 9))
    save_pictures(Path("new"), [bolt, blotted(bolt), nut, stranger])
    tray = np.full((150, 360), bolt.mean())
    tray[20:116, 10:106], tray[40:136, 130:226] = bolt, blotted(bolt)
    tray[30:126, 250:346] = np.rot90(nut)
    pa.images.write_image("tray.png", tray)


def test_inspect_gives_each_picture_a_verdict_and_fails_if_any_does(run):
    status, found = records(run, "inspect", "g", "new", "--label", "bolt")
    assert status == 4
    assert [(each["label"], each["passed"], each["reason"]) for each in found] == [
        ("bolt", True, "sound"),
        ("bolt", False, "defect"),
        ("nut", False, "other"),
        (None, False, "unknown"),
    ]
    assert [each["score"] > 1 for each in found] == [False, True, True, True]
    (region,) = found[1]["regions"]
    box = [region[name] for name in ("top", "left", "height", "width")]
    assert box == pytest.approx([30, 52, 10, 12], abs=4) and region["kind"] == "dark"

    assert run("inspect", "g", "new/0.png", "new/2.png").status == 0
    assert run("inspect", "g", "new/0.png", "absent.png").status == 3
    assert run("inspect", "g", "new/1.png", "absent.png").status == 4
    rows = csv.DictReader(run("inspect", "g", "new", "--format", "csv").out.splitlines())
    assert [row["passed"] for row in rows] == ["True", "False", "True", "False"]


def test_explain_prints_one_line_of_jsonl(run):
    (line,) = run("explain", "g", "new/1.png", "--format", "jsonl").out.splitlines()
    assert json.loads(line)["explained"] == "bolt"


def test_a_failing_score_is_never_rounded_onto_the_threshold():
    assert [_score(1.00001), _score(1.001, 2), _score(0.999, 2)] == [1.0001, 1.01, 1]


def test_find_lists_every_object_with_its_pose_and_counts_them(run):
    _, found = records(run, "find", "g", "tray.png", "--pixel-size", 0.1)
    poses = sorted((each["x"], each["y"], each["angle"]) for each in found)
    assert np.allclose(poses, [(5.75, 6.75, 0), (17.75, 8.75, 0), (29.75, 7.75, 90)], atol=0.3)
    assert run("find", "g", "tray.png").out.split()[-4:] == ["bolt", "2", "nut", "1"]
    assert len(records(run, "find", "g", "tray.png", "--label", "nut")[1]) == 1
    assert records(run, "find", "g", "new/3.png") == (0, [])
    assert json.loads(run("find", "g", "new/3.png", "--format", "jsonl").out)["count"] == 0


def test_with_find_every_object_is_inspected_and_a_missing_one_fails(run):
    status, found = records(run, "inspect", "g", "tray.png", "--find")
    reasons = [each["reason"] for each in sorted(found, key=lambda each: each["x"])]
    assert (status, reasons) == (4, ["sound", "defect", "sound"])

    assert run("inspect", "g", "new/0.png", "--find").status == 0
    for arguments, reasons in [
        (["new/0.png", "--count", 2], ["sound", "unknown"]),
        (["new/3.png"], ["unknown"]),
    ]:
        status, found = records(run, "inspect", "g", *arguments, "--find")
        assert (status, [each["reason"] for each in found]) == (4, reasons)
        assert {each["count"] for each in found} == {len(reasons)}
    assert run("inspect", "g", "new", "--count", 2).status == 2


def test_a_verdict_is_drawn_beside_the_nearest_good_piece(run):
    run("inspect", "g", "new", "--out", "drawn", "--report", "r.html")
    sound, faulty, _, stranger = (drawn(f"drawn/{k}.inspect.png") for k in range(4))
    assert share_of(PASS, sound) > 0 == share_of(FAIL, sound)
    assert share_of(FAIL, faulty) > 0 == share_of(PASS, faulty)
    assert stranger.shape == (480, 480, 3) and share_of(FAIL, stranger) > 0

    # Each panel shows the 96 pixels five times as large.
    left, right = (faulty[-480:, x] for x in (np.s_[:480], np.s_[-480:]))
    red, green, _ = left[175, 290]
    assert red > 1.5 * green and np.ptp(right[175, 290]) == 0
    middle = np.s_[250:400, 100:400, 0]
    assert np.corrcoef(left[middle].ravel(), right[middle].ravel())[0, 1] > 0.7
    assert "4 pictures, 2 failed, 2 passed" in Path("r.html").read_text()


def test_an_ignored_place_may_differ_and_a_trusted_piece_passes(run):
    save_pictures(Path("bolt"), enrolment(part(0)))
    free = np.zeros((96, 96))
    free[24:46, 46:70] = 1
    pa.images.write_image("bolt/ignore-mask.png", free)
    assert "from 7 pictures" in run("enroll", "lax", "bolt", "--label", "bolt", *FIXED).out
    assert run("inspect", "lax", "new/1.png").status == 0

    Path("odd").mkdir()
    shutil.copy("new/1.png", "odd")
    assert run("enroll", "g", "odd", "--label", "bolt", "--trusted").status == 2
    run("enroll", "g", "odd", "--label", "bolt", "--extend", "--trusted")
    assert run("inspect", "g", "new/1.png").status == 0


def test_enroll_keeps_the_detail_asked_for_and_info_says_what_that_shows(run):
    save_pictures(Path("bolt"), np.kron(enrolment(part(0))[:2], np.ones((6, 6))))
    sizes = []
    for megapixels in 0.1, 4:
        run("enroll", megapixels, "bolt", "--label", "bolt", "--megapixels", megapixels)
        _, listed = records(run, "info", megapixels, "--label", "bolt")
        sizes.append(listed["objects"][0]["smallest_defect"])
    assert sizes[0] > sizes[1]
    again = run("enroll", "4", "bolt", "--label", "nut", "--megapixels", 2)
    assert "another --megapixels" in again.err


def test_calibrate_saves_the_score_from_which_a_piece_fails(run):
    save_pictures(Path("tolerated"), blotted(probes(part(0))[:2]))
    assert run("inspect", "g", "tolerated").status == 4
    command = "calibrate", "g", "--good", "tolerated"
    assert "say which with --label" in run(*command).err
    assert "detection" not in run(*command, "--label", "bolt", "--dry-run").out
    assert run("inspect", "g", "tolerated").status == 4
    _, fitted = records(run, *command, "--label", "bolt", "--faulty", "new/3.png")
    assert fitted["threshold"] > 1
    assert (fitted["false_alarm_rate"], fitted["detection_rate"]) == (0, 1)
    assert run("inspect", "g", "tolerated").status == 0


@pytest.mark.parametrize(
    "folders",
    [
        ("train/good", "test/good", "test/blot", "ground_truth/blot/{}_mask.png"),
        ("Teach", "good", "bad", "masks/{}.png"),
        (
            "train/good",
            "test_public/good",
            "test_public/bad",
            "test_public/ground_truth/bad/{}_mask.png",
        ),
        (
            "train/good",
            "test/good",
            "test/logical_anomalies",
            "ground_truth/logical_anomalies/{}/000.png",
        ),
    ],
)
def test_evaluate_measures_inspection_by_picture_and_by_pixel(run, folders):
    taught, good, faulty, masks = (Path("set", "bolt", name) for name in folders)
    save_pictures(taught, enrolment(part(0)))
    save_pictures(good, probes(part(0))[:2])
    save_pictures(faulty, [*blotted(probes(part(0))[:2]), probes(part(0))[0]])
    defect = np.zeros((96, 96))
    defect[BLOT] = 1
    for k in range(2):
        (path := Path(str(masks).format(k))).parent.mkdir(parents=True, exist_ok=True)
        pa.images.write_image(path, defect)

    status, (found,) = records(run, "evaluate", "set/bolt", *FIXED)
    assert (status, found["part"], found["good"], found["faulty"]) == (0, "bolt", 2, 3)
    assert (found["good failed (%)"], found["faulty failed (%)"]) == (0, 66.67)
    # The third faulty picture is the first good one, which is half a win, and may beat the second.
    assert found["auroc"] in (round(4.5 / 6, 4), round(5.5 / 6, 4))
    assert 0.97 < found["pixel auroc"] <= 1
    assert 0.9 < found["au-pro"] <= 1 and found["au-pro 5%"] <= found["au-pro"]

    shutil.copytree("set/bolt", "set/twin")
    table = run("evaluate", "set", *FIXED, "--out", "scores.png").out.splitlines()
    assert [row.split()[0] for row in table[2:]] == ["bolt", "twin", "mean"]
    assert Path("scores.png").exists()


@pytest.mark.parametrize(
    "directories",
    [
        ("Data/Images/Normal", "Data/Images/Anomaly", "Data/Masks/Anomaly"),
        ("good", "crack", "mask/crack"),
    ],
)
def test_evaluate_holds_out_good_images_where_a_layout_has_no_split(run, directories):
    good, defective, masks = (Path("bolt", name) for name in directories)
    save_pictures(good, [*enrolment(part(0)), *probes(part(0))[:3]])
    save_pictures(defective, blotted(probes(part(0))[3:]))
    class_ids = np.zeros((96, 96), np.uint8)
    class_ids[BLOT] = 1
    masks.mkdir(parents=True)
    Image.fromarray(class_ids).save(masks / "0.png")
    result = run("evaluate", "bolt", *FIXED, "--format", "json")
    (found,) = json.loads(result.out)
    assert (result.status, found["good"], found["faulty"], found["auroc"]) == (0, 2, 1, 1)
    assert found["pixel auroc"] > 0.97 and result.err.count("is held out") == 1


def test_evaluate_names_the_layouts_where_a_directory_is_ambiguous(run):
    save_pictures(Path("bolt/good"), enrolment(part(0)))
    save_pictures(Path("bolt/crack"), blotted(probes(part(0))[:1]))
    result = run("evaluate", "bolt")
    assert (result.status, result.out) == (1, "")
    assert all(word in result.err for word in ("ambiguous", "MVTec AD 2", "VisA", "--protocol"))
    assert records(run, "evaluate", "bolt", *FIXED, "--protocol", "inspection")[1][0]["faulty"] == 1
