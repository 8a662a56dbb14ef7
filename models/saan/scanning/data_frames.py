"""A pandas DataFrame as the Arrow table that is scored, and back."""

import base64
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from saan.errors import SaanError
from saan.reading.formats.json_types import as_json_text

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def to_table(frame: "DataFrame") -> pa.Table:
    names = list(map(str, frame.columns))
    if len(set(names)) < len(names):
        raise SaanError(f"The table has two columns of the same name among {names[:40]}.")
    return pa.table([_array(column) for _, column in frame.items()], names)


def to_frame(scored: pa.Table, frame: "DataFrame") -> "DataFrame":
    """With the frame's index. Whole numbers with gaps stay exact, since they may be ids."""
    return scored.to_pandas(integer_object_nulls=True).set_axis(frame.index)


def _array(column: "Series") -> pa.Array:
    """Text, where no one type fits. Arrow would take paths among bytes for bytes."""
    if column.dtype != object or not {bytes, str} <= set(map(type, column)):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(column, from_pandas=True)
    values = (
        None if is_missing else _as_text(value)
        for value, is_missing in zip(column, column.isna(), strict=True)
    )
    return pa.array(values, pa.string())


def _as_text(value: Any) -> str:
    return (as_json_text(_without_bytes(value)) or "").encode(errors="replace").decode()


def _without_bytes(value: Any) -> Any:
    if isinstance(value, bytes):
        return f"data:;base64,{base64.b64encode(value).decode()}"
    if isinstance(value, dict):
        return {name: _without_bytes(item) for name, item in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(map(_without_bytes, value)) if isinstance(value, list | tuple) else value
