"""Where a known picture lies in another, found from the corners that both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from saan.content.pictures.hamming import HammingTable

_STORED = np.dtype([("point", "<f2", 2), ("descriptor", "u1", 32)])
# Corners are chosen square by square, or a caption's letters would take every place.
_SQUARE = 36
_MOST_DIFFERING_BITS = 56
_LEAST_PAIRS = 7
_PIXELS_OFF = 2.5
_LARGEST_ZOOM = 4


@dataclass(frozen=True)
class Landmarks:
    """float32 [corners, 2] positions, and uint8 [corners, 32] ORB descriptors."""

    points: np.ndarray
    descriptors: np.ndarray

    @classmethod
    def find(cls, grey: np.ndarray, count: int) -> Self:
        orb = cv2.ORB.create(count * 4, nlevels=6, edgeThreshold=12, patchSize=21, fastThreshold=6)
        corners = orb.detect(grey)
        chosen = [corners[place] for place in _spread_out(corners)[:count]]
        for corner in chosen:
            # Copies stay nearly upright, and a descriptor that may not turn tells more corners apart.
            corner.angle = 0
        kept, descriptors = orb.compute(grey, chosen)
        points = _points_of(kept)
        return cls(points, descriptors if kept else np.empty((0, 32), np.uint8))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = np.frombuffer(data, _STORED)
        return cls(stored["point"].astype(np.float32), stored["descriptor"].copy())

    @cached_property
    def table(self) -> HammingTable:
        return HammingTable(self.descriptors)

    def to_bytes(self) -> bytes:
        return np.array(list(zip(self.points, self.descriptors, strict=True)), _STORED).tobytes()


class Alignment(NamedTuple):
    # The [2, 3] shift, zoom and tilt that take the known picture's points to the seen one's.
    transform: np.ndarray
    # How many corners it takes to their like.
    corners: int


def align(known: Landmarks, seen: Landmarks) -> Alignment | None:
    if min(len(known.points), len(seen.points)) < _LEAST_PAIRS:
        return None
    ours, theirs = seen.table.mutual_nearest(known.descriptors, _MOST_DIFFERING_BITS)
    if len(ours) < _LEAST_PAIRS:
        return None
    transform, agree = cv2.estimateAffinePartial2D(
        known.points[ours], seen.points[theirs], ransacReprojThreshold=_PIXELS_OFF, maxIters=400
    )
    if transform is None or agree.sum() < _LEAST_PAIRS:
        return None
    is_plausible = 1 / _LARGEST_ZOOM < transform[0, 0] < _LARGEST_ZOOM
    return Alignment(transform, int(agree.sum())) if is_plausible else None


def _spread_out(corners: Sequence[cv2.KeyPoint]) -> list[int]:
    """Their places: the strongest of each square, then the second of each, and so on."""
    by_strength = np.argsort([-corner.response for corner in corners], kind="stable")
    column, row = (_points_of(corners) // _SQUARE).astype(int).T
    size = np.array([corner.octave for corner in corners], int) // 2
    squares = (size << 32 | row << 16 | column)[by_strength]
    by_square = np.argsort(squares, kind="stable")
    turns = np.empty_like(by_square)
    turns[by_square] = np.arange(len(squares)) - squares[by_square].searchsorted(squares[by_square])
    return by_strength[np.argsort(turns, kind="stable")].tolist()


def _points_of(corners: Sequence[cv2.KeyPoint]) -> np.ndarray:
    return np.array(cv2.KeyPoint.convert(corners), np.float32).reshape(-1, 2)
