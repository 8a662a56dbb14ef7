"""saan's logistic regression against scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from saan.training.linear.logistic import fit_logistic, predict

POSTS = 400
# The bias is all but unpenalised, as scikit-learn's intercept is.
SCALES = {"bias": 1e3, "embedding": 1.0, "words": 0.3}


def problem(seed):
    """Blocks that are off centre, labels that depend on both, and weights of which some are zero."""
    draw = np.random.default_rng(seed)
    embedding = draw.normal(0.3, 12**-0.5, (POSTS, 12)).astype(np.float32)
    words = sparse.csr_array((draw.random((POSTS, 30)) < 0.05).astype(np.float32))
    logits = embedding @ draw.normal(0, 2, 12) + words @ draw.normal(0, 2, 30)
    labels = (draw.random(POSTS) < expit(logits - logits.mean() - 1)).astype(np.float32)
    weights = draw.random(POSTS) * (draw.random(POSTS) < 0.8)
    return {"bias": np.ones((POSTS, 1), np.float32), "embedding": embedding, "words": words}, labels, weights


def reference_logits(blocks, targets, weights, penalty):
    """A block's scale multiplies its columns, and a soft target is the post twice, with each label."""
    columns = np.hstack(
        [blocks["embedding"] * SCALES["embedding"], blocks["words"].toarray() * SCALES["words"]]
    )
    shares = np.concatenate([weights * targets, weights * (1 - targets)]) / weights.sum()
    fitted = LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=10_000)
    fitted.fit(np.vstack([columns, columns]), np.repeat([1, 0], POSTS), shares)
    return fitted.decision_function(columns)


@pytest.mark.parametrize("penalty", [1e-3, 1e-2, 0.1])
@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_weights_scales_and_soft_targets_give_scikit_learns_fit(penalty, smoothing):
    blocks, labels, weights = problem(0)
    targets = labels * (1 - smoothing) + smoothing / 2
    fitted = fit_logistic(blocks, SCALES, targets, weights, 0.0, penalty)
    expected = reference_logits(blocks, targets, weights, penalty)
    np.testing.assert_allclose(expit(predict(blocks, fitted)), expit(expected), atol=0.005)


def test_a_warm_start_ends_at_the_same_fit():
    blocks, labels, weights = problem(1)
    opposite = fit_logistic(blocks, SCALES, 1 - labels, weights, 0.0, 1e-3)
    fitted = fit_logistic(blocks, SCALES, labels, weights, 0.0, 1e-2, opposite)
    expected = reference_logits(blocks, labels, weights, 1e-2)
    np.testing.assert_allclose(expit(predict(blocks, fitted)), expit(expected), atol=0.005)


def test_an_offset_counts_as_a_block_that_is_fitted_already():
    blocks, labels, weights = problem(2)
    whole = fit_logistic(blocks, SCALES, labels, weights, 0.0, 1e-3)
    offset = predict(blocks, {"embedding": whole["embedding"]})
    rest = fit_logistic(
        blocks, {name: SCALES[name] for name in ("bias", "words")}, labels, weights, offset, 1e-3
    )
    expected = reference_logits(blocks, labels, weights, 1e-3)
    np.testing.assert_allclose(expit(offset + predict(blocks, rest)), expit(expected), atol=0.005)
