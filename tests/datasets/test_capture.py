from unicodedata import normalize

import numpy as np
import pytest
from scipy.io import savemat

from photoalign import synthetic
from photoalign.datasets import load_capture
from photoalign.images import as_stack, write_image

LIGHTS = synthetic.lights(5).astype(float).round(6)
NAMES = ["shot 1.png", "shot 2.png", "shot 3.png", "shot 10.png", "shot 11.png"]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "coin").mkdir()
    for number, name in enumerate(NAMES):
        write_image(folder / name, np.full((6, 8), number / 5))
    return folder


def rows(form, order=range(5)):
    return "".join(form.format(*LIGHTS[i], name=NAMES[i], i=i + 1) for i in order)


PLAIN = rows("{} {} {}\n")
TABLES = {
    "plain": PLAIN,
    "count": "5\n" + PLAIN,
    "count in a spreadsheet": "5,,\n" + rows("{},{},{}\n"),
    "commas and header": "x,y,z\r\n" + rows("{}, {}, {}\r\n"),
    "title, mark and gaps": "\ufeffDome 2, March 2024\n\n;;\n" + rows("{};{};{};\n\n"),
    "decimal commas": rows("{};{};{}\r").replace(".", ","),
    "decimal commas and tabs": rows("{}\t{}\t{}\n").replace(".", ","),
    "quoted decimal commas": rows('"{}","{}","{}"\n').replace(".", ","),
    "exponents": rows("{:+E}  {:+E}  {:+E}\n"),
    "tuples": rows("({}, {}, {})\n"),
    "comments": "# 1 2 3\n" + PLAIN + "% end\n",
    "columns": "\n".join(" ".join(map(str, axis)) for axis in LIGHTS.T),
    "labelled columns": "\n".join(
        f"{a}," + ",".join(map(str, LIGHTS[:, "xyz".index(a)])) for a in "xyz"
    ),
    "index": ",x,y,z\n" + rows("{i},{},{},{}\n"),
    "other order": "Z,X,Y,lamp\n" + rows("{2},{0},{1},{i}\n"),
    "labels": rows("L{i} {} {} {}\n"),
    "names": "5  \n" + rows("{name} {} {} {}  \n", [4, 2, 0, 1, 3]),
    "names last": rows('{},{},{},"{name}"\n', [4, 2, 0, 1, 3]),
    "windows paths": rows(
        "C:\\My Scans\\jpeg-exports\\{name} {} {} {}\r\n", [1, 0, 2, 3, 4]
    ).upper(),
    "network paths": "5\n" + rows("//server/scans/{name} {} {} {}\n", [1, 0, 2, 3, 4]),
    "network paths, backward": rows("\\\\server\\scans\\{name} {} {} {}\n", [1, 0, 2, 3, 4]),
    "variables in paths": rows("%SCANS%\\{name} {} {} {}\n", [1, 0, 2, 3, 4]),
    "rows commented out": rows("{name} {} {} {}\n") + "//old.png 0 0 1\n// a/b.png 0 0 1\n",
    "converted since": rows("/data/{name};{};{};{}\n", [3, 2, 1, 0, 4]).replace("png", "tif"),
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_light_files_as_people_save_them(folder, text):
    (folder / "Lights.TXT").write_bytes(text.encode())
    capture = load_capture(folder)
    order = [NAMES.index(path.name) for path in capture.paths]
    assert (sorted(order), capture.notes) == ([0, 1, 2, 3, 4], ())
    np.testing.assert_allclose(capture.lights, LIGHTS[order], atol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rows("{} {} {}\n", range(4)), "gives 4 lights but .* has 5 pictures"),
        (rows("x{name} {} {} {}\n", range(4)), "lists 4 pictures and .* holds 5"),
        (rows("{name} {} {} {}\n", [0, 1, 2, 2]), "shot 3.png more than once"),
        (PLAIN + "0.1 0.2\n", "line 6: found 2 numbers"),
        ("0.1 nan 0.2\n" + PLAIN, "line 1"),
        ("shot 1.png,n/a,0.1,0.9\n" + PLAIN, "line 1: found 2 numbers"),
        (PLAIN + "(0.1),0.2,0.9\n", "line 6: found 2 numbers"),
        (rows("{},{},{}\n").replace(".", ","), "5 rows of 6 numbers"),
        (rows("{} {} {} 0.5\n"), "5 rows of 4 numbers"),
        ("azimuth elevation distance\n" + PLAIN, "these are angles"),
        ("0 0 0\n" + rows("{} {} {}\n", range(4)), "light 1 is zero"),
        ("", "no rows"),
        (PLAIN.encode("utf-16-le").decode(), "not UTF-8"),
        (PLAIN * 10_000, "over 1 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_doubtful_light_files_are_refused(folder, text, message):
    (folder / "dome.lp").write_text(text)
    with pytest.raises(ValueError, match=message):
        load_capture(folder)


def test_named_rows_survive_missing_and_extra_pictures(folder):
    (folder / "dome.lp").write_text("4\n" + rows("{name} {} {} {}\n"))
    (folder / NAMES[1]).rename(folder / "preview.png")
    capture = load_capture(folder)
    np.testing.assert_allclose(capture.lights, LIGHTS[[0, 2, 3, 4]], atol=1e-5)
    for note, fact in zip(capture.notes, ["shot 2.png", "preview.png", "declares 4"], strict=True):
        assert fact in note


@pytest.mark.parametrize(
    ("word", "encoding"), [("pièce", "cp1252"), ("Fuß", "cp850"), ("Łyżka", "cp1250")]
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accented_names_from_windows_find_their_files(folder, word, encoding, form):
    for name in NAMES[:3]:
        (folder / name).rename(folder / normalize(form, name.replace("shot", word)))
    text = rows("C:\\Musée\\{name} {} {} {}\r\n").replace("shot", word, 3)
    (folder / "dome.lp").write_bytes(text.encode(encoding))
    capture = load_capture(folder)
    assert [path.name.split()[1] for path in capture.paths] == [n.split()[1] for n in NAMES]
    assert capture.notes == ()


def test_names_that_differ_only_in_lost_accents_name_the_encoding(folder):
    text = rows("{name} {} {} {}\n")
    for old, new in zip(NAMES, ["é.png", "è.png"], strict=False):
        (folder / old).rename(folder / new)
        text = text.replace(old, new)
    (folder / "dome.lp").write_bytes(text.encode("cp1252"))
    with pytest.raises(ValueError, match="Windows-1252"):
        load_capture(folder)


@pytest.mark.parametrize("given", [".", "jpeg-exports"])
def test_rtibuilder_project(folder, given):
    for part in ("jpeg-exports", "assembly-files", "original-captures"):
        (folder / part).mkdir()
    for name in NAMES:
        (folder / name).rename(folder / "jpeg-exports" / name)
        write_image(folder / "original-captures" / name.replace("png", "tif"), np.ones((9, 9)))
    write_image(folder / "assembly-files" / "ball blend.png", np.ones((3, 3)))
    text = "5\n" + rows("D:\\coin\\jpeg-exports\\{name} {} {} {}\r\n")
    (folder / "assembly-files" / "coin.lp").write_text(text)
    capture = load_capture(folder / given)
    assert capture.paths == [folder / "jpeg-exports" / name for name in NAMES]
    assert capture.notes == ()
    np.testing.assert_allclose(capture.lights, LIGHTS, atol=1e-5)


def test_light_file_of_another_capture_is_not_borrowed(folder):
    for other in (folder / "back", folder.parent / "medal"):
        other.mkdir()
        write_image(other / NAMES[0], np.ones((6, 8)))
        (other / "dome.lp").write_text(rows("{name} {} {} {}\n"))
    assert load_capture(folder).lights is None


def test_diligent_layout(folder):
    colours = np.arange(1, 16).reshape(5, 3)
    np.savetxt(folder / "light_directions.txt", 2 * LIGHTS)
    np.savetxt(folder / "light_intensities.txt", colours[:, ::-1], header="B G R")
    (folder / "filenames.txt").write_text("\n".join(NAMES[::-1]))
    savemat(folder / "Normal_gt.mat", {"Normal_gt": np.ones((6, 8, 3))})
    write_image(folder / "Normal_gt.png", np.ones((6, 8)))
    write_image(folder / "mask.png", np.eye(6, 8))
    capture = load_capture(folder)
    strengths = np.linalg.norm(capture.lights, axis=1, keepdims=True)
    assert [path.name for path in capture.paths] == NAMES[::-1]
    np.testing.assert_allclose(capture.lights / strengths, LIGHTS, atol=1e-5)
    np.testing.assert_allclose(capture.tints * strengths, colours, 1e-5)
    assert (capture.mask.sum(), capture.normals.shape) == (6, (6, 8, 3))


@pytest.mark.parametrize(
    "text",
    [
        "1\n2\n3\n4\n5.5\n",
        "5\n1\n2\n3\n4\n5,5\n",
        "power\n1 2 3 4 5.5",
        "".join(f"{NAMES[i]};{[1, 2, 3, 4, '5,5'][i]}\n" for i in (4, 0, 1, 2, 3)),
    ],
)
def test_one_intensity_for_each_lamp(folder, text):
    (folder.parent / "lights.txt").write_text(PLAIN)
    (folder / "intensities.csv").write_text(text)
    strengths = np.linalg.norm(load_capture(folder).lights, axis=1)
    np.testing.assert_allclose(strengths, [1, 2, 3, 4, 5.5], 1e-5)


def test_two_light_files_need_a_choice(folder):
    for name in ("a.lp", "b.lp"):
        (folder / name).write_text(PLAIN)
    with pytest.raises(ValueError, match=r"a\.lp and b\.lp"):
        load_capture(folder)
    assert len(load_capture(folder, lights=folder / "b.lp").lights) == 5
    assert load_capture(folder, lights=False).lights is None


def test_object_may_be_called_mask(folder):
    for number, name in enumerate(NAMES):
        (folder / name).rename(folder / f"mask_{number}.png")
    capture = load_capture(folder)
    assert (len(capture.images), capture.mask, capture.normals) == (5, None, None)


def test_pictures_are_read_only_when_used(folder):
    (folder / NAMES[0]).write_bytes(b"not a picture")
    images = load_capture(folder).images
    np.testing.assert_allclose(images[2], np.full((6, 8), 0.4))
    np.testing.assert_allclose(as_stack(images[1:]), np.asarray(images[[1, 2, 3, 4]]), 1e-6)
    with pytest.raises(ValueError, match=r"shot 1\.png"):
        images[0]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("DiLiGenT/catPNG", 96),
        ("RealRTI/item3", 72),
        ("RealRTI/item12", 47),
        ("twelve-lights/owl", 12),
    ],
)
def test_public_captures_open_as_they_are(data, name, count):
    capture = load_capture(data / name)
    assert (len(capture.images), capture.lights.shape) == (count, (count, 3))
    assert (capture.mask is None) == name.startswith("RealRTI")
