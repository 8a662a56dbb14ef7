"""A cell's value as words, a count or a list, however a file writes those."""

import math
import re
from contextlib import suppress
from typing import Any

from saan.errors import RowError
from saan.reading.formats.json_values import from_json_text

_MULTIPLES = {
    "k": 1e3,
    "m": 1e6,
    "mn": 1e6,
    "mio": 1e6,
    "b": 1e9,
    "bn": 1e9,
    "万": 1e4,
    "萬": 1e4,
    "亿": 1e8,
    "億": 1e8,
}
# A count is whole, so "1.200" is no fraction. India groups by two, and Switzerland with an apostrophe.
_GROUPED = re.compile(r"([1-9]\d{0,2}([,.\s'’])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,]\d+)?")
_SCALED = re.compile(rf"(\d+(?:[.,]\d+)?(?:e\+?\d+)?)\s*({'|'.join(_MULTIPLES)})?\.?\+?")


def as_text(value: Any) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # A column of whole numbers becomes one of floats when pandas meets a gap in it.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_stripped(value: Any) -> str | None:
    return (as_text(value) or "").strip() or None


def as_words(value: Any, between: str) -> str | None:
    """Telegram's text is a list of strings and {type, text} pieces, which outputs keep as JSON text."""
    if isinstance(listed := from_json_text(value), list):
        pieces = [parsed if _is_piece(parsed := from_json_text(piece)) else piece for piece in listed]
        if any(map(_is_piece, pieces)):
            return "".join(as_text(piece["text"] if _is_piece(piece) else piece) or "" for piece in pieces)
    if isinstance(value, list):
        return between.join(as_words(item, between) or "" for item in value)
    if isinstance(value, dict):
        raise RowError("text is an object, not a string", "name its field, as in --text-column record.text")
    return as_text(value)


def _is_piece(value: Any) -> bool:
    return isinstance(value, dict) and "text" in value


def as_strings(value: Any) -> tuple[str, ...]:
    """Links or hashes, which hold no spaces: as a list, as JSON text, or as pandas writes a list."""
    if value is None:
        return ()
    if isinstance(value := from_json_text(value), list):
        return tuple(found for item in value for found in as_strings(item))
    text = "" if isinstance(value, dict) else as_text(value) or ""
    if text.startswith("['"):
        return tuple(re.findall(r"'([^']+)'", text))
    return tuple(item.rstrip(",;") for item in text.split())


def as_count(value: Any) -> float | None:
    """Also as a spreadsheet or an app shows it: "1,200", "1,2E+06" or "1.2M"."""
    if value is None:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        count = _spelt_count(value.strip().casefold()) if isinstance(value, str) else float(value)
        return count if 0 <= count < math.inf else None
    return None


def _spelt_count(text: str) -> float:
    if grouped := _GROUPED.fullmatch(text.removesuffix("+")):
        return float(re.sub(r"\D", "", grouped[1]))
    if scaled := _SCALED.fullmatch(text):
        return float(scaled[1].replace(",", ".")) * _MULTIPLES.get(scaled[2], 1)
    return float(text)
