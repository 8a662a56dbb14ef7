"""JSON Lines as records."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from saan.errors import RowError
from saan.limits import MAX_NESTING
from saan.reading.files import InputFile
from saan.reading.formats.json_values import DECODER, is_too_deep, without_surrogates
from saan.reading.formats.records import (
    CutOffRow,
    Record,
    bounded_lines,
    encoding_error,
    open_text,
    too_long,
)


@dataclass(frozen=True)
class JsonLines:
    file: InputFile

    def __iter__(self) -> Iterator[Record]:
        with open_text(self.file) as text:
            for number, line in enumerate(bounded_lines(text), 1):
                if line is None:
                    yield too_long(number)
                elif content := line.lstrip("\ufeff\x1a \t\n\u00a0"):  # Joined files keep their marks.
                    row = _parse_line(content, number)
                    yield CutOffRow(*row.args) if isinstance(row, RowError) and line[-1] != "\n" else row


def as_record(value: Any, source: str, line: int) -> Record:
    """The value that was parsed from `source`, if it can be a row."""
    if error := encoding_error(source, line):
        return error
    if not isinstance(value, dict):
        return RowError("line is not a JSON object", f"line {line}")
    if is_too_deep(value):
        return _too_deep(line)
    return without_surrogates(value, source)


def _parse_line(line: str, number: int) -> Record:
    try:
        return as_record(DECODER.decode(line), line, number)
    except RecursionError:
        return _too_deep(number)
    except ValueError as error:
        return RowError("line is not JSON", f"line {number} ({getattr(error, 'msg', error)})")


def _too_deep(line: int) -> RowError:
    return RowError("line is nested too deeply", f"line {line}; the limit is {MAX_NESTING} levels")
