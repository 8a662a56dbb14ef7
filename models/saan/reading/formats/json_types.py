"""One Arrow type for a JSON field, whatever its values turn out to be.

A shape is a scalar's name, a one-item list (of the items' shape) or a dict (of the fields' shapes).
"""

import json
from typing import Any

import pyarrow as pa

Shape = str | list | dict

_SCALARS = {
    "null": pa.null(),
    "bool": pa.bool_(),
    "int": pa.int64(),
    "long": pa.int64(),
    "float": pa.float64(),
    "str": pa.string(),
    "mixed": pa.string(),
}
# A long is an int that a float would round.
_WIDER = {frozenset({"int", "long"}): "long", frozenset({"int", "float"}): "float"}
# Past these, an object is data keyed by its values and not a record.
_MAX_STRUCT_FIELDS = 200
_MAX_STRUCT_DEPTH = 8


def widen(shape: Shape, value: Any, depth: int = 0) -> Shape:
    """The narrowest shape that holds `value` and everything that `shape` holds."""
    if value is None or shape == "mixed":
        return shape
    if isinstance(value, list | dict):
        if depth == _MAX_STRUCT_DEPTH or (shape != "null" and type(shape) is not type(value)):
            return "mixed"
        if isinstance(value, list):
            inner = shape[0] if isinstance(shape, list) else "null"
            for item in value:
                inner = widen(inner, item, depth + 1)
            return [inner]
        fields = shape if isinstance(shape, dict) else {}
        for key, item in value.items():
            fields[key] = widen(fields.get(key, "null"), item, depth + 1)
        return fields if len(fields) <= _MAX_STRUCT_FIELDS else "mixed"
    name = type(value).__name__
    if name == "int" and abs(value) > 2**53:
        name = "long" if -(2**63) <= value < 2**63 else "mixed"
    if shape in ("null", name):
        return name
    return _WIDER.get(frozenset({shape, name}), "mixed") if isinstance(shape, str) else "mixed"


def arrow_type(shape: Shape) -> pa.DataType:
    if isinstance(shape, list):
        return pa.list_(arrow_type(shape[0]))
    if isinstance(shape, dict):
        # Parquet cannot hold a struct without fields.
        return pa.struct({key: arrow_type(inner) for key, inner in shape.items()}) if shape else pa.string()
    return _SCALARS[shape]


def conform(value: Any, shape: Shape) -> Any:
    """The value as `arrow_type(shape)` takes it."""
    if value is None:
        return None
    if shape in ("mixed", {}):
        return as_json_text(value)
    if isinstance(shape, list):
        return [conform(item, shape[0]) for item in value]
    if isinstance(shape, dict):
        return {key: conform(item, shape[key]) for key, item in value.items()}
    return value


def as_json_text(value: Any) -> str | None:
    """Strings stay unquoted, so that an id reads the same whether it was a number or a string."""
    if value is None or isinstance(value, str):
        return value
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if isinstance(value, bool | int | float | list | dict) else json.loads(text)
