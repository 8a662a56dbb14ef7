"""Learning whether a claim is false: the linear path, the network, and how much to trust each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor, nn

from saan.config import Config
from saan.encoders.features import Channels
from saan.encoders.runtime import Runtime
from saan.errors import SaanError
from saan.inference.model import Model, Settings, with_prefix
from saan.metrics import weighted_figures
from saan.network.batch import STATUSES, Status
from saan.network.classifier import Classifier, Parts
from saan.progress import progress_bar
from saan.training.assembly import with_corrections
from saan.training.calibration import Gain, describe_scores, fit_path_weights, network_gain
from saan.training.data.splits import FEWEST_TO_CALIBRATE, Plan
from saan.training.linear.design import Design, gram_idf, read_blocks
from saan.training.linear.logistic import Coefficients
from saan.training.linear.priors import suspect_direction
from saan.training.linear.search import LinearFit, LinearSearch, blocks_in, mixes_for
from saan.training.network.fitting import NetworkFit, NetworkTrainer
from saan.training.network.loop import Trainee

_DIVIDED = " (for the linear path, the largest is divided by picture)"
# Evidence with a smaller spread than this, in logits, moves no score in its fourth decimal.
_CONSTANT = 1e-4


@dataclass(frozen=True)
class _Weighed:
    """The two paths on posts of one status."""

    linear: Coefficients
    network_weight: float
    # Their evidence together, about each held-out post.
    evidence: np.ndarray
    figures: dict[str, Any]


@dataclass(frozen=True)
class VeracityModel:
    config: Config
    channels: Channels
    plan: Plan
    runtime: Runtime
    checkpoints: Path

    def fit(self, *, may_be_constant: bool) -> tuple[Model, dict[str, np.ndarray]]:
        """The model, and for each status the evidence about each held-out post."""
        plan, config = self.plan, self.config
        statuses = [status for status in STATUSES if self._is_learnable(status)]
        if not statuses:
            raise SaanError("The training and validation posts have too little in common: text, or pictures.")
        idf = gram_idf([plan.posts[row] for row in plan.training_rows])
        linear = self._fit_linear_path(statuses, idf) if config.network.linear_path else {}
        balanced = bool(linear) and linear[statuses[0]].balanced
        trainer = NetworkTrainer(
            plan,
            config.training,
            lambda: Trainee(config, self.channels, self.runtime.hardware),
            balanced,
            self.checkpoints,
            self.runtime.show_progress,
        )
        network = trainer.validate(partial(self._network_gain, linear) if linear else None)
        tried = {status: self._weigh(status, linear.get(status), network) for status in statuses}
        learnt = self._with_whole_posts(tried if may_be_constant else self._not_constant(tried))

        parts = Parts(statuses=tuple(status for status in STATUSES if status in learnt))
        classifier = Classifier(config.network, self.channels, parts).eval()
        classifier.network_weight.copy_(
            torch.tensor([learnt[status].network_weight if status in learnt else 0 for status in STATUSES])
        )
        trained, cosines = dict[str, Tensor](), network.held_out[:, -1]
        if classifier.runs_network:
            trained = trainer.final_weights(network)
            classifier.network.load_state_dict(with_prefix(trained, "network."))
        else:
            # Its adapters then change nothing, so the similarity is CLIP's own.
            for parameter in classifier.network.parameters():
                nn.init.zeros_(parameter)
            plain = read_blocks(plan.posts, self.channels, ["cosine"])["cosine"][:, 0]
            cosines = cosines * np.nan if np.isnan(cosines).any() else plain

        evidence = {str(status): paths.evidence for status, paths in learnt.items()}
        first = next(iter(evidence.values()))
        as_they_came = np.array([evidence.get(p.status, first)[n] for n, p in enumerate(plan.posts)])
        calibration = describe_scores(plan, as_they_came, cosines)
        if not config.training.calibrate:
            calibration = calibration.but(threshold=0.5)
        training = {
            "validated_on": plan.validated_on + (_DIVIDED if linear and plan.divides_an_event else ""),
            "balanced_within_events": balanced,
            "epochs": network.epochs,
            "network_held_out_posts": len(network.rows),
            "network_loss_by_epoch": [round(loss, 4) for loss in network.losses],
            "held_out": {status: paths.figures for status, paths in tried.items()},
        }
        settings = Settings(config=config, channels=self.channels, parts=parts, calibration=calibration)
        seen = torch.zeros(0, dtype=torch.long)
        model = Model(settings, classifier, with_prefix(trained, "clip."), seen, training)
        weights = {str(status): paths.linear for status, paths in learnt.items() if paths.linear}
        return with_corrections(model, linear=weights, idf=idf), evidence

    def _not_constant(self, tried: Mapping[Status, _Weighed]) -> dict[Status, _Weighed]:
        """A kind of post that would always get one score gets none."""
        varying = {s: paths for s, paths in tried.items() if self.plan.spread(paths.evidence) > _CONSTANT}
        if not varying:
            raise SaanError(
                f"No model was written, since it would give every post the same score: on "
                f"{self.plan.validated_on}, nothing that it learned told fake posts from real ones. "
                "Check the labels, add posts about more events, or give --validation posts that are like "
                "those you will score."
            )
        return varying

    @staticmethod
    def _with_whole_posts(learnt: dict[Status, _Weighed]) -> dict[Status, _Weighed]:
        """A linear path that knows one modality judges whole posts by that."""
        first = next(iter(learnt.values()))
        return {"ok": replace(first, network_weight=0), **learnt} if first.linear else learnt

    def _is_learnable(self, status: str) -> bool:
        has = self.plan.has(status)
        return (
            min(has[self.plan.training_rows].sum(), has[self.plan.held_out_rows].sum()) >= FEWEST_TO_CALIBRATE
        )

    def _fit_linear_path(self, statuses: Sequence[Status], idf: Tensor) -> dict[Status, LinearFit]:
        plan, mixes = self.plan, {status: mixes_for(status, self.config) for status in statuses}
        raw = read_blocks(
            plan.posts, self.channels, blocks_in([m for tried in mixes.values() for m in tried]), idf
        )
        direction = suspect_direction(self.config, self.runtime) if "clip_image" in raw else None
        design, fits = Design(raw, plan.training_rows, direction), dict[Status, LinearFit]()
        with progress_bar("Linear path", len(statuses), "fits", show=self.runtime.show_progress) as bar:
            for status in statuses:
                search = LinearSearch(plan, design, plan.has(status))
                fits[status] = search.run(mixes[status], may_balance=self.config.training.reweight)
                bar.update()
        return fits

    def _network_gain(
        self, linear: Mapping[Status, LinearFit], predictions: np.ndarray, rows: np.ndarray
    ) -> Gain:
        gains = [Gain()]
        for status, fit in linear.items():
            if len(usable := rows[self.plan.has(status)[rows]]):
                gains.append(
                    network_gain(self.plan, usable, fit.held_out, predictions[:, STATUSES.index(status)])
                )
        return max(gains)

    def _weigh(self, status: Status, fit: LinearFit | None, network: NetworkFit) -> _Weighed:
        plan, has = self.plan, self.plan.has(status)
        rows = plan.held_out_rows[has[plan.held_out_rows]]
        from_network = network.held_out[:, STATUSES.index(status)]
        from_linear = fit.held_out if fit else np.zeros_like(from_network)
        slopes = (0.0, 1.0)
        if self.config.training.calibrate:
            offered = from_network * network.made_progress
            slopes = fit_path_weights(plan, rows, from_linear if fit else None, offered)
        combined = slopes[0] * from_linear + slopes[1] * from_network

        def figures(evidence: np.ndarray, rows: np.ndarray = rows) -> dict[str, float | None]:
            scores = expit(logit(plan.prevalence) + evidence[rows])
            measured = weighted_figures(plan.is_fake[rows], scores, plan.weights[rows])
            return {k: v and round(v, 4) for k, v in (measured | {"loss": plan.loss(evidence, rows)}).items()}

        found: dict[str, Any] = {
            "whole": figures(combined),
            "network_weight": round(slopes[1], 3),
        }
        if len(tried := network.rows[has[network.rows]]):
            found["network"] = figures(from_network, tried)
        if fit:
            found |= {
                "linear": figures(slopes[0] * from_linear),
                "linear_weight": round(slopes[0], 3),
                "linear_setting": fit.description,
            }
        blocks = fit.coefficients if fit else {}
        weights = {name: slopes[0] * values for name, values in blocks.items() if values.any()}
        return _Weighed(weights, slopes[1], combined, found)
