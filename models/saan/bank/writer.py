"""Changing a bank. Each change is one transaction and one revision, so a kill leaves whole entries only."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from more_itertools import flatten

from saan.bank.entries import COLUMNS, Entry
from saan.bank.store import Bank
from saan.content.links import page_of
from saan.errors import SaanError

# A change rewrites the shards that it touches, so this bounds its time and memory.
SHARD_ITEMS = 2**16


class BankWriter(Bank):
    """Its methods that write belong in a `changing` block."""

    @contextmanager
    def changing(self) -> Iterator[None]:
        self._changed_shards = set[tuple[str, str, int]]()
        self.revision += 1
        with self.database as database:
            database.execute("UPDATE about SET revision = ?, token = ?", (self.revision, uuid.uuid4().hex))
            yield
            shards = [(*shard, self.revision, uuid.uuid4().hex[:12]) for shard in self._changed_shards]
            database.executemany("INSERT INTO shards VALUES (?, ?, ?, ?, ?)", shards)

    def put_picture(self, picture: str, jpeg: bytes, pdq: str | None) -> None:
        self.database.execute("INSERT OR IGNORE INTO pictures VALUES (?, ?, ?)", (picture, pdq, jpeg))

    def put_frame(self, video: str, picture: str, may_be_bumper: bool) -> None:
        self.database.execute(
            "INSERT OR IGNORE INTO frames VALUES (?, ?, ?)", (video, picture, may_be_bumper)
        )

    def put_item(self, signal: str, key: bytes, indexed: bytes, details: bytes | None) -> int:
        values = (signal, key, indexed, details)
        return self.database.execute("INSERT INTO items VALUES (NULL, ?, ?, ?, ?)", values).lastrowid or 0

    def put_entry(self, entry: Entry, items: Iterable[int] = ()) -> Entry:
        """Returns it with its number, and with a name if it had none."""
        name = (entry.name or self._free_name(entry.id)) if entry.label else None
        values = [
            *replace(entry, name=name, number=None).as_row(),
            entry.url and page_of(entry.url),
            self.revision,
        ]
        names, marks = ", ".join([*COLUMNS, "checked_page", "since"]), ", ".join("?" * len(values))
        number = self.database.execute(f"INSERT INTO entries ({names}) VALUES ({marks})", values).lastrowid
        entry = replace(entry, name=name, number=number)
        stills = {*entry.pictures, *flatten(map(self.frames, entry.pictures))}
        pictures = [(picture, number) for picture in stills if entry.label]
        self.database.executemany("INSERT INTO entry_pictures VALUES (?, ?)", pictures)
        self.link(entry, items)
        return entry

    def link(self, entry: Entry, items: Iterable[int]) -> None:
        for item in items:
            self._note_if_unused(item, entry.side)
            self.database.execute("INSERT OR IGNORE INTO entry_items VALUES (?, ?)", (item, entry.number))

    def items_of(self, entry: Entry) -> list[int]:
        rows = self.database.execute("SELECT item FROM entry_items WHERE entry = ?", (entry.number,))
        return [item for (item,) in rows]

    def end(self, entry: Entry) -> None:
        self.database.execute("UPDATE entries SET until = ? WHERE number = ?", (self.revision, entry.number))
        for item in self.items_of(entry):
            self._note_if_unused(item, entry.side)

    def remove(self, names: Sequence[str]) -> int:
        """Removes all of these entries or, if one is unknown, none."""
        with self.changing():
            for name in dict.fromkeys(names):
                if not (entry := self.entry(name)):
                    raise SaanError(f"The bank {self.folder} has no entry {name!r}. Nothing was removed.")
                self.end(entry)
                self.put_entry(removal_mark(replace(entry, added_at=datetime.now(UTC))))
        return len(set(names))

    def forget_signal(self, signal: str, version: int) -> None:
        """Drops what another version of it stored."""
        self.database.execute(
            "DELETE FROM entry_items WHERE item IN (SELECT number FROM items WHERE signal = ?)", (signal,)
        )
        for table in ("items", "shards"):
            self.database.execute(f"DELETE FROM {table} WHERE signal = ?", (signal,))
        self.database.execute("INSERT OR REPLACE INTO signals VALUES (?, ?, 0)", (signal, version))

    def note_described(self, signal: str, last_entry: int | None) -> None:
        self.database.execute("UPDATE signals SET described = ? WHERE name = ?", (last_entry, signal))

    def purge(self) -> None:
        """Deletes the entries that have ended, and what only they used. Nobody may be reading."""
        ended = "SELECT number FROM entries WHERE until IS NOT NULL"
        with self.database as database:
            pictures = database.execute(
                "SELECT value, number FROM entries, json_each(pictures) WHERE until IS NOT NULL"
            ).fetchall()
            frames = [(frame, entry) for video, entry in pictures for frame in self.frames(video)]
            pictures += frames
            items = database.execute(f"SELECT item FROM entry_items WHERE entry IN ({ended})").fetchall()
            database.executemany("DELETE FROM entry_pictures WHERE picture = ? AND entry = ?", pictures)
            database.execute(f"DELETE FROM entry_items WHERE entry IN ({ended})")
            database.execute("DELETE FROM entries WHERE until IS NOT NULL")
            database.executemany(
                "DELETE FROM pictures WHERE hash = ? "
                "AND NOT EXISTS (SELECT 1 FROM entry_pictures WHERE picture = hash)",
                [(picture,) for picture, _ in pictures],
            )
            database.executemany(
                "DELETE FROM frames WHERE video = ? "
                "AND NOT EXISTS (SELECT 1 FROM pictures WHERE hash = video)",
                [(picture,) for picture, _ in pictures],
            )
            database.executemany(
                "DELETE FROM items WHERE number = ? "
                "AND NOT EXISTS (SELECT 1 FROM entry_items WHERE item = number)",
                items,
            )
            database.execute("""DELETE FROM shards WHERE (signal, side, place, since) NOT IN
                (SELECT signal, side, place, max(since) FROM shards GROUP BY 1, 2, 3)""")

    def _note_if_unused(self, item: int, side: str) -> None:
        """An item is in a side's index for as long as an entry of that side has it."""
        query = f"SELECT signal FROM items WHERE number = ? AND NOT {self.has_entry_on(side)}"
        if signal := self._value(query, item):
            self._changed_shards.add((signal, side, item // SHARD_ITEMS))

    def _free_name(self, entry_id: str) -> str:
        if not self.entry(entry_id):
            return entry_id
        number = max(
            self._value(
                "SELECT count(*) FROM entries WHERE id = ? AND until IS NULL AND name IS NOT NULL", entry_id
            )
            + 1,
            2,
        )
        while self.entry(f"{entry_id}~{number}"):
            number += 1
        return f"{entry_id}~{number}"


def removal_mark(entry: Entry) -> Entry:
    """Enough to know the post again, and none of its content."""
    kept = ("pictures", "unread_pictures", "pdq", "origin", "date", "post_key", "added_at")
    return Entry(entry.id, None, entry.claim, **{name: getattr(entry, name) for name in kept})
