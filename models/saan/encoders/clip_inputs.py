"""Stand-ins for CLIP's towers while those are being trained. Each gives, as `input`, what its tower reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from saan.encoders.clip_image import ClipImage
from saan.encoders.clip_text import ClipText
from saan.encoders.encoder import PictureEncoder, TextEncoder
from saan.encoders.features import Features
from saan.encoders.preparing import Prepare


@dataclass(frozen=True)
class ClipPixels(PictureEncoder):
    tower: ClipImage

    @property
    def widths(self) -> dict[str, int]:
        return {"input": self.tower.widths["embedding"]}

    @property
    def side(self) -> int:
        return self.tower.side

    def build(self) -> nn.Module:
        return nn.Identity()

    @property
    def prepare(self) -> Prepare:
        return self.tower.prepare

    def encode(self, inputs: Sequence[np.ndarray]) -> list[Features]:
        return [{"input": torch.from_numpy(pixels)} for pixels in inputs]


@dataclass(frozen=True)
class ClipTokens(TextEncoder):
    tower: ClipText

    @property
    def widths(self) -> dict[str, int]:
        return {"input": self.tower.widths["embedding"]}

    def build(self) -> nn.Module:
        return self.tower.network

    def encode(self, inputs: Sequence[str]) -> list[Features]:
        return [{"input": ids} for ids in self.network.tokenizer(inputs)]
