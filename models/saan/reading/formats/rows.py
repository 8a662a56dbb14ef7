"""What every format gives the reader."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import pyarrow as pa

from saan.reading.files import InputFile
from saan.reading.formats.delimited import open_delimited
from saan.reading.formats.json_document import JsonDocument, is_document
from saan.reading.formats.jsonl import JsonLines
from saan.reading.formats.parquet import ParquetRows
from saan.reading.formats.records import Record, RecordRows


class Rows(Protocol):
    """A file that can be streamed any number of times. `picture` names the column that loses its bytes."""

    count: int
    names: list[str]
    ends_mid_row: bool

    def rows(self, names: Sequence[str], start: int) -> Iterator[Record]:
        """The rows from `start` on, with at least these columns."""

    def schema(self, picture: str | None) -> pa.Schema: ...

    def columns(self, picture: str | None) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        """Batches of all columns, each with its number of rows."""


def open_rows(file: InputFile, limit: int | None) -> Rows:
    if not file.size:
        return RecordRows(file, [], limit)
    if file.format == "parquet":
        return ParquetRows(file, limit)
    if file.format == "csv":
        return RecordRows(file, open_delimited(file, limit), limit)
    return RecordRows(file, JsonDocument(file) if is_document(file) else JsonLines(file), limit)
