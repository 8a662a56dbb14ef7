"""The forms that a picture column's values take."""

import base64
import re
from typing import Any
from urllib.parse import unquote_to_bytes

import pyarrow as pa

from saan.arrow_types import is_list
from saan.errors import RowError
from saan.file_kinds import PICTURE_NAME
from saan.uris import is_web_address

# How databases, R and pandas write a missing value as text.
_NO_PICTURE = ("", "NULL", "null", "None", "NA", "NaN", "nan")
# What Telegram's exports have in place of a file that they left out.
_LEFT_OUT = ("(File not included", "(File exceeds maximum size", "(File unavailable")
_GAP = re.compile(r"[\s,;|]++(?![\s,;|(])")
_BEFORE_URL = re.compile(r"(?<![\s,;|])[\s,;|]+(?=https?://)", re.IGNORECASE)
_LONGEST_LIST = 2**14


def picture_sources(value: Any) -> tuple[bytes | str | RowError, ...]:
    """The bytes, path or URL of each picture that the value holds."""
    if isinstance(value, str) and value.startswith("['") and value.endswith("']"):  # A list in pandas' CSV.
        value = value[2:-2].split("', '")
    elif isinstance(value, str) and len(joined := _joined_addresses(value)) > 1:
        value = joined
    if isinstance(value, list):
        return tuple(source for item in value for source in picture_sources(item))
    try:
        source = _one_picture(value)
    except RowError as error:
        return (error.detached(),)
    return () if source is None else (source,)


def _joined_addresses(cell: str) -> list[str]:
    """A URL may hold commas and a path spaces, so a cell is cut only where one plainly ends."""
    if len(cell) > _LONGEST_LIST or not _GAP.search(cell) or _is_data_uri(cell):
        return []
    if is_web_address(cell.lstrip()):
        return [url for url in _BEFORE_URL.split(cell.strip().rstrip(",;|")) if url]
    addresses, start = [], 0
    for gap in _GAP.finditer(cell):
        if PICTURE_NAME.search(cell, start, gap.start()):
            addresses.append(cell[start : gap.start()])
            start = gap.end()
    last = cell[start:]
    return [*addresses, last] if not last or is_web_address(last) or PICTURE_NAME.search(last) else []


def _one_picture(value: Any) -> bytes | str | None:
    match value:
        case None:
            return None
        case float() if value != value:  # How pandas writes a missing value.
            return None
        case bytes():
            return value or None
        case str() if _is_data_uri(value):
            header, _, payload = value.partition(",")
            content = unquote_to_bytes(payload)
            return _from_base64(content) if header.lower().endswith(";base64") else content
        case str():
            return None if value.strip() in _NO_PICTURE or value.startswith(_LEFT_OUT) else value.strip()
        case list():
            return next((found for found in map(_one_picture, value) if found is not None), None)
        case {"bytes": str(encoded)} if encoded and not _is_data_uri(encoded):
            return _from_base64(encoded.encode())
        case dict() if not value or value.keys() & {"bytes", "path", "url"}:
            return _one_picture([value.get("bytes"), value.get("path"), value.get("url")])
    raise RowError("picture is not bytes, a path, a URL or a {bytes, path} struct", type(value).__name__)


def without_bytes(value: Any) -> Any:
    """The value as it is passed to the output: paths and URLs stay, embedded pictures go."""
    match value:
        case bytes():
            return None
        case str() if _is_data_uri(value):
            return None
        case list():
            return [without_bytes(item) for item in value]
        case dict():
            return {key: without_bytes(item) for key, item in value.items() if key != "bytes"} or None
    return value


def type_without_bytes(kind: pa.DataType) -> pa.DataType | None:
    """The type of `without_bytes` values, or None where nothing is left of them."""
    if pa.types.is_dictionary(kind):
        return type_without_bytes(kind.value_type)
    if pa.types.is_struct(kind):
        fields = [(field.name, type_without_bytes(field.type)) for field in kind if field.name != "bytes"]
        kept = [(name, inner) for name, inner in fields if inner is not None]
        return pa.struct(kept) if kept else None
    if is_list(kind):
        inner = type_without_bytes(kind.value_type)
        return None if inner is None else pa.list_(inner)
    is_binary = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return None if is_binary or pa.types.is_fixed_size_binary(kind) else kind


def _is_data_uri(value: str) -> bool:
    return re.match(r"\s*data:([\w.+-]+/[\w.+-]+)?(; ?[^,\s]*)?,", value[:256], re.IGNORECASE) is not None


def _from_base64(encoded: bytes) -> bytes:
    try:
        return base64.urlsafe_b64decode(encoded + b"==")
    except ValueError as error:
        raise RowError("picture is not valid base64") from error
