"""Finding the remembered posts that resemble some claims and pictures."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from saan.config import Backbone
from saan.content.pictures.fingerprints import brightness
from saan.content.pictures.pdq import BITS, MATCHING_DISTANCE, bits_of_miniatures
from saan.index.matrix import Matrix, MatrixRows, blocks_of
from saan.index.neighbours import Pairs, neighbours
from saan.stories import pictures
from saan.stories.history import Segment
from saan.stories.wordings import similarity

# A miniature's hash is itself some bits off. Those of unrelated pictures differ in about 128.
_MOST_BITS_APART = MATCHING_DISTANCE + 10
_SHOWN = ["id", "story", "time", "part", "row"]
_BEST_FIRST = [("score", "descending"), ("time", "descending"), ("row", "ascending")]


def _no_rows() -> MatrixRows:
    return np.empty((0, 0), np.int8)


@dataclass(frozen=True)
class Query:
    """Rows as `Contents` has them. A picture has a row in both `fingerprints` and `embeddings`."""

    wordings: MatrixRows = field(default_factory=_no_rows)
    fingerprints: MatrixRows = field(default_factory=_no_rows)
    embeddings: MatrixRows = field(default_factory=_no_rows)
    clip: Backbone | None = None
    # The bits of PDQ hashes, as 1 and -1.
    hashes: MatrixRows = field(default_factory=_no_rows)


def by_words(segments: Sequence[Segment], query: Query, least: float, count: int) -> list[dict[str, Any]]:
    """The best posts, each with its `score` and the row of the `query` that gave it."""

    def found(segment: Segment) -> Iterator[pa.Table]:
        past = _Stored(segment, "vectors")
        best = _Best(len(past), neighbours(past, query.wordings, similarity, least))
        for table in segment.posts([*_SHOWN, "wording"]) if best.is_any else ():
            yield best.posts(table.drop("wording"), np.arange(len(table)), table["wording"].to_numpy())

    return _top((table for segment in segments for table in found(segment)), count)


def by_pictures(segments: Sequence[Segment], query: Query, least: float, count: int) -> list[dict[str, Any]]:
    """As `by_words`. A plain copy scores 1, and another photo the cosine of its embedding."""

    def pairs(segment: Segment) -> Iterator[Pairs]:
        for copies in pictures.copy_pairs(_Stored(segment, "fingerprints"), query.fingerprints):
            yield copies._replace(scores=np.ones(len(copies.scores)))
        if query.clip and segment.about.clip == query.clip:
            yield from neighbours(_Stored(segment, "embeddings"), query.embeddings, pictures.cosines, least)

    return _showing(segments, pairs, count)


def by_hashes(segments: Sequence[Segment], query: Query, count: int) -> list[dict[str, Any]]:
    """As `by_words`. The score is the share of bits that a picture's miniature has in common with a hash."""

    def pairs(segment: Segment) -> Iterator[Pairs]:
        stored = blocks_of(_Stored(segment, "fingerprints"))
        greys = (brightness(block.view(np.uint8) ^ 128) for block in stored)
        hashes = Matrix(np.where(bits_of_miniatures(some), 1, -1) for some in greys)
        return neighbours(hashes, query.hashes, _shared_bits, 1 - _MOST_BITS_APART / BITS)

    return _showing(segments, pairs, count) if len(query.hashes) else []


def by_rows(segment: Segment, rows: Collection[int]) -> Iterator[dict[str, Any]]:
    wanted = pa.array(rows, pa.int64())
    for table in segment.posts(_SHOWN) if rows else ():
        yield from table.filter(pc.is_in(table["row"], wanted)).to_pylist()


def _shared_bits(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (1 + first.astype(np.float32) @ second.astype(np.float32).T / BITS) / 2


def _showing(
    segments: Sequence[Segment], pairs: Callable[[Segment], Iterator[Pairs]], count: int
) -> list[dict[str, Any]]:
    def found(segment: Segment) -> Iterator[pa.Table]:
        best = _Best(len(_Stored(segment, "fingerprints")), pairs(segment))
        for table in segment.posts([*_SHOWN, "pictures"]) if best.is_any else ():
            posts, shown = pc.list_parent_indices(table["pictures"]), pc.list_flatten(table["pictures"])
            yield best.posts(table.drop("pictures"), posts.to_numpy(), shown.to_numpy())

    return _top((table for segment in segments for table in found(segment)), count)


@dataclass(frozen=True)
class _Stored:
    segment: Segment
    name: str

    def __len__(self) -> int:
        return len(self.segment.array(self.name))

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.segment.array(self.name)[rows]


class _Best:
    """For each of a segment's rows, its best score and the query that gave it."""

    def __init__(self, count: int, found: Iterator[Pairs]) -> None:
        # The last place is for the row -1, of a post without a wording.
        self._scores, self._queries = np.zeros(count + 1), np.zeros(count + 1, int)
        for pairs in found:
            np.maximum.at(self._scores, pairs.queries, pairs.scores)
            is_best = pairs.scores == self._scores[pairs.queries]
            self._queries[pairs.queries[is_best]] = pairs.keys[is_best]
        self.is_any = self._scores.any()

    def posts(self, table: pa.Table, posts: np.ndarray, rows: np.ndarray) -> pa.Table:
        """Each of the table's posts that has a row with a score, once. `posts` and `rows` go together."""
        best_first = np.argsort(-self._scores[rows], kind="stable")
        chosen = best_first[np.unique(posts[best_first], return_index=True)[1]]
        chosen = chosen[self._scores[rows[chosen]] > 0]
        scores, queries = np.minimum(self._scores[rows[chosen]], 1), self._queries[rows[chosen]]
        return table.take(posts[chosen]).append_column("score", [scores]).append_column("query", [queries])


def _top(tables: Iterator[pa.Table], count: int) -> list[dict[str, Any]]:
    best: list[pa.Table] = []
    for table in tables:
        best = [pa.concat_tables([*best, table]).sort_by(_BEST_FIRST).slice(0, count)]
    return best[0].to_pylist() if best else []
