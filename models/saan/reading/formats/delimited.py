"""CSV and TSV as records. Every value stays the text that it was, so ids keep their digits and zeros."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from saan.errors import RowError, SaanError, UnreadableFileError
from saan.limits import MAX_LINE_CHARACTERS, MAX_LINES_IN_A_ROW
from saan.reading.files import InputFile
from saan.reading.formats.json_values import SURROGATE
from saan.reading.formats.records import (
    CutOffRow,
    Record,
    bounded_lines,
    open_text,
    too_long,
)
from saan.reading.formats.tables import (
    TOP_ROWS,
    column_names,
    has_usual_name,
    header_place,
    is_blank,
    table_record,
)

_SEPARATORS = ",\t;|"
# Excel's note of the separator, above the header.
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*')
# Lists of these are shared without a header.
_PDQ_HASH = re.compile(r"\s*[0-9a-fA-F]{64}\s*")
_CUT_CHARACTER = re.compile("[^\udc80-\udcff]*[\udcc2-\udcf4][\udc80-\udcbf]{0,2}")
_STANDARD: dict[str, Any] = {}
_SPARK = {"escapechar": "\\"}
_UNQUOTED = {"quoting": csv.QUOTE_NONE}
# Each costs reading its lines again, so a file full of them would take quadratic time.
_MOST_OPEN_QUOTES = 100


@dataclass(frozen=True)
class Delimited:
    file: InputFile
    dialect: dict[str, Any]
    # The lines above the header.
    skipped_lines: int = 0

    def __iter__(self) -> Iterator[Record]:
        csv.field_size_limit(MAX_LINE_CHARACTERS)
        with open_text(self.file, newline="") as text:
            lines = _Lines(islice(bounded_lines(text), self.skipped_lines, None), self.skipped_lines + 1)
            names = None
            for cells in self._cells(lines):
                if isinstance(cells, list) and SURROGATE.search("".join(cells)):
                    cells = self._undecodable(lines)
                if names is None and isinstance(cells, list) and _PDQ_HASH.fullmatch(",".join(cells)):
                    names = ["pdq"]
                elif names is None:
                    if isinstance(cells, RowError):
                        raise SaanError(f"{self.file.name} does not start with a row of column names.")
                    names = column_names(cells, self.file.name)
                    continue
                row = cells if isinstance(cells, RowError) else table_record(names, cells, lines.first_number)
                yield CutOffRow(*row.args) if isinstance(row, RowError) and lines.is_cut_off else row

    def _undecodable(self, lines: "_Lines") -> RowError:
        """Spreadsheets write a whole file in one encoding, so its other rows are not to be trusted either."""
        if lines.ends_mid_character:
            return RowError("row is cut off", f"line {lines.first_number}")
        raise SaanError(
            f"{self.file.name} is not {self.file.encoding or 'UTF-8'}, as line {lines.first_number} shows. "
            'Name its encoding, as in --encoding cp1252, or save it as "CSV UTF-8".'
        )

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
            if not is_blank(cells):
                yield cells


def open_delimited(file: InputFile, limit: int | None) -> Delimited:
    """Quotes are read in the way that fits the most rows."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    plain = _from_header(file)
    fits: dict[int, Delimited] = {}
    is_tsv = plain.dialect["delimiter"] == "\t"
    for quoting in (_STANDARD, _SPARK, _UNQUOTED) if is_tsv else (_STANDARD, _SPARK):
        records = replace(plain, dialect=plain.dialect | quoting)
        with suppress(UnreadableFileError):
            rows = Counter(map(_kind_of_row, islice(records, limit)))
            # In a TSV that quotes nothing, two stray quotes make one cell of the whole rows between them.
            if not rows["bad"] and not (is_tsv and rows["swallowing"]):
                return records
            fits.setdefault(rows["good"] + rows["swallowing"] - rows["bad"], records)
    return fits[max(fits)] if fits else plain


def _kind_of_row(row: Record) -> str:
    if isinstance(row, RowError):
        return "bad"
    return "swallowing" if any(cell and "\t" in cell and "\n" in cell for cell in row.values()) else "good"


def _from_header(file: InputFile) -> Delimited:
    """The separator is the header's. A title above it may hold another one, or none."""
    with open_text(file) as text:
        top = text.read(2**16).split("\n")[:TOP_ROWS]
    first = next((line for line in top if line.strip()), "")
    separators = sorted(_SEPARATORS, key=re.sub(r'"[^"]*"', "", first).count, reverse=True)
    start = 0
    if noted := _SEPARATOR_LINE.fullmatch(first):
        separators, start = [noted[1]], top.index(first) + 1
    headers = [_header(top[start:], separator) for separator in separators]
    header = next((header for header in headers if header.fits), headers[0])
    place = start + header.line
    is_spaced = f"{header.separator} " in "".join(top[place : place + 1])
    return Delimited(file, {"delimiter": header.separator, "skipinitialspace": is_spaced}, place)


class _Header(NamedTuple):
    separator: str
    line: int
    # It names a usual column, or has several names and as many as the rows below have cells.
    fits: bool


def _header(top: list[str], separator: str) -> _Header:
    reader = csv.reader(top, delimiter=separator)
    rows, starts = [], [0]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    if not rows:
        return _Header(separator, 0, False)
    place = header_place(rows)
    names, widths = rows[place], [len(row) for row in rows[place:] if not is_blank(row)]
    fits = has_usual_name(names) or (len(names) > 1 and 2 * widths.count(len(names)) > len(widths))
    return _Header(separator, starts[place], fits)


class _Lines:
    """Feeds `csv.reader`, and remembers the lines of the row that it is reading."""

    def __init__(self, source: Iterator[str | None], first_number: int) -> None:
        self._source, self._waiting = source, deque[str | None]()
        self._row: list[str | None] = []
        self.first_number = first_number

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
    def ends_mid_character(self) -> bool:
        """Whether the file ends within the row's only undecodable character, as one that is growing may."""
        return self.is_cut_off and _CUT_CHARACTER.fullmatch("".join(filter(None, self._row))) is not None
