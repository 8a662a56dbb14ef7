"""A bank's one SQLite file: its tables, and how that of an earlier format becomes today's."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from saan.config import Backbone
from saan.errors import SaanError
from saan.outputs import replacing

FORMAT_VERSION = 2
_FILE = "bank.sqlite"
_TABLES = (
    "CREATE TABLE about (format_version, clip, revision)",
    # `name` is the id, with a suffix where an earlier entry has that id. Later entries have higher rowids.
    """CREATE TABLE entries (
        name TEXT UNIQUE, id TEXT, label TEXT, text TEXT, url TEXT, source TEXT, claim BLOB
    )""",
    "CREATE INDEX entries_of_id ON entries (id, claim)",
    "CREATE INDEX entries_of_claim ON entries (claim)",
    "CREATE TABLE showings (name TEXT, place INTEGER, picture TEXT, PRIMARY KEY (name, place))",
    "CREATE INDEX showings_of_picture ON showings (picture)",
    "CREATE TABLE pictures (hash TEXT PRIMARY KEY, jpeg BLOB, landmarks BLOB, mirrored_landmarks BLOB)",
    # Apart from the large blobs, since every scan reads all of these.
    "CREATE TABLE picture_embeddings (hash TEXT PRIMARY KEY, embedding BLOB)",
    "CREATE TABLE claims (claim BLOB PRIMARY KEY, embedding BLOB, terms BLOB)",
)
# Format 1 kept ten views of a picture, the plain one first: each CLIP's values and then 512 of a ResNet's.
_FORMAT_1_EMBEDDING = "substr(descriptors, 1, length(descriptors) / 10 - 512)"
_FORMAT_1_TEXT_KEPT = 2000


def create(folder: Path, clip: Backbone) -> None:
    """Makes an empty bank, unless there is one."""
    if (folder / _FILE).exists():
        return
    with replacing(folder / _FILE) as partial:
        partial.unlink(missing_ok=True)
        with closing(sqlite3.connect(partial)) as database, database:
            for statement in _TABLES:
                database.execute(statement)
            database.execute("INSERT INTO about VALUES (?, ?, '')", (FORMAT_VERSION, clip.model_dump_json()))


def connect(folder: Path, *, writing: bool) -> sqlite3.Connection:
    """A bank of format 1 is upgraded in its file if `writing`, and else in a temporary copy."""
    if not (folder / _FILE).is_file():
        raise SaanError(f"{folder} is not a bank. `saan bank add` makes one.")
    database = sqlite3.connect(folder / _FILE, timeout=60, check_same_thread=False)
    version = _version(database)
    if version not in (1, FORMAT_VERSION):
        raise SaanError(
            f"The bank {folder} has format {version}, and this saan reads up to {FORMAT_VERSION}. "
            "Upgrade saan."
        )
    if version == 1 and not writing:
        with closing(database) as original:
            database = sqlite3.connect("", check_same_thread=False)
            original.backup(database)
    if version == 1:
        with database:
            database.execute("BEGIN IMMEDIATE")
            if _version(database) == 1:  # Another command may have been first.
                _upgrade(database)
    return database


@contextmanager
def reporting_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise SaanError(f"The bank {folder} is damaged or cannot be used: {error}.") from error


def free_name(database: sqlite3.Connection, entry_id: str) -> str:
    if not _is_taken(database, entry_id):
        return entry_id
    (namesakes,) = database.execute("SELECT count(*) FROM entries WHERE id = ?", (entry_id,)).fetchone()
    number = max(namesakes + 1, 2)
    while _is_taken(database, f"{entry_id}~{number}"):
        number += 1
    return f"{entry_id}~{number}"


def _is_taken(database: sqlite3.Connection, name: str) -> bool:
    return database.execute("SELECT 1 FROM entries WHERE name = ?", (name,)).fetchone() is not None


def _version(database: sqlite3.Connection) -> object:
    (version,) = database.execute("SELECT max(format_version) FROM about").fetchone()
    return version


def _upgrade(database: sqlite3.Connection) -> None:
    from saan.content.text import claim_of

    encoders, revision = database.execute("SELECT encoders, revision FROM about").fetchone()
    entries = database.execute(
        "SELECT id, label, text, picture, claim FROM entries ORDER BY rowid"
    ).fetchall()
    database.execute("ALTER TABLE pictures RENAME TO old_pictures")
    for table in ("about", "entries", "sketches"):
        database.execute(f"DROP TABLE {table}")
    for statement in _TABLES:
        database.execute(statement)
    clip = json.dumps(json.loads(encoders)["clip"])
    database.execute("INSERT INTO about VALUES (?, ?, ?)", (FORMAT_VERSION, clip, revision))
    database.execute("INSERT INTO pictures (hash, jpeg) SELECT hash, thumbnail FROM old_pictures")
    database.execute(f"INSERT INTO picture_embeddings SELECT hash, {_FORMAT_1_EMBEDDING} FROM old_pictures")
    database.execute("DROP TABLE old_pictures")
    for entry_id, label, text, picture, old_claim in entries:
        name = free_name(database, entry_id)
        claim = claim_of(text) if len(text or "") < _FORMAT_1_TEXT_KEPT else old_claim
        database.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?, NULL, NULL, ?)", (name, entry_id, label, text, claim)
        )
        database.execute("INSERT INTO showings VALUES (?, 1, ?)", (name, picture))
