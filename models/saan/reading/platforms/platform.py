"""What a platform's reader gives, and the means to walk its rows.

A row may come from JSON, from a CSV with dotted names and JSON text in its cells, or back from a scored file.
So any field may be missing, null or of another type.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from more_itertools import collapse

from saan.reading.cells import as_count, as_text
from saan.reading.fields import value_at
from saan.reading.formats.json_values import from_json_text

Row = Mapping[str, Any]


@dataclass
class Content:
    """The words, pictures and links of a post, and of what it reposts, quotes or previews."""

    texts: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)

    def add(self, other: "Content") -> None:
        self.texts += other.texts
        self.pictures += other.pictures
        self.links += other.links

    def values(self) -> dict[str, Any]:
        """By role. A post often repeats the title of the page that it shares, which then counts once."""
        texts: list[str] = []
        for text in map(str.strip, self.texts):
            if text and not any(text.casefold() in earlier.casefold() for earlier in texts):
                texts.append(text)
        return {
            "text": "\n".join(texts) or None,
            "image": list(dict.fromkeys(self.pictures)),
            "link": list(dict.fromkeys(self.links)),
        }


@dataclass(frozen=True)
class Platform:
    # A file is this platform's if it has all the dotted names of one of these.
    marks: tuple[tuple[str, ...], ...]
    # The top-level fields that `read` uses.
    fields: tuple[str, ...]
    # Of those, the ones that hold a post's words.
    text_fields: tuple[str, ...]
    # Dotted names of pictures. A file without such pictures lacks them, so naming one is never a mistake.
    picture_names: tuple[str, ...]
    # A row's values by role: id, text, image, link, time and reach.
    read: Callable[[Row], dict[str, Any]]


def strings(node: Any, name: str) -> list[str]:
    """Every string at the dotted name, through any lists."""
    found = collapse([value_at(node, name)], base_type=dict)
    return [text for value in found if not isinstance(value, dict) and (text := as_text(value))]


def first(node: Any, *names: str) -> list[str]:
    """The first string at any of these names, as a list of one or none."""
    return next((found[:1] for name in names if (found := strings(node, name))), [])


def scalar(node: Any, *names: str) -> str | None:
    return next(iter(first(node, *names)), None)


def objects(node: Any, name: str) -> Iterator[Row]:
    found = map(from_json_text, collapse([from_json_text(value_at(node, name))], base_type=dict))
    return (value for value in found if isinstance(value, dict) and any(value.values()))


def total(node: Any, names: Iterable[str]) -> float | None:
    counts = [
        count for name in names for text in strings(node, name) if (count := as_count(text)) is not None
    ]
    return sum(counts) if counts else None
