"""Scoring labelled posts the way `saan score` does, and measuring the scores."""

from collections import Counter
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import torch

from saan import metrics
from saan.encoders.runtime import Runtime
from saan.errors import SaanError
from saan.inference.decision_rule import DecisionRule, decision_rule
from saan.inference.model import Model, short_hashes
from saan.inference.options import ScoreOptions
from saan.inference.post_classifier import PostClassifier, Score
from saan.metrics import Scored
from saan.progress import progress_bar
from saan.reading.labelled import LabelledPosts
from saan.training.data.examples import picture_group, skip_reason


class _Row(NamedTuple):
    number: int
    is_fake: bool
    score: Score
    group: str
    event: str
    text_key: bytes | None
    picture_key: bytes | None


@dataclass(frozen=True)
class Evaluation:
    # On the model's own scale, so that a prevalence meant for a feed distorts no figure.
    scored: Scored
    rule: DecisionRule
    # The same posts without the first question, if it was asked.
    claims_only: Scored | None
    # Which of the posts were measured.
    rows: np.ndarray
    events: np.ndarray
    statuses: np.ndarray
    # Whether the model met each post's text, and its picture, in training.
    seen_text: np.ndarray
    seen_picture: np.ndarray
    skipped: Counter[str]

    def figures(self, target_precision: float | None = None) -> dict[str, Any]:
        scored, unseen = self.scored, ~(self.seen_text | self.seen_picture)
        prevalence = self.rule.given_prevalence or float(scored.is_fake.mean())
        figures = metrics.all_figures(scored) | {
            "threshold": self.rule.threshold,
            "intervals": metrics.intervals(scored.picture, lambda weights: metrics.leading(scored, weights)),
            "claims_only": metrics.leading(self.claims_only) if self.claims_only else None,
            "skipped": dict(self.skipped.most_common()),
            "prevalence": prevalence,
            "events": self._by(self.events),
            "statuses": self._by(self.statuses),
            "overlap": {
                "posts": int((~unseen).sum()),
                "same_text": int(self.seen_text.sum()),
                "same_picture": int(self.seen_picture.sum()),
                "without_them": metrics.headline(scored.subset(unseen)) if unseen.any() else None,
            },
        }
        if figures["auc"] is not None:
            figures["operating_points"] = list(map(self._shown, metrics.operating_points(scored, prevalence)))
            if target_precision:
                point = metrics.threshold_for_precision(scored, target_precision, prevalence)
                figures["at_target_precision"] = point and self._shown(point)
        return figures

    def _shown(self, point: dict[str, Any]) -> dict[str, Any]:
        """With a threshold that `saan score` takes beside the same --prevalence."""
        return point | {"threshold": point["threshold"] and self.rule.shown(point["threshold"])}

    def _by(self, groups: np.ndarray) -> dict[str, dict[str, Any]]:
        names, indices, counts = np.unique(groups, return_inverse=True, return_counts=True)
        members = np.split(np.argsort(indices, kind="stable"), counts.cumsum()[:-1])
        parts = {
            str(name): self.scored.subset(rows) for name, rows in zip(names, members, strict=True) if name
        }
        return {
            name: {"posts": len(part.is_fake), "fake": int(part.is_fake.sum()), **metrics.headline(part)}
            for name, part in sorted(parts.items(), key=lambda item: -len(item[1].is_fake))
        }


def evaluate(model: Model, posts: LabelledPosts, options: ScoreOptions, runtime: Runtime) -> Evaluation:
    rows, skipped = _score(PostClassifier(model, runtime, claims_only=options.claims_only), posts)
    rule, scores = decision_rule(model, options), [row.score for row in rows]
    budget = (
        ceil(metrics.DEFAULT_BUDGET * len(rows)) if options.review_budget is None else options.review_budget
    )
    scored = Scored(
        np.array([row.is_fake for row in rows]),
        np.array([score.p_fake for score in scores]),
        np.unique([row.group for row in rows], return_inverse=True)[1],
        rule.own_threshold,
        min(budget / len(rows), 1),
    )
    claims_only = None
    if scores[0].p_claim is not None:
        threshold = model.calibration(claims_only=True).threshold
        claims_only = replace(
            scored, p_fake=np.array([score.p_false for score in scores]), threshold=threshold
        )
    return Evaluation(
        scored,
        rule,
        claims_only,
        np.array([row.number for row in rows]),
        np.array([row.event for row in rows], object),
        np.array([score.status for score in scores]),
        torch.isin(short_hashes([row.text_key for row in rows]), model.seen).numpy(),
        torch.isin(short_hashes([row.picture_key for row in rows]), model.seen).numpy(),
        skipped,
    )


def _score(classifier: PostClassifier, posts: LabelledPosts) -> tuple[list[_Row], Counter[str]]:
    rows, skipped = [], Counter[str]()
    scores = (pair for chunk in classifier.score(posts.posts()) for pair in chunk)
    with progress_bar("Scoring", posts.count, "posts", show=classifier.encoder.runtime.show_progress) as bar:
        for number, (post, score) in enumerate(scores):
            bar.update()
            if reason := score.error.reason if score.error else skip_reason(post):
                skipped[reason] += 1
            elif score.p_fake is None:
                skipped[f"the model never learned {score.status} posts"] += 1
            else:
                is_fake, group = post.post.label == "fake", picture_group(post).hex()
                rows.append(
                    _Row(
                        number, is_fake, score, group, post.post.event or "", post.text_key, post.picture_key
                    )
                )
    if not rows:
        reasons = "".join(f" {count:,} left out: {reason}." for reason, count in skipped.most_common(3))
        raise SaanError(f"{posts.name} has no labelled post that can be scored.{reasons}")
    return rows, skipped


def compare(first: Scored, second: Scored) -> dict[str, Any]:
    """How much better `second` is than `first`, with intervals from resampling the same pictures for both."""
    if not np.array_equal(first.picture, second.picture):
        raise SaanError("The two models could not score the same posts, so they cannot be compared.")

    def gain(weights: np.ndarray | None) -> dict[str, Any]:
        before, after = metrics.leading(first, weights), metrics.leading(second, weights)
        return {name: None if value is None else after[name] - value for name, value in before.items()}

    return {
        **metrics.leading(second),
        "gain": gain(None),
        "gain_intervals": metrics.intervals(first.picture, gain),
    }
