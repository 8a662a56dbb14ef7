"""Arrow types that every reader of the output accepts, and one type for columns that differ."""

from collections.abc import Callable, Iterable

import pyarrow as pa

_PLAIN = {
    pa.large_string(): pa.string(),
    pa.string_view(): pa.string(),
    pa.large_binary(): pa.binary(),
    pa.binary_view(): pa.binary(),
}


def is_list(kind: pa.DataType) -> bool:
    return hasattr(kind, "value_field") and not pa.types.is_map(kind)


def with_leaves(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The type with each type that holds no other changed."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(with_leaves(field.type, change)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(with_leaves(kind.key_type, change), with_leaves(kind.item_type, change))
    if is_list(kind) and (inner := with_leaves(kind.value_type, change)) != kind.value_type:
        return pa.list_(inner)
    return kind if is_list(kind) else change(kind)


def decoded(kind: pa.DataType) -> pa.DataType:
    return with_leaves(kind, lambda leaf: leaf.value_type if pa.types.is_dictionary(leaf) else leaf)


def common_type(kinds: Iterable[pa.DataType]) -> pa.DataType:
    """A type that holds all of their values, which is text where nothing else does."""
    distinct = [kind for kind in dict.fromkeys(kinds) if not pa.types.is_null(kind)]
    if len(distinct) <= 1:
        return distinct[0] if distinct else pa.null()

    def are(test: Callable[[pa.DataType], bool]) -> bool:
        return all(map(test, distinct))

    if are(pa.types.is_struct):
        fields: dict[str, list[pa.DataType]] = {}
        for field in (field for kind in distinct for field in kind):
            fields.setdefault(field.name, []).append(field.type)
        return pa.struct({name: common_type(kinds_of_field) for name, kinds_of_field in fields.items()})
    if are(pa.types.is_map):
        keys, items = (kind.key_type for kind in distinct), (kind.item_type for kind in distinct)
        return pa.map_(common_type(keys), common_type(items))
    if are(is_list):
        return pa.list_(common_type(kind.value_type for kind in distinct))
    return _common_scalar({_PLAIN.get(plain, plain) for plain in map(decoded, distinct)})


def is_castable(kind: pa.DataType, common: pa.DataType) -> bool:
    """Whether Arrow itself turns `kind` into a `common_type` of it. It writes no JSON text."""
    if pa.types.is_struct(kind) and pa.types.is_struct(common):
        return all(is_castable(field.type, common.field(field.name).type) for field in kind)
    if pa.types.is_map(kind) and pa.types.is_map(common):
        return is_castable(kind.item_type, common.item_type)
    if is_list(kind) and is_list(common):
        return is_castable(kind.value_type, common.value_type)
    is_opaque = pa.types.is_nested(kind) or _PLAIN.get(kind, kind) == pa.binary()
    return common != pa.string() or not is_opaque


def _common_scalar(kinds: set[pa.DataType]) -> pa.DataType:
    if len(kinds) == 1:
        return kinds.pop()
    if all(map(pa.types.is_timestamp, kinds)):
        zones = {kind.tz for kind in kinds}
        if len(zones) > 1 and None in zones:
            return pa.string()
        # Nanoseconds end in the year 2262, and Spark reads none.
        return pa.timestamp("us", zones.pop() if len(zones) == 1 else "UTC")
    # Promoting integers to floats, or uint64 to int64, would change ids.
    families = (
        lambda kind: pa.types.is_integer(kind) and kind != pa.uint64(),
        *(pa.types.is_unsigned_integer, pa.types.is_floating, pa.types.is_decimal),
        *(pa.types.is_date, pa.types.is_time, pa.types.is_duration),
    )
    if not any(all(map(family, kinds)) for family in families):
        return pa.string()
    schemas = [pa.schema({"column": kind}) for kind in kinds]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")[0].type
    except pa.ArrowException:  # Decimals that together need too many digits.
        return pa.string()
