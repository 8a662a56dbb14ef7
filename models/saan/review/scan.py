"""Reading a scored file back: its totals, its most urgent repost groups, and single posts."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from saan.errors import SaanError
from saan.reading.columns import Roles
from saan.reading.files import SCORED_SUFFIX
from saan.reading.posts import Post
from saan.reading.storage import escaped, open_seekable
from saan.scanning.output.destination import Provenance, Scoring, Source, read_provenance

_BATCH_ROWS = 8192
_URGENCY = [("needs_review", "descending"), ("review_priority", "descending"), ("repost_group", "ascending")]


@dataclass(frozen=True, eq=False)
class Origin:
    """One input of one scored file, whose rows there begin at `start`."""

    scored: Path
    start: int
    source: Source
    provenance: Provenance

    def columns(self, roles: Roles, present: Collection[str]) -> dict[str, str]:
        """The input's name of each of the scored file's columns that these roles read."""
        renamed = self.provenance.renamed
        inputs = {name: name for name in present if name not in renamed} | {
            new: old for old, new in renamed.items()
        }
        wanted = roles.columns(set(inputs.values()))
        return {name: old for name, old in inputs.items() if old in wanted}

    def posts(self, batch: pa.RecordBatch, roles: Roles) -> list[Post]:
        """These rows of the scored file as posts, as far as the roles go."""
        columns = self.columns(roles, batch.schema.names)
        rows = (
            batch.select(list(columns)).rename_columns(list(columns.values())).to_pylist()
            if columns
            else [{}] * len(batch)
        )
        return [roles.post(row) for row in rows]

    @property
    def word_roles(self) -> Roles:
        return self.source.post_roles.only("id", "text")


@dataclass(frozen=True, slots=True)
class Scores:
    """A row's score columns. Those with defaults are missing from the files of saan 0.1."""

    status: str
    predicted_label: str | None
    p_fake: float | None
    error: str | None
    model_id: str
    review_reason: str | None
    repost_group: str
    picture_hash: str | None
    match_id: str | None
    match_label: str | None
    p_claim: float | None = None
    picture_hashes: list[str | None] | None = None
    scored_picture: int | None = None
    picture_error: str | None = None
    match_picture: int | None = None
    claim_match_id: str | None = None
    claim_match_label: str | None = None
    claim_match_url: str | None = None
    matches: list[dict[str, Any]] | None = None
    picture_text: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class ScoredPost:
    origin: Origin
    # In its input, from 0.
    row: int
    id: str | None
    text: str | None
    scores: Scores

    @property
    def scoring(self) -> Scoring:
        return self.origin.provenance.scoring_of(self.row)

    @property
    def pictures(self) -> list[str]:
        """The hashes of those that could be read."""
        return [picture for picture in self.scores.picture_hashes or [self.scores.picture_hash] if picture]

    @property
    def reasons(self) -> list[str]:
        return self.scores.review_reason.split(",") if self.scores.review_reason else []

    @property
    def moments(self) -> list[tuple[str | None, float]]:
        """The video and the time of each match in a frame."""
        timed = (match for match in self.scores.matches or () if match["seconds"] is not None)
        return [(self.picture_at(match["picture"]), match["seconds"]) for match in timed]

    def picture_at(self, place: int | None) -> str | None:
        """Places count from 1. Without one, the first picture that could be read."""
        if place and self.scores.picture_hashes:
            return self.scores.picture_hashes[place - 1]
        return self.scores.picture_hash


@dataclass(frozen=True)
class Group:
    name: str
    # The most suspect comes first, and stands for the group.
    posts: list[ScoredPost]

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(reason for post in self.posts for reason in post.reasons))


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

    def top_groups(self, count: int) -> list[Group]:
        """Queued groups first, each kind by priority. Memory holds these groups and no others."""
        members: dict[str, list[ScoredPost]] = {name: [] for name in self._most_urgent(count)}
        names = pa.array(members, pa.string())
        for post in self._posts(lambda _, batch, __: pc.is_in(batch["repost_group"], names)):
            members[post.scores.repost_group].append(post)
        return [Group(name, sorted(posts, key=_suspicion, reverse=True)) for name, posts in members.items()]

    def with_id(self, post_id: str) -> Iterator[ScoredPost]:
        return self._posts(lambda origin, batch, _: _has_id(origin, batch, post_id))

    def at_row(self, row: int) -> Iterator[ScoredPost]:
        """The post at this row of each input."""
        return self._posts(lambda _, __, rows: rows == row)

    def _most_urgent(self, count: int) -> list[str]:
        best: list[pa.Table] = []
        for batch in self._columns([name for name, _ in _URGENCY]):
            ranked = pa.concat_tables([*best, pa.table(batch)]).sort_by(_URGENCY)
            names = ranked["repost_group"]
            best = [ranked.take(pc.index_in(pc.unique(names)[:count], names))]
        return best[0]["repost_group"].to_pylist() if best else []

    def _columns(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        for path in self.files:
            yield from _batches(path, names)

    def _posts(self, wanted: Callable[[Origin, pa.RecordBatch, np.ndarray], Any]) -> Iterator[ScoredPost]:
        """`wanted` gives a mask for a batch of one input, with its rows' numbers there."""
        for path in self.files:
            origins = [origin for origin in self.origins if origin.scored == path]
            present = pq.read_schema(open_seekable(str(path))).names
            scores = [f.name for f in fields(Scores) if f.name in present or f.default is not None]
            words = {name for origin in origins for name in origin.columns(origin.word_roles, present)}
            for origin, batch, rows in _by_origin(_batches(path, [*scores, *words]), origins):
                mask = np.asarray(wanted(origin, batch, rows), bool)
                batch = batch.filter(mask)
                posts, results = origin.posts(batch, origin.word_roles), batch.select(scores).to_pylist()
                for row, post, result in zip(rows[mask].tolist(), posts, results, strict=True):
                    yield ScoredPost(origin, row, post.id, post.text, Scores(**result))


def _suspicion(post: ScoredPost) -> tuple:
    scores = post.scores
    return (
        "fake" in (scores.match_label, scores.claim_match_label),
        "misleading" in (scores.match_label, scores.claim_match_label),
        scores.predicted_label == "fake",
        bool(scores.match_id or scores.claim_match_id),
        scores.p_fake or 0,
    )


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
