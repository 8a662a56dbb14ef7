"""Texts and indexes for the benchmarks of claims. Embeddings stay in saan's cache from run to run."""

import csv
import math
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from more_itertools import chunked, flatten

from saan.bank.claims.evidence import Evidence, evidence
from saan.bank.claims.search import Statement, shard_arrays, shortlists
from saan.bank.parts import Part, wordings
from saan.bank.signals.claims import DEFAULT_THRESHOLD, features_needed, passages_of, read, scores_of
from saan.bank.writer import SHARD_ITEMS
from saan.config import RunOptions
from saan.content.pictures.sources import PictureAccess
from saan.content.text import claim_of
from saan.content.words import is_claim
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import make_runtime
from saan.index.shards import write_shard
from saan.reading.posts import Post

RUNTIME = make_runtime(RunOptions(), PictureAccess())
_ENCODER = PostEncoder(features_needed(RUNTIME.hardware), RUNTIME)


@dataclass(frozen=True)
class Text:
    """A post or a claim. The two are a right match if they share a story."""

    text: str
    stories: frozenset[object]
    language: str
    # None if it is too short to be a claim.
    part: Part | None

    @cached_property
    def stored(self) -> bytes:
        return read(self.part).statement.stored()


@dataclass(frozen=True)
class Shortlist:
    is_right: np.ndarray
    evidence: Evidence
    bank_size: int


@dataclass(frozen=True)
class Outcome:
    post: Text
    # The best claim and its score.
    claim: str | None
    score: float
    # That of the post's own check.
    rank: float

    @property
    def is_given(self) -> bool:
        return self.score >= DEFAULT_THRESHOLD


def encoded(rows: Iterable[dict]) -> list[Text]:
    rows = list(rows)
    posts = flatten(_ENCODER.encode(Post(row["text"]) for row in rows))
    return [
        Text(
            row["text"],
            frozenset(row.get("stories", ())),
            row.get("language", ""),
            wordings(post)[0] if is_claim(post.cleaned_text) else None,
        )
        for row, post in zip(rows, posts, strict=True)
    ]


@dataclass(frozen=True)
class Data:
    """A claim's twin, the same words under another id, has the same story."""

    folder: Path

    def rows(self, name: str) -> list[dict]:
        path = self.folder / f"{name}.parquet"
        return pq.read_table(
            path, columns=[n for n in pq.read_schema(path).names if n != "image"]
        ).to_pylist()

    def ordinary(self, name: str) -> list[Text]:
        return encoded(self.rows(f"ordinary/{name}"))

    def checks(self) -> list[Text]:
        return encoded(row | {"stories": [claim_of(row["text"])]} for row in self.rows("checks/checks"))

    def checked_posts(self, split: str) -> list[Text]:
        texts = {row["id"]: row["text"] for row in self.rows("checks/checks")}
        posts = self.rows(f"checks/posts-{split}")
        return encoded(row | {"stories": [claim_of(texts[row["check"]])]} for row in posts)

    def checkthat_claims(self) -> list[Text]:
        rows = self.rows("claims/claims")
        return encoded({"text": f"{r['title']} {r['text']}", "stories": [claim_of(r["text"])]} for r in rows)

    def checkthat_tweets(self, split: str) -> list[Text]:
        texts = {row["id"]: row["text"] for row in self.rows("claims/claims")}
        tweets = self.rows(f"claims/tweets-{split}")
        return encoded(row | {"stories": [claim_of(texts[n]) for n in row["claim_ids"]]} for row in tweets)


def model_written(name: str, split: str, column: str, story: str | None = None) -> list[Text]:
    """A column of one of the tables beside this script. `story` is the column that names each text's."""
    with Path(__file__).with_name(f"{name}.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    return encoded(row | {"text": row[column], "stories": [row[story]] if story else []} for row in rows)


def buried(posts: Sequence[Text], filler: Sequence[Text], count: int) -> list[Text]:
    """Each post after `count` ordinary ones, as one long text."""
    starts = (" ".join(other.text for other in some) for some in chunked(filler, count))
    pairs = zip(starts, posts, strict=False)
    return encoded({"text": f"{start} {post.text}", "stories": post.stories} for start, post in pairs)


class Index:
    """The claim signal's search, without the rest of a bank."""

    def __init__(self, claims: Iterable[Text]) -> None:
        distinct = {claim.part.key: claim for claim in claims if claim.part}
        self.claims, self._folder = list(distinct.values()), tempfile.TemporaryDirectory()
        self._numbers = {key: number for number, key in enumerate(distinct)}
        self._stored = [claim.stored for claim in self.claims]
        self.shards = [
            write_shard(
                Path(self._folder.name, str(numbers[0])),
                np.array(numbers),
                shard_arrays(Statement.all_of([self._stored[number] for number in numbers])),
            )
            for numbers in chunked(range(len(self.claims)), SHARD_ITEMS)
        ]

    def search(self, posts: Sequence[Text]) -> Iterator[Shortlist]:
        """For the whole text of each post that is long enough."""
        long_enough = [post for post in posts if post.part]
        found = self._look_up(post.part for post in long_enough)
        for post, (numbers, found_evidence) in zip(long_enough, found, strict=True):
            is_right = np.array([bool(post.stories & self.claims[number].stories) for number in numbers])
            yield Shortlist(is_right, found_evidence, len(self.claims))

    def match(self, posts: Sequence[Text]) -> list[Outcome]:
        """As a scan does: with each passage of a long post, and 1 for the same words."""
        by_post = [[post.part, *passages_of(post.part)] if post.part else [] for post in posts]
        found, outcomes = self._look_up(flatten(by_post)), []
        for post, parts in zip(posts, by_post, strict=True):
            scores = Counter({self._numbers[part.key]: 1.0 for part in parts if part.key in self._numbers})
            for part, (numbers, found_evidence) in zip(parts, found, strict=False):
                scored = zip(numbers, scores_of(part, found_evidence, self.shards), strict=True)
                scores |= Counter(dict(scored))
            outcomes.append(self._outcome(post, scores.most_common()))
        return outcomes

    def _outcome(self, post: Text, ranked: Sequence[tuple[int, float]]) -> Outcome:
        if not ranked:
            return Outcome(post, None, 0, math.inf)
        claims = [self.claims[number] for number, _ in ranked]
        ranks = (rank for rank, claim in enumerate(claims, 1) if claim.stories & post.stories)
        return Outcome(post, claims[0].text, ranked[0][1], next(ranks, math.inf))

    def _look_up(self, parts: Iterable[Part]) -> Iterator[tuple[Sequence[int], Evidence]]:
        for readings in chunked(map(read, parts), 64):
            found = shortlists([reading.statement for reading in readings], self.shards)
            for reading, numbers in zip(readings, found, strict=True):
                statements = Statement.all_of([self._stored[number] for number in numbers])
                yield numbers, evidence(reading, statements, self.shards)
