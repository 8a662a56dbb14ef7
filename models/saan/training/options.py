"""From what a user asks for to a config."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from saan.choices import ABLATIONS, Language, Preset, Regions
from saan.config import Config, preset_config, read_changes


@dataclass(frozen=True)
class ModelOptions:
    """What a new model consists of. None leaves a choice to the preset."""

    preset: Preset | None = None
    language: Language | None = None
    without: tuple[str, ...] = ()
    regions: Regions | None = None
    detector_weights: Path | None = None
    config: Path | None = None

    def chosen(self) -> list[str]:
        return [name for name, value in asdict(self).items() if value]

    def make_config(self, usual_language: Language) -> Config:
        config = preset_config(self.preset or "default", self.language or usual_language)
        weights = self.detector_weights and str(self.detector_weights.absolute())
        for changes in (
            read_changes(self.config) if self.config else {},
            *(ABLATIONS[part] for part in self.without),
            {"encoders": _given({"regions": self.regions, "detector_weights": weights})},
        ):
            config = config.changing(**changes)
        return config


@dataclass(frozen=True)
class TrainingOptions:
    """How a model is trained. None leaves a choice to its config."""

    seed: int | None = None
    max_epochs: int | None = None
    folds: int | None = None
    posts_per_picture: int | None = None

    def applied_to(self, config: Config) -> Config:
        changes = _given(asdict(self))
        if self.posts_per_picture:
            changes["min_posts"] = 0
        if self.folds:
            changes["validation_share"] = None
        return config.but(training=config.training.but(**changes))


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
