"""PDQ, the 256-bit picture hash that platforms exchange, as Meta's ThreatExchange specifies it."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from saan.errors import RowError

# Meta's rules.
MATCHING_DISTANCE = 31
_LEAST_QUALITY = 50
BITS = 256
_SIDE = 64
# Past this, the size makes no difference to the samples.
_LONGEST_SIDE = 8192
# The sixteen lowest frequencies of the cosine transform, without the constant one.
_COSINES = np.cos(np.pi / (2 * _SIDE) * np.outer(np.arange(1, 17), 2 * np.arange(_SIDE) + 1))


class PdqHash(NamedTuple):
    bits: bytes
    # From 0 for a blank picture, whose bits are noise, to 100.
    quality: int


def pdq_hash(picture: Image.Image) -> PdqHash:
    """Where PDQ samples a picture depends on its size, so a scaled one is sampled as its original."""
    sides = sorted(picture.info.get("original_size", picture.size), reverse=picture.width > picture.height)
    width, height = (min(side, _LONGEST_SIDE) for side in sides)
    grey = np.asarray(picture.convert("L"), np.float32)
    small = _shrinking(height, picture.height) @ grey @ _shrinking(width, picture.width).T
    slopes = sum(np.abs(np.trunc(np.diff(small, axis=axis) * 100 / 255)).sum() for axis in (0, 1))
    return PdqHash(np.packbits(_bits(small, _COSINES)).tobytes(), min(int(slopes) // 90, 100))


def bits_of_miniatures(greys: np.ndarray) -> np.ndarray:
    """[pictures, side, side] -> [pictures, BITS]. From 32 pixels a side, about ten bits come out wrong."""
    cosines = _COSINES @ _shrinking(8 * _SIDE, greys.shape[-1])
    return _bits(greys.astype(np.float32), cosines.astype(np.float32))


def _bits(greys: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    frequencies = (cosines @ greys @ cosines.T).reshape(*greys.shape[:-2], BITS)
    return (frequencies > np.median(frequencies, -1, keepdims=True))[..., ::-1]


def usable_pdq(picture: Image.Image) -> bytes:
    """Empty for a picture of too little detail."""
    bits, quality = pdq_hash(picture)
    return bits if quality >= _LEAST_QUALITY else b""


def parse_pdq(text: str) -> str:
    """Its 64 hexadecimal digits, which python-threatexchange writes after the word "pdq"."""
    if not (found := re.fullmatch(r"\s*(?:pdq[ :])?([0-9a-f]{64})\s*", text, re.IGNORECASE)):
        raise RowError("pdq is not 64 hexadecimal digits")
    return found[1].lower()


@lru_cache(maxsize=256)
def _shrinking(original: int, scaled: int) -> np.ndarray:
    """[64, scaled]: two passes of a box filter over the original, at 64 evenly spaced pixels."""
    window = -(-original // (2 * _SIDE))
    box = np.arange(window) - (window - 1) // 2
    weights = np.zeros((_SIDE, original))
    for row, centre in zip(weights, ((np.arange(_SIDE) + 0.5) * original / _SIDE).astype(int), strict=True):
        reached = centre + box[:, None] + box
        inside = (reached >= 0) & (reached < original)
        np.add.at(row, reached[inside], 1 / inside.sum())
    edges, sums = np.linspace(0, original, scaled + 1), np.pad(weights.cumsum(1), ((0, 0), (1, 0)))
    return np.diff([np.interp(edges, np.arange(original + 1), row) for row in sums]).astype(np.float32)
