"""Repost groups: posts with the same claim and the same pictures, or plain copies of them."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from saan.stories.contents import Contents, StoryContent, least_by_label, short_key


def read_contents(database: sqlite3.Connection, scratch: Path | None) -> Contents:
    """Here and in `find_groups`, posts are numbered in the order of their files and rows."""
    return Contents.read(partial(_contents, database), scratch)


def find_groups(database: sqlite3.Connection, contents: Contents) -> np.ndarray:
    """For each post, the uint64 that names its group."""
    copies = least_by_label(contents.copy_of, contents.picture_keys)[contents.copy_of]
    shown = map(int, copies[contents.showing_pictures])
    rows = database.execute(
        "SELECT claim, picture_hashes, key, row FROM results JOIN files USING (file) ORDER BY file, row"
    )

    def name(claim: bytes | None, hashes: str | None, file: str, row: int) -> int:
        pictures = [picture and next(shown) for picture in json.loads(hashes or "[]")]
        # A failed row is a group of its own.
        return short_key(hashlib.sha256(repr((claim, pictures) if claim else (file, row)).encode()).digest())

    return np.fromiter((name(*row) for row in rows), np.uint64)


def _contents(database: sqlite3.Connection) -> Iterator[StoryContent]:
    rows = database.execute(
        "SELECT wording_key, wording, meaning, picture_hashes, fingerprints, embeddings "
        "FROM results ORDER BY file, row"
    )
    for key, wording, meaning, hashes, fingerprints, embeddings in rows:
        yield StoryContent(
            key, wording, meaning, list(filter(None, json.loads(hashes or "[]"))), fingerprints, embeddings
        )
