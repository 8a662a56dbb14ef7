"""A bank of checked posts and claims. Each change is one transaction, so a kill leaves whole entries only."""

import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from saan.bank.file import connect, free_name, reporting_errors
from saan.config import Backbone
from saan.errors import SaanError


class Entry(NamedTuple):
    # What outputs call it: its id, or `id~2` if another entry had that id first.
    name: str
    id: str
    label: str
    text: str | None
    url: str | None
    # The name of the file that it came from.
    source: str | None
    claim: bytes
    # The hashes of its pictures.
    pictures: tuple[str, ...] = ()


class KnownPicture(NamedTuple):
    hash: str
    jpeg: bytes
    # None for a picture from a bank of format 1.
    landmarks: bytes | None
    mirrored_landmarks: bytes | None


class KnownClaim(NamedTuple):
    claim: bytes
    embedding: bytes
    terms: bytes


class Shown(NamedTuple):
    """What a reviewer sees of an entry. `picture` is a JPEG."""

    text: str | None
    picture: bytes | None
    label: str
    url: str | None


@dataclass(frozen=True)
class Bank:
    folder: Path
    database: sqlite3.Connection

    @property
    def revision(self) -> str:
        """Changes whenever the entries do."""
        return self.database.execute("SELECT revision FROM about").fetchone()[0]

    @property
    def clip(self) -> Backbone:
        """The picture tower that gave its pictures' embeddings."""
        try:
            return Backbone.model_validate_json(self.database.execute("SELECT clip FROM about").fetchone()[0])
        except ValidationError as error:
            raise SaanError(f"The bank {self.folder} is damaged: it names no picture encoder.") from error

    def entries(self) -> Iterator[Entry]:
        """The oldest first, here and in the other lists of entries."""
        return self._entries("1")

    def entries_of_claim(self, claim: bytes) -> Iterator[Entry]:
        return self._entries("claim = ?", claim)

    def entries_of_picture(self, picture: str) -> Iterator[Entry]:
        return self._entries("name IN (SELECT name FROM showings WHERE picture = ?)", picture)

    def namesakes(self, entry: Entry) -> Iterator[Entry]:
        """The entries with this one's id and claim."""
        return self._entries("id = ? AND claim = ?", entry.id, entry.claim)

    def entries_without_known_claim(self) -> Iterator[Entry]:
        return self._entries("text IS NOT NULL AND claim NOT IN (SELECT claim FROM claims)")

    def shown(self, name: str) -> Shown | None:
        """The entry that a `match_id` or a `claim_match_id` names, with its first picture."""
        for entry in self._entries("name = ?", name):
            picture = self.picture(entry.pictures[0]) if entry.pictures else None
            return Shown(entry.text, picture.jpeg if picture else None, entry.label, entry.url)
        return None

    def picture(self, picture: str) -> KnownPicture | None:
        row = self.database.execute("SELECT * FROM pictures WHERE hash = ?", (picture,)).fetchone()
        return row and KnownPicture(*row)

    def picture_embeddings(self) -> list[tuple[str, bytes]]:
        return self.database.execute("SELECT hash, embedding FROM picture_embeddings").fetchall()

    def claims(self) -> list[KnownClaim]:
        return list(map(KnownClaim._make, self.database.execute("SELECT * FROM claims")))

    def has_claim(self, claim: bytes) -> bool:
        return self._has("claims", "claim", claim)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One transaction, for the `put` and `drop` methods."""
        with self.database:
            self.database.execute("UPDATE about SET revision = ?", (uuid.uuid4().hex,))
            yield

    def put_picture(self, picture: KnownPicture, embedding: bytes) -> None:
        self.database.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?, ?, ?)", picture)
        self.database.execute(
            "INSERT OR REPLACE INTO picture_embeddings VALUES (?, ?)", (picture.hash, embedding)
        )

    def put_claims(self, claims: Iterable[KnownClaim]) -> None:
        self.database.executemany("INSERT OR REPLACE INTO claims VALUES (?, ?, ?)", claims)

    def put_entry(self, entry: Entry) -> str:
        """Returns its name, which is chosen here if it has none."""
        name = entry.name or free_name(self.database, entry.id)
        values = (name, entry.id, entry.label, entry.text, entry.url, entry.source, entry.claim)
        self.database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        showings = [(name, place, picture) for place, picture in enumerate(entry.pictures, 1)]
        self.database.executemany("INSERT INTO showings VALUES (?, ?, ?)", showings)
        return name

    def drop_entry(self, entry: Entry) -> None:
        for table in ("entries", "showings"):
            self.database.execute(f"DELETE FROM {table} WHERE name = ?", (entry.name,))

    def drop_unused(self, dropped: Iterable[Entry]) -> None:
        """The pictures and claims of these entries that no other entry has."""
        for entry in dropped:
            if not self._has("entries", "claim", entry.claim):
                self.database.execute("DELETE FROM claims WHERE claim = ?", (entry.claim,))
            for picture in entry.pictures:
                if not self._has("showings", "picture", picture):
                    for table in ("pictures", "picture_embeddings"):
                        self.database.execute(f"DELETE FROM {table} WHERE hash = ?", (picture,))

    def remove(self, names: Sequence[str]) -> int:
        """Removes all of these entries or, if one is unknown, none."""
        with self.changing():
            entries = []
            for name in dict.fromkeys(names):
                if not (entry := next(self._entries("name = ?", name), None)):
                    raise SaanError(f"The bank {self.folder} has no entry {name!r}. Nothing was removed.")
                entries.append(entry)
                self.drop_entry(entry)
            self.drop_unused(entries)
        return len(entries)

    def _has(self, table: str, column: str, value: object) -> bool:
        return bool(self.database.execute(f"SELECT 1 FROM {table} WHERE {column} = ?", (value,)).fetchone())

    def _entries(self, condition: str, *values: object) -> Iterator[Entry]:
        rows = self.database.execute(f"SELECT * FROM entries WHERE {condition} ORDER BY rowid", values)
        for row in rows.fetchall():
            entry = Entry(*row)
            shown = self.database.execute(
                "SELECT picture FROM showings WHERE name = ? ORDER BY place", (entry.name,)
            )
            yield entry._replace(pictures=tuple(picture for (picture,) in shown))


@contextmanager
def open_bank(folder: Path, *, writing: bool = False) -> Iterator[Bank]:
    with reporting_errors(folder), closing(connect(folder, writing=writing)) as database:
        yield Bank(folder, database)
