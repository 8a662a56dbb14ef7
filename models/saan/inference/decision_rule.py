"""Decide: from a probability to a label."""

from dataclasses import dataclass
from math import exp
from typing import Any

from saan.inference.model import Calibration, Model
from saan.inference.options import ScoreOptions
from saan.probabilities import log_odds, with_odds_times


@dataclass(frozen=True)
class DecisionRule:
    """Scores stay on the model's own scale until they are shown, so a prevalence moves no label."""

    calibration: Calibration
    given_prevalence: float | None = None
    # On the scale that is shown.
    given_threshold: float | None = None

    @property
    def prevalence(self) -> float:
        return self.given_prevalence or self.calibration.prevalence

    @property
    def threshold(self) -> float:
        """On the scale that is shown."""
        return self.given_threshold or self.shown(self.calibration.threshold)

    def shown(self, p_fake: Any) -> Any:
        return with_odds_times(p_fake, self._odds_factor)

    def unshown(self, p_fake: Any) -> Any:
        return with_odds_times(p_fake, 1 / self._odds_factor)

    @property
    def own_threshold(self) -> float:
        """On the model's own scale."""
        return self.unshown(self.given_threshold) if self.given_threshold else self.calibration.threshold

    def is_fake(self, p_fake: Any) -> Any:
        if self.given_threshold:
            return self.shown(p_fake) >= self.given_threshold
        return p_fake >= self.calibration.threshold

    @property
    def _odds_factor(self) -> float:
        return exp(log_odds(self.prevalence) - log_odds(self.calibration.prevalence))


def decision_rule(model: Model, options: ScoreOptions) -> DecisionRule:
    calibration = model.calibration(claims_only=options.claims_only)
    return DecisionRule(calibration, options.prevalence, options.threshold)
