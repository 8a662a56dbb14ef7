"""Learning whether a claim is false: the linear path, the network, and how much to trust each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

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
from saan.training.calibration import FEWEST_TO_CALIBRATE, describe_scores, fit_path_weights
from saan.training.data.splits import Plan
from saan.training.linear.design import Design, gram_idf, read_blocks
from saan.training.linear.priors import suspect_direction
from saan.training.linear.search import LinearFit, LinearSearch, blocks_in, mixes_for
from saan.training.network.fitting import NetworkTrainer
from saan.training.network.loop import Trainee

_DIVIDED = " (for the linear path, the largest is divided by picture)"


@dataclass(frozen=True)
class VeracityModel:
    config: Config
    channels: Channels
    plan: Plan
    runtime: Runtime
    checkpoints: Path

    def fit(self) -> tuple[Model, dict[str, np.ndarray]]:
        """The model, and for each status the evidence about each held-out post."""
        plan, config = self.plan, self.config
        statuses = [status for status in STATUSES if self._is_learnable(status)]
        if not statuses:
            raise SaanError("The training and validation posts have too little in common: text, or pictures.")
        idf = gram_idf([plan.posts[row] for row in plan.training_rows])
        linear = self._fit_linear_path(statuses, idf) if config.network.linear_path else {}
        balanced = bool(linear) and linear[statuses[0]].balanced
        network = NetworkTrainer(
            plan,
            config.training,
            lambda: Trainee(config, self.channels, self.runtime.hardware),
            balanced,
            self.checkpoints,
            self.runtime.show_progress,
        ).run()

        # A model that knows one modality judges whole posts by that.
        parts = Parts(statuses=tuple(status for status in STATUSES if status in ("ok", *statuses)))
        classifier = Classifier(config.network, self.channels, parts).eval()
        classifier.network.load_state_dict(with_prefix(network.weights, "network."))
        classifier.network_weight.zero_()
        weights, evidence, found = {}, dict[str, np.ndarray](), {}
        for status in statuses:
            index, fit = STATUSES.index(status), linear.get(status)
            slopes, evidence[status], found[status] = self._weigh(status, fit, network.held_out[:, index])
            classifier.network_weight[index] = slopes[1]
            if fit:
                weights[status] = {
                    name: slopes[0] * weights for name, weights in fit.coefficients.items() if weights.any()
                }
        evidence.setdefault("ok", evidence[statuses[0]])
        if weights:
            weights.setdefault("ok", weights[statuses[0]])

        as_they_came = np.array([evidence.get(p.status, evidence["ok"])[n] for n, p in enumerate(plan.posts)])
        calibration = describe_scores(plan, as_they_came, network.held_out[:, -1])
        training = {
            "validated_on": plan.validated_on + (_DIVIDED if linear and plan.divides_an_event else ""),
            "balanced_within_events": balanced,
            "epochs": network.epochs,
            "network_loss_by_epoch": [round(loss, 4) for loss in network.losses],
            "held_out": found,
        }
        settings = Settings(config=config, channels=self.channels, parts=parts, calibration=calibration)
        seen = torch.zeros(0, dtype=torch.long)
        model = Model(settings, classifier, with_prefix(network.weights, "clip."), seen, training)
        return with_corrections(model, linear=dict(weights.items()), idf=idf), evidence

    def _is_learnable(self, status: str) -> bool:
        has = self.plan.has(status)
        return (
            min(has[self.plan.training_rows].sum(), has[self.plan.held_out_rows].sum()) >= FEWEST_TO_CALIBRATE
        )

    def _fit_linear_path(self, statuses: Sequence[Status], idf: Tensor) -> dict[str, LinearFit]:
        plan, mixes = self.plan, {status: mixes_for(status, self.config) for status in statuses}
        raw = read_blocks(
            plan.posts, self.channels, blocks_in([m for tried in mixes.values() for m in tried]), idf
        )
        direction = suspect_direction(self.config, self.runtime) if "clip_image" in raw else None
        design, fits = Design(raw, plan.training_rows, direction), dict[str, LinearFit]()
        with progress_bar("Linear path", len(statuses), "fits", show=self.runtime.show_progress) as bar:
            for status in statuses:
                search = LinearSearch(plan, design, plan.has(status))
                fits[status] = search.run(mixes[status], may_balance=self.config.training.reweight)
                bar.update()
        return fits

    def _weigh(
        self, status: str, fit: LinearFit | None, from_network: np.ndarray
    ) -> tuple[tuple[float, float], np.ndarray, dict[str, Any]]:
        """Each path's slope for this status, their held-out evidence together, and figures for the card."""
        plan = self.plan
        rows = plan.held_out_rows[plan.has(status)[plan.held_out_rows]]
        from_linear = fit.held_out if fit else np.zeros_like(from_network)
        slopes = fit_path_weights(plan, rows, from_linear if fit else None, from_network)
        combined = slopes[0] * from_linear + slopes[1] * from_network

        def figures(evidence: np.ndarray) -> dict[str, float | None]:
            scores = expit(logit(plan.prevalence) + evidence[rows])
            measured = weighted_figures(plan.is_fake[rows], scores, plan.weights[rows])
            return {k: v and round(v, 4) for k, v in (measured | {"loss": plan.loss(evidence, rows)}).items()}

        found = {
            "whole": figures(combined),
            "network": figures(from_network),
            "network_weight": round(slopes[1], 3),
        }
        if fit:
            found |= {
                "linear": figures(slopes[0] * from_linear),
                "linear_weight": round(slopes[0], 3),
                "linear_setting": fit.description,
            }
        return slopes, combined, found
