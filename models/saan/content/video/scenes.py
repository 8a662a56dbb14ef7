"""Choosing the few frames that stand for a whole video."""

from collections.abc import Iterable

import cv2
import numpy as np

from saan.content.video.decoding import Sample
from saan.content.video.frames import Frame
from saan.errors import RowError
from saan.limits import MAX_FRAMES, MAX_KNOWN_FRAMES

_FRAME_PIXELS = 1280 * 720
_JPEG_QUALITY = 85
_DETAIL_SIDE = 128
_THUMBNAIL_SIDE = 32
# In levels of 255. No edge of a blank frame is stronger, and no cell of a repeated one differs by more.
_FAINTEST_EDGE = 12
_LEAST_CHANGE = 12


def covering_frames(samples: Iterable[Sample], dense: bool) -> list[Frame]:
    frames, thumbnails = [], []
    for seconds, pixels in samples:
        pixels = _within(pixels, _FRAME_PIXELS)
        small = _small_grey(pixels)
        if not _is_blank(small):
            _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
            frames.append(Frame(round(seconds, 2), jpeg.tobytes()))
            thumbnails.append(cv2.resize(small, (_THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA).ravel())
    if not frames:
        raise RowError("video has only blank frames")
    length = frames[-1].seconds
    most = min(32 + 4 * length, MAX_KNOWN_FRAMES) if dense else min(8 + length / 5, MAX_FRAMES)
    return [frames[index] for index in _representatives(np.array(thumbnails, np.float32), round(most))]


def _representatives(thumbnails: np.ndarray, most: int) -> list[int]:
    """Farthest-point clustering, so that a short scene counts as much as a long one.

    Each cluster is then given by its most typical frame, since the farthest is often a blur or a fade.
    """
    distances = np.full(len(thumbnails), np.inf)
    clusters = np.zeros(len(thumbnails), int)
    farthest = 0
    for cluster in range(most):
        changes = np.abs(thumbnails - thumbnails[farthest])
        # The root of the mean square counts a changed caption for more than a flicker of the whole.
        to_new = np.where(changes.max(1) > _LEAST_CHANGE, np.sqrt((changes**2).mean(1)), 0)
        clusters[to_new < distances] = cluster
        distances = np.minimum(distances, to_new)
        farthest = int(distances.argmax())
        if not distances[farthest]:
            break
    members = (np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters))
    return sorted(int(rows[_most_typical(thumbnails[rows])]) for rows in members)


def _most_typical(thumbnails: np.ndarray) -> int:
    return int(np.abs(thumbnails - np.median(thumbnails, 0)).sum(1).argmin())


def _within(pixels: np.ndarray, most_pixels: int) -> np.ndarray:
    scale = np.sqrt(most_pixels / (pixels.shape[0] * pixels.shape[1]))
    return (
        pixels if scale >= 1 else cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    )


def _small_grey(pixels: np.ndarray) -> np.ndarray:
    # Averaging is several times faster by a whole factor.
    large = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), (4 * _DETAIL_SIDE,) * 2)
    return cv2.resize(large, (_DETAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)


def _is_blank(grey: np.ndarray) -> bool:
    return bool(cv2.absdiff(grey, cv2.blur(grey, (7, 7))).max() < _FAINTEST_EDGE)
