"""Small copies of a picture, made beside its features so that it is decoded once. They need no network."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from saan.content.pictures.fingerprints import FINGERPRINT_BYTES, fingerprint
from saan.encoders.encoder import PictureEncoder
from saan.encoders.features import Encoded, Features

# CLIP's own side, at which a picture is decoded anyway. Banks store landmarks at this size.
GREY_SIDE = 224


class _Miniature(PictureEncoder):
    def build(self) -> nn.Module:
        return nn.Identity()

    def encode(self, inputs: Sequence[Tensor]) -> list[Features]:
        return [{"pixels": pixels} for pixels in inputs]


@dataclass(frozen=True)
class Fingerprint(_Miniature):
    """Gives `pixels`, the bytes of a fingerprint."""

    decoded_side: int

    @property
    def widths(self) -> dict[str, int]:
        return {"pixels": FINGERPRINT_BYTES}

    @property
    def side(self) -> int:
        return self.decoded_side

    def prepare(self, picture: Image.Image) -> Tensor:
        return torch.frombuffer(bytearray(fingerprint(picture)), dtype=torch.uint8)


@dataclass(frozen=True)
class GreyCopy(_Miniature):
    """Gives `pixels`, uint8 [height, width]."""

    @property
    def widths(self) -> dict[str, int]:
        return {"pixels": 1}

    @property
    def side(self) -> int:
        return GREY_SIDE

    def prepare(self, picture: Image.Image) -> Tensor:
        return torch.from_numpy(grey(picture))


def fingerprint_of(picture: Encoded) -> bytes:
    """A video is a copy only of the same file, since it may differ between any two of its frames."""
    if picture.frames:
        return hashlib.shake_256(picture.key).digest(FINGERPRINT_BYTES)
    return picture.features["fingerprint"].numpy().tobytes()


def grey(picture: Image.Image) -> np.ndarray:
    return np.array(picture.convert("L"))
