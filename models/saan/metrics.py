"""Figures from labels and scores. Fake is the positive class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn import metrics

from saan.probabilities import score_histogram

DEFAULT_BUDGET = 0.05
_RESAMPLES = 1000
_FALSE_POSITIVE_RATES = (0.01, 0.05)


@dataclass(frozen=True)
class Scored:
    """One value for each post."""

    is_fake: np.ndarray
    p_fake: np.ndarray
    # Numbers the pictures from 0. A post without one counts as a picture of its own text.
    picture: np.ndarray
    threshold: float = 0.5
    # How many of the highest scores are reviewed, as a share of the posts.
    budget: float = DEFAULT_BUDGET

    @property
    def picture_weights(self) -> np.ndarray:
        """Weights under which each picture counts the same."""
        return 1 / np.bincount(self.picture)[self.picture]

    def subset(self, rows: np.ndarray) -> "Scored":
        picture = np.unique(self.picture[rows], return_inverse=True)[1]
        return Scored(self.is_fake[rows], self.p_fake[rows], picture, self.threshold, self.budget)


def weighted_figures(
    is_fake: np.ndarray, p_fake: np.ndarray, weights: np.ndarray, threshold: float = 0.5
) -> dict[str, float | None]:
    return {
        "accuracy": float(np.average((p_fake >= threshold) == is_fake, weights=weights)),
        "auc": auc(is_fake, p_fake, weights),
    }


def auc(is_fake: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float | None:
    if not (weights[is_fake].any() and weights[~is_fake].any()):
        return None
    # Its checks take longer than the sum, and intervals call it a thousand times.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return float(metrics.auc(*metrics.roc_curve(is_fake, scores, sample_weight=weights)[:2]))


def headline(scored: Scored, weights: np.ndarray | None = None) -> dict[str, Any]:
    weights = np.ones(len(scored.is_fake)) if weights is None else weights
    correct = (scored.p_fake >= scored.threshold) == scored.is_fake
    return weighted_figures(scored.is_fake, scored.p_fake, weights, scored.threshold) | {
        "per_picture_accuracy": float(np.average(correct, weights=weights * scored.picture_weights))
    }


def leading(scored: Scored, weights: np.ndarray | None = None) -> dict[str, Any]:
    """The headline, and what matters on a feed, where accuracy is high for a model that finds nothing."""
    weights = np.ones(len(scored.is_fake)) if weights is None else weights
    fakes, reals = weights * scored.is_fake, weights * ~scored.is_fake
    flagged, places = scored.p_fake >= scored.threshold, scored.budget * weights.sum()
    # Posts of one score share the places that are left, so the order of the file decides nothing.
    rank = np.unique(-scored.p_fake, return_inverse=True)[1]
    reviewed, found = (np.r_[0, np.bincount(rank, values).cumsum()] for values in (weights, fakes))
    within_budget = float(np.interp(places, reviewed, found))
    return headline(scored, weights) | {
        "recall": _share(fakes[flagged].sum(), fakes.sum()),
        "false_alarms": _share(reals[flagged].sum(), reals.sum()),
        "recall_at_budget": _share(within_budget, fakes.sum()),
        "precision_at_budget": _share(within_budget, places),
    }


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def all_figures(scored: Scored) -> dict[str, Any]:
    is_fake, flagged = scored.is_fake, scored.p_fake >= scored.threshold
    columns = metrics.precision_recall_fscore_support(is_fake, flagged, labels=[True, False], zero_division=0)
    classes = {
        label: {
            name: column[i].item()
            for name, column in zip(("precision", "recall", "f1", "posts"), columns, strict=True)
        }
        for i, label in enumerate(("fake", "real"))
    }
    matrix = metrics.confusion_matrix(is_fake, flagged, labels=[True, False]).tolist()
    return {
        **leading(scored),
        **classes["fake"],
        "posts": len(is_fake),
        "pictures": int(scored.picture.max()) + 1,
        "review_budget": round(scored.budget * len(is_fake)),
        "classes": classes,
        "confusion": {
            label: {"fake": row[0], "real": row[1]} for label, row in zip(classes, matrix, strict=True)
        },
        "calibration_error": calibration_error(scored, np.ones(len(is_fake))),
        "per_picture_calibration_error": calibration_error(scored, scored.picture_weights),
    }


def reliability(scored: Scored, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each tenth of `p_fake` that has posts: their weight, mean score and share of fakes."""
    total, scores, fakes = (
        score_histogram(scored.p_fake, weights * values) for values in (1, scored.p_fake, scored.is_fake)
    )
    used = total > 0
    return total[used], scores[used] / total[used], fakes[used] / total[used]


def calibration_error(scored: Scored, weights: np.ndarray) -> float:
    total, scores, fakes = reliability(scored, weights)
    return float(np.average(abs(scores - fakes), weights=total))


def intervals(
    picture: np.ndarray, measure: Callable[[np.ndarray], dict[str, Any]]
) -> dict[str, list[float] | None]:
    """95% intervals of what `measure` makes of post weights, by resampling pictures with all their posts."""
    count, random = picture.max() + 1, np.random.default_rng(0)
    draws = [
        measure(np.bincount(random.integers(count, size=count), minlength=count)[picture].astype(float))
        for _ in range(_RESAMPLES)
    ]
    values = {name: [draw[name] for draw in draws if draw[name] is not None] for name in draws[0]}
    return {
        name: np.quantile(drawn, [0.025, 0.975]).tolist() if drawn else None for name, drawn in values.items()
    }


def operating_points(scored: Scored, prevalence: float) -> list[dict[str, float | None]]:
    """The best recall within each false positive rate, and its precision where `prevalence` are fake."""
    false_rate, recall, threshold = metrics.roc_curve(scored.is_fake, scored.p_fake, drop_intermediate=False)
    points = []
    for rate in _FALSE_POSITIVE_RATES:
        best = np.argmax(np.where(false_rate <= rate, recall, -1))
        found = bool(recall[best])
        points.append(
            {
                "false_positive_rate": rate,
                "recall": float(recall[best]),
                # At the stated rate, since a small test set may show no false positive at all.
                "precision": float(_precision(recall[best], rate, prevalence)) if found else None,
                "threshold": float(threshold[best]) if found else None,
            }
        )
    return points


def threshold_for_precision(scored: Scored, target: float, prevalence: float) -> dict[str, float] | None:
    """The threshold of greatest recall that reaches the precision, if any does."""
    false_rate, recall, thresholds = (
        column[1:] for column in metrics.roc_curve(scored.is_fake, scored.p_fake, drop_intermediate=False)
    )
    precision = _precision(recall, false_rate, prevalence)
    if not (reached := precision >= target - 1e-12).any():
        return None
    best = np.argmax(np.where(reached, recall, -1))
    return {
        "threshold": float(thresholds[best]),
        "precision": float(precision[best]),
        "recall": float(recall[best]),
    }


def _precision(recall: Any, false_rate: Any, prevalence: float) -> Any:
    return recall * prevalence / (recall * prevalence + false_rate * (1 - prevalence))
