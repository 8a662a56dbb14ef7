"""The roles that a file's columns play, and the post that a row's values make."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from saan.content.pictures.values import picture_sources
from saan.errors import RowError
from saan.reading.fields import value_at
from saan.reading.formats.json_values import from_json_text
from saan.reading.posts import Check, Post
from saan.reading.times import LAST_SECOND, as_time


@dataclass(frozen=True)
class Columns:
    """Column names chosen by the user. None finds the usual name; "none" says that there is none."""

    id: str | None = None
    text: str | None = None
    image: str | None = None
    label: str | None = None
    event: str | None = None
    # Read only when it is named.
    reach: str | None = None
    url: str | None = None
    link: str | None = None


def make_post(row: Mapping[str, Any], roles: Mapping[str, str], base: str) -> Post:
    values = {role: value_at(row, name) for role, name in roles.items()}
    text, error = None, None
    try:
        text = _words(values.get("text"), " " if "." in roles.get("text", "") else "")
    except RowError as refusal:
        error = refusal.detached()
    return Post(
        text=text,
        pictures=picture_sources(from_json_text(values.get("image"))),
        base=base,
        id=_as_text(values.get("id")),
        label=_as_text(values.get("label")),
        event=_stripped(values.get("event")),
        reach=_as_count(values.get("reach")),
        url=_as_text(values.get("url")),
        error=error,
        links=_listed(values.get("link")),
        pdq=_listed(values.get("pdq")),
        check=Check(
            date=as_time(values.get("date"), LAST_SECOND),
            publisher=_stripped(values.get("publisher")),
            title=_stripped(values.get("title")),
            rating=_stripped(values.get("rating")),
        ),
    )


def _listed(value: Any) -> tuple[str, ...]:
    """Links or hashes, which hold no spaces: as a list, as JSON text, or as pandas writes a list."""
    if isinstance(value := from_json_text(value), list):
        return tuple(found for item in value for found in _listed(item))
    text = "" if isinstance(value, dict) else _as_text(value) or ""
    if text.startswith("['"):
        return tuple(re.findall(r"'([^']+)'", text))
    return tuple(item.rstrip(",;") for item in text.split())


def _stripped(value: Any) -> str | None:
    return (_as_text(value) or "").strip() or None


def _words(value: Any, between: str) -> str | None:
    """Telegram's text is a list of strings and {type, text} pieces, which outputs keep as JSON text."""
    if isinstance(listed := from_json_text(value), list):
        pieces = [parsed if _is_piece(parsed := from_json_text(piece)) else piece for piece in listed]
        if any(map(_is_piece, pieces)):
            return "".join(_as_text(piece["text"] if _is_piece(piece) else piece) or "" for piece in pieces)
    if isinstance(value, list):
        return between.join(_words(item, between) or "" for item in value)
    if isinstance(value, dict):
        raise RowError("text is an object, not a string", "name its field, as in --text-column record.text")
    return _as_text(value)


def _is_piece(value: Any) -> bool:
    return isinstance(value, dict) and "text" in value


def _as_count(value: Any) -> float | None:
    if isinstance(value, str) and re.fullmatch(r"\d{1,3}([,.\s]\d{3})+", value):  # As a spreadsheet shows it.
        value = re.sub(r"\D", "", value)
    with suppress(TypeError, ValueError, OverflowError):
        return count if 0 <= (count := float(value)) < math.inf else None
    return None


def _as_text(value: Any) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # A column of whole numbers becomes one of floats when pandas meets a gap in it.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
