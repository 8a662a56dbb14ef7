"""Rows and columns from a text format, which gives nothing but one record after another."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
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


class CutOffRow(RowError):
    """A bad row at the very end of a file, which may still be growing."""


class RecordRows:
    """Reads the records once on opening, since any of them may bring a new field or a new type."""

    def __init__(self, file: InputFile, records: Iterable[Record], limit: int | None) -> None:
        self._records = records
        self._shapes: dict[str, Shape] = {}
        # The shapes that the fields would have as the picture column, which is not known yet.
        self._picture_shapes: dict[str, Shape] = {}
        self.count, self.ends_mid_row = 0, False
        first_error = None
        for row in islice(records, limit):
            self.count += 1
            self.ends_mid_row = isinstance(row, CutOffRow)
            if isinstance(row, RowError):
                first_error = first_error or row
                continue
            for name, value in row.items():
                self._shapes[name] = widen(self._shapes.get(name, "null"), value)
                self._picture_shapes[name] = widen(
                    self._picture_shapes.get(name, "null"), without_bytes(value)
                )
            if len(self._shapes) > MAX_COLUMNS:
                raise SaanError(f"{file.name} has more than {MAX_COLUMNS:,} different fields.")
        self.names = list(self._shapes)
        if first_error and not self.names and self.count > 1:
            raise SaanError(f"{file.name} has no row that can be read ({first_error}).")

    def rows(self, names: Sequence[str], start: int) -> Iterator[Record]:
        return islice(self._records, start, self.count)

    def schema(self, picture: str | None) -> pa.Schema:
        return pa.schema({name: arrow_type(shape) for name, shape in self._output_shapes(picture).items()})

    def columns(self, picture: str | None) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        shapes = self._output_shapes(picture)
        rows = (
            {name: without_bytes(value) if name == picture else value for name, value in row.items()}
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

    def _output_shapes(self, picture: str | None) -> dict[str, Shape]:
        return self._shapes | ({picture: self._picture_shapes[picture]} if picture in self._shapes else {})


@contextmanager
def open_text(file: InputFile, newline: str | None = None) -> Iterator[io.TextIOWrapper]:
    """UTF-8, -16 or -32. A byte that is not valid becomes a `SURROGATE`, so that only its row fails."""
    with open_unpacked(file.location) as stream:
        encoding = json.detect_encoding(stream.peek(4)[:4])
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
    return RowError("line is not UTF-8", f"line {line}; save the file as UTF-8")


def _characters(row: dict[str, Any]) -> int:
    return sum(len(value) for value in row.values() if isinstance(value, str))
