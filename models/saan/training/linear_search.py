"""Fitting the linear path: which blocks, which penalty and which weights, all judged on held-out posts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from saan.training.design import Design
from saan.training.logistic import Coefficients, fit_logistic, predict
from saan.training.splits import Plan, Splits

# How freely each block may be used. Each has a total variance of one, so a narrow block is the freer.
_SCALES = {
    "prior": 1.0,
    "cosine": 1.0,
    "clip_image": 1.0,
    "resnet": 0.5,
    "clip_text": 1.2,
    "bert": 1.0,
    "words": 2.0,
}
_TEXT = ("clip_text", "bert", "words")
_CLIP_PICTURE = ("prior", "clip_image")
_PICTURE = (*_CLIP_PICTURE, "resnet")
# Every baseline is also a candidate for whole posts.
BASELINE_MIXES: dict[str, list[tuple[str, ...]]] = {
    "text only": [_TEXT],
    "picture only": [_CLIP_PICTURE, _PICTURE],
    "CLIP probe": [("clip_image", "clip_text")],
    "SpotFake-style (BERT + ResNet)": [("bert", "resnet")],
}
_MIXES = {
    "text_only": BASELINE_MIXES["text only"],
    "image_only": BASELINE_MIXES["picture only"],
    "ok": [
        *chain(*BASELINE_MIXES.values()),
        ("cosine",),
        _TEXT + _CLIP_PICTURE,
        _TEXT + _PICTURE,
        (*_TEXT, *_CLIP_PICTURE, "cosine"),
    ],
}
_PENALTIES = (2.0, 0.4, 0.08, 0.016, 0.003, 0.0006, 0.00012, 0.000024)
# Held-out posts are not independent, so a lead over another candidate counts for only this share of them.
_TRUST = 0.25
# The ResNet's block is wide enough to learn a few hundred pictures by heart, so it must lead by this loss.
_RESNET_HANDICAP = 0.02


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
    # The settings that were averaged, each with its share.
    shares: dict[str, float]


class _Setting(NamedTuple):
    blocks: tuple[str, ...]
    balanced: bool
    penalty: float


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
        """An average of settings that do well on held-out posts, which is steadier than the best alone.

        Folds of whole events decide the balancing. Even folds decide the rest: a fit that lacks an event
        holding most of the data says little about the fit that will have it.
        """
        plan = self.plan
        shares = self._judge(plan.splits, mixes, (False, True)[: 1 + may_balance], judge_balanced=False)
        balanced = sum(share for setting, share in shares.items() if setting.balanced) > 0.5
        if plan.even_splits is not plan.splits:
            # Judged under the chosen weights, so that recognising the event earns nothing here either.
            shares = self._judge(plan.even_splits, mixes, [balanced], judge_balanced=balanced)

        coefficients, evidence, described = self.start or self.design.to_raw({}), self.offset, {}
        for setting, share in sorted(shares.items(), key=lambda item: -item[1]):
            final = self.design.to_raw(self._fit(setting, plan.training_rows))
            coefficients = {name: coefficients[name] + share * values for name, values in final.items()}
            fits = [self._fit(setting, fitted) for fitted, _ in plan.even_splits]
            evidence = evidence + share * self._pooled(fits, plan.even_splits)
            described[f"{' '.join(setting.blocks)}, {setting.penalty:g}{', balanced' * setting.balanced}"] = (
                round(share, 3)
            )
        return LinearFit(coefficients, evidence, balanced, described)

    def _judge(
        self,
        splits: Splits,
        mixes: Sequence[tuple[str, ...]],
        weightings: Sequence[bool],
        *,
        judge_balanced: bool,
    ) -> dict[_Setting, float]:
        """Shares that add up to one, by held-out loss."""
        losses = dict(
            tried
            for blocks in mixes
            for balanced in weightings
            for tried in self._along_penalties(splits, blocks, balanced, judge_balanced)
        )
        posts = _TRUST * self.plan.weights[self.held_out].sum()
        shares = softmax(
            [-posts * (loss + _RESNET_HANDICAP * ("resnet" in s.blocks)) for s, loss in losses.items()]
        )
        shares = np.where(shares >= 0.1 * shares.max(), shares, 0)
        normalised = zip(losses, (shares / shares.sum()).tolist(), strict=True)
        return {setting: share for setting, share in normalised if share}

    def _along_penalties(
        self, splits: Splits, blocks: tuple[str, ...], balanced: bool, judge_balanced: bool
    ) -> Iterator[tuple[_Setting, float]]:
        """Ever weaker penalties, each fit starting from the last, until the loss has stopped falling."""
        starts: Sequence[Coefficients | None] = [None] * len(splits)
        best, misses = np.inf, 0
        for penalty in _PENALTIES:
            setting = _Setting(blocks, balanced, penalty)
            fits = [
                self._fit(setting, fitted, start) for (fitted, _), start in zip(splits, starts, strict=True)
            ]
            loss = self.plan.loss(
                self.offset + self._pooled(fits, splits), self.held_out, balanced=judge_balanced
            )
            yield setting, loss
            misses = misses + 1 if loss > best else 0
            if misses >= 2 and penalty < 0.01:
                return
            starts, best = fits, min(best, loss)

    def _pooled(self, fits: Sequence[Coefficients], splits: Splits) -> np.ndarray:
        evidence = np.zeros(len(self.plan.posts))
        for fit, (_, rows) in zip(fits, splits, strict=True):
            evidence[rows] = predict(self.design.blocks, fit)[rows]
        return evidence

    def _fit(self, setting: _Setting, rows: np.ndarray, start: Coefficients | None = None) -> Coefficients:
        weights, prior = self.plan.weighting(balanced=setting.balanced)
        chosen = np.zeros(len(weights))
        chosen[rows] = (weights * self.usable)[rows] + 1e-9
        # A few corrections to an existing model must not shift all its scores.
        scales = {name: _SCALES[name] for name in setting.blocks} | {"bias": 0.1 if self.start else 100.0}
        offset = prior + self.offset
        return fit_logistic(
            self.design.blocks, scales, self.plan.is_fake, chosen, offset, setting.penalty, start
        )
