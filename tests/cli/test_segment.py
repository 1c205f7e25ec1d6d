import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

import photoalign as pa
from killing import files_up_to
from photoalign import segment as models
from photoalign.cli.segment import segment


def run(*arguments):
    app = typer.Typer(rich_markup_mode=None)
    app.command()(segment)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    disc = np.hypot(*np.ogrid[-24:24, -32:32]) < 15
    pixels = np.where(disc[..., None], (230, 200, 90), (20, 40, 80)).astype(np.uint8)
    Image.fromarray(pixels).save("disc.png")
    return "disc.png"


@pytest.mark.parametrize("model", ["ising", "cartoon", "layers", "texture"])
def test_writes_the_result_and_a_picture(picture, model):
    output = run(picture, "--model", model).stdout
    expected = getattr(models, model)(picture)
    assert f"energy {expected.energy:.6g}" in output
    with np.load(f"disc-{model}.npz") as saved:
        for name, value in vars(expected).items():
            np.testing.assert_array_equal(saved[name], value)
    with Image.open(f"disc-{model}.png") as drawn:
        assert drawn.size == (64, 48)
        assert drawn.getpixel((32, 24)) != drawn.getpixel((2, 2))


@pytest.mark.parametrize("model", ["ising", "cartoon", "layers", "texture"])
def test_a_large_picture_is_solved_smaller_and_drawn_at_its_own_size(picture, model):
    with Image.open(picture) as small:
        small.resize((192, 144), Image.NEAREST).save("large.png")
    result = run("large.png", "--model", model, "--megapixels", 64 * 48 / 1e6)
    assert "solving at 64 wide by 48 high" in result.output
    run(picture, "--model", model)
    drawn, expected = (pa.read_image(f"{name}-{model}.png") for name in ("large", "disc"))
    np.testing.assert_allclose(drawn, expected.repeat(3, 0).repeat(3, 1), atol=0.01)
    with np.load(f"large-{model}.npz") as large, np.load(f"disc-{model}.npz") as disc:
        assert large["energy"] == pytest.approx(disc["energy"], rel=1e-3, abs=1e-6)


def test_a_failure_leaves_both_outputs_as_they_were(picture, tmp_path):
    run(picture)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(OSError, match=r"disc-cartoon\.npz"), files_up_to(9000):
        run(picture, "--force", "--smoothness", 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_passes_the_costs_on(picture):
    run(picture, "--smoothness", 7, "--boundary-cost", 0.25, "--out", "a.tif")
    with np.load("a.npz") as saved:
        assert (saved["smoothness"], saved["boundary_cost"]) == (7, 0.25)


def test_overwrites_only_when_forced_and_never_the_input(picture):
    run(picture)
    with pytest.raises(ValueError, match="exists"):
        run(picture)
    assert run(picture, "--force").exit_code == 0
    with pytest.raises(ValueError, match="is an input"):
        run(picture, "--out", picture, "--force")


def test_refuses_options_that_cannot_be_met(picture):
    with pytest.raises(ValueError, match="--smoothness is for"):
        run(picture, "--model", "ising", "--smoothness", 3)
    with pytest.raises(ValueError, match="where the arrays go"):
        run(picture, "--out", "a.npz")
