"""What a bank holds of one checked post or claim, and its row in the database."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, Self

LONG_AGO = datetime.min.replace(tzinfo=UTC)
_LISTS = ("pictures", "links", "pdq")
_TIMES = ("date", "added_at")


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    # "fake", "misleading" or "real". None marks a post that was removed or whose decision was withdrawn.
    label: str | None
    claim: bytes
    text: str | None = None
    # What outputs call it: its id, or `id~2` if another entry had that id first.
    name: str | None = None
    # Where its fact check is published.
    url: str | None = None
    # The name of the file that it came from.
    source: str | None = None
    # The hashes of its pictures' files, and how many others could not be read.
    pictures: tuple[str, ...] = ()
    unread_pictures: int = 0
    links: tuple[str, ...] = ()
    pdq: tuple[str, ...] = ()
    # The fields of a `Check`.
    origin: str = "row"
    date: datetime | None = None
    publisher: str | None = None
    title: str | None = None
    rating: str | None = None
    post_key: str | None = None
    story: str | None = None
    # None for one from a bank of format 1 or 2.
    added_at: datetime | None = None
    # Given when it is stored.
    number: int | None = None

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        values = dict(zip(COLUMNS, row, strict=True))
        values |= {name: tuple(json.loads(values[name] or "[]")) for name in _LISTS}
        values |= {name: values[name] and datetime.fromisoformat(values[name]) for name in _TIMES}
        return cls(**values)

    def as_row(self) -> list[Any]:
        values = {name: getattr(self, name) for name in COLUMNS}
        values |= {name: json.dumps(values[name]) if values[name] else None for name in _LISTS}
        values |= {name: values[name] and values[name].isoformat() for name in _TIMES}
        return list(values.values())

    @property
    def time(self) -> datetime:
        """When its verdict was given or, failing that, when the bank first had it."""
        return self.date or self.added_at or LONG_AGO

    @property
    def side(self) -> str:
        return "real" if self.label == "real" else "fake"


COLUMNS = [field.name for field in fields(Entry)]
# Each is indexed and searched alone, so that real entries never take a fake one's place on a shortlist.
SIDES = ("fake", "real")
