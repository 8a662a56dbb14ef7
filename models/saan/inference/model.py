"""A trained model, and the folder that stores it."""

import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import safetensors.torch
import torch
from pydantic import Field, ValidationError
from torch import Tensor

from saan.config import Config, Frozen, first_problem
from saan.encoders.encoder import Output, TunedWeights
from saan.encoders.features import Channels
from saan.encoders.selection import model_features
from saan.errors import SaanError
from saan.hardware import Hardware
from saan.inference.migration import from_format_1
from saan.locations import STARTER_MODEL
from saan.network.classifier import Classifier, Parts
from saan.outputs import write_whole
from saan.probabilities import SCORE_BINS

FORMAT_VERSION = 2


class Calibration(Frozen):
    # The share of fakes in the training data, which `p_fake` assumes unless it is told another.
    prevalence: float = Field(gt=0, lt=1)
    threshold: float = Field(default=0.5, gt=0, lt=1)
    # A text and a picture less similar than this are far apart. None where the model has no similarity.
    far_similarity: float | None
    # The share of held-out posts in each tenth of `p_fake`, against which a run's drift is measured.
    histogram: tuple[float, ...] = Field(min_length=SCORE_BINS, max_length=SCORE_BINS)


class Settings(Frozen):
    config: Config
    channels: Channels
    parts: Parts
    # Of the second question alone, among claims; and of both in turn, for a model that asks the first.
    calibration: Calibration
    feed_calibration: Calibration | None = None


class _Manifest(Frozen):
    """What a config.json of any format holds beside the settings."""

    format: Literal["saan-model"]
    format_version: int
    model_id: str = Field(pattern=r"^[0-9a-f]{16}$")
    training: dict[str, Any]


@dataclass(frozen=True)
class Model:
    settings: Settings
    classifier: Classifier
    # Empty unless CLIP's own weights were trained.
    tuned_clip: Mapping[str, Tensor]
    # `short_hashes` of the texts and pictures that it was trained or validated on.
    seen: Tensor
    # What training found, for the card. It has no effect on scores.
    training: dict[str, Any]
    # A summary of the training posts, which `training/linear/memory.py` writes and reads.
    memory: Mapping[str, Tensor] = field(default_factory=dict)
    # Where it was loaded from, unless it is the starter model.
    folder: Path | None = None

    @cached_property
    def id(self) -> str:
        return _model_id(self.settings.model_dump(mode="json"), self._weights())

    def calibration(self, *, claims_only: bool = False) -> Calibration:
        feed = None if claims_only else self.settings.feed_calibration
        return feed or self.settings.calibration

    def features(self, hardware: Hardware) -> dict[str, Output]:
        towers = ("text", "visual") if self.tuned_clip else ()
        tuned = {name: TunedWeights(self.id, with_prefix(self.tuned_clip, f"{name}.")) for name in towers}
        features = model_features(self.settings.config, hardware, tuned)
        return {name: output for name, output in features.items() if self.classifier.reads(name)}

    def _weights(self) -> bytes:
        tensors = {f"classifier.{name}": value for name, value in self.classifier.state_dict().items()}
        tensors |= {f"clip.{name}": value for name, value in self.tuned_clip.items()}
        tensors |= {f"memory.{name}": value for name, value in self.memory.items()}
        return safetensors.torch.save(
            {k: v.cpu().contiguous() for k, v in tensors.items()} | {"seen": self.seen}
        )

    def save(self, folder: Path, card: str) -> None:
        """At any moment the folder is absent, or holds the whole old model, or the whole new one."""
        check_writable(folder)
        replacing = (folder / "config.json").exists()
        target = folder if replacing else folder.resolve().with_name(f".{folder.resolve().name}.partial")
        if not replacing:
            shutil.rmtree(target, ignore_errors=True)
        manifest = {"format": "saan-model", "format_version": FORMAT_VERSION, "model_id": self.id}
        manifest |= self.settings.model_dump(mode="json") | {"training": self.training}
        # The config names its weights file, so replacing the config is what switches models.
        write_whole(target / _weights_name(self.id), self._weights())
        write_whole(target / "config.json", json.dumps(manifest, indent=2, ensure_ascii=False) + "\n")
        write_whole(target / "README.md", card)
        for old in set(target.glob(_weights_name("?" * 16))) - {target / _weights_name(self.id)}:
            old.unlink()
        if not replacing:
            target.replace(folder.resolve())


def load_model(folder: str | Path | None = None) -> Model:
    """The model in `folder`, or the starter model. Loading runs no code from the folder."""
    path = Path(folder or STARTER_MODEL)
    stored = _read_manifest(path)
    if isinstance(version := stored.get("format_version"), int) and version > FORMAT_VERSION:
        raise SaanError(
            f"{path} has model format {version}, and this saan reads up to {FORMAT_VERSION}. Upgrade saan."
        )
    try:
        manifest = _Manifest(**{name: stored.pop(name) for name in _Manifest.model_fields})
        weights = (path / _weights_name(manifest.model_id)).read_bytes()
        if _model_id(stored, weights) != manifest.model_id:
            raise ValueError("its settings or weights are not those that were saved")
        tensors = safetensors.torch.load(weights)
        if manifest.format_version == 1:
            stored, tensors = from_format_1(stored, tensors)
        settings = Settings(**stored)
        with torch.device("meta"):
            classifier = Classifier(settings.config.network, settings.channels, settings.parts)
        classifier.load_state_dict(with_prefix(tensors, "classifier."), assign=True)
        model = Model(
            settings,
            classifier.eval(),
            with_prefix(tensors, "clip."),
            tensors["seen"],
            manifest.training,
            with_prefix(tensors, "memory."),
            path.absolute() if folder else None,
        )
    except ValidationError as error:
        raise SaanError(f"The model in {path} is damaged: {first_problem(error)}.") from error
    except (OSError, ValueError, KeyError, RuntimeError, safetensors.SafetensorError) as error:
        raise SaanError(f"The model in {path} is damaged: {str(error)[:300]}.") from error
    # The stored id stays right when a later release adds settings with defaults.
    object.__setattr__(model, "id", manifest.model_id)
    return model


def check_writable(folder: Path) -> None:
    """Refuses to replace anything but an empty folder or a model."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        try:
            _read_manifest(folder)
        except SaanError as error:
            raise SaanError(f"{folder} exists and is not a saan model. Choose another -o.") from error


def short_hashes(keys: Sequence[bytes | None]) -> Tensor:
    """The first 8 bytes of each key, or 0 for None."""
    return torch.tensor([int.from_bytes((key or b"")[:8], signed=True) for key in keys], dtype=torch.long)


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        stored = json.loads((folder / "config.json").read_bytes())
    except OSError as error:
        raise SaanError(
            f"{folder} is not a saan model: cannot read config.json ({error.strerror})."
        ) from error
    except (ValueError, RecursionError) as error:
        raise SaanError(f"The model in {folder} is damaged: config.json is not JSON.") from error
    if not isinstance(stored, dict) or stored.get("format") != "saan-model":
        raise SaanError(f"{folder} is not a saan model: its config.json belongs to another program.")
    return stored


def _weights_name(model_id: str) -> str:
    return f"weights-{model_id}.safetensors"


def _model_id(settings: dict[str, Any], weights: bytes) -> str:
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    digest.update(weights)
    return digest.hexdigest()[:16]


def with_prefix(tensors: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names start with the prefix, without it."""
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}
