"""Every example in the docstrings and the manual runs."""

import doctest
import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import photoalign as pa
from photoalign.cli import main
from scenes import enrolment, part, probes, save_pictures

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WALK_THROUGH = ROOT / "docs" / "commissioning.md"
EXAMPLE_PAGES = [page for page in PAGES if page != WALK_THROUGH]
TOUR_COMMAND = "photoalign demo --pictures tour"
SOURCES = ROOT / "python" / "photoalign"
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(SOURCES.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in SOURCES.rglob("*.py")
    if ">>>" in path.read_text("utf-8")
)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples(name):
    result = doctest.testmod(importlib.import_module(name), extraglobs={"pa": pa, "np": np})
    assert result.attempted and not result.failed


def run_script(script, directory=None):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["sh", "-ec", script], check=True, cwd=directory, env=os.environ | {"PATH": path}
    )


@pytest.fixture(scope="module")
def tour_directory(tmp_path_factory):
    """The output of TOUR_COMMAND, with which several pages begin. Rendering it takes seconds."""
    run_script(TOUR_COMMAND, directory := tmp_path_factory.mktemp("demo"))
    return directory / "tour"


@pytest.fixture
def readers_files(tmp_path):
    """The files that the manual supposes its reader to have. Returns the coin's lights."""
    for seed, name in enumerate(["bolt", "nut", "washer"]):
        save_pictures(tmp_path / "photos" / name, enrolment(part(seed)))
    save_pictures(tmp_path / "gear", enrolment(part(3)))
    save_pictures(tmp_path / "today", probes(part(1)))
    pa.images.write_image(tmp_path / "tray.png", np.hstack(probes(part(1))[:2]))
    pa.images.write_image(tmp_path / "coins.png", probes(pa.synthetic.sphere((48, 48)))[0])

    lights, ball = pa.synthetic.lights(12, max_angle=50), pa.synthetic.sphere((38, 38), gloss=0.9)
    coin = part(4, (96, 160)).render(lights)
    coin[:, 29:67, 121:159] = replace(ball, albedo=0.05 * ball.albedo).render(lights)
    save_pictures(tmp_path / "coin", coin)
    return lights


@pytest.mark.parametrize(
    "page", [p for p in EXAMPLE_PAGES if blocks(p, "python")], ids=lambda p: p.name
)
def test_python_examples(page, readers_files, request):
    if "tour/" in "".join(blocks(page, "python")):
        shutil.copytree(request.getfixturevalue("tour_directory"), "tour")
    np.savetxt("coin/lights.txt", readers_files)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {"__name__": "manual"})


@pytest.mark.parametrize(
    "page", [p for p in EXAMPLE_PAGES if blocks(p, "console")], ids=lambda p: p.name
)
def test_command_examples(page, readers_files, request):
    commands = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    commands = [command for command in commands if command != TOUR_COMMAND]
    if "tour/" in "".join(commands):
        shutil.copytree(request.getfixturevalue("tour_directory"), "tour")
    # A piece that fails inspection is no failure of the command's.
    script = "\n".join(c + " || [ $? = 4 ]" * ("photoalign inspect" in c) for c in commands)
    run_script(script)
    assert commands


def test_the_walk_through_gives_the_verdicts_that_it_states(capsys):
    exec(compile(blocks(WALK_THROUGH, "python")[0], WALK_THROUGH.name, "exec"), {})
    failed_files = []
    for command in re.findall(r"^\$ (.*)", "".join(blocks(WALK_THROUGH, "console")), re.MULTILINE):
        program, *arguments = shlex.split(command)
        if program != "photoalign":
            run_script(command)
            continue
        with pytest.raises(SystemExit) as exit_info:
            main(arguments)
        assert exit_info.value.code == (4 if arguments[0] == "inspect" else 0)
        if arguments[0] == "inspect":
            failed_files.append(re.findall(r"([\w-]+)\.png.*defect", capsys.readouterr().out))
    assert failed_files == [["new-1", "new-2", "scratched"], ["scratched"]]


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_importing_loads_only_numpy():
    script = "import sys, photoalign; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "numpy" in loaded.split()
    later = {"scipy", "OpenImageIO", "PIL", "pillow_heif", "typer", "rich", "matplotlib", "sqlite3"}
    assert not later & set(loaded.split())
