"""Fuse and decide: from encoded posts to scores."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import exp, isfinite, log

import torch
from more_itertools import chunked
from torch import Tensor

from saan.data.posts import Post
from saan.encoders.features import EncodedPost
from saan.encoders.pipeline import PostEncoder, Runtime
from saan.errors import RowError
from saan.model import Model
from saan.network.batch import by_length, collate


@dataclass(frozen=True, slots=True)
class Score:
    status: str
    p_fake: float | None = None
    similarity: float | None = None
    error: RowError | None = None
    # Each path's evidence for fake, in logits.
    linear: float = 0
    network: float = 0


def log_odds(probability: float) -> float:
    return log(probability / (1 - probability))


class Scorer:
    """`prevalence` is the share of fakes among the posts, where it differs from the training data's."""

    def __init__(self, model: Model, runtime: Runtime, prevalence: float | None = None) -> None:
        self.model = model
        self.prevalence = prevalence or model.settings.calibration.prevalence
        tuned = (model.id, model.tuned_clip) if model.tuned_clip else None
        self.encoder = PostEncoder(model.settings.config.encoders, runtime, tuned)
        # The classifier is small, so it always runs in fp32.
        self._classifier = copy.deepcopy(model.classifier).to(runtime.hardware.device).eval()

    def score(self, posts: Iterable[Post]) -> Iterator[list[tuple[EncodedPost, Score]]]:
        """One score for each post, in order, a chunk at a time."""
        for chunk in self.encoder.encode(posts):
            yield list(zip(chunk, self.score_encoded(chunk), strict=True))

    @torch.no_grad()
    def score_encoded(self, posts: Sequence[EncodedPost]) -> list[Score]:
        hardware = self.encoder.runtime.hardware
        # Reposts are fused once, too.
        distinct = {_content(post): i for i, post in enumerate(posts) if not post.post.error}
        scores = {}
        with self.encoder.timer("fuse"):
            for indices in chunked(by_length(posts, list(distinct.values())), hardware.batch_size * 4):
                batch = [posts[i] for i in indices]
                evidence = self._classifier(collate(batch, self.model.settings.channels, hardware.device))
                logits = log_odds(self.prevalence) + evidence.linear + evidence.network
                columns = (logits, evidence.cosine, evidence.linear, evidence.network)
                for post, *values in zip(batch, *(_values(c, len(batch)) for c in columns), strict=True):
                    scores[_content(post)] = _decide(post, *values)
        return [
            Score("failed", error=post.post.error) if post.post.error else scores[_content(post)]
            for post in posts
        ]


def _content(post: EncodedPost) -> tuple[bytes | None, bytes | None]:
    return post.text_key, post.picture_key


def _values(column: Tensor | None, count: int) -> list:
    return [None] * count if column is None else column.tolist()


def _decide(post: EncodedPost, logit: float, cosine: float | None, linear: float, network: float) -> Score:
    if not isfinite(logit):
        return Score("failed", error=RowError("score is not finite, even in full precision"))
    p_fake = 1 / (1 + exp(-logit)) if logit > 0 else exp(logit) / (1 + exp(logit))
    return Score(post.status, p_fake, cosine if post.status == "ok" else None, None, linear, network)
