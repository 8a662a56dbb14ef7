"""Fitting the linear path: which blocks, which penalty and which weights, all judged on held-out posts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from saan.config import Config
from saan.training.data.splits import Plan, Splits
from saan.training.linear.design import Design
from saan.training.linear.logistic import Coefficients, fit_logistic, predict

Mix = tuple[str, ...]

# How freely each block may be used. Each has a total variance of one, so a narrow block is the freer.
SCALES = {
    "prior": 0.5,
    "cosine": 0.5,
    "clip_image": 1.0,
    "regions": 0.5,
    "clip_text": 0.7,
    "tokens": 1.5,
    "grams": 4.0,
    "bias": 100.0,
}
_TEXT = ("clip_text", "tokens", "grams")
_PICTURE = ("prior", "clip_image")
BASELINE_MIXES: dict[str, list[Mix]] = {
    "text only": [("clip_text",), _TEXT],
    "picture only": [_PICTURE],
    "CLIP probe": [("clip_image", "clip_text")],
    "SpotFake-style (tokens + regions)": [("tokens", "regions")],
}
# The simplest first.
_MIXES = {
    "text_only": BASELINE_MIXES["text only"],
    "image_only": BASELINE_MIXES["picture only"],
    "ok": [
        ("cosine",),
        (*_PICTURE, "clip_text", "cosine"),
        _TEXT,
        (*_PICTURE, *_TEXT, "cosine"),
    ],
}
_PENALTIES = (0.5, 0.05, *(0.0125 / 2**step for step in range(10)))
# A simpler set of blocks, or a stronger penalty, wins unless another's held-out loss is lower by this much.
# Folds that divide an event flatter whatever learns that event, so there more blocks need a larger lead.
_LEAD, _LEAD_IN_DIVIDED_EVENTS = 0.005, 0.04


def mixes_for(status: str, config: Config) -> list[Mix]:
    """The sets of blocks to try on posts of this status."""
    if config.network.use_clip:
        return _MIXES[status]
    text: Mix = ("tokens", "grams")
    picture: Mix = ("regions",)
    return {"text_only": [text], "image_only": [picture], "ok": [picture, text, picture + text]}[status]


def blocks_in(mixes: Collection[Mix]) -> list[str]:
    """The linear path's own blocks, of which the prior is a direction in one."""
    return sorted({"clip_image" if name == "prior" else name for name in chain(*mixes)} | {"bias"})


@dataclass(frozen=True)
class LinearFit:
    # For `Design.raw`, fitted on all training posts.
    coefficients: Coefficients
    # Each held-out post's evidence, from the fit that did not see it.
    held_out: np.ndarray
    balanced: bool
    description: str


class _Setting(NamedTuple):
    blocks: Mix
    balanced: bool
    penalty: float


class _Trial(NamedTuple):
    setting: _Setting
    held_out: np.ndarray
    loss: float


class LinearSearch:
    """Fits weights on the `usable` posts."""

    def __init__(self, plan: Plan, design: Design, usable: np.ndarray) -> None:
        self.plan, self.design, self.usable = plan, design, usable
        self.held_out = plan.held_out_rows[self.usable[plan.held_out_rows]]

    @threadpool_limits.wrap(limits=1, user_api="blas")  # These products are too small to share out.
    def run(self, mixes: Sequence[Mix], *, may_balance: bool) -> LinearFit:
        """The simplest blocks and the strongest penalty that do about as well as any on held-out posts.

        Folds of whole events decide the balancing. Even folds decide the rest: a fit that lacks an event
        holding most of the data says little about the fit that will have it.
        """
        plan, lead = self.plan, _LEAD
        trials = self._try(plan.splits, mixes, (False, True)[: 1 + may_balance], judge_balanced=False)
        if plan.divides_an_event:
            balanced, lead = (
                min(trials, key=lambda trial: trial.loss).setting.balanced,
                _LEAD_IN_DIVIDED_EVENTS,
            )
            # Judged under the chosen weights, so that recognising the event earns nothing here either.
            trials = self._try(plan.even_splits, mixes, [balanced], judge_balanced=balanced)
        blocks, balanced, _ = _first_near_best(trials, lead).setting
        chosen = _first_near_best(
            [trial for trial in trials if trial.setting[:2] == (blocks, balanced)], _LEAD
        )
        coefficients = self.design.to_raw(self._fit(chosen.setting, plan.training_rows))
        description = f"{' '.join(blocks)}, penalty {chosen.setting.penalty:g}{', balanced' * balanced}"
        return LinearFit(coefficients, chosen.held_out, balanced, description)

    def _try(
        self, splits: Splits, mixes: Sequence[Mix], weightings: Sequence[bool], *, judge_balanced: bool
    ) -> list[_Trial]:
        return [
            trial
            for blocks in mixes
            for balanced in weightings
            for trial in self._along_penalties(splits, blocks, balanced, judge_balanced)
        ]

    def _along_penalties(
        self, splits: Splits, blocks: Mix, balanced: bool, judge_balanced: bool
    ) -> Iterator[_Trial]:
        """Ever weaker penalties, each fit starting from the last, until the loss has stopped falling."""
        fits: Sequence[Coefficients | None] = [None] * len(splits)
        best, misses = np.inf, 0
        for penalty in _PENALTIES:
            setting, evidence = _Setting(blocks, balanced, penalty), np.zeros(len(self.plan.posts))
            fits = found = [
                self._fit(setting, rows, start) for (rows, _), start in zip(splits, fits, strict=True)
            ]
            for fit, (_, rows) in zip(found, splits, strict=True):
                evidence[rows] = predict(self.design.blocks, fit)[rows]
            loss = self.plan.loss(evidence, self.held_out, balanced=judge_balanced)
            yield _Trial(setting, evidence, loss)
            misses = misses + 1 if loss > best else 0
            best = min(best, loss)
            if misses >= 2 and penalty < 0.01:
                return

    def _fit(self, setting: _Setting, rows: np.ndarray, start: Coefficients | None = None) -> Coefficients:
        weights, prior = self.plan.weighting(balanced=setting.balanced)
        chosen = np.zeros(len(weights))
        chosen[rows] = (weights * self.usable)[rows] + 1e-9
        scales = {name: SCALES[name] for name in (*setting.blocks, "bias")}
        return fit_logistic(
            self.design.blocks, scales, self.plan.is_fake, chosen, prior, setting.penalty, start
        )


def _first_near_best(trials: Sequence[_Trial], lead: float) -> _Trial:
    best = min(trial.loss for trial in trials)
    return next(trial for trial in trials if trial.loss <= best + lead)
