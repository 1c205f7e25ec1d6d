"""The demo, which is a newcomer's first contact."""

import pytest

import photoalign as pa
from photoalign.cli.demo.pictures import STREWN


def test_the_demo_finds_every_part_and_fails_only_the_damaged_one(run):
    result = run("demo", "--out", "demo.png")
    rows = [line.split() for line in result.out.splitlines()[3:-1]]
    assert sorted(row[0] for row in rows) == sorted(label for label, *_ in STREWN)
    (failed,) = [row for row in rows if row[3] != "sound"]
    assert (failed[0], failed[3]) == (STREWN[0][0], "defect")
    assert [*map(int, failed[1:3])] == pytest.approx(STREWN[0][1:3], abs=15)
    assert pa.read_image("demo.png", colour=True).std(axis=2).mean() > 0.01


def test_the_papers_demo_names_its_objects_and_draws(run):
    result = run("demo", "--paper", "--out", "demo.png")
    (row,) = [line.split() for line in result.out.splitlines() if line.startswith("local")]
    assert row[1:3] == ["100%", "100%"] and row[-1] == "0%"
    assert pa.read_image("demo.png", colour=True).shape[0] > 500
