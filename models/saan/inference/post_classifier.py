"""Fuse: from encoded posts to probabilities, at the model's own share of fakes."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite

import torch
from torch import Tensor

from saan.encoders.encoder import Output
from saan.encoders.extraction import Extraction
from saan.encoders.features import Encoded, EncodedPost
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.errors import RowError
from saan.hardware import ShrinkingBatches
from saan.inference.model import Model
from saan.network.batch import by_length, collate
from saan.probabilities import log_odds
from saan.reading.posts import Post


@dataclass(frozen=True, slots=True)
class Score:
    """Without an error, `p_fake` is None for a kind of post that the model never learned."""

    status: str
    p_fake: float | None = None
    # That it is a claim about the news, where the model asks; and that it is false if it is one.
    p_claim: float | None = None
    p_false: float | None = None
    similarity: float | None = None
    error: RowError | None = None
    # Each path's evidence that the claim is false, in logits.
    linear: float = 0
    network: float = 0
    # The place, from 1, of the picture that gave the score.
    picture: int | None = None


class PostClassifier:
    """`claims_only` skips the first question. `also` names features that others want of the same posts."""

    def __init__(
        self,
        model: Model,
        runtime: Runtime,
        *,
        claims_only: bool = False,
        also: Mapping[str, Output] | None = None,
        extraction: Extraction | None = None,
    ) -> None:
        self.model, self.claims_only = model, claims_only
        self.encoder = PostEncoder({**model.features(runtime.hardware), **(also or {})}, runtime, extraction)
        # The classifier is small, so it always runs in fp32.
        self._classifier = copy.deepcopy(model.classifier).to(runtime.hardware.device).eval()
        self._batches = ShrinkingBatches(runtime.hardware.device, runtime.hardware.batch_size * 4)

    def score(self, posts: Iterable[Post]) -> Iterator[list[tuple[EncodedPost, Score]]]:
        """One score for each post, in order, a chunk at a time."""
        for chunk in self.encoder.encode(posts):
            yield list(zip(chunk, self.score_encoded(chunk), strict=True))

    def score_encoded(self, posts: Sequence[EncodedPost]) -> list[Score]:
        """A post is as suspect as the most suspect of its pictures and frames is with its text."""
        # Reposts are fused once, too.
        distinct = {_content(pair): pair for post in posts if not post.post.error for pair in post.pairs()}
        pairs = by_length(distinct.values())
        with self.encoder.timer("fuse"):
            scores = dict(zip(map(_content, pairs), self._batches.run(self._fuse, pairs), strict=True))

        def highest(post: EncodedPost) -> Score:
            if post.post.error:
                return Score("failed", error=post.post.error)
            pair = max(post.pairs(), key=lambda pair: scores[_content(pair)].p_fake or 0)
            if not (still := pair.picture):
                return scores[_content(pair)]
            keys = [place.key if isinstance(place, Encoded) else None for place in post.places]
            place = keys.index(still.video or still.key) + 1
            return replace(scores[_content(pair)], picture=place)

        return [highest(post) for post in posts]

    @torch.no_grad()
    def _fuse(self, pairs: Sequence[EncodedPost]) -> list[Score]:
        settings = self.model.settings
        evidence = self._classifier(collate(pairs, settings.channels, self.encoder.runtime.hardware.device))
        linear, network = evidence.linear.cpu().double(), evidence.network.cpu().double()
        p_false = (log_odds(settings.calibration.prevalence) + linear + network).sigmoid()
        p_claim = (
            None if self.claims_only or evidence.claim is None else evidence.claim.cpu().double().sigmoid()
        )
        p_fake = p_false if p_claim is None else p_claim * p_false
        columns = (evidence.is_learnt, p_fake, p_claim, p_false, evidence.cosine, linear, network)
        rows = zip(pairs, *(_values(column, len(pairs)) for column in columns), strict=True)
        return [_checked(*row) for row in rows]


def _content(pair: EncodedPost) -> tuple[bytes | None, bytes | None]:
    return pair.text_key, pair.picture_key


def _values(column: Tensor | None, count: int) -> list:
    return [None] * count if column is None else column.tolist()


def _checked(
    pair: EncodedPost,
    is_learnt: bool,
    p_fake: float,
    p_claim: float | None,
    p_false: float,
    cosine: float | None,
    linear: float,
    network: float,
) -> Score:
    if not is_learnt:
        return Score(pair.status)
    if not isfinite(p_fake + linear + network):
        return Score("failed", error=RowError("score is not finite, even in full precision"))
    similarity = cosine if pair.status == "ok" else None
    return Score(pair.status, p_fake, p_claim, p_false, similarity, None, linear, network)
