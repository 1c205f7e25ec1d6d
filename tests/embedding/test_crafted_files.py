"""What the fuzzer found: files with correct checksums and impossible contents."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

import photoalign as pa
from photoalign.gallery.database import checksum
from photoalign.gallery.packing import pack, unpack


def craft(path, table, changes):
    """Replace arrays of a table's first row, each by a function of itself, or by None."""
    column, summed = {
        "classes": ("template", "CAST(label AS BLOB), token"),
        "pictures": ("data", "token"),
    }[table]
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        query = f"SELECT rowid, {summed}, {column} FROM {table}"
        row, *parts, packed = database.execute(query).fetchone()
        arrays = unpack(packed)
        arrays |= {name: change(arrays[name]) for name, change in changes.items()}
        packed = pack({name: array for name, array in arrays.items() if array is not None})
        database.execute(
            f"UPDATE {table} SET {column} = ?, checksum = ? WHERE rowid = ?",
            (packed, checksum(*parts, packed), row),
        )


@pytest.mark.parametrize(
    ("method", "table", "changes", "cause"),
    [
        ("ransac", "classes", {"basis": lambda basis: basis.T}, "does not fit"),
        ("local", "classes", {"0.anchors": lambda _: None}, "incomplete"),
        ("local", "classes", {"0.cells": lambda _: None}, "incomplete"),
        ("local", "classes", {"0.cells": lambda cells: cells / 2}, "masks are malformed"),
        ("local", "classes", {"0.origin": lambda matrix: np.nan * matrix}, "singular"),
        ("local", "pictures", {"0.1.placement": lambda matrix: 0 * matrix}, "singular"),
        ("local", "pictures", {"0.0.frame": lambda frame: frame << 20}, "frame is malformed"),
    ],
)
def test_it_is_refused(enrolled, tmp_path, method, table, changes, cause):
    enrolled(method).save(path := tmp_path / "parts.gallery")
    craft(path, table, changes)
    with pytest.raises(pa.GalleryFileError, match=cause):
        pa.Gallery.load(path)


@pytest.mark.parametrize("depth", [[-1, 0, 1], [0, -1, 1], [1, 1, -1], [-2, 0, 1]])
def test_a_placement_that_reaches_the_horizon_stays_within_the_picture(tmp_path, depth):
    pictures = pa.synthetic.relief((24, 24)).render(pa.synthetic.lights(5, max_angle=30))
    gallery = pa.Gallery()
    gallery.enroll("bolt", pictures)
    gallery.save(path := tmp_path / "parts.gallery")
    craft(path, "pictures", {"0.4.placement": lambda _: np.vstack([np.eye(2, 3), depth])})
    assert pa.Gallery.load(path).inspect(pictures[0]).match.label == "bolt"


def test_a_placement_off_its_picture_is_an_error(enrolled, frames, tmp_path):
    enrolled().save(path := tmp_path / "parts.gallery")
    craft(path, "pictures", {"0.0.placement": lambda matrix: np.diag([1.0, -1, 1]) @ matrix})
    with pytest.raises(ValueError, match="off the picture"):
        pa.Gallery.load(path).identify(frames[0], precise=True)
