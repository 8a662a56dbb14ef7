"""The output's rows: the input's columns, then the scores."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from more_itertools import constrained_batches

from saan.arrow_types import common_type, is_castable, is_list
from saan.errors import SaanError
from saan.queueing.results import SCORE_SCHEMA
from saan.reading.formats.json_types import as_json_text

_ROW_GROUP_BYTES = 16 * 2**20


class OutputLayout:
    """One schema for the rows of several inputs. `names` maps an input's column to the output's.

    It also holds the columns of the `earlier` parts of a folder, in types as which those can be read.
    A column in `textual` is text even if it is always null, since some readers accept no null type.
    """

    def __init__(
        self, inputs: Sequence[pa.Schema], earlier: Sequence[pa.Schema] = (), textual: Collection[str] = ()
    ) -> None:
        stored = {
            name: kinds for name, kinds in _types_by_name(earlier).items() if name not in SCORE_SCHEMA.names
        }
        types = {name: common_type(kinds) for name, kinds in stored.items()}
        incoming = _types_by_name(inputs)
        self.names: dict[str, str] = {}
        # Case is ignored, as SQL engines ignore it.
        taken = {name.casefold() for name in (*incoming, *SCORE_SCHEMA.names)}
        for name, kinds in incoming.items():
            renamed, is_taken = name, name.casefold() in SCORE_SCHEMA.names
            while is_taken or not _fits(kinds, stored.get(renamed, [])):
                renamed = f"input_{renamed}"
                is_taken = renamed.casefold() in taken
            taken.add(renamed.casefold())
            kind = common_type([*stored.get(renamed, []), *kinds])
            self.names[name] = renamed
            types[renamed] = pa.string() if name in textual and pa.types.is_null(kind) else kind
        self._types = types
        self.schema = pa.schema([*types.items(), *SCORE_SCHEMA])

    def tables(
        self, columns: Iterable[tuple[int, Mapping[str, pa.Array]]], scores: Iterator[Mapping[str, Any]]
    ) -> Iterator[pa.Table]:
        """The output rows of one input, from its columns in batches and the scores of each of its rows."""
        for count, arrays in columns:
            if len(batch := list(islice(scores, count))) < count:
                raise SaanError("An input gained rows while it was being scored. Run again.")
            yield self._join(arrays, batch)
        if next(scores, None):
            raise SaanError("An input lost rows while it was being scored. Run again.")

    def _join(self, columns: Mapping[str, pa.Array], scores: Sequence[Mapping[str, Any]]) -> pa.Table:
        """`scores` has SCORE_SCHEMA's values by name for each row of `columns`."""
        renamed = {self.names[name]: array for name, array in columns.items()}
        arrays = [
            _convert(renamed[name], kind) if name in renamed else pa.nulls(len(scores), kind)
            for name, kind in self._types.items()
        ]
        arrays += [pa.array([row[field.name] for row in scores], field.type) for field in SCORE_SCHEMA]
        return pa.table(arrays, schema=self.schema)


def shared_schema(parts: Sequence[pa.Schema]) -> pa.Schema:
    """The schema as which all of these parts can be read."""
    types = _types_by_name(parts)
    names = [name for name in types if name not in SCORE_SCHEMA.names]
    names += [name for name in SCORE_SCHEMA.names if name in types]
    return pa.schema({name: common_type(types[name]) for name in names})


def row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small tables gathered into ones worth a row group."""
    for group in constrained_batches(tables, _ROW_GROUP_BYTES, 256, lambda table: table.nbytes, strict=False):
        yield pa.concat_tables(group)


def _types_by_name(schemas: Iterable[pa.Schema]) -> dict[str, list[pa.DataType]]:
    types: dict[str, list[pa.DataType]] = {}
    for field in (field for schema in schemas for field in schema):
        types.setdefault(field.name, []).append(field.type)
    return types


def _fits(incoming: Sequence[pa.DataType], stored: Sequence[pa.DataType]) -> bool:
    """New rows can be turned into JSON text, but a reader of the stored ones can only cast."""
    kind = common_type([*stored, *incoming])
    return all(is_castable(earlier, kind) for earlier in stored)


def _convert(array: pa.Array, kind: pa.DataType) -> pa.Array:
    if array.type == kind:
        return array
    if is_castable(array.type, kind):
        return pc.cast(array, options=pc.CastOptions(kind, allow_time_truncate=True))
    return pa.array([_conform(value, kind) for value in array.to_pylist()], kind)


def _conform(value: Any, kind: pa.DataType) -> Any:
    if value is None or kind == pa.string():
        return as_json_text(value)
    if pa.types.is_struct(kind):
        return {field.name: _conform(value.get(field.name), field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(_conform(key, kind.key_type), _conform(item, kind.item_type)) for key, item in value]
    return [_conform(item, kind.value_type) for item in value] if is_list(kind) else value
