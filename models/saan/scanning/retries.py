"""Finding a part's failed rows that deserve another try, and putting their new results into it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from more_itertools import consecutive_groups, peekable

from saan.queueing.results import SCORE_SCHEMA
from saan.scanning.output.destination import Provenance

_BATCH_ROWS = 1024


def rows_to_retry(part: Path, provenance: Provenance) -> list[range]:
    reasons = provenance.passing_reasons
    errors = (error for batch in _batches(part, ["error"]) for error in batch["error"].to_pylist())
    rows = (
        row
        for row, error in enumerate(errors)
        if error and (reasons is None or error.partition(":")[0] in reasons)
    )
    return [range(span[0], span[-1] + 1) for span in map(list, consecutive_groups(rows))]


def patched_schema(part: Path) -> pa.Schema:
    """The part's columns, and any score columns that are newer than it."""
    schema = pq.read_schema(part)
    names = {name.casefold() for name in schema.names}
    return pa.schema([*schema, *(field for field in SCORE_SCHEMA if field.name not in names)])


def patched(part: Path, schema: pa.Schema, results: Iterator[dict[str, Any]]) -> Iterator[pa.Table]:
    """The part's rows, with the score columns of `results` at their ascending `row`s."""
    waiting, start = peekable(results), 0
    scores = set(schema.names[schema.names.index(SCORE_SCHEMA.names[0]) :])
    for batch in _batches(part):
        retried = {}
        while waiting and (place := waiting.peek()["row"] - start) < batch.num_rows:
            retried[place] = next(waiting)
        start += batch.num_rows
        arrays = []
        for field in schema:
            array = (
                batch[field.name] if field.name in batch.schema.names else pa.nulls(len(batch), field.type)
            )
            if retried and field.name in scores:
                values = (
                    retried[n][field.name] if n in retried else old for n, old in enumerate(array.to_pylist())
                )
                array = pa.array(values, field.type)
            arrays.append(array)
        yield pa.table(arrays, schema=schema)


def _batches(part: Path, columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
    with pq.ParquetFile(part) as file:
        for group in range(file.num_row_groups):
            yield from file.iter_batches(_BATCH_ROWS, [group], columns)
