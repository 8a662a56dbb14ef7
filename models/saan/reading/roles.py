"""Finding the column for each role, and refusing to guess where a picture or the text could be missed."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict
from typing import Any, Literal

import pyarrow as pa

from saan.errors import ColumnError, RowError
from saan.file_kinds import PICTURE_NAME
from saan.reading.columns import Columns
from saan.reading.fields import dotted_types, top_column, value_at
from saan.reading.formats.json_values import from_json_text

# Gives the rows, with at least these columns.
ReadRows = Callable[[Sequence[str]], Iterator[dict[str, Any] | RowError]]

Purpose = Literal["scoring", "training", "bank"]

_LABELLED_ROLES = ("label", "event", "url")
# No option renames these.
_BANK_ROLES = ("pdq", "date", "publisher", "title", "rating")
# A column that has one of these names by chance must not stop a run.
_INCIDENTAL_ROLES = ("link", *_BANK_ROLES)
_PICTURE_WORD = re.compile(r"image|img|photo|pict|\bpics?\b|media|thumb|attach|screenshot", re.IGNORECASE)
_PAGE_WORD = re.compile(r"permalink|(post|page|tweet|source|article|check)[ _]?(url|link)", re.IGNORECASE)
# A URL, a data URI, a path without spaces, or base64.
_MAY_BE_A_PICTURE = re.compile(r"\w+://\S+|data:\S+|(?=.*[a-z]{2})\S*[/\\]\S+|[\w+/=-]{200,}", re.ASCII)
_NAMES_LISTED = 40


def find_roles(
    schema: pa.Schema,
    read: ReadRows,
    chosen: Columns,
    source: str,
    *,
    purpose: Purpose = "scoring",
    partitions: Collection[str] = (),
) -> dict[str, str]:
    """The name for each role that the file fills. `partitions` are the columns that folders give."""
    wanted = {
        role: name
        for role, name in asdict(chosen).items()
        if (name != "none" or role == "label")
        and (purpose != "scoring" or role not in _LABELLED_ROLES)
        and (name or role != "reach")
    }
    if purpose == "bank":
        wanted |= dict.fromkeys(_BANK_ROLES)
    types = dict(dotted_types(schema))
    names = [*types, *partitions]
    found: dict[str, str] = {}
    for role, name in wanted.items():
        if not name and role in _INCIDENTAL_ROLES:
            free = (column for column in names if _plain(column) == role and column not in found.values())
            if column := next(free, None):
                found[role] = column
        elif matched := _match(name, names, role, source):
            found[role] = matched
        elif name and _is_within_a_value(name, types, schema.names, read):
            found[role] = name
        elif name:
            raise _missing(role, name, names, source)
    if "label" in wanted.keys() - found.keys():
        if "rating" in found:
            found["label"] = found["rating"]
        elif "pdq" not in found or "text" in found:  # A list of hashes needs none.
            raise _missing("label", "label", names, source)
    # The text or the picture may be absent only if no other column could be it under another name.
    others = [name for name in schema.names if name not in found.values() and _plain(name) != "pdq"]
    may_hold_text = "title" in found or any(_plain(name) not in asdict(chosen) for name in others)
    if "text" in wanted.keys() - found.keys() and may_hold_text:
        raise _missing("text", "text", names, source)
    if "image" in wanted.keys() - found.keys():
        if url := found.get("url"):
            others.append(top_column(url, schema.names) or url)
        if suspect := _may_hold_pictures([name for name in others if name in schema.names], url, read):
            raise _missing("image", "image", names, source, f", and {suspect!r} may hold pictures")
    return found


def _match(wanted: str | None, names: Sequence[str], role: str, source: str) -> str | None:
    matches = [name for name in names if name == wanted] or [
        name for name in names if _plain(name) == _plain(wanted or role)
    ]
    if len(matches) > 1:
        raise ColumnError(
            f"{source} has several {role} columns: {', '.join(map(repr, matches))}. "
            f"Choose one with --{role}-column."
        )
    return matches[0] if matches else None


def _is_within_a_value(name: str, types: dict[str, pa.DataType], columns: list[str], read: ReadRows) -> bool:
    """Whether it names a field of a map or of JSON text, or of something that is always empty here."""
    parent, top = top_column(name, types), top_column(name, columns)
    if parent is None or top is None:
        return False
    rows = (row for row in read([top]) if not isinstance(row, RowError))
    return pa.types.is_null(types[parent]) or any(value_at(row, name) is not None for row in rows)


def _may_hold_pictures(names: Sequence[str], fact_check_url: str | None, read: ReadRows) -> str | None:
    for name in names:
        if _PICTURE_WORD.search(name.replace("_", " ")):
            return name
    pages = {name for name in names if name == fact_check_url or _PAGE_WORD.search(name)}
    for row in read(names) if names else ():
        for name in () if isinstance(row, RowError) else names:
            if _may_be_a_picture(value_at(row, name), is_page=name in pages):
                return name
    return None


def _may_be_a_picture(value: Any, *, is_page: bool) -> bool:
    match from_json_text(value):
        case bytes():
            return True
        case dict(fields):
            return any(_may_be_a_picture(item, is_page=is_page) for item in fields.values())
        case list(items) | tuple(items):
            return any(_may_be_a_picture(item, is_page=is_page) for item in items)
        case str(text):
            start = text.strip()[:2048]
            is_named = PICTURE_NAME.search(start.partition("?")[0])
            return bool(is_named or (not is_page and _MAY_BE_A_PICTURE.fullmatch(start)))
    return False


def _missing(role: str, wanted: str, names: Sequence[str], source: str, because: str = "") -> ColumnError:
    def is_likely(name: str) -> bool:
        return bool(wanted.rpartition(".")[2] in name or (role == "image" and _PICTURE_WORD.search(name)))

    if len(names) > _NAMES_LISTED:
        names = sorted(names, key=lambda name: (not is_likely(name), name.count(".")))
    listing = ", ".join(repr(name[:80]) for name in names[:_NAMES_LISTED])
    more = ", ..." if len(names) > _NAMES_LISTED else ""
    otherwise = "" if role == "label" else f", or use --{role}-column none"
    return ColumnError(
        f"{source} has no column {wanted!r}{because}. Its columns are {listing}{more}. "
        f"Name the right one with --{role}-column{otherwise}."
    )


def _plain(name: str) -> str:
    return name.strip("\ufeff \t\u00a0").casefold()
