"""CLIP's picture tower."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import isqrt
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from saan.config import Backbone
from saan.encoders.boxes import grid_boxes, pool_boxes, with_whole_picture
from saan.encoders.clip_towers import ClipPictureTower
from saan.encoders.encoder import PictureEncoder, TunedWeights, unbatched
from saan.encoders.features import Features
from saan.encoders.hub import under
from saan.encoders.open_clip_files import ClipCheckpoint, read_checkpoint
from saan.encoders.pixels import Normalise
from saan.encoders.preparing import Prepare, centre_crop
from saan.encoders.tokens import to_device


@dataclass(frozen=True)
class ClipImage(PictureEncoder):
    """Gives `embedding`, and `sequence`: the patches pooled over the whole crop and over a grid's cells."""

    backbone: Backbone
    as_openai: bool = False
    # None for no `sequence`.
    grid: int | None = 3
    # Beside a detector it shares that one's larger decoding.
    decoded_side: int | None = None
    tuned: TunedWeights | None = None

    @cached_property
    def _checkpoint(self) -> ClipCheckpoint:
        return read_checkpoint(self.backbone, as_openai=self.as_openai)

    @cached_property
    def _normalise(self) -> Normalise:
        return Normalise(self._checkpoint.mean, self._checkpoint.std, torch.float32).to(self.hardware.device)

    @property
    def widths(self) -> dict[str, int]:
        return {"embedding": self._checkpoint.channels, "sequence": self._checkpoint.vision["width"]}

    @property
    def side(self) -> int:
        return self.decoded_side or self._checkpoint.vision["image_size"]

    def without_sequence(self) -> Self:
        return self if self.grid is None else replace(self, grid=None)

    def build(self) -> nn.Module:
        stored = (
            self.tuned.weights.__getitem__ if self.tuned else under("visual.", self._checkpoint.weights())
        )
        return ClipPictureTower(self._checkpoint, stored, self.hardware)

    @property
    def prepare(self) -> Prepare:
        """CLIP was trained on centre crops."""
        return partial(centre_crop, side=self._checkpoint.vision["image_size"])

    def encode(self, inputs: Sequence[np.ndarray]) -> list[Features]:
        return unbatched(self.run([torch.from_numpy(pixels) for pixels in inputs]))

    def run(self, pixels: Sequence[Tensor]) -> dict[str, Tensor]:
        """uint8 [side, side, 3] each -> [batch, channels] and [batch, regions, width], on the device."""
        batch = self._normalise(to_device(torch.stack(list(pixels)), self.hardware.device))
        embedding, patches = self.network(batch)
        if self.grid is None:
            return {"embedding": embedding}
        patches = nn.functional.layer_norm(patches, patches.shape[-1:])
        maps = patches.mT.unflatten(2, (isqrt(patches.shape[1]), -1))
        boxes = with_whole_picture(grid_boxes(self.grid), 1 + self.grid**2).to(maps.device)
        return {"embedding": embedding, "sequence": pool_boxes(maps, boxes[None])}
