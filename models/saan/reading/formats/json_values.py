"""Parsed JSON that is safe to walk and to write, whichever file or cell it came from."""

import json
import re
from contextlib import suppress
from typing import Any

from saan.limits import MAX_NESTING

SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _number(spelt: str) -> float | int:
    """A long id that is written with ".0" keeps the digits that a float would lose."""
    return int(spelt[:-2]) if len(spelt) > 17 and spelt.endswith(".0") else float(spelt)


DECODER = json.JSONDecoder(strict=False, parse_float=_number)


def is_too_deep(value: list | dict) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        if not (level := [child for child in children if isinstance(child, list | dict)]):
            return False
    return True


def without_surrogates(value: Any, source: str) -> Any:
    """Half an emoji cannot be written as UTF-8."""
    if not _ESCAPED_SURROGATE.search(source):
        return value
    return json.loads(SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def from_json_text(value: Any) -> Any:
    """The list or object that a string spells, as in a CSV cell; any other value as it is."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            if not is_too_deep(parsed := DECODER.decode(value)):
                return without_surrogates(parsed, value)
    return value
