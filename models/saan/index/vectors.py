"""Embeddings as a bank stores them: directions, in one byte a channel."""

from collections.abc import Sequence

import numpy as np


def to_stored(embedding: np.ndarray) -> bytes:
    return (embedding * (127 / np.abs(embedding).max())).round().astype(np.int8).tobytes()


def from_stored(stored: Sequence[bytes]) -> np.ndarray:
    """float32 [embeddings, channels], of length 1."""
    return unit(np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), -1).astype(np.float32))


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.einsum("...i,...i", rows, rows) + 1e-12)[..., None]


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, the highest first."""
    places = np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
    return places[np.lexsort((places, -scores[places]))]
