"""Where a known picture lies in another, found from the corners that both show."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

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
        corners = sorted(orb.detect(grey), key=lambda corner: -corner.response)
        taken, turns = dict[tuple[float, float, int], int](), []
        for corner in corners:
            square = (corner.pt[0] // _SQUARE, corner.pt[1] // _SQUARE, corner.octave // 2)
            taken[square] = taken.get(square, 0) + 1
            turns.append(taken[square])
            # Copies stay nearly upright, and a descriptor that may not turn tells more corners apart.
            corner.angle = 0
        chosen = [corners[i] for i in np.argsort(turns, kind="stable")[:count]]
        kept, descriptors = orb.compute(grey, chosen)
        points = np.array([corner.pt for corner in kept], np.float32).reshape(-1, 2)
        return cls(points, descriptors if kept else np.empty((0, 32), np.uint8))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = np.frombuffer(data, _STORED)
        return cls(stored["point"].astype(np.float32), stored["descriptor"].copy())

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
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(known.descriptors, seen.descriptors)
    pairs = [(pair.queryIdx, pair.trainIdx) for pair in nearest if pair.distance <= _MOST_DIFFERING_BITS]
    if len(pairs) < _LEAST_PAIRS:
        return None
    ours, theirs = np.array(pairs).T
    transform, agree = cv2.estimateAffinePartial2D(
        known.points[ours], seen.points[theirs], ransacReprojThreshold=_PIXELS_OFF, maxIters=400
    )
    if transform is None or agree.sum() < _LEAST_PAIRS:
        return None
    is_plausible = 1 / _LARGEST_ZOOM < transform[0, 0] < _LARGEST_ZOOM
    return Alignment(transform, int(agree.sum())) if is_plausible else None
