"""Finding the column for each role, and refusing to guess where a picture or the text could be missed."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, Literal

import pyarrow as pa

from saan.errors import ColumnError, RowError
from saan.file_kinds import PICTURE_NAME
from saan.reading.columns import ROLES, Columns, Roles
from saan.reading.fields import dotted_types, top_column, value_at
from saan.reading.formats.json_values import from_json_text
from saan.reading.platforms.catalogue import PLATFORMS, platform_of
from saan.reading.times import is_day_first

# Gives the rows, with at least these columns.
ReadRows = Callable[[Sequence[str]], Iterator[dict[str, Any] | RowError]]

Purpose = Literal["scoring", "training", "bank"]

_LABELLED_ROLES = ("label", "event", "url")
# No option renames these.
_BANK_ROLES = ("pdq", "date", "publisher", "title", "rating")
# A column that has one of these names by chance must not stop a run.
_INCIDENTAL_ROLES = ("link", "time", *_BANK_ROLES)
# How datasets of fact checks, and flattened ClaimReview, name their columns.
_PUBLISHED_NAMES = {
    "text": re.compile(r"claim|claim_text|(claimreview[._])?claimreviewed"),
    "rating": re.compile(r"verdict|(review_|textual)rating|(review)?rating[._]alternatename"),
    "url": re.compile(r"(claim)?review[._]url"),
}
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
) -> Roles:
    """The names for each role that the file fills. `partitions` are the columns that folders give."""
    types = dict(dotted_types(schema))
    names = [*types, *partitions]
    platform = platform_of(names, chosen.platform)
    # A column of the user's own goes before the platform's fields, also where it has the usual name.
    fields = PLATFORMS[platform].fields if platform else ()
    optional = PLATFORMS[platform].picture_names if platform else ()

    def column_called(name: str, role: str) -> str:
        if matched := _match(name, names, role, source):
            return matched
        if name in optional or _is_within_a_value(name, types, schema.names, read):
            return name
        raise _missing(role, name, names, source)

    wanted = _roles_for(purpose)
    found: dict[str, tuple[str, ...]] = {}
    for role in wanted:
        if named := chosen.named(role):
            found[role] = tuple(
                column_called(name, role) for name in named if name != "none" or role == "label"
            )
    for role in wanted:
        if role not in found and role not in fields and role != "reach":
            free = [name for name in names if not any(name in taken for taken in found.values())]
            found |= _usual_column(role, free if role in _INCIDENTAL_ROLES else names, source)
    for role, spelling in _PUBLISHED_NAMES.items() if purpose == "bank" and not platform else ():
        column = next((name for name in schema.names if spelling.fullmatch(_plain(name))), None)
        if column and not (role == "rating" and "label" in found):
            found.setdefault(role, (column,))
    if "label" in wanted and "label" not in found:
        if "rating" in found:
            found["label"] = found["rating"]
        elif "pdq" not in found or "text" in found:  # A list of hashes needs none.
            raise _missing("label", "label", names, source)
    day_first = {
        role: is_day_first(_values(found[role][0], schema.names, read))
        for role in ("time", "date")
        if found.get(role)
    }
    if platform:
        _check_platform(platform, found, names, source)
        return Roles(found, platform, day_first)
    _check_nothing_is_missed(found, schema.names, names, read, source)
    return Roles({role: columns for role, columns in found.items() if columns}, day_first=day_first)


def _values(name: str, columns: list[str], read: ReadRows) -> Iterator[Any]:
    """A column that a folder's name gives has no values here."""
    rows = read([top]) if (top := top_column(name, columns)) else ()
    return (value_at(row, name) for row in rows if not isinstance(row, RowError))


def _roles_for(purpose: Purpose) -> list[str]:
    roles = [role for role in ROLES if purpose != "scoring" or role not in _LABELLED_ROLES]
    return [*roles, *_BANK_ROLES] if purpose == "bank" else roles


def _usual_column(role: str, names: Sequence[str], source: str) -> dict[str, tuple[str, ...]]:
    if role in _INCIDENTAL_ROLES:
        names = [name for name in names if _plain(name) == role][:1]
    return {role: (matched,)} if (matched := _match(None, names, role, source)) else {}


def _check_nothing_is_missed(
    found: Mapping[str, tuple[str, ...]], columns: list[str], names: list[str], read: ReadRows, source: str
) -> None:
    """The text or the picture may be absent only if no other column could be it under another name."""
    taken = {name for role_names in found.values() for name in role_names}
    others = [name for name in columns if name not in taken and _plain(name) != "pdq"]
    if "text" not in found and ("title" in found or any(_plain(name) not in ROLES for name in others)):
        raise _missing("text", "text", names, source)
    if "image" not in found:
        url = next(iter(found.get("url", ())), None)
        if url and (top := top_column(url, columns)):
            others.append(top)
        if suspect := _may_hold_pictures(others, url, read):
            raise _missing("image", "image", names, source, f", and {suspect!r} may hold pictures")


def _check_platform(name: str, found: Mapping[str, tuple[str, ...]], names: list[str], source: str) -> None:
    """A table that someone made from an export may keep its text and its pictures in other columns."""
    platform = PLATFORMS[name]
    tops = dict.fromkeys(column.partition(".")[0] for column in names)
    if "text" not in found and not tops.keys() & platform.text_fields:
        raise _missing("text", platform.text_fields[0], names, source, f", as an export of {name} has")
    if "image" not in found and not any(
        picture.partition(".")[0] in tops for picture in platform.picture_names
    ):
        others = (top for top in tops if top not in platform.fields)
        if suspect := next((top for top in others if _PICTURE_WORD.search(top.replace("_", " "))), None):
            raise _missing("image", "image", names, source, f", and {suspect!r} may hold pictures")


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
    parent = top_column(name, types)
    if parent is None or top_column(name, columns) is None:
        return False
    return pa.types.is_null(types[parent]) or any(value is not None for value in _values(name, columns, read))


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
