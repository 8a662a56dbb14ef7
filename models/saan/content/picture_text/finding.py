"""Finding a picture's lines of text at the lowest resolution that will do. Most pictures need no more."""

from math import sqrt

import cv2
import numpy as np

from saan.content.picture_text.layout import Line, total_length
from saan.content.picture_text.networks import Detector

# The detector's time goes with its pixels. A first look gets this many, unless there may be small print.
_GLANCE_PIXELS = 60_000
_MOST_PIXELS = 300_000
# Print that can be read at all is still found at this scale.
_SMALL_PRINT_SCALE = 0.45
# Small print needs a plain ground, as in a screenshot: this share of the picture is then flat.
_PLAIN_SHARE = 0.5
# Lines lower than this, in the detector's pixels, run together or break up.
_CLEAR_HEIGHT = 14
# In line heights: some three words. A logo or a shirt's number is not worth reading.
_LEAST_LENGTH = 6
_GRID = 32


def find_lines(pixels: np.ndarray, detector: Detector) -> list[Line]:
    """None where there is too little text to say anything."""
    area = pixels.shape[0] * pixels.shape[1]
    largest = min(sqrt(_MOST_PIXELS / area), 1.5)
    scale = max(sqrt(_GLANCE_PIXELS / area), _SMALL_PRINT_SCALE if _has_plain_ground(pixels) else 0)
    scale = min(scale, largest)
    lines = _detect(pixels, scale, detector)
    if total_length(lines) < _LEAST_LENGTH:
        return []
    small = [line for line in lines if line.height * scale < _CLEAR_HEIGHT]
    closer = min(1.7 * scale, largest)
    if total_length(small) > total_length(lines) / 3 and closer > 1.2 * scale:
        return _detect(pixels, closer, detector)
    return lines


def _has_plain_ground(pixels: np.ndarray) -> bool:
    grey = cv2.cvtColor(cv2.resize(pixels, (128, 128), interpolation=cv2.INTER_NEAREST), cv2.COLOR_BGR2GRAY)
    is_flat = grey[1:, 1:] == grey[:-1, :-1]
    return bool(is_flat.mean() > _PLAIN_SHARE)


def _detect(pixels: np.ndarray, scale: float, detector: Detector) -> list[Line]:
    sides = np.array(pixels.shape[1::-1])
    size = np.clip(np.round(sides * scale / _GRID).astype(int), 1, 64) * _GRID
    boxes = detector.find(cv2.resize(pixels, tuple(size), interpolation=cv2.INTER_AREA))
    return [Line(corners) for corners in (boxes * sides / size).astype(np.float32)]
