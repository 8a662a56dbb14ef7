"""Learning whether a post is a claim about the news at all: claims, true or false, against ordinary posts."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from threadpoolctl import threadpool_limits

from saan.training.data.splits import Splits
from saan.training.linear.embedded import Embedded
from saan.training.linear.logistic import Coefficients, fit_logistic, predict

# The share of held-out ordinary posts, of each status, that the model may label fake.
FALSE_ALARMS = 0.02
# And of each kind of them, such as one feed's headlines, where there are enough to tell.
_FALSE_ALARMS_OF_A_KIND, _FEWEST_OF_A_KIND = 0.03, 100

# Words name the training events more than pictures do, and so carry over less.
_SCALES = {"clip_image": 1.0, "clip_text": 0.9, "bias": 100.0}
_PENALTY = 0.00125
# Partial whitening: the directions in which ordinary posts vary most count for less. 0.5 would level them.
_WHITENING = 0.3
# Logits for each standard deviation of ordinary posts along a prior.
_PRIOR_WEIGHT = 0.5
# A ridge keeps logits small. Stretched, they leave clear claims to the second question.
_STRETCH = 2.25
# How far the line may move towards ordinary posts where those are easy to tell from claims.
_MOST_LEAN = 2.0
# A feed may hold some fakes, so this share of it, the most suspect, is not learnt from.
_SUSPECT_SHARE = 0.03
_FOLDS = 5
_FEWEST = 8


@dataclass(frozen=True)
class ClaimFit:
    coefficients: Coefficients
    # Log odds from fits that did not see the post. NaN for a post that was never held out or lacks a part.
    claims: np.ndarray
    ordinary: np.ndarray

    def leaning(self, logits: float) -> "ClaimFit":
        coefficients = self.coefficients | {"bias": self.coefficients["bias"] + np.float32(logits)}
        return ClaimFit(coefficients, self.claims + logits, self.ordinary + logits)

    def limiting_false_alarms(
        self, p_false: np.ndarray, kinds: np.ndarray, threshold: float, earlier: np.ndarray | None = None
    ) -> "ClaimFit":
        """Moved so that few posts of the feed, whose second answers these are, reach the threshold.

        The other ordinary posts are remembered ones, which pass no less than by their `earlier` log odds.
        """
        most = _MOST_LEAN
        if earlier is not None and np.isfinite(now := self.ordinary[len(p_false) :]).any():
            before, after = (
                np.quantile(scores[np.isfinite(now)], 1 - FALSE_ALARMS) for scores in (earlier, now)
            )
            most = min(most, before - after)

        scored = np.isfinite(p_false)
        large = np.flatnonzero(np.bincount(kinds, scored) >= _FEWEST_OF_A_KIND)
        limits = [(scored, FALSE_ALARMS), *((scored & (kinds == k), _FALSE_ALARMS_OF_A_KIND) for k in large)]

        def excess(lean: float) -> float:
            scores = expit(self.ordinary[: len(p_false)] + lean) * p_false
            return max(np.nanquantile(scores[rows], 1 - share) for rows, share in limits) - threshold

        return self.leaning(most if excess(most) <= 0 else brentq(excess, most - 100, most))


def can_fit(claims: Embedded, ordinary: Embedded, status: str) -> bool:
    return min(claims.has(status).sum(), ordinary.has(status).sum()) >= _FEWEST


class ClaimDetector:
    """For posts of one status. `splits` are of the claims; `priors` has a direction for some blocks."""

    def __init__(
        self, claims: Embedded, splits: Splits, ordinary: Embedded, status: str, priors: Coefficients
    ) -> None:
        both = Embedded.joined(claims, ordinary)
        self._splits, self._raw = splits, both.blocks(status)
        self._usable, self._is_claim = both.has(status), np.arange(len(both)) < len(claims)
        self._weights, usual = both.weights * self._usable, self._usable & ~self._is_claim
        self._bases = {name: _whitening(block[usual]) for name, block in self._raw.items()}
        self._blocks = {name: block @ self._bases[name] for name, block in self._raw.items()}
        self._prior = {name: np.zeros(block.shape[1], np.float32) for name, block in self._raw.items()}
        for name, direction in priors.items():
            if (along := self._raw[name][usual] @ direction).std() > 1e-6:
                self._prior[name] += _PRIOR_WEIGHT * direction / along.std()
                self._prior["bias"] -= _PRIOR_WEIGHT * along.mean() / along.std()

    @threadpool_limits.wrap(limits=1, user_api="blas")
    def fit(self, p_false: np.ndarray) -> ClaimFit:
        """`p_false` has the second question's answers for the first ordinary posts: those of the feed."""
        rows = np.flatnonzero(~self._is_claim)
        suspicion = expit(self._held_out(rows)[rows[: len(p_false)]]) * p_false
        suspects = np.flatnonzero(suspicion > np.nanquantile(suspicion, 1 - _SUSPECT_SHARE))
        kept = np.delete(rows, suspects)
        logits = self._held_out(kept)
        final = self._fit(np.unique(np.concatenate([fitted for fitted, _ in self._splits])), kept)
        return ClaimFit(final, logits[self._is_claim], logits[rows])

    def _held_out(self, kept: np.ndarray) -> np.ndarray:
        logits, rows = np.full(len(self._usable), np.nan), np.flatnonzero(~self._is_claim)
        count = max(_FOLDS, len(self._splits))
        for fold in range(count):
            fitted, rest = self._splits[fold % len(self._splits)]
            rest = np.r_[rest, rows[rows % count == fold]]
            logits[rest] = predict(self._raw, self._fit(fitted, kept[kept % count != fold]))[rest]
        return np.where(self._usable, logits, np.nan)

    def _fit(self, claim_rows: np.ndarray, ordinary_rows: np.ndarray) -> Coefficients:
        weights = np.zeros(len(self._weights))
        for rows in (claim_rows, ordinary_rows):
            weights[rows] = self._weights[rows] / (self._weights[rows].sum() or 1)
        fit = fit_logistic(self._blocks, _SCALES, self._is_claim, weights, 0, _PENALTY)
        return {
            name: _STRETCH * (self._bases[name] @ weights + self._prior[name])
            for name, weights in fit.items()
        }


def _whitening(block: np.ndarray) -> np.ndarray:
    """A basis in which the block has a total variance of one, more evenly spread."""
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(block, rowvar=False)))
    if variances.sum() < 1e-9:
        return np.eye(block.shape[1], dtype=np.float32)
    scales = (variances + variances.mean()) ** -_WHITENING
    return (directions * scales / np.sqrt(variances @ scales**2)).astype(np.float32)
