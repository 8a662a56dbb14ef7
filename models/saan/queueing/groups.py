"""Repost groups: posts with the same claim and the same pictures, or plain copies of them."""

import hashlib
import json
import sqlite3
from collections import deque
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from saan.content.pictures.fingerprints import are_copies, as_levels
from saan.queueing.cut_texts import join_cut_texts

# Pictures come in order of brightness, so a copy's original is among the latest.
_PICTURES_COMPARED = 256


class _Row(NamedTuple):
    claim: bytes | None
    fingerprints: bytes | None
    hashes: str | None
    file: int
    row: int
    # Of a failed row only.
    file_key: str | None


class _Leader(NamedTuple):
    """The first post seen with some pictures."""

    levels: np.ndarray
    readable: list[bool]
    hashes: str


def find_groups(database: sqlite3.Connection) -> None:
    """Fills the table `members` with each result's group, and a number in 0..1 drawn for that group."""
    join_cut_texts(database)
    database.execute("DROP TABLE IF EXISTS members")
    database.execute("CREATE TABLE members (file, row, name, draw, PRIMARY KEY (file, row)) WITHOUT ROWID")
    database.executemany("INSERT INTO members VALUES (?, ?, ?, ?)", _members(database))


def _members(database: sqlite3.Connection) -> Iterator[tuple[int, int, str, float]]:
    rows = database.execute("""
        SELECT claim, fingerprints, picture_hashes, file, row, CASE WHEN claim IS NULL THEN key END
        FROM results JOIN files USING (file) ORDER BY 1, 2, 3
    """)
    for claim, same_claim in groupby(map(_Row._make, rows), lambda row: row.claim):
        leaders = deque[_Leader](maxlen=_PICTURES_COMPARED)
        for (fingerprints, hashes), reposts in groupby(
            same_claim, lambda row: (row.fingerprints, row.hashes)
        ):
            leader = _leader(leaders, fingerprints, hashes) if fingerprints and hashes else None
            for row in reposts:
                # A failed row is a group of its own.
                shared = (claim, leader) if claim else (row.file_key, row.row)
                name = hashlib.sha256(repr(shared).encode()).hexdigest()
                yield row.file, row.row, name[:16], int(name[16:24], 16) / 2**32


def _leader(leaders: deque[_Leader], fingerprints: bytes, hashes: str) -> str:
    """The first pictures seen with this claim of which these are copies, or else these."""
    post = _Leader(as_levels(fingerprints), [picture is not None for picture in json.loads(hashes)], hashes)
    if alike := [leader for leader in leaders if leader.readable == post.readable]:
        copies = are_copies(post.levels, np.array([leader.levels for leader in alike]))
        if copies.any():
            return alike[copies.argmax()].hashes
    leaders.append(post)
    return hashes
