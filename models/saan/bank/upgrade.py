"""Banks of formats 1 and 2, as files of today's format. The old file is only read."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import filelock

from saan.bank import file
from saan.bank.entries import Entry
from saan.bank.writer import BankWriter
from saan.content.text import claim_of
from saan.locations import cache_dir

UPGRADED = "upgraded.sqlite"
_PICTURES = {
    # Format 1 kept ten views of a picture, the plain one first: each CLIP's values and 512 of a ResNet's.
    1: "SELECT hash, thumbnail, substr(descriptors, 1, length(descriptors) / 10 - 512), NULL, NULL "
    "FROM pictures",
    2: "SELECT hash, jpeg, embedding, landmarks, mirrored_landmarks "
    "FROM pictures JOIN picture_embeddings USING (hash)",
}


def upgraded_copy(folder: Path, version: int) -> Path:
    """Made once, beside the old file or else in the cache, and again if an older saan changes that file."""
    with file.connect(folder / file.FILE) as old:
        (revision,) = old.execute("SELECT revision FROM about").fetchone()
        path = folder / UPGRADED
        if _is_copy_of(path, revision):
            return path
        if not os.access(folder, os.W_OK):
            path = cache_dir() / "banks" / hashlib.sha256(repr(revision).encode()).hexdigest()[:16] / UPGRADED
        with file.reporting_full_disk(path.parent), filelock.FileLock(path.with_name(".upgrade.saan-lock")):
            if not _is_copy_of(path, revision):
                with file.creating(path, _clip(old, version), revision) as new:
                    _copy(old, version, BankWriter(path.parent, new, 0))
    return path


def _is_copy_of(path: Path, revision: str) -> bool:
    if not path.exists():
        return False
    with file.connect(path) as database:
        return database.execute("SELECT upgraded_from FROM about").fetchone() == (revision,)


def _clip(old: sqlite3.Connection, version: int) -> str:
    (stored,) = old.execute(f"SELECT {'encoders' if version == 1 else 'clip'} FROM about").fetchone()
    return json.dumps(json.loads(stored)["clip"]) if version == 1 else stored


def _copy(old: sqlite3.Connection, version: int, bank: BankWriter) -> None:
    """Pictures keep the embeddings of their originals. Other signals describe the entries later."""
    with bank.changing():
        items = {}
        for picture, jpeg, embedding, plain, mirrored in old.execute(_PICTURES[version]):
            bank.put_picture(picture, jpeg, None)
            landmarks = None if plain is None else len(plain).to_bytes(4) + plain + mirrored
            items[picture] = bank.put_item("picture", bytes.fromhex(picture), embedding, landmarks)
        for entry in _entries(old, version):
            bank.put_entry(entry, [items[picture] for picture in entry.pictures])
        bank.database.execute("INSERT INTO signals VALUES ('picture', 1, NULL)")


def _entries(old: sqlite3.Connection, version: int) -> Iterator[Entry]:
    if version == 1:
        for entry_id, label, text, picture in old.execute(
            "SELECT id, label, text, picture FROM entries ORDER BY rowid"
        ):
            yield Entry(entry_id, label, claim_of(text), text, pictures=(picture,))
        return
    for name, entry_id, label, text, url, source, _ in old.execute("SELECT * FROM entries ORDER BY rowid"):
        shown = old.execute("SELECT picture FROM showings WHERE name = ? ORDER BY place", (name,))
        # Only its id shows that an entry came from ClaimReview.
        is_published = entry_id == hashlib.sha256(json.dumps([url, text]).encode()).hexdigest()[:12]
        pictures, origin = tuple(picture for (picture,) in shown), "published" if is_published else "row"
        yield Entry(entry_id, label, claim_of(text), text, name, url, source, pictures, origin=origin)
