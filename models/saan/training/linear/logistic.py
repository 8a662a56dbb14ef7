"""Logistic regression with an offset, on dense and sparse blocks that each have their own penalty."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

# Blocks are [posts, width] arrays, dense or sparse. Coefficients have one vector a block, and "bias".
Blocks = Mapping[str, Any]
Coefficients = dict[str, np.ndarray]


def predict(blocks: Blocks, coefficients: Coefficients) -> np.ndarray:
    return np.sum([blocks[name] @ values for name, values in coefficients.items()], 0)


def fit_logistic(
    blocks: Blocks,
    scales: Mapping[str, float],
    targets: np.ndarray,
    weights: np.ndarray,
    offset: np.ndarray | float,
    penalty: float,
    start: Coefficients | None = None,
) -> Coefficients:
    """Fits the blocks named in `scales`, of which "bias" is one; a larger scale is a weaker penalty.

    Targets lie in 0..1. Blocks should have a total variance of one. Rows of weight zero are left out, which
    spares a copy of the blocks for each fold.
    """
    weights = (weights / weights.sum()).astype(np.float32)
    # Centred on the fly, so that sparse blocks stay sparse and the bias alone carries the base rate.
    means = {name: weights @ blocks[name] * (name != "bias") for name in scales}
    ends = np.cumsum([len(mean) for mean in means.values()])
    scale = np.concatenate([np.full(len(means[name]), value) for name, value in scales.items()])
    # The optimiser's variables are scaled so that their curvatures are alike.
    curvature = np.concatenate([np.full(len(mean), 0.2 / min(len(mean), 100)) for mean in means.values()])
    unit = (curvature + penalty / scale**2) ** -0.5
    stiffness = penalty * (unit / scale) ** 2

    def unpack(parameters: np.ndarray) -> Coefficients:
        found = dict(zip(scales, np.split((parameters * unit).astype(np.float32), ends[:-1]), strict=True))
        return found | {"bias": found["bias"] - sum(means[name] @ found[name] for name in scales)}

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = offset + predict(blocks, unpack(parameters))
        errors = (weights * (expit(logits) - targets)).astype(np.float32)
        gradient = np.concatenate([errors @ blocks[name] - errors.sum() * means[name] for name in scales])
        loss = weights @ (np.logaddexp(0, logits) - targets * logits) + stiffness @ parameters**2 / 2
        return loss, gradient * unit + stiffness * parameters

    initial = np.zeros(ends[-1])
    if start:
        centred = start | {"bias": start["bias"] + sum(means[name] @ start[name] for name in scales)}
        initial = np.concatenate([centred[name] for name in scales]) / unit
    return unpack(minimize(objective, initial, jac=True, method="L-BFGS-B", options={"ftol": 1e-5}).x)
