"""Telling a resized or recompressed copy of a picture from a picture that differs anywhere."""

import numpy as np
from PIL import Image

_GREY_SIDE = 32
_COLOUR_SIDE = 4
FINGERPRINT_BYTES = 1 + _GREY_SIDE**2 + 2 * _COLOUR_SIDE**2
# In levels of 255. Copies mostly stay within 5, and another line of small print moves some cell by 20.
_LARGEST_DIFFERENCE = 7


def fingerprint(picture: Image.Image) -> bytes:
    """Its mean brightness, then that of each cell, and then the colours of larger cells."""
    small = picture.resize((_GREY_SIDE, _GREY_SIDE), Image.Resampling.BILINEAR).convert("YCbCr")
    cells = np.asarray(small)[..., 0]
    colour = np.asarray(small.reduce(_GREY_SIDE // _COLOUR_SIDE))[..., 1:]
    return bytes([round(cells.mean())]) + cells.tobytes() + colour.tobytes()


def brightness(fingerprint: np.ndarray) -> np.ndarray:
    """[..., bytes] -> [..., side, side]"""
    return fingerprint[..., 1 : 1 + _GREY_SIDE**2].reshape(*fingerprint.shape[:-1], _GREY_SIDE, _GREY_SIDE)


def as_levels(fingerprints: bytes) -> np.ndarray:
    return np.frombuffer(fingerprints, np.uint8).astype(np.int16)


def are_copies(levels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each row of `others`. The largest difference decides, since a mean would hide a changed word."""
    return np.abs(others - levels).max(-1) <= _LARGEST_DIFFERENCE
