"""Fitting the linear path: which blocks, which penalty and which weights, all judged on held-out posts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from saan.training.design import Design
from saan.training.logistic import Coefficients, fit_logistic, predict
from saan.training.splits import Plan

# How freely each block may be used. One-number blocks can hardly overfit, so they are the freest.
_SCALES = {
    "picture_prior": 3.0,
    "text_prior": 1.0,
    "cosine": 1.0,
    "clip_image": 0.8,
    "resnet": 0.5,
    "clip_text": 0.6,
    "bert": 1.0,
    "words": 2.0,
}
_TEXT = ("text_prior", "clip_text", "bert", "words")
_PICTURE = ("picture_prior", "clip_image", "resnet")
_PRIORS = ("picture_prior", "text_prior")
_MIXES = {
    "text_only": [("text_prior",), _TEXT],
    "image_only": [("picture_prior",), _PICTURE],
    "ok": [_PRIORS, (*_PRIORS, "cosine"), _TEXT, _PICTURE, _TEXT + _PICTURE, (*_TEXT, *_PICTURE, "cosine")],
}
_PENALTIES = (2.0, 0.4, 0.08, 0.016, 0.003, 0.0006, 0.00012, 0.000024)
# Held-out posts are not independent, so a lead over another candidate counts for only this share of them.
_TRUST = 0.25


def mixes_for(status: str, *, use_clip: bool = True) -> list[tuple[str, ...]]:
    """The sets of blocks to try on posts of this status."""
    allowed = _SCALES.keys() if use_clip else ("resnet", "bert", "words")
    mixes = (tuple(block for block in mix if block in allowed) for mix in _MIXES[status])
    return [mix for mix in dict.fromkeys(mixes) if mix]


@dataclass(frozen=True)
class LinearFit:
    # For `Design.raw`, fitted on all training posts.
    coefficients: Coefficients
    # Each held-out post's evidence, from the fit that did not see it.
    held_out: np.ndarray
    balanced: bool
    leader: str


@dataclass(frozen=True)
class _Candidate:
    blocks: tuple[str, ...]
    balanced: bool
    penalty: float
    fits: list[Coefficients]
    loss: float


class LinearSearch:
    """Fits weights on the `usable` posts. With `start`, an existing model's, it fits a correction to them."""

    def __init__(
        self, plan: Plan, design: Design, usable: np.ndarray, start: Coefficients | None = None
    ) -> None:
        self.plan, self.design, self.usable, self.start = plan, design, usable, start
        self.held_out = plan.held_out_rows[self.usable[plan.held_out_rows]]
        self.offset = predict(design.raw, start) if start else np.zeros(len(plan.posts))

    @threadpool_limits.wrap(limits=1, user_api="blas")  # These products are too small to share out.
    def run(self, mixes: Sequence[tuple[str, ...]], *, may_balance: bool) -> LinearFit:
        """The average of the candidates, weighted by their held-out loss: steadier than the best alone."""
        candidates = [
            candidate
            for blocks in mixes
            for balanced in (False, True)[: 1 + may_balance]
            for candidate in self._along_penalties(blocks, balanced)
        ]
        losses = np.array([candidate.loss for candidate in candidates])
        shares = softmax(-_TRUST * self.plan.weights[self.held_out].sum() * losses)
        shares = np.where(shares >= 0.05 * shares.max(), shares, 0)
        kept = [(c, share / shares.sum()) for c, share in zip(candidates, shares, strict=True) if share]

        coefficients = self.start or self.design.to_raw({})
        evidence = self.offset
        for candidate, share in kept:
            final = self._fit(
                candidate.blocks,
                candidate.balanced,
                candidate.penalty,
                self.plan.training_rows,
                candidate.fits[0],
            )
            coefficients = {k: coefficients[k] + share * v for k, v in self.design.to_raw(final).items()}
            evidence = evidence + share * self._held_out(candidate.fits)
        best = candidates[int(losses.argmin())]
        balanced = bool(sum(share for candidate, share in kept if candidate.balanced) > 0.5)
        return LinearFit(
            coefficients, evidence, balanced, f"{', '.join(best.blocks)}; penalty {best.penalty:g}"
        )

    def _along_penalties(self, blocks: tuple[str, ...], balanced: bool) -> Iterator[_Candidate]:
        """Ever weaker penalties, each fit starting from the last, until the loss has stopped falling."""
        starts: Sequence[Coefficients | None] = [None] * len(self.plan.splits)
        best, misses = np.inf, 0
        for penalty in _PENALTIES:
            fits = [
                self._fit(blocks, balanced, penalty, fitted, start)
                for (fitted, _), start in zip(self.plan.splits, starts, strict=True)
            ]
            loss = self.plan.loss(self.offset + self._held_out(fits), self.held_out)
            yield _Candidate(blocks, balanced, penalty, fits, loss)
            misses = misses + 1 if loss > best else 0
            if misses >= 2 and penalty < 0.01:
                return
            starts, best = fits, min(best, loss)

    def _held_out(self, fits: Sequence[Coefficients]) -> np.ndarray:
        evidence = np.zeros(len(self.plan.posts))
        for fit, (_, rows) in zip(fits, self.plan.splits, strict=True):
            evidence[rows] = predict(self.design.blocks, fit)[rows]
        return evidence

    def _fit(
        self,
        blocks: tuple[str, ...],
        balanced: bool,
        penalty: float,
        rows: np.ndarray,
        start: Coefficients | None,
    ) -> Coefficients:
        weights, prior = self.plan.weighting(balanced=balanced)
        chosen = np.zeros(len(weights))
        chosen[rows] = (weights * self.usable)[rows] + 1e-9
        # A few corrections to an existing model must not shift all its scores.
        scales = {name: _SCALES[name] for name in blocks} | {"bias": 0.1 if self.start else 100.0}
        return fit_logistic(
            self.design.blocks, scales, self.plan.is_fake, chosen, prior + self.offset, penalty, start
        )
