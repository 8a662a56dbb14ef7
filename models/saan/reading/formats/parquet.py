"""Parquet files as rows."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from saan.arrow_types import decoded, with_leaves
from saan.content.pictures.values import type_without_bytes, without_bytes
from saan.errors import RowError, SaanError
from saan.reading.files import InputFile
from saan.reading.storage import open_seekable

# Few, because each row may hold a photo of many megabytes.
_ROWS_WITH_PICTURES = 16


class ParquetRows:
    # An unfinished Parquet file has no footer, and so does not open.
    ends_mid_row = False
    is_surveyed = True

    def __init__(self, file: InputFile, limit: int | None) -> None:
        self._file = file
        with self._open() as parquet:
            self._schema, self.count = _plain_schema(parquet), parquet.metadata.num_rows
        self.count = self.count if limit is None else min(self.count, limit)
        self.names: list[str] = self._schema.names
        if len(set(self.names)) < len(self.names):
            raise SaanError(f"{file.name} has two columns of the same name among {self.names}.")

    def rows(self, names: Sequence[str], start: int) -> Iterator[dict[str, Any] | RowError]:
        for batch in self._batches(names, _ROWS_WITH_PICTURES, start):
            yield from table_rows(batch)

    def survey(self) -> None:
        """The footer has told everything."""

    def schema(self, pictures: Collection[str]) -> pa.Schema:
        kinds = {f.name: type_without_bytes(f.type) if f.name in pictures else f.type for f in self._schema}
        return pa.schema({name: kind for name, kind in kinds.items() if kind is not None})

    def columns(self, pictures: Collection[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        names = self.schema(pictures).names
        for batch in self._batches(names, 1024 if set(pictures).isdisjoint(names) else _ROWS_WITH_PICTURES):
            yield batch.num_rows, passed_through(batch, pictures)

    def _batches(self, names: Sequence[str], size: int, start: int = 0) -> Iterator[pa.RecordBatch]:
        if start >= self.count:
            return
        position = 0
        with self._open() as parquet:
            # One reader for each row group, since a reader keeps buffers of the groups that it has passed.
            for group in range(parquet.num_row_groups):
                if position + (rows := parquet.metadata.row_group(group).num_rows) <= start:
                    position += rows
                    continue
                for batch in self._group_batches(parquet, group, names, size):
                    first, last = max(start - position, 0), min(self.count - position, batch.num_rows)
                    if first < last:
                        yield batch.slice(first, last - first)
                    if (position := position + batch.num_rows) >= self.count:
                        return

    def _group_batches(
        self, parquet: pq.ParquetFile, group: int, names: Sequence[str], size: int
    ) -> Iterator[pa.RecordBatch]:
        # Every batch would get its own copy of a dictionary, so those columns' codes are read at once.
        stored = parquet.schema_arrow
        coded = [name for name in names if pa.types.is_dictionary(stored.field(name).type)]
        codes = parquet.read_row_group(group, coded, use_threads=False)
        schema, position = pa.schema([self._schema.field(name) for name in names]), 0
        for batch in parquet.iter_batches(
            size, [group], [n for n in names if n not in coded], use_threads=False
        ):
            batch_codes = codes.slice(position, batch.num_rows)
            position += batch.num_rows
            arrays = [
                batch_codes[f.name].cast(f.type).combine_chunks()
                if f.name in coded
                else batch[f.name].cast(f.type)
                for f in schema
            ]
            yield pa.record_batch(arrays, schema=schema) if arrays else batch

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with open_seekable(self._file.location) as source:
            # With a buffer it reads page by page; without one, a whole column of a row group at once.
            # Spark's INT96 times reach the year 9999, and Arrow's nanoseconds do not.
            yield pq.ParquetFile(
                source, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )


def _plain_schema(parquet: pq.ParquetFile) -> pa.Schema:
    """Without dictionaries, and with Spark's times marked as the instants that they are."""
    leaves = map(parquet.schema.column, range(parquet.metadata.num_columns))
    int96 = [f"{leaf.path}." for leaf in leaves if leaf.physical_type == "INT96"]

    def plain(field: pa.Field) -> pa.DataType:
        is_spark = any(path.startswith(f"{field.name}.") for path in int96)
        return with_leaves(decoded(field.type), _in_utc) if is_spark else decoded(field.type)

    return pa.schema([(field.name, plain(field)) for field in parquet.schema_arrow])


def _in_utc(kind: pa.DataType) -> pa.DataType:
    return pa.timestamp(kind.unit, kind.tz or "UTC") if pa.types.is_timestamp(kind) else kind


def in_microseconds(table: pa.Table | pa.RecordBatch) -> pa.Table | pa.RecordBatch:
    """Python's times hold no nanoseconds."""

    def coarser(kind: pa.DataType) -> pa.DataType:
        return pa.timestamp("us", kind.tz) if pa.types.is_timestamp(kind) and kind.unit == "ns" else kind

    schema = pa.schema([field.with_type(with_leaves(field.type, coarser)) for field in table.schema])
    return table if schema == table.schema else table.cast(schema, safe=False)


def table_rows(table: pa.Table | pa.RecordBatch) -> Iterator[dict[str, Any] | RowError]:
    table = in_microseconds(table)
    for index in range(table.num_rows):
        try:
            yield table.slice(index, 1).to_pylist()[0]
        except UnicodeDecodeError:
            yield RowError("row is not UTF-8")
        except (OverflowError, ValueError) as error:
            yield RowError("row has a value that is out of range", str(error))


def passed_through(table: pa.Table | pa.RecordBatch, pictures: Collection[str]) -> dict[str, pa.Array]:
    """The table's columns without the pictures' bytes."""
    arrays = dict(zip(table.column_names, table.columns, strict=True))
    for picture in arrays.keys() & pictures:
        if (kind := type_without_bytes(arrays[picture].type)) is None:
            del arrays[picture]
        else:
            rows = table_rows(table.select([picture]))
            values = [without_bytes(row[picture]) if isinstance(row, dict) else None for row in rows]
            arrays[picture] = pa.array(values, kind)
    return arrays
