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
TEXT = ("text_prior", "clip_text", "bert", "words")
PICTURE = ("picture_prior", "clip_image", "resnet")
_PRIORS = ("picture_prior", "text_prior")
WITHOUT_CLIP = ("resnet", "bert", "words")
MIXES = {
    "text_only": [("text_prior",), TEXT],
    "image_only": [("picture_prior",), PICTURE],
    "ok": [_PRIORS, (*_PRIORS, "cosine"), TEXT, PICTURE, TEXT + PICTURE, (*TEXT, *PICTURE, "cosine")],
}
_PENALTIES = (2.0, 0.4, 0.08, 0.016, 0.003, 0.0006, 0.00012, 0.000024)
# Held-out posts are not independent, so a lead over another candidate counts for only this share of them.
_TRUST = 0.25


@dataclass(frozen=True)
class LinearFit:
    # For `Design.raw`, fitted on all training posts.
    coefficients: Coefficients
    # [splits, posts]: the evidence according to each split's fit.
    evidence: np.ndarray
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
    """Fits one status's weights. With `start`, an existing model's, it fits a correction to them."""

    def __init__(self, plan: Plan, design: Design, status: str, start: Coefficients | None = None) -> None:
        self.plan, self.design, self.start = plan, design, start
        self.usable = plan.has(status)
        self.held_out = plan.held_out_rows[self.usable[plan.held_out_rows]]
        self.offset = predict(design.raw, start) if start else np.zeros(len(plan.posts))

    @threadpool_limits.wrap(limits=1, user_api="blas")  # These products are too small to share out.
    def run(self, mixes: Sequence[tuple[str, ...]], *, may_balance: bool) -> LinearFit:
        """The average of the candidates, weighted by their held-out loss: steadier than the best alone."""
        candidates = [
            candidate
            for blocks in dict.fromkeys(mixes)
            for balanced in (False, True)[: 1 + may_balance]
            for candidate in self._along_penalties(blocks, balanced)
        ]
        losses = np.array([candidate.loss for candidate in candidates])
        shares = softmax(-_TRUST * self.plan.weights[self.held_out].sum() * losses)
        shares = np.where(shares >= 0.05 * shares.max(), shares, 0)
        kept = [(c, share / shares.sum()) for c, share in zip(candidates, shares, strict=True) if share]

        coefficients = self.start or self.design.to_raw({})
        evidence = np.tile(self.offset, (len(self.plan.splits), 1))
        for candidate, share in kept:
            final = self._fit(
                candidate.blocks, candidate.balanced, candidate.penalty, self.plan.training_rows, candidate.fits[0]
            )
            coefficients = {k: coefficients[k] + share * v for k, v in self.design.to_raw(final).items()}
            evidence = evidence + share * np.stack([predict(self.design.blocks, fit) for fit in candidate.fits])
        best = candidates[int(losses.argmin())]
        balanced = sum(share for candidate, share in kept if candidate.balanced) > 0.5
        return LinearFit(coefficients, evidence, balanced, f"{', '.join(best.blocks)}; penalty {best.penalty:g}")

    def _along_penalties(self, blocks: tuple[str, ...], balanced: bool) -> Iterator[_Candidate]:
        """Ever weaker penalties, each fit starting from the last, until the loss has stopped falling."""
        starts: Sequence[Coefficients | None] = [None] * len(self.plan.splits)
        best, misses = np.inf, 0
        for penalty in _PENALTIES:
            fits = [
                self._fit(blocks, balanced, penalty, fitted, start)
                for (fitted, _), start in zip(self.plan.splits, starts, strict=True)
            ]
            evidence = self.offset + self.plan.pool([predict(self.design.blocks, fit) for fit in fits])
            loss = self.plan.loss(evidence, self.held_out)
            yield _Candidate(blocks, balanced, penalty, fits, loss)
            misses = misses + 1 if loss > best else 0
            if misses >= 2 and penalty < 0.01:
                return
            starts, best = fits, min(best, loss)

    def _fit(
        self, blocks: tuple[str, ...], balanced: bool, penalty: float, rows: np.ndarray, start: Coefficients | None
    ) -> Coefficients:
        weights, prior = self.plan.weighting(balanced=balanced)
        chosen = np.zeros(len(weights))
        chosen[rows] = (weights * self.usable)[rows] + 1e-9
        # A few corrections to an existing model must not shift all its scores.
        scales = {name: _SCALES[name] for name in blocks} | {"bias": 0.1 if self.start else 100.0}
        return fit_logistic(self.design.blocks, scales, self.plan.is_fake, chosen, prior + self.offset, penalty, start)
