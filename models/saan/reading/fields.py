"""Dotted names such as `embed.images.fullsize`, which reach into objects, lists and JSON text."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pyarrow as pa

from saan.arrow_types import is_list
from saan.reading.formats.json_values import from_json_text


def top_column(name: str, columns: Collection[str]) -> str | None:
    """The column in which a name starts. A column's own name may hold dots, so the longest one counts."""
    while name not in columns:
        if "." not in name:
            return None
        name = name.rpartition(".")[0]
    return name


def value_at(value: Any, name: str) -> Any:
    """The field's value, or None. On the way through a list, it is the list of the items' values."""
    value = from_json_text(value)
    if isinstance(value, list):
        if value and all(isinstance(item, tuple) for item in value):  # How pyarrow gives a map.
            return value_at(dict(value), name)
        return [found for item in value if (found := value_at(item, name)) is not None] or None
    if not isinstance(value, Mapping) or (top := top_column(name, value)) is None:
        return None
    return value[top] if top == name else value_at(value[top], name[len(top) + 1 :])


def dotted_types(fields: pa.Schema | pa.StructType, prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    """Every name that reaches a field, with the type of the field or of its items."""
    for field in fields:
        kind = field.type
        while is_list(kind):
            kind = kind.value_type
        yield prefix + field.name, kind
        if pa.types.is_struct(kind):
            yield from dotted_types(kind, f"{prefix}{field.name}.")
