"""The past posts that share a known fake's link. A history holds no links, so the scored files are read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from more_itertools import last

from saan.arrow_types import decoded, is_list
from saan.bank.signals.links import Links
from saan.bank.store import Bank
from saan.content.links import pages_linked
from saan.errors import SaanError
from saan.review.scan import Scan
from saan.stories.history import Segment
from saan.stories.search import by_rows

_NO_WORD = "[^a-z0-9]+"


def by_links(segments: Sequence[Segment], bank: Bank) -> Iterator[dict[str, Any]]:
    """Each with its `entry`."""
    items = ((key.decode(), name) for key, _, name, _ in bank.items_of_fakes(Links.name))
    entries = {page: name for page, name in items if not bank.is_fact_check(page)}
    sharers = cache(lambda part: dict(_sharers(part, entries)))
    for segment in segments if entries else ():
        found = sharers(segment.part) if segment.part else {}
        for post in by_rows(segment, found):
            post_id, entry = found[post["row"]]
            if post_id == post["id"]:  # The file may hold a later night's posts.
                yield post | {"score": 1.0, "entry": entry}


def _sharers(part: Path, entries: Mapping[str, str]) -> Iterator[tuple[int, tuple[str | None, str]]]:
    """Reading a post's links is slow, so only one that holds a telling word of some page is read."""
    telling = partial(_holding, pa.array(set(map(_telling_word, entries))))
    with suppress(SaanError):  # A file of JSON Lines cannot be read back.
        for row, post in Scan(part).read_back(("id", "text", "link"), telling):
            if pages := [page for page in pages_linked(post.text, post.links) if page in entries]:
                yield row, (post.id, entries[pages[0]])


def _telling_word(page: str) -> str:
    """The longest of its last part that has any, since each spelling of an address holds that."""
    longest = (max(re.split(_NO_WORD, part), key=len) for part in re.split("[/=]", page.lower()))
    return last(filter(None, longest), "")


def _holding(words: pa.Array, batch: pa.RecordBatch) -> np.ndarray:
    """Whether each row has one of these words in something that may be an address."""
    mask = np.zeros(len(batch), bool)
    for texts, rows in _texts_in(batch.to_struct_array(), np.arange(len(batch))):
        tokens, rows = _flattened(pc.ascii_split_whitespace(texts), rows)
        is_dotted = np.asarray(pc.match_substring(tokens, "."))
        parts = pc.split_pattern_regex(pc.ascii_lower(tokens.filter(is_dotted)), _NO_WORD)
        found, rows = _flattened(parts, rows[is_dotted])
        mask[rows[np.asarray(pc.is_in(found, words))]] = True
    return mask


def _texts_in(values: pa.Array, rows: np.ndarray) -> Iterator[tuple[pa.Array, np.ndarray]]:
    """At any depth, as a platform's export has them, with the row of each."""
    if pa.types.is_struct(values.type):
        for field in values.flatten():
            yield from _texts_in(field, rows)
    elif is_list(values.type):
        yield from _texts_in(*_flattened(values, rows))
    elif decoded(values.type) in (pa.string(), pa.large_string(), pa.string_view()):
        yield values.cast(pa.string()), rows


def _flattened(lists: pa.Array, rows: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    return lists.flatten(), np.repeat(rows, pc.list_value_length(lists).fill_null(0).to_numpy())
