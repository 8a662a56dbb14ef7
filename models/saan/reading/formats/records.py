"""Rows and columns from a text format, which gives nothing but one record after another."""

import io
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pyarrow as pa
from more_itertools import constrained_batches

from saan.content.pictures.values import without_bytes
from saan.errors import RowError, SaanError
from saan.limits import MAX_COLUMNS, MAX_LINE_CHARACTERS
from saan.reading.files import InputFile, open_unpacked
from saan.reading.formats.json_types import Shape, arrow_type, conform, widen
from saan.reading.formats.json_values import SURROGATE

Record = dict[str, Any] | RowError

_FIRST_ROWS = 2000


class CutOffRow(RowError):
    """A bad row at the very end of a file, which may still be growing."""


class RecordRows:
    """Surveys the records on opening, since any of them may bring a new field or a new type.

    That is put off where the schema of the first rows `is_enough` to read the posts.
    """

    def __init__(
        self,
        file: InputFile,
        records: Iterable[Record],
        limit: int | None,
        is_enough: Callable[[pa.Schema], bool],
    ) -> None:
        self._name, self._records, self._limit = file.name, records, limit
        self._shapes: dict[str, Shape] = {}
        # The shapes that the fields would have as picture columns, which are not known yet.
        self._picture_shapes: dict[str, Shape] = {}
        self.count, self.ends_mid_row, self.is_surveyed = 0, False, False
        self._survey(is_enough)

    def survey(self) -> None:
        if not self.is_surveyed:
            self._survey(lambda _: False)

    def _survey(self, is_enough: Callable[[pa.Schema], bool]) -> None:
        first_error = None
        for count, row in enumerate(islice(self._records, self._limit), 1):
            self.count, self.ends_mid_row = count, isinstance(row, CutOffRow)
            if isinstance(row, RowError):
                first_error = first_error or row
            else:
                self._widen(row)
            if self.count == _FIRST_ROWS and is_enough(self.schema(())):
                break
        else:
            self.is_surveyed = True
        self.names: list[str] = list(self._shapes)
        if first_error and not self.names and self.count > 1:
            raise SaanError(f"{self._name} has no row that can be read ({first_error}).")

    def _widen(self, row: dict[str, Any]) -> None:
        for name, value in row.items():
            self._shapes[name] = widen(self._shapes.get(name, "null"), value)
            self._picture_shapes[name] = widen(self._picture_shapes.get(name, "null"), without_bytes(value))
        if len(self._shapes) > MAX_COLUMNS:
            raise SaanError(f"{self._name} has more than {MAX_COLUMNS:,} different fields.")

    def rows(self, names: Sequence[str], start: int) -> Iterator[Record]:
        return islice(self._records, start, self.count if self.is_surveyed else self._limit)

    def schema(self, pictures: Collection[str]) -> pa.Schema:
        return pa.schema({name: arrow_type(shape) for name, shape in self._output_shapes(pictures).items()})

    def columns(self, pictures: Collection[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        shapes = self._output_shapes(pictures)
        rows = (
            {name: without_bytes(value) if name in pictures else value for name, value in row.items()}
            if isinstance(row, dict)
            else {}
            for row in self.rows(self.names, 0)
        )
        for batch in constrained_batches(rows, 2**24, 256, _characters, strict=False):
            arrays = {
                name: pa.array([conform(row.get(name), shape) for row in batch], arrow_type(shape))
                for name, shape in shapes.items()
            }
            yield len(batch), arrays

    def _output_shapes(self, pictures: Collection[str]) -> dict[str, Shape]:
        return self._shapes | {name: self._picture_shapes[name] for name in pictures}


@contextmanager
def open_text(file: InputFile, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
    """UTF-8, -16 or -32 unless told. A byte that is not valid becomes a `SURROGATE`, which shows its line."""
    with open_unpacked(file.location) as stream:
        encoding = file.encoding or json.detect_encoding(stream.peek(4)[:4])
        yield io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline=newline)


def bounded_lines(text: io.TextIOWrapper) -> Iterator[str | None]:
    """A line that is too long is None."""
    while line := text.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) <= MAX_LINE_CHARACTERS or line.endswith(("\n", "\r")):
            yield line
            continue
        while line and not line.endswith(("\n", "\r")):
            line = text.readline(2**20)
        yield None


def too_long(line: int) -> RowError:
    return RowError("line is too long", f"line {line}; the limit is {MAX_LINE_CHARACTERS:,} characters")


def encoding_error(source: str, line: int) -> RowError | None:
    if source.isascii() or not SURROGATE.search(source):
        return None
    return RowError("line is not UTF-8", f"line {line}; save the file as UTF-8, or use --encoding")


def _characters(row: dict[str, Any]) -> int:
    return sum(len(value) for value in row.values() if isinstance(value, str))
