"""A bank's SQLite file: its tables, its locks and its errors.

Rows are never changed under a scan. An entry stands from the revision `since` to the revision `until`, a scan
reads one revision, and what has ended is deleted only when no scan is reading.
"""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from saan.bank.entries import COLUMNS
from saan.errors import SaanError
from saan.outputs import replacing

FORMAT_VERSION = 3
FILE = "bank.sqlite"
_READERS = ".readers"
_TABLES = f"""
    CREATE TABLE about (format_version, clip, revision INTEGER, token, upgraded_from);
    CREATE TABLE entries (
        {", ".join(name for name in COLUMNS if name != "number")}, checked_page,
        since INTEGER, until INTEGER, number INTEGER PRIMARY KEY AUTOINCREMENT
    );
    CREATE INDEX entries_of_name ON entries (name);
    CREATE INDEX entries_of_id ON entries (id, claim);
    CREATE INDEX entries_of_check ON entries (checked_page) WHERE checked_page IS NOT NULL;
    CREATE INDEX entries_of_story ON entries (story) WHERE story IS NOT NULL;
    CREATE INDEX ended_entries ON entries (until) WHERE until IS NOT NULL;
    CREATE TABLE pictures (hash TEXT PRIMARY KEY, pdq TEXT, jpeg BLOB);
    -- A video's first frame is stored as the picture with the video's hash.
    CREATE TABLE frames (video TEXT, picture TEXT, may_be_bumper, PRIMARY KEY (video, picture)) WITHOUT ROWID;
    CREATE INDEX videos_of_frame ON frames (picture);
    CREATE TABLE entry_pictures (picture TEXT, entry INTEGER, PRIMARY KEY (picture, entry)) WITHOUT ROWID;
    -- What a signal stores of one part, however many entries have it.
    CREATE TABLE items (
        number INTEGER PRIMARY KEY AUTOINCREMENT, signal TEXT, key BLOB, indexed BLOB, details BLOB,
        UNIQUE (signal, key)
    );
    CREATE TABLE entry_items (item INTEGER, entry INTEGER, PRIMARY KEY (item, entry)) WITHOUT ROWID;
    CREATE INDEX items_of_entry ON entry_items (entry);
    -- `described` is the last entry that this version has described, and null once it has them all.
    CREATE TABLE signals (name TEXT PRIMARY KEY, version INTEGER, described INTEGER);
    -- A new token whenever the items of a shard change.
    CREATE TABLE shards (signal, side, place, since, token, PRIMARY KEY (signal, side, place, since));
"""


@contextmanager
def creating(path: Path, clip: str, upgraded_from: str | None = None) -> Iterator[sqlite3.Connection]:
    """An empty bank, which appears at the path only when the block has ended."""
    with replacing(path) as partial:
        partial.unlink(missing_ok=True)
        with closing(sqlite3.connect(partial)) as database, database:
            database.executescript(f"PRAGMA journal_mode = OFF; {_TABLES}")
            about = (FORMAT_VERSION, clip, uuid.uuid4().hex, upgraded_from)
            database.execute("INSERT INTO about VALUES (?, ?, 0, ?, ?)", about)
            yield database


def connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=60, check_same_thread=False))


def format_of(folder: Path) -> int:
    if not (folder / FILE).is_file():
        raise SaanError(f"{folder} is not a bank. `saan bank add` makes one.")
    with connect(folder / FILE) as database:
        (version,) = database.execute("SELECT max(format_version) FROM about").fetchone()
    if version not in range(1, FORMAT_VERSION + 1):
        raise SaanError(
            f"The bank {folder} has format {version}, and this saan reads up to {FORMAT_VERSION}. "
            "Upgrade saan."
        )
    return version


@contextmanager
def reading_lock(folder: Path) -> Iterator[None]:
    """Any number of processes hold it at once. SQLite's locks need no right to write."""
    try:
        readers = connect(folder / _READERS)
    except sqlite3.OperationalError:  # The folder is read-only, and was copied without this file.
        yield
        return
    with readers as database:
        database.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
        yield


@contextmanager
def without_readers(folder: Path) -> Iterator[bool]:
    """Whether nobody is reading. If so, nobody starts to until the block has ended."""
    with closing(sqlite3.connect(folder / _READERS, timeout=0)) as database:
        try:
            database.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            yield False
        else:
            yield True


@contextmanager
def reporting_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such" in str(error):
            raise SaanError(f"The bank {folder} is damaged: {error}.") from error
        is_full = code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
        advice = " Is its disk full? What the bank held is intact." if is_full else ""
        raise SaanError(f"Cannot use {folder / FILE}: {error}.{advice}") from error


@contextmanager
def reporting_full_disk(folder: Path) -> Iterator[None]:
    """A failed write names no file."""
    try:
        yield
    except OSError as error:
        raise SaanError(
            f"Cannot write in {folder}: {error.strerror}. What the bank held is intact."
        ) from error
