"""Pairing 256-bit descriptors, as OpenCV's brute-force matcher does with a cross-check, in less time."""

import numpy as np

# A distance fits a byte, and a float32 holds three bytes exactly. So one product gives three distances.
_BYTE_VALUES = np.array([1, 2**8, 2**16], np.float32)
_FARTHEST = 255


class HammingTable:
    """Holds uint8 [descriptors, 32], to be paired with many other sets."""

    def __init__(self, descriptors: np.ndarray) -> None:
        self._count = len(descriptors)
        bits = np.unpackbits(np.pad(descriptors, ((0, -self._count % 3), (0, 0))), axis=1)
        packed = _BYTE_VALUES @ bits.reshape(-1, 3, bits.shape[1]).astype(np.float32)
        # The distance of a from b is the sum of a (1 - 2b) + b.
        self._factors, self._offsets = (_BYTE_VALUES.sum() - 2 * packed).T, packed.sum(1)

    def mutual_nearest(self, others: np.ndarray, most_bits: int) -> tuple[np.ndarray, np.ndarray]:
        """The places among `others`, and in the table, of those that are each other's nearest."""
        distances = self._distances(others)
        rows = np.flatnonzero(distances.min(1) <= most_bits)
        near = distances[rows]
        columns = near.argmin(1)
        is_mutual = near[:, columns].argmin(0) == np.arange(len(rows)) if len(rows) else slice(None)
        return rows[is_mutual], (columns - columns // 4)[is_mutual]

    def _distances(self, others: np.ndarray) -> np.ndarray:
        """uint8 [others, columns], where every fourth column is filler."""
        packed = np.unpackbits(others, axis=1).astype(np.float32) @ self._factors + self._offsets
        words = packed.astype("<i4").view("<u4") | np.uint32(_FARTHEST << 24)
        last = self._count - 1
        return words.view(np.uint8)[:, : last + last // 3 + 1]
