"""Small copies of a picture, made beside its features so that it is decoded once. They need no network."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import nn

from saan.content.pictures.fingerprints import FINGERPRINT_BYTES, fingerprint
from saan.encoders.encoder import PictureEncoder
from saan.encoders.features import Encoded, Features
from saan.encoders.preparing import Prepare, grey, hash_bytes

# CLIP's own side, at which a picture is decoded anyway. Banks store landmarks at this size.
GREY_SIDE = 224


class _Miniature(PictureEncoder):
    def build(self) -> nn.Module:
        return nn.Identity()

    def encode(self, inputs: Sequence[np.ndarray]) -> list[Features]:
        return [{"pixels": torch.from_numpy(pixels)} for pixels in inputs]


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

    @property
    def prepare(self) -> Prepare:
        return partial(hash_bytes, picture_hash=fingerprint)


@dataclass(frozen=True)
class GreyCopy(_Miniature):
    """Gives `pixels`, uint8 [height, width]."""

    @property
    def widths(self) -> dict[str, int]:
        return {"pixels": 1}

    @property
    def side(self) -> int:
        return GREY_SIDE

    @property
    def prepare(self) -> Prepare:
        return grey


def fingerprint_of(picture: Encoded) -> bytes:
    """A video is a copy only of the same file, since it may differ between any two of its frames."""
    if picture.frames:
        return hashlib.shake_256(picture.key).digest(FINGERPRINT_BYTES)
    return picture.features["fingerprint"].numpy().tobytes()
