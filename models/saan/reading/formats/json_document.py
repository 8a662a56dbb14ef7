"""JSON that is not one object a line, as records: an array, or an object that wraps one."""

import io
import json
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from saan.errors import SaanError, UnreadableFileError
from saan.limits import MAX_LINE_CHARACTERS
from saan.reading.files import InputFile
from saan.reading.formats.json_values import DECODER
from saan.reading.formats.jsonl import as_record
from saan.reading.formats.records import Record, open_text

# The keys under which exports and APIs keep their list of posts.
_WRAPPERS = ("messages", "posts", "tweets", "statuses", "feed", "data", "items", "results", "records", "rows")
_POST_FIELDS = ("text", "full_text", "content", "caption", "selftext", "claimReviewed")
_LONGEST_LIST_IN_A_POST = 20
_BLOCK = 2**18
_BETWEEN_VALUES = re.compile(r"[\s,:\ufeff]*")

# A value, its source, and the line on which it starts.
Parsed = tuple[Any, str, int]


def is_document(file: InputFile, start: str) -> bool:
    """Whether the first value is a list of posts or runs past its line, whatever the file is called."""
    start = start[:_BLOCK].strip()
    first, _, rest = start.partition("\n")
    if re.match(r"\[\s*[{\]]|\{[ \t]*\n", start):
        return True
    return file.format == "json" and (not rest or first.rstrip().endswith(("[", "{", ",")))


@dataclass(frozen=True)
class JsonDocument:
    file: InputFile
    unwraps: bool = True

    def __iter__(self) -> Iterator[Record]:
        with open_text(self.file) as text:
            for value, source, line in listed_values(text, self.file.name, _WRAPPERS if self.unwraps else ()):
                yield as_record(value, source, line)


def listed_values(
    text: io.TextIOWrapper, name: str, wrappers: Collection[str], most_characters: float = math.inf
) -> Iterator[Parsed]:
    """The items of each array and of each object's list under one of `wrappers`; else the object itself."""
    cursor = _Cursor(text, name, most_characters)
    while character := cursor.peek():
        yield from _in_object(cursor, wrappers) if character == "{" else _in_array(cursor)


def _in_array(cursor: "_Cursor") -> Iterator[Parsed]:
    cursor.take("[")
    while cursor.peek() != "]":
        line = cursor.line
        yield *cursor.value(), line
    cursor.take("]")


def _in_object(cursor: "_Cursor", wrappers: Collection[str]) -> Iterator[Parsed]:
    """A post may have a short list under such a key too, so that waits for the object's other keys."""
    line, is_wrapper = cursor.line, False
    fields: dict[str, Any] = {}
    sources, waiting = [], []
    cursor.take("{")
    while cursor.peek() != "}":
        key, key_source = cursor.value()
        if key in wrappers and fields.keys().isdisjoint(_POST_FIELDS) and cursor.is_at_list_of_objects():
            items = _in_array(cursor)
            first = list(islice(items, _LONGEST_LIST_IN_A_POST + 1))
            waiting.append(first)
            fields[key] = [value for value, _, _ in first]
            sources += [source for _, source, _ in first]
            if len(first) > _LONGEST_LIST_IN_A_POST or sum(map(len, sources)) > MAX_LINE_CHARACTERS:
                is_wrapper = True
                yield from chain(*waiting, items)
                waiting.clear()
        else:
            fields[str(key)], source = cursor.value()
            sources += [key_source, source]
    cursor.take("}")
    if is_wrapper or (waiting and fields.keys().isdisjoint(_POST_FIELDS)):
        yield from chain(*waiting)
    else:
        yield fields, "".join(sources), line


class _Cursor:
    """Gives the standard parser one value at a time, so that values read as they do in JSON Lines."""

    def __init__(self, text: io.TextIOWrapper, name: str, most_characters: float) -> None:
        self._text, self._name = text, name
        self._most_characters, self._characters = most_characters, 0
        self._buffer, self._at, self.line = "", 0, 1

    def peek(self) -> str:
        """The next value's first character or a closing bracket; nothing at the end."""
        while True:
            if between := _BETWEEN_VALUES.match(self._buffer, self._at):
                self._move_to(between.end())
            if len(self._buffer) - self._at > 4096 or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def is_at_list_of_objects(self) -> bool:
        return self.peek() == "[" and self._buffer[self._at + 1 :][:4096].lstrip()[:1] in ("{", "]")

    def take(self, bracket: str) -> None:
        if self.peek() != bracket:
            raise self._broken("expecting a list of posts", self.line)
        self._at += 1

    def value(self) -> tuple[Any, str]:
        """The next value, and its source."""
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                if len(self._buffer) - self._at > MAX_LINE_CHARACTERS:
                    limit = f"{error.msg}, or a post of over {MAX_LINE_CHARACTERS:,} characters"
                    raise self._broken(limit, self.line) from error
                if not self._read_more():
                    line = self.line + self._buffer.count("\n", self._at, error.pos)
                    raise self._broken(error.msg, line) from error
            except (RecursionError, ValueError) as error:
                raise self._broken("too deep a value or too long a number", self.line) from error
            else:
                source = self._buffer[self._at : end]
                self._move_to(end)
                return value, source

    def _move_to(self, position: int) -> None:
        self.line += self._buffer.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        """Doubles what is unparsed, so that parsing a long value again and again stays linear."""
        if more := self._text.read(max(_BLOCK, len(self._buffer) - self._at)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        self._characters += len(more)
        if self._characters > self._most_characters:
            raise SaanError(f"{self._name} is longer than {self._most_characters:,} characters. Split it.")
        return bool(more)

    def _broken(self, problem: str, line: int) -> UnreadableFileError:
        return UnreadableFileError(f"{self._name} is cut off or is not JSON: line {line} ({problem}).")
