"""Writing a gallery file. A database is changed by one transaction, and never renamed over."""

import json
import os
import sqlite3
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .._atomic import drafting, replacing
from .._types import Label
from ..methods.protocol import Entry
from .compatibility import differing_setting
from .contents import Contents
from .database import VERSION, checksum, initialise, is_blank, reporting
from .errors import GalleryFileError
from .loading import read_settings, read_tokens
from .locking import commit, copy_over, writing
from .origin import Origin
from .packing import pack


def save(
    contents: Contents, path: Path, origins: list[Origin], *, merge: bool, overwrite: bool
) -> None:
    """Write the gallery, and note the file among `origins`. docs/gallery-file.md has the rules."""
    if merge and overwrite:
        raise ValueError("merge keeps the file's classes and overwrite discards them; give one")
    if not path.resolve().parent.is_dir() or (path.exists() and not path.is_file()):
        raise GalleryFileError(f"{path}: cannot hold a gallery; give a file in an existing folder")
    spared: list[Label] = []
    with reporting(path):
        identity = _create(contents, path)
        if identity is None and overwrite:
            identity = _overwrite(contents, path)
        if identity is None:
            identity, spared = _save_into(contents, path, origins, merge)
    saved = Origin.of(path, identity, contents)
    origins[:] = [*(each for each in origins if not each.describes(path, identity)), saved]
    if spared:
        warnings.warn(
            f"{path}: another program has changed {', '.join(map(repr, spared))} meanwhile, which "
            "is therefore not removed",
            stacklevel=5,
        )


def _create(contents: Contents, path: Path) -> bytes | None:
    """Make a missing file appear whole, and return its identity. None if it was not done."""
    target = path.resolve()
    # A deleted file's journal would be replayed into this one. SQLite discards it for a blank one.
    if target.exists() or Path(f"{target}-journal").exists():
        return None
    with drafting(path) as draft:
        identity = _write_whole(contents, draft)
        # Unlike a rename, a link fails if another program was quicker. Not every disk has links.
        with suppress(OSError):
            os.link(draft, target)
            return identity
    return None


def _save_into(
    contents: Contents, path: Path, origins: Sequence[Origin], merge: bool
) -> tuple[bytes, list[Label]]:
    """Change a file if that loses nothing. Return its identity, and the removals not made."""
    try:
        with reporting(path), writing(path) as database:
            if is_blank(path):
                return _replace(database, path, contents), []
            stored, identity, _ = read_settings(database, path)
            origin = next((each for each in origins if each.describes(path, identity)), None)
            if merge or origin:
                return identity, _update(database, path, contents, stored, identity, origin)
            if others := [name for name in read_tokens(database) if name not in contents.entries]:
                raise GalleryFileError(
                    f"{path}: that gallery has other classes, such as {others[0]!r}, which "
                    "merge=True would keep"
                )
            return _replace(database, path, contents), []
    except GalleryFileError as error:
        advice = "" if merge else ". To discard what the file holds, pass overwrite=True"
        raise GalleryFileError(f"{error}; nothing was saved{advice}") from None


def _overwrite(contents: Contents, path: Path) -> bytes:
    try:
        with writing(path) as database:
            return _replace(database, path, contents)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname not in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            raise
    # SQLite cannot open it, so it has no writer and no journal.
    with replacing(path) as draft:
        return _write_whole(contents, draft)


def _replace(database: sqlite3.Connection, path: Path, contents: Contents) -> bytes:
    """By way of a draft, since the pictures may have to be fetched from this very file."""
    identity = None
    # A gallery that is built again is still the file that other programs have loaded.
    with suppress(GalleryFileError), reporting(path):
        stored, former, _ = read_settings(database, path)
        shared = read_tokens(database).keys() & contents.entries.keys()
        identity = former if shared and not differing_setting(stored, contents) else None
    with drafting(path) as draft:
        identity = _write_whole(contents, draft, identity)
        copy_over(database, path, draft)
    return identity


def _write_whole(contents: Contents, draft: Path, identity: bytes | None = None) -> bytes:
    identity = identity or os.urandom(12)
    with writing(draft) as database:
        initialise(database)
        for label, entry in contents.entries.items():
            _write(database, label, entry)
        _write_settings(database, contents, identity)
        commit(database, draft)
    return identity


def _update(
    database: sqlite3.Connection,
    path: Path,
    ours: Contents,
    stored: Contents,
    identity: bytes,
    origin: Origin | None,
) -> list[Label]:
    """Write what we changed since `origin`, or all that we have. Return the removals not made."""
    known, present = origin.tokens if origin else {}, read_tokens(database)
    changed = {
        label: entry
        for label, entry in ours.entries.items()
        if entry.token not in (known.get(label), present.get(label))
    }
    removed = [label for label in known if label in present and label not in ours.entries]
    spared = [label for label in removed if present[label] != known[label]]
    outgoing = (present.keys() & changed.keys()) | (set(removed) - set(spared))

    if len(outgoing) == len(present):
        stored.frame = ours.frame
    _reconcile(stored, ours, origin, path)
    for label, entry in changed.items():
        # A stale class must show now: once we write, our own lock may bar the way to its pictures.
        entry.kept()
        if present.get(label) not in (None, known.get(label)):
            raise GalleryFileError(f"{path}: another program has enrolled {label!r} meanwhile")

    for label in outgoing:
        database.execute("DELETE FROM pictures WHERE token = ?", (present[label],))
        if label not in changed:
            database.execute("DELETE FROM classes WHERE label = ?", (json.dumps(label),))
    for label, entry in changed.items():
        _write(database, label, entry)
    for label, entry in ours.entries.items():
        if entry.rederived and present.get(label) == entry.token:
            _write_template(database, label, entry)
    _write_settings(database, stored, identity)
    commit(database, path)
    return spared


def _reconcile(stored: Contents, ours: Contents, origin: Origin | None, path: Path) -> None:
    """Bring the file's settings up to date with ours, if its classes and ours can live together."""
    # Classes that are merged in take the file's placement.
    searched = ours if origin else replace(ours, placement=stored.placement)
    if setting := differing_setting(stored, searched):
        raise GalleryFileError(f"{path}: that gallery has another {setting}")
    if origin and ours.placement != origin.placement:
        stored.placement = ours.placement
    if ours.min_confidence != (origin or ours.method).min_confidence:
        stored.min_confidence = ours.min_confidence
    if ours.camera != (origin.camera if origin else None):
        stored.camera = ours.camera


def _write_settings(database: sqlite3.Connection, contents: Contents, identity: bytes) -> None:
    data = contents.packed_settings()
    database.execute(f"PRAGMA user_version = {VERSION}")
    database.execute("DELETE FROM settings")
    database.execute(
        "INSERT INTO settings VALUES (?, (SELECT count(*) FROM classes), ?, ?)",
        (identity, data, checksum(identity, data)),
    )


def _write(database: sqlite3.Connection, label: Label, entry: Entry) -> None:
    _write_template(database, label, entry)
    token, pictures = entry.token, pack(entry.kept().arrays())
    database.execute(
        "INSERT INTO pictures VALUES (?, ?, ?)", (token, checksum(token, pictures), pictures)
    )


def _write_template(database: sqlite3.Connection, label: Label, entry: Entry) -> None:
    text, template, token = json.dumps(label), pack(entry.template), entry.token
    database.execute(
        "INSERT INTO classes (label, token, checksum, template) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (label) DO UPDATE SET (token, checksum, template) = "
        "(excluded.token, excluded.checksum, excluded.template)",
        (text, token, checksum(text.encode(), token, template), template),
    )
