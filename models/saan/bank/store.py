"""Reading a bank as it stood at one revision."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from saan.bank.entries import COLUMNS, Entry
from saan.config import Backbone
from saan.errors import SaanError

# Short reads, since a change waits for each.
_PAGE_ROWS = 1000


class Item(NamedTuple):
    """What a signal stores of a part to shortlist it. The bank has its larger `details` too."""

    number: int
    key: bytes
    indexed: bytes


@dataclass
class Bank:
    # Where its index lies.
    folder: Path
    database: sqlite3.Connection
    revision: int

    @property
    def stands(self) -> str:
        """SQL that holds for the entries of this revision."""
        return f"since <= {self.revision} AND (until IS NULL OR until > {self.revision})"

    def has_entry_on(self, side: str) -> str:
        """SQL that holds for the items that an entry of this side has."""
        return f"""EXISTS (
            SELECT 1 FROM entry_items JOIN entries ON entries.number = entry
            WHERE item = items.number AND label {"=" if side == "real" else "!="} 'real' AND {self.stands}
        )"""

    @property
    def token(self) -> str:
        """Changes whenever the entries do, and differs from bank to bank."""
        return self.database.execute("SELECT token FROM about").fetchone()[0]

    @cached_property
    def clip(self) -> Backbone:
        """The picture tower that gave its pictures' embeddings."""
        try:
            return Backbone.model_validate_json(self.database.execute("SELECT clip FROM about").fetchone()[0])
        except ValidationError as error:
            raise SaanError(f"The bank {self.folder} is damaged: it names no picture encoder.") from error

    def entries(self, after: int = 0) -> Iterator[Entry]:
        """The oldest first."""
        while page := self._entries("number > ? AND label IS NOT NULL", after, limit=_PAGE_ROWS):
            yield from page
            after = page[-1].number or 0

    def count(self) -> int:
        return self._value(f"SELECT count(label) FROM entries WHERE {self.stands}")

    def entry(self, name: str) -> Entry | None:
        return next(iter(self._entries("name = ?", name)), None)

    def namesakes(self, entry: Entry) -> list[Entry]:
        """The entries with this one's id and claim, and the marks of those that were removed."""
        return self._entries("id = ? AND claim = ?", entry.id, entry.claim)

    def entries_of(self, item: int) -> list[Entry]:
        return self._entries("number IN (SELECT entry FROM entry_items WHERE item = ?)", item)

    def decided_stories(self) -> list[str]:
        query = f"SELECT DISTINCT story FROM entries WHERE story IS NOT NULL AND {self.stands}"
        return [story for (story,) in self.database.execute(query)]

    def entries_of_story(self, story: str) -> list[Entry]:
        return self._entries("story = ?", story)

    def is_fact_check(self, page: str) -> bool:
        return bool(self._entries("checked_page = ?", page, limit=1))

    def jpeg(self, picture: str) -> bytes | None:
        """The stored copy of the picture with this hash."""
        return self._value("SELECT jpeg FROM pictures WHERE hash = ?", picture)

    def frames(self, video: str) -> list[str]:
        """The hashes of a video's stored frames, less the first. A picture has none."""
        rows = self.database.execute("SELECT picture FROM frames WHERE video = ?", (video,))
        return [picture for (picture,) in rows if picture != video]

    def is_frame(self, picture: str) -> bool:
        return bool(self._value("SELECT count(*) FROM frames WHERE picture = ?", picture))

    def may_be_bumper(self, picture: str) -> bool:
        return bool(self._value("SELECT min(may_be_bumper) FROM frames WHERE picture = ?", picture))

    def pdq(self, picture: str) -> str | None:
        """Empty for a picture of too little detail, and None for one from a bank of format 1 or 2."""
        return self._value("SELECT pdq FROM pictures WHERE hash = ?", picture)

    def item_number(self, signal: str, key: bytes) -> int | None:
        return self._value("SELECT number FROM items WHERE signal = ? AND key = ?", signal, key)

    def items(self, numbers: Sequence[int]) -> list[Item]:
        query = """SELECT number, items.key, indexed FROM json_each(?) AS wanted
            CROSS JOIN items ON number = wanted.value ORDER BY wanted.key"""
        return [Item(*row) for row in self.database.execute(query, (json.dumps(list(map(int, numbers))),))]

    def details(self, item: int) -> bytes | None:
        return self._value("SELECT details FROM items WHERE number = ?", item)

    def items_of_fakes(self, signal: str) -> Iterator[tuple[bytes, bytes, str, str | None]]:
        """The key and the indexed bytes of each, with the name and the text of one of its entries."""
        query = f"""SELECT items.number, key, indexed, name, text FROM items
            CROSS JOIN entry_items ON item = items.number CROSS JOIN entries ON entries.number = entry
            WHERE items.number > ? AND +signal = ? AND label != 'real' AND {self.stands}
            GROUP BY items.number ORDER BY items.number LIMIT {_PAGE_ROWS}"""
        after = 0
        while page := self.database.execute(query, (after, signal)).fetchall():
            yield from (row[1:] for row in page)
            after = page[-1][0]

    def indexed(self, numbers: Sequence[int]) -> list[bytes]:
        return [self._value("SELECT indexed FROM items WHERE number = ?", number) for number in numbers]

    def signal_state(self, signal: str) -> tuple[int, int | None]:
        """Its version in this bank, and the last entry that it described, or None once it has them all."""
        rows = self.database.execute(
            "SELECT version, described FROM signals WHERE name = ?", (signal,)
        ).fetchall()
        return rows[0] if rows else (0, 0)

    def _value(self, query: str, *values: object) -> Any:
        rows = self.database.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    def _entries(self, condition: str, *values: object, limit: int = -1) -> list[Entry]:
        query = (
            f"SELECT {', '.join(COLUMNS)} FROM entries WHERE {condition} AND {self.stands} ORDER BY number"
        )
        return list(map(Entry.from_row, self.database.execute(f"{query} LIMIT {limit}", values)))
