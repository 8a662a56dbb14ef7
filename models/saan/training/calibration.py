"""What held-out posts say about a model: each path's worth, the threshold, and how scores are spread."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import sem
from sklearn.metrics import precision_recall_curve

from saan.inference.model import Calibration
from saan.probabilities import score_histogram
from saan.training.data.examples import picture_indices
from saan.training.data.splits import Plan

# Keeps the weights finite when a few held-out posts happen to be separable.
_MOST_WEIGHT = 4.0
_LEAST_GAIN = 0.005
_FAR_QUANTILE = 0.02
# Below this share of fakes, even odds would label too few of them.
_RARE = 0.25


class Gain(NamedTuple):
    """By how much the network lowers the linear path's loss. A clear gain is greater than any other."""

    # Whether it is over twice its standard error.
    is_clear: bool = False
    size: float = 0


def fit_path_weights(
    plan: Plan, rows: np.ndarray, linear: np.ndarray | None, network: np.ndarray
) -> tuple[float, float]:
    """A slope for each path. An intercept would learn that a held-out event differs from the rest."""
    if linear is None:
        return 0, _slopes(plan, rows, network[:, None], [1])[0]
    if network_gain(plan, rows, linear, network).is_clear:
        linear_slope, network_slope = _slopes(plan, rows, np.c_[linear, network], [1, 0])
        return linear_slope, network_slope
    return _slopes(plan, rows, linear[:, None], [1])[0], 0


def network_gain(plan: Plan, rows: np.ndarray, linear: np.ndarray, network: np.ndarray) -> Gain:
    paths = np.c_[linear, network]
    [alone], together = _slopes(plan, rows, paths[:, :1], [1]), _slopes(plan, rows, paths, [1, 0])
    gains = plan.weights * (plan.losses(alone * linear) - plan.losses(paths @ together))
    folds = [held for _, held_out in plan.splits if len(held := np.intersect1d(held_out, rows))]
    if len(folds) > 1:  # An event's posts gain or lose together, so a fold is one observation.
        observed = np.array([gains[held].sum() for held in folds])
    else:
        observed = np.bincount(picture_indices([plan.posts[row] for row in rows]), gains[rows])
    size = float(observed.sum() / plan.weights[rows].sum())
    if size <= _LEAST_GAIN:
        return Gain()
    return Gain(len(observed) > 1 and bool(observed.mean() > 2 * sem(observed)), size)


def _slopes(plan: Plan, rows: np.ndarray, paths: np.ndarray, expected: list[float]) -> list[float]:
    """Few posts move them little from `expected`."""
    pull = 1 / plan.weights[rows].sum()

    def loss(slopes: np.ndarray) -> float:
        return plan.loss(paths @ slopes, rows) + pull * ((slopes - expected) ** 2).sum()

    return minimize(loss, expected, bounds=[(0, _MOST_WEIGHT)] * len(expected)).x.tolist()


def describe_scores(plan: Plan, evidence: np.ndarray, cosines: np.ndarray) -> Calibration:
    rows = plan.held_out_rows
    scores, weights = expit(logit(plan.prevalence) + evidence[rows]), plan.weights[rows]
    real = cosines[rows[(plan.has("ok") & ~plan.is_fake & np.isfinite(cosines))[rows]]]
    return Calibration(
        prevalence=plan.prevalence,
        threshold=choose_threshold(plan.is_fake[rows], scores, weights),
        far_similarity=round(float(np.quantile(real, _FAR_QUANTILE)), 4) if len(real) else None,
        histogram=tuple(score_histogram(scores, weights / weights.sum()).round(4)),
    )


def choose_threshold(is_fake: np.ndarray, p_fake: np.ndarray, weights: np.ndarray) -> float:
    """Even odds, which make the fewest errors; or where fakes are rare, the threshold with the best F1."""
    if not is_fake.any() or np.average(is_fake, weights=weights) >= _RARE:
        return 0.5
    precision, recall, _ = precision_recall_curve(is_fake, p_fake, sample_weight=weights)
    # For calibrated scores that threshold is half the best F1, which is steadier than the peak's own place.
    best = float((2 * precision * recall / (precision + recall).clip(1e-9)).max())
    # A model that knows nothing has its best F1 by flagging everything.
    return round(min(max(best / 2, 2 * np.average(is_fake, weights=weights)), 0.5), 4)
