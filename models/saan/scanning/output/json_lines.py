"""Scored rows as JSON Lines."""

import base64
import json
import math
from collections.abc import Iterable
from datetime import date, time
from pathlib import Path
from typing import Any

import pyarrow as pa

from saan.errors import SaanError
from saan.reading.formats.parquet import in_microseconds

# Some readers of lines break at these, which JSON does not escape.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write_json_lines(path: Path, tables: Iterable[pa.Table]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for table in tables:
            try:
                rows = in_microseconds(table).to_pylist()
            except (ValueError, OverflowError) as error:
                raise SaanError(f"A value cannot be written as JSON ({error}). Write Parquet.") from error
            for row in rows:
                line = json.dumps(_plain(row), ensure_ascii=False)
                file.write(line.translate(_LINE_BREAKS) + "\n")


def _plain(value: Any) -> Any:
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else None
        case dict():
            return {name: _plain(item) for name, item in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
        case bytes():
            return base64.b64encode(value).decode()
        case date() | time():
            return value.isoformat()
    return str(value)
