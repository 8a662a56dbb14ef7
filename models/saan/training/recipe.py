"""From examples to a model: the linear path, the network, and how much to trust each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import expit, logit

from saan.config import Config
from saan.encoders.features import Channels, EncodedPost
from saan.encoders.pipeline import PostEncoder
from saan.errors import SaanError
from saan.evaluation.metrics import weighted_figures
from saan.model import Model, Settings, short_hashes, with_prefix
from saan.network.batch import STATUSES
from saan.network.classifier import Classifier
from saan.progress import progress_bar
from saan.training.calibration import FEWEST_TO_CALIBRATE, describe_scores, fit_path_weights
from saan.training.design import Design
from saan.training.linear_search import LinearFit, LinearSearch, mixes_for
from saan.training.loop import Trainee
from saan.training.network_fit import NetworkFit, NetworkSearch
from saan.training.priors import suspect_direction
from saan.training.splits import Plan

_DIVIDED = " (for the linear path, the largest is divided by picture)"


@dataclass(frozen=True)
class Recipe:
    config: Config
    plan: Plan
    encoder: PostEncoder
    checkpoints: Path
    start: Model | None = None

    def fit(self, facts: Mapping[str, Any], given: Sequence[EncodedPost]) -> Model:
        """`facts` about the data are kept with what training finds. `given` includes thinned-out posts."""
        plan = self.plan
        statuses = [status for status in STATUSES if self._is_learnable(status)]
        if not statuses:
            raise SaanError("The training and validation posts have too little in common: text, or pictures.")
        linear = self._fit_linear_path(statuses) if self.config.network.linear_path else {}
        balanced = bool(linear) and linear[statuses[0]].balanced
        network = self._fit_network(balanced)

        classifier = Classifier(self.config.network, self._channels).eval()
        classifier.network.load_state_dict(with_prefix(network.weights, "network."))
        classifier.network_weight.zero_()
        evidence, found = np.zeros(len(plan.posts)), {}
        for status in statuses:
            combined, found[status] = self._calibrate(classifier, status, linear.get(status), network)
            evidence = np.where([post.status == status for post in plan.posts], combined, evidence)
        self._fill_unlearnt(classifier, statuses)

        keys = [key for post in given for key in (post.text_key, post.picture_key) if key]
        seen = torch.cat([short_hashes(keys), *([self.start.seen] if self.start else [])]).unique()
        calibration = describe_scores(plan, evidence, network.held_out[:, -1])
        training = {
            **facts,
            "validated_on": plan.validated_on + (_DIVIDED if linear and plan.is_divided.any() else ""),
            "balanced_within_events": balanced,
            "epochs": network.epochs,
            "network_loss_by_epoch": [round(loss, 4) for loss in network.losses],
            "held_out": found,
        }
        settings = Settings(config=self.config, channels=self._channels, calibration=calibration)
        return Model(settings, classifier, with_prefix(network.weights, "clip."), seen, training)

    @property
    def _channels(self) -> Channels:
        return self.encoder.backbones.channels

    def _is_learnable(self, status: str) -> bool:
        has = self.plan.has(status)
        return (
            min(has[self.plan.training_rows].sum(), has[self.plan.held_out_rows].sum()) >= FEWEST_TO_CALIBRATE
        )

    def _fit_linear_path(self, statuses: list[str]) -> dict[str, LinearFit]:
        direction = suspect_direction(self.encoder.backbones).numpy()
        design = Design(self.plan.posts, self._channels, self.plan.training_rows, direction)
        fits = {}
        with progress_bar(
            "Linear path", len(statuses), "fits", show=self.encoder.runtime.show_progress
        ) as bar:
            for status in statuses:
                earlier = self.start and self.start.classifier.linear_path
                start = (
                    {k: v[STATUSES.index(status)].numpy() for k, v in earlier.named_buffers()}
                    if earlier
                    else None
                )
                mixes = mixes_for(status, use_clip=self.config.network.use_clip)
                fits[status] = LinearSearch(self.plan, design, self.plan.has(status), start).run(
                    mixes, may_balance=self.config.training.reweight and not self.start
                )
                bar.update()
        return fits

    def _fit_network(self, balanced: bool) -> NetworkFit:
        runtime, start = self.encoder.runtime, self.start.trained_weights() if self.start else None
        return NetworkSearch(
            self.plan,
            self.config.training,
            lambda: Trainee(self.config, self._channels, runtime.hardware, start),
            balanced,
            self.checkpoints,
            runtime.show_progress,
        ).run()

    def _calibrate(
        self, classifier: Classifier, status: str, fit: LinearFit | None, network: NetworkFit
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Sets this status's weights. Returns its held-out evidence, and figures for the card."""
        plan, index = self.plan, STATUSES.index(status)
        rows = plan.held_out_rows[plan.has(status)[plan.held_out_rows]]
        from_network = network.held_out[:, index]
        from_linear = fit.held_out if fit else np.zeros_like(from_network)
        expected = (1.0, 0.0) if fit else (0.0, 1.0)
        linear_weight, network_weight = fit_path_weights(plan, rows, from_linear, from_network, expected)
        classifier.network_weight[index] = network_weight
        if fit and classifier.linear_path:
            for name, weights in classifier.linear_path.named_buffers():
                weights[index] = torch.from_numpy(linear_weight * fit.coefficients[name])
        combined = linear_weight * from_linear + network_weight * from_network

        def figures(evidence: np.ndarray) -> dict[str, float | None]:
            scores = expit(logit(plan.prevalence) + evidence[rows])
            measured = weighted_figures(plan.is_fake[rows], scores, plan.weights[rows])
            return {k: v and round(v, 4) for k, v in (measured | {"loss": plan.loss(evidence, rows)}).items()}

        found = {
            "whole": figures(combined),
            "network": figures(from_network),
            "network_weight": round(network_weight, 3),
        }
        return combined, found | (
            {
                "linear": figures(linear_weight * from_linear),
                "linear_weight": round(linear_weight, 3),
                "linear_settings": fit.shares,
            }
            if fit
            else {}
        )

    def _fill_unlearnt(self, classifier: Classifier, statuses: list[str]) -> None:
        """A status without examples keeps the starting model's weights, or gets the base rate.

        Whole posts are an exception: a model that knows one modality judges them by that.
        """
        for name, weights in classifier.named_buffers():
            for index in (index for index, status in enumerate(STATUSES) if status not in statuses):
                if self.start:
                    weights[index] = self.start.classifier.get_buffer(name)[index]
                elif index == 0 and name != "network_weight":
                    weights[0] = weights[1:].sum(0)
