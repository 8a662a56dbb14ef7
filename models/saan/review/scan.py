"""Reading a scored file back: its totals, its most urgent stories, and single posts."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from more_itertools import map_reduce

from saan.errors import SaanError
from saan.queueing.results import SCORE_SCHEMA
from saan.reading.files import SCORED_SUFFIX
from saan.reading.posts import Post
from saan.reading.storage import escaped, open_seekable
from saan.review.scored_posts import Origin, ScoredPost, Scores
from saan.review.stories import Story, story_of
from saan.scanning.output.destination import read_provenance

_BATCH_ROWS = 8192
_URGENCY = [
    *((name, "descending") for name in ("is_waiting", "needs_review", "review_priority")),
    ("story", "ascending"),
]


@dataclass
class Totals:
    posts: int = 0
    labelled_fake: int = 0
    queued: int = 0
    failed: int = 0


class Scan:
    def __init__(self, scored: Path) -> None:
        self.files = sorted(scored.glob(f"*{SCORED_SUFFIX}")) if scored.is_dir() else [scored]
        if not self.files or not scored.exists():
            raise SaanError(f"There is no scored file at {scored}.")
        self.path = scored
        self.name = escaped(scored.resolve().name)
        self.origins = [origin for path in self.files for origin in _origins(path)]

    def totals(self) -> Totals:
        totals = Totals()
        for batch in self._columns(["status", "predicted_label", "needs_review"]):
            totals.posts += batch.num_rows
            totals.labelled_fake += pc.equal(batch["predicted_label"], "fake").true_count
            totals.queued += batch["needs_review"].true_count
            totals.failed += pc.equal(batch["status"], "failed").true_count
        return totals

    def top_stories(self, count: int, decided: Collection[ScoredPost] = ()) -> list[Story]:
        """Those with queued posts left to decide, then the other queued ones, then the rest; by priority.

        Memory holds these stories and no others.
        """
        decided_rows = defaultdict(set, map_reduce(decided, lambda p: p.origin, lambda p: p.row, set))
        members: dict[str, list[ScoredPost]] = {name: [] for name in self._most_urgent(count, decided_rows)}
        for post in self.in_stories(members):
            members[post.story].append(post)
        return [
            story_of(posts, lambda post: post.row in decided_rows[post.origin]) for posts in members.values()
        ]

    def with_id(self, post_id: str) -> Iterator[ScoredPost]:
        return self._posts(lambda origin, batch, _: _has_id(origin, batch, post_id))

    def in_stories(self, stories: Collection[str]) -> Iterator[ScoredPost]:
        names = pa.array(stories, pa.string())
        return self._posts(lambda _, batch, __: pc.is_in(_stories(batch), names))

    def read_back(
        self, roles: Sequence[str], wanted: Callable[[pa.RecordBatch], np.ndarray]
    ) -> Iterator[tuple[int, Post]]:
        """Posts with these roles, by their rows in the file. `wanted` gives a mask for the roles' columns."""
        for path in self.files:
            origins, present = self._origins_in(path), _schema(path).names
            read = {origin: origin.source.post_roles.only(*roles) for origin in origins}
            columns = {name for origin in origins for name in origin.columns(read[origin], present)}
            for origin, batch, rows in _by_origin(_batches(path, list(columns)), origins):
                mask = wanted(batch)
                posts = origin.posts(batch.filter(mask), read[origin])
                yield from zip((origin.start + rows[mask]).tolist(), posts, strict=True)

    def scores(self, path: Path, names: Sequence[str]) -> Iterator[tuple[Origin, pa.Table]]:
        """Each post's `story` and these score columns. One that is newer than the file is null."""
        written = _score_columns(_schema(path))
        columns = ["predicted_label", "repost_group", *written & {*names, "story"}]
        for origin, batch, _ in _by_origin(_batches(path, columns), self._origins_in(path)):
            scores = {
                name: batch[name] if name in written else pa.nulls(len(batch), SCORE_SCHEMA.field(name).type)
                for name in names
            }
            yield origin, pa.table(scores | {"story": _stories(batch)})

    def all_posts(self) -> Iterator[ScoredPost]:
        return self._posts(lambda _, batch, __: pc.not_equal(batch["status"], "skipped"))

    def at_row(self, row: int) -> Iterator[ScoredPost]:
        """The post at this row of each input."""
        return self._posts(lambda _, __, rows: rows == row)

    def at_rows(self, wanted: Mapping[Origin, Collection[int]]) -> Iterator[ScoredPost]:
        return self._posts(lambda origin, _, rows: np.isin(rows, list(wanted.get(origin, ()))))

    def _most_urgent(self, count: int, decided: Mapping[Origin, Collection[int]]) -> list[str]:
        best: list[pa.Table] = []
        for path in self.files:
            columns = ["predicted_label", "status", "needs_review", "review_priority", "repost_group"]
            columns += {"story"} & _score_columns(_schema(path))
            for origin, batch, rows in _by_origin(_batches(path, columns), self._origins_in(path)):
                is_open = pa.array(~np.isin(rows, list(decided.get(origin, ()))))
                urgency = pa.table(
                    {
                        "is_waiting": pc.and_(batch["needs_review"], is_open),
                        "needs_review": batch["needs_review"],
                        "review_priority": batch["review_priority"],
                        "story": _stories(batch),
                    }
                ).filter(pc.not_equal(batch["status"], "skipped"))
                ranked = pa.concat_tables([*best, urgency]).sort_by(_URGENCY)
                names = ranked["story"]
                best = [ranked.take(pc.index_in(pc.unique(names)[:count], names))]
        return best[0]["story"].to_pylist() if best else []

    def _origins_in(self, path: Path) -> list[Origin]:
        return [origin for origin in self.origins if origin.scored == path]

    def _columns(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for path in self.files:
            yield from _batches(path, names)

    def _posts(self, wanted: Callable[[Origin, pa.RecordBatch, np.ndarray], Any]) -> Iterator[ScoredPost]:
        """`wanted` gives a mask for a batch of one input, with its rows' numbers there."""
        for path in self.files:
            origins, schema = self._origins_in(path), _schema(path)
            written = _score_columns(schema)
            scores = [f.name for f in fields(Scores) if f.name in written or f.default is not None]
            shown = {name for origin in origins for name in origin.columns(origin.shown_roles, schema.names)}
            for origin, batch, rows in _by_origin(_batches(path, [*shown, *scores]), origins):
                mask = np.asarray(wanted(origin, batch, rows), bool)
                batch = batch.filter(mask)
                posts, results = origin.posts(batch, origin.shown_roles), batch.select(scores).to_pylist()
                for row, post, result in zip(rows[mask].tolist(), posts, results, strict=True):
                    yield ScoredPost(origin, row, post.id, post.text, Scores(**result), post.time, post.reach)


def _schema(path: Path) -> pa.Schema:
    with open_seekable(str(path)) as source:
        return pq.read_schema(source)


def _score_columns(schema: pa.Schema) -> set[str]:
    """They follow the input's, of which one in an older file may have a name that saan has since taken."""
    return set(dropwhile(lambda name: name != "predicted_label", schema.names))


def _stories(batch: pa.RecordBatch) -> pa.Array:
    """In a file from before stories, each repost group is one."""
    groups = batch["repost_group"]
    return pc.coalesce(batch["story"], groups) if "story" in _score_columns(batch.schema) else groups


def _origins(path: Path) -> Iterator[Origin]:
    if (provenance := read_provenance(path)) is None:
        raise SaanError(f"{path} was not written by `saan score`, or is damaged.")
    start = 0
    for source in provenance.sources:
        yield Origin(path, start, source, provenance)
        start += source.rows
    if pq.read_metadata(open_seekable(str(path))).num_rows != start:
        raise SaanError(
            f"{path} has gained or lost rows since `saan score` wrote it, so they lead to no posts."
        )


def _has_id(origin: Origin, batch: pa.RecordBatch, post_id: str) -> Any:
    roles = origin.source.post_roles.only("id")
    for name, input_name in origin.columns(roles, batch.schema.names).items():
        is_plain = batch[name].type in (pa.string(), pa.large_string(), pa.int64())
        if is_plain and roles.names.get("id") == (input_name,):
            ids = batch[name].cast(pa.large_string())
            return pc.equal(ids, post_id.encode(errors="replace")).fill_null(False)
    return [post.id == post_id for post in origin.posts(batch, roles)]


def _by_origin(
    batches: Iterator[pa.RecordBatch], origins: list[Origin]
) -> Iterator[tuple[Origin, pa.RecordBatch, np.ndarray]]:
    position = 0
    for batch in batches:
        for origin in origins:
            first = max(origin.start, position)
            last = min(origin.start + origin.source.rows, position + batch.num_rows)
            if first < last:
                rows = np.arange(first, last) - origin.start
                yield origin, batch.slice(first - position, last - first), rows
        position += batch.num_rows


def _batches(path: Path, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    try:
        with open_seekable(str(path)) as source, pq.ParquetFile(source) as file:
            if missing := set(columns) - set(file.schema_arrow.names):
                raise SaanError(f"{path} has lost its column {missing.pop()!r}.")
            for batch in file.iter_batches(_BATCH_ROWS, columns=columns):
                batch.validate(full=True)
                yield batch
    except pa.ArrowException as error:
        raise SaanError(f"Cannot read {path}: {error}") from error
