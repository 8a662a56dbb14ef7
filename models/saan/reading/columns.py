"""The roles that a file's columns play, and the post that a row's values make."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from more_itertools import always_iterable

from saan.content.pictures.values import picture_sources
from saan.errors import RowError
from saan.reading.cells import as_count, as_strings, as_stripped, as_text, as_words
from saan.reading.fields import top_column, value_at
from saan.reading.formats.json_values import from_json_text
from saan.reading.platforms.catalogue import PLATFORMS
from saan.reading.posts import NO_CONTENT, Check, Post
from saan.reading.times import LAST_SECOND, as_time

ROLES = ("id", "text", "image", "label", "event", "reach", "url", "link", "time")
_CHECK_ROLES = ("date", "publisher", "title", "rating")
_NO_CHECK = Check()


@dataclass(frozen=True)
class Columns:
    """Where the user says that a file has its posts. None finds the usual; "none" says that there is none."""

    id: str | None = None
    text: str | Sequence[str] | None = None
    image: str | Sequence[str] | None = None
    label: str | None = None
    event: str | None = None
    # Read only when it is named, or from a platform's export.
    reach: str | None = None
    url: str | None = None
    link: str | None = None
    time: str | None = None
    platform: str | None = None
    # Of a text file that is not Unicode.
    encoding: str | None = None

    def named(self, role: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(always_iterable(getattr(self, role, None) or None)))


@dataclass(frozen=True)
class Roles:
    """Where one file has its posts. The platform fills each role that is not in `names`."""

    # The columns, or dotted names, of each role.
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    platform: str | None = None
    # For `time` and `date`: whether 03/04/2027 is in April, where the column's other dates show that.
    day_first: Mapping[str, bool | None] = field(default_factory=dict)

    def only(self, *roles: str) -> "Roles":
        names = {role: found for role, found in self.names.items() if role in roles}
        needs_platform = any(role not in names for role in roles)
        return replace(self, names=names, platform=self.platform if needs_platform else None)

    def columns(self, available: Collection[str]) -> list[str]:
        """Those of a file's columns that these roles read."""
        tops = [top_column(name, available) for names in self.names.values() for name in names]
        if self.platform:
            tops += [name for name in available if name.partition(".")[0] in PLATFORMS[self.platform].fields]
        return list(dict.fromkeys(top for top in tops if top is not None))

    def picture_columns(self, available: Collection[str]) -> list[str]:
        """The columns that lose their bytes on the way to the output."""
        return Roles({"image": self.names.get("image") or ("image",)}).columns(available)

    def post(self, row: Mapping[str, Any], base: str = "") -> Post:
        values = PLATFORMS[self.platform].read(row) if self.platform else {}
        values |= {role: value_at(row, names[0]) if names else None for role, names in self.names.items()}
        cells = [value_at(row, name) for name in self.names.get("image", ())[1:]]
        pictures = picture_sources([from_json_text(cell) for cell in (values.get("image"), *cells)])
        text, error = None, None
        try:
            text = self._text(row) if "text" in self.names else values.get("text")
        except RowError as refusal:
            error = refusal.detached()
        links = as_strings(values.get("link"))
        if self.platform and not (text or pictures or links or error):
            error = RowError(NO_CONTENT)
        return Post(
            text=text,
            pictures=tuple(dict.fromkeys(pictures)) if cells else pictures,
            base=base,
            id=as_text(values.get("id")),
            label=as_text(values.get("label")),
            event=as_stripped(values.get("event")),
            reach=as_count(values.get("reach")),
            url=as_text(values.get("url")),
            error=error,
            links=links,
            pdq=as_strings(values.get("pdq")),
            check=_NO_CHECK
            if values.keys().isdisjoint(_CHECK_ROLES)
            else _check(values, self.day_first.get("date")),
            time=as_time(values.get("time"), day_first=self.day_first.get("time")),
        )

    def _text(self, row: Mapping[str, Any]) -> str | None:
        texts = [as_words(value_at(row, name), " " if "." in name else "") for name in self.names["text"]]
        return texts[0] if len(texts) == 1 else "\n".join(filter(None, texts)) or None


def _check(values: Mapping[str, Any], day_first: bool | None) -> Check:
    return Check(
        date=as_time(values.get("date"), LAST_SECOND, day_first),
        publisher=as_stripped(values.get("publisher")),
        title=as_stripped(values.get("title")),
        rating=as_stripped(values.get("rating")),
    )
