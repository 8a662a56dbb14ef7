"""Running one encoder on a batch, whatever goes wrong on the device."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from saan.encoders.encoder import Encoder
from saan.encoders.features import Features
from saan.errors import RowError
from saan.hardware import ShrinkingBatches


class BatchRunner:
    """Batches shrink when memory runs out, and features that are not finite are redone in fp32."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.in_fp32 = replace(encoder, hardware=replace(encoder.hardware, precision="fp32"))
        self._shrinking, self._fp32_lock = ShrinkingBatches(encoder.hardware.device), threading.Lock()

    @torch.no_grad()
    def run(self, inputs: Sequence[Any]) -> list[Features | RowError]:
        batch = self._shrinking.run(self.encoder.encode, inputs)
        if _are_finite(batch):
            return list(batch)
        return [self._checked(item, features) for item, features in zip(inputs, batch, strict=True)]

    def _checked(self, item: Any, features: Features) -> Features | RowError:
        if _are_finite([features]):
            return features
        with self._fp32_lock:
            [features] = self.in_fp32.encode([item])
        if _are_finite([features]):
            return features
        return RowError("features are not finite, even in full precision")


def _are_finite(batch: Sequence[Features]) -> bool:
    floats = (name for name, values in batch[0].items() if values.is_floating_point())
    joined = (torch.cat([features[name] for features in batch]) for name in floats)
    return all(values.sum(dtype=torch.float32).isfinite() for values in joined)
