"""One evaluation: score labelled posts the way `saan score` does, and measure."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from saan.data.labelled import LabelledPosts
from saan.errors import SaanError
from saan.evaluation import metrics
from saan.evaluation.metrics import Scored
from saan.model import short_hashes
from saan.progress import progress_bar
from saan.scoring.scorer import Scorer
from saan.training.examples import picture_group, skip_reason


@dataclass(frozen=True)
class Evaluation:
    scored: Scored
    events: np.ndarray
    statuses: np.ndarray
    # Whether the model met each post's text, and its picture, in training.
    seen_text: np.ndarray
    seen_picture: np.ndarray
    skipped: Counter[str]

    def figures(self, prevalence: float | None, target_precision: float | None) -> dict[str, Any]:
        """`prevalence` defaults to the share of fakes among these posts."""
        scored, unseen = self.scored, ~(self.seen_text | self.seen_picture)
        prevalence = prevalence or float(scored.is_fake.mean())
        figures = metrics.all_figures(scored) | {
            "intervals": metrics.intervals(scored.picture, lambda weights: metrics.headline(scored, weights)),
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
            figures["operating_points"] = metrics.operating_points(scored, prevalence)
            if target_precision:
                figures["at_target_precision"] = metrics.threshold_for_precision(
                    scored, target_precision, prevalence
                )
        return figures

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


def evaluate(scorer: Scorer, posts: LabelledPosts, threshold: float | None = None) -> Evaluation:
    rows, skipped = [], Counter[str]()
    with progress_bar("Scoring", posts.count, "posts", show=scorer.encoder.runtime.show_progress) as bar:
        for chunk in scorer.score(posts.posts()):
            for post, score in chunk:
                if reason := score.error.reason if score.error else skip_reason(post):
                    skipped[reason] += 1
                    continue
                facts = (
                    post.post.label == "fake",
                    score.p_fake,
                    picture_group(post).hex(),
                    post.post.event or "",
                )
                rows.append((*facts, score.status, post.text_key, post.picture_key))
            bar.update(len(chunk))
    if not rows:
        reasons = "".join(f" {count:,} left out: {reason}." for reason, count in skipped.most_common(3))
        raise SaanError(f"{posts.name} has no labelled post that can be scored.{reasons}")
    is_fake, p_fake, groups, events, statuses, text_keys, picture_keys = zip(*rows, strict=True)
    model = scorer.model
    picture = np.unique(groups, return_inverse=True)[1]
    return Evaluation(
        Scored(
            np.array(is_fake), np.array(p_fake), picture, threshold or model.settings.calibration.threshold
        ),
        np.array(events, object),
        np.array(statuses),
        torch.isin(short_hashes(text_keys), model.seen).numpy(),
        torch.isin(short_hashes(picture_keys), model.seen).numpy(),
        skipped,
    )


def compare(first: Scored, second: Scored) -> dict[str, Any]:
    """How much better `second` is than `first`, with intervals from resampling the same pictures for both."""
    if not np.array_equal(first.picture, second.picture):
        raise SaanError("The two models could not score the same posts, so they cannot be compared.")

    def gain(weights: np.ndarray | None) -> dict[str, Any]:
        before, after = metrics.headline(first, weights), metrics.headline(second, weights)
        return {name: None if value is None else after[name] - value for name, value in before.items()}

    return {
        **metrics.headline(second),
        "gain": gain(None),
        "gain_intervals": metrics.intervals(first.picture, gain),
    }
