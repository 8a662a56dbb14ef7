"""Putting fitted weights into a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from saan.inference.model import Calibration, Model
from saan.network.batch import STATUSES
from saan.network.classifier import Classifier
from saan.network.linear_path import LinearPath
from saan.training.linear.logistic import Coefficients

ByStatus = Mapping[str, Coefficients]


def add_weights(path: LinearPath, weights: ByStatus) -> None:
    for status, coefficients in weights.items():
        for name, values in coefficients.items():
            path.get_buffer(name)[[*map(str, STATUSES)].index(status)] += torch.from_numpy(values)


def read_weights(path: LinearPath | None, status: str) -> Coefficients:
    row = [*map(str, STATUSES)].index(status)
    return {name: path.get_buffer(name)[row].numpy() for name in path.blocks} if path else {}


def with_corrections(
    model: Model,
    *,
    linear: ByStatus | None = None,
    claim: ByStatus | None = None,
    idf: Tensor | None = None,
) -> Model:
    """A copy with these weights added to its two linear paths. `idf` is for grams that it lacks so far."""
    settings, added = model.settings, {"linear": linear or {}, "claim": claim or {}}
    blocks: dict[str, Any] = {
        path: sorted(
            {*getattr(settings.parts, path), *(name for blocks in weights.values() for name in blocks)}
        )
        for path, weights in added.items()
    }
    parts = settings.parts.but(**blocks)
    classifier = Classifier(settings.config.network, settings.channels, parts).eval()
    fresh = classifier.state_dict() | ({} if idf is None else {"linear_path.rarity": idf})
    state = fresh | model.classifier.state_dict()
    classifier.load_state_dict({name: state[name] for name in classifier.state_dict()})
    for path, weights in ((classifier.linear_path, linear), (classifier.claim_path, claim)):
        if path and weights:
            add_weights(path, weights)
    return replace(model, settings=settings.but(parts=parts), classifier=classifier)


def with_claim_detector(model: Model, weights: ByStatus, calibration: Calibration) -> Model:
    """These weights replace the model's own. It gives no verdict on a kind of post that has neither."""
    parts = model.settings.parts
    if not parts.claim:
        # A model that knows one modality judges whole posts by that.
        weights = {"ok": next(iter(weights.values())), **weights}
        parts = parts.but(statuses=[status for status in parts.statuses if status in weights])
    changes = {
        status: {
            name: values - read_weights(model.classifier.claim_path, status).get(name, 0)
            for name, values in blocks.items()
        }
        for status, blocks in weights.items()
    }
    settings = model.settings.but(parts=parts, feed_calibration=calibration)
    return with_corrections(replace(model, settings=settings), claim=changes)
