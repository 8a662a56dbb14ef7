"""What CSV files and spreadsheets share: a header, perhaps under a title, and rows of text."""

import re
from collections.abc import Sequence
from statistics import mode

from saan.errors import RowError, SaanError
from saan.reading.formats.records import Record

# The header is looked for among this many rows.
TOP_ROWS = 30
# Hive, MySQL and Snowflake write a null as \N.
_NULLS = ("", r"\N", r"\\N")
_BLANK = "\ufeff\x1a \t\u00a0"
_USUAL_NAMES = {"id", "text", "image", "label", "link", "pdq", "claim"}
_NUMBER = re.compile(r"[\d\W]*\d[\d\W]*")


def header_place(top: Sequence[Sequence[str]]) -> int:
    """Which of a table's first rows names its columns. A title or a note may stand above it."""
    filled = [place for place, row in enumerate(top) if not is_blank(row)]
    if not filled:
        return 0
    usual_width = mode(len(top[place]) for place in reversed(filled))
    for place in filled:
        row = top[place]
        if has_usual_name(row) and (len(row) == usual_width or place == filled[0]):
            return place
        if not _may_be_a_note(row, top[place + 1 :]):
            is_header = len(row) == usual_width and not any(map(_NUMBER.fullmatch, row))
            return place if is_header else filled[0]
    return filled[0]


def _may_be_a_note(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """It fills fewer cells than a row below. So may a header, of which pandas leaves the first name out."""
    cells = _cells_filled(row)
    if not any(_cells_filled(other) > cells for other in below):
        return False
    if any(
        has_usual_name(other) and _cells_filled(other) > cells for other in below[:10] if _is_names(other)
    ):
        return True
    return is_blank(below[0]) or (cells == 1 and (len(row) == 1 or not row[-1].strip(_BLANK)))


def _is_names(row: Sequence[str]) -> bool:
    """A row of posts may say "text" or "image" too, but hardly two such names."""
    return len({cell.strip(_BLANK).casefold() for cell in row} & _USUAL_NAMES) > 1


def has_usual_name(row: Sequence[str]) -> bool:
    return any(cell.strip(_BLANK).casefold() in _USUAL_NAMES for cell in row)


def is_blank(row: Sequence[str]) -> bool:
    return not any(cell.strip(_BLANK) for cell in row)


def _cells_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip(_BLANK)) for cell in row)


def column_names(header: Sequence[str], source: str) -> list[str]:
    names = [name if name.strip() else f"column_{place}" for place, name in enumerate(header, 1)]
    if len(set(names)) < len(names):
        raise SaanError(f"{source} has two columns of the same name among {names[:40]}.")
    return names


def table_record(names: Sequence[str], cells: Sequence[str], line: int) -> Record:
    if len(cells) < len(names) or any(cells[len(names) :]):
        return RowError("row does not fit the header", f"line {line} has {len(cells)} of {len(names)} values")
    return {name: None if cell in _NULLS else cell for name, cell in zip(names, cells, strict=False)}
