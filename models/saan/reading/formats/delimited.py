"""CSV and TSV as records. Every value stays the text that it was, so ids keep their digits and zeros."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from saan.errors import RowError, SaanError, UnreadableFileError
from saan.limits import MAX_LINE_CHARACTERS, MAX_LINES_IN_A_ROW
from saan.reading.files import InputFile
from saan.reading.formats.json_values import SURROGATE
from saan.reading.formats.records import (
    CutOffRow,
    Record,
    bounded_lines,
    encoding_error,
    open_text,
    too_long,
)

_SEPARATORS = ",\t;|"
# Excel's note of the separator, above the header.
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*')
# Hive, MySQL and Snowflake write a null as \N.
_NULLS = ("", r"\N", r"\\N")
# Lists of these are shared without a header.
_PDQ_HASH = re.compile(r"\s*[0-9a-fA-F]{64}\s*")
_STANDARD: dict[str, Any] = {}
_SPARK = {"escapechar": "\\"}
_UNQUOTED = {"quoting": csv.QUOTE_NONE}
# Each costs reading its lines again, so a file full of them would take quadratic time.
_MOST_OPEN_QUOTES = 100


@dataclass(frozen=True)
class Delimited:
    file: InputFile
    dialect: dict[str, Any]

    def __iter__(self) -> Iterator[Record]:
        csv.field_size_limit(MAX_LINE_CHARACTERS)
        with open_text(self.file, newline="") as text:
            lines = _Lines(bounded_lines(text))
            names = None
            for cells in self._cells(lines):
                if names is None and isinstance(cells, list) and _PDQ_HASH.fullmatch(",".join(cells)):
                    names = ["pdq"]
                elif names is None:
                    names = self._names(cells)
                    continue
                row = _record(names, cells, lines.first_number)
                yield CutOffRow(*row.args) if isinstance(row, RowError) and lines.is_cut_off else row

    def _cells(self, lines: "_Lines") -> Iterator[list[str] | RowError]:
        reader, open_quotes = csv.reader(lines, strict=True, **self.dialect), 0
        while lines.start_row():
            try:
                cells = next(reader)
            except RowError as error:
                yield error.detached()
                continue
            except csv.Error as error:
                # A stray quote fails its own line, and not the rows that it would swallow.
                place = f"line {lines.first_number}"
                if (open_quotes := open_quotes + lines.give_back_all_but_first()) > _MOST_OPEN_QUOTES:
                    problem = f"{self.file.name} has many quotes that are not closed, as on {place}."
                    raise UnreadableFileError(problem) from error
                yield RowError("row has a stray quote", place)
                continue
            if any(cell.strip("\ufeff\x1a \t\u00a0") for cell in cells) and not lines.is_separator_line:
                yield cells

    def _names(self, header: list[str] | RowError) -> list[str]:
        if isinstance(header, RowError) or SURROGATE.search("".join(header)):
            raise SaanError(f"{self.file.name} does not start with a row of column names in UTF-8.")
        names = [name if name.strip() else f"column_{place}" for place, name in enumerate(header, 1)]
        if len(set(names)) < len(names):
            raise SaanError(f"{self.file.name} has two columns of the same name among {names[:40]}.")
        return names


def open_delimited(file: InputFile, limit: int | None) -> Delimited:
    """The separator is the header's. Quotes are read in the way that fits the most rows."""
    with open_text(file) as text:
        header = text.read(2**16).lstrip("\n").partition("\n")[0]
    if noted := _SEPARATOR_LINE.fullmatch(header):
        separator = noted[1]
    else:
        separator = max(_SEPARATORS, key=re.sub(r'"[^"]*"', "", header).count)
    plain = Delimited(file, {"delimiter": separator, "skipinitialspace": f"{separator} " in header})
    fits: dict[int, Delimited] = {}
    for quoting in (_STANDARD, _SPARK, _UNQUOTED) if separator == "\t" else (_STANDARD, _SPARK):
        records = replace(plain, dialect=plain.dialect | quoting)
        with suppress(UnreadableFileError):
            is_good = Counter(isinstance(row, dict) for row in islice(records, limit))
            if not is_good[False]:
                return records
            fits.setdefault(is_good[True] - is_good[False], records)
    return fits[max(fits)] if fits else plain


def _record(names: list[str], cells: list[str] | RowError, line: int) -> Record:
    if isinstance(cells, RowError):
        return cells
    if len(cells) < len(names) or any(cells[len(names) :]):
        return RowError("row does not fit the header", f"line {line} has {len(cells)} of {len(names)} values")
    row = {name: None if cell in _NULLS else cell for name, cell in zip(names, cells, strict=False)}
    return encoding_error("".join(cells), line) or row


class _Lines:
    """Feeds `csv.reader`, and remembers the lines of the row that it is reading."""

    def __init__(self, source: Iterator[str | None]) -> None:
        self._source, self._waiting = source, deque[str | None]()
        self._row: list[str | None] = []
        self.first_number = 1

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if len(self._row) == MAX_LINES_IN_A_ROW:
            raise csv.Error
        self._row.append(line := self._waiting.popleft() if self._waiting else next(self._source))
        if line is None:
            raise too_long(self.first_number)
        return line

    def start_row(self) -> bool:
        self.first_number, self._row = self.first_number + len(self._row), []
        self._waiting.extend(islice(self._source, 0 if self._waiting else 1))
        return bool(self._waiting)

    def give_back_all_but_first(self) -> bool:
        self._row, later = self._row[:1], self._row[1:]
        self._waiting.extendleft(reversed(later))
        return bool(later)

    @property
    def is_cut_off(self) -> bool:
        return not (self._row[-1] or "\n").endswith(("\n", "\r"))

    @property
    def is_separator_line(self) -> bool:
        return self.first_number == 1 and _SEPARATOR_LINE.fullmatch(self._row[0] or "") is not None
