"""Embeddings as directions, in one byte a channel, and the search for the nearest."""

from collections.abc import Iterator, Sequence

import numpy as np

from saan.index.shards import Shard

_QUERIES_AT_ONCE = 64
# As floats, so many fit the processor's cache.
_ROWS_AT_ONCE = 2048


def to_stored(embedding: np.ndarray) -> bytes:
    return _rounded(embedding).tobytes()


def from_stored(stored: Sequence[bytes]) -> np.ndarray:
    """float32 [embeddings, channels], of length 1."""
    return unit(np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), -1).astype(np.float32))


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.sqrt(np.einsum("...i,...i", rows, rows) + 1e-12)[..., None]


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, the highest first."""
    places = np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
    return places[np.lexsort((places, -scores[places]))]


def quantised(vectors: np.ndarray) -> dict[str, np.ndarray]:
    """A shard's arrays for `nearest`: int8 `vectors`, and the `scales` that give each the length 1."""
    rounded = _rounded(vectors)
    lengths = np.linalg.norm(rounded.astype(np.float32), axis=1)
    return {"vectors": rounded, "scales": 1 / np.maximum(lengths, 1)}


def nearest(shard: Shard, queries: np.ndarray, count: int) -> list[np.ndarray]:
    """For each query, the shard's rows of highest cosine, the highest first.

    The search is exact. A graph index is faster on a million rows, but it misses some edited copies, and all
    of it ends up in memory.
    """
    return [highest(row, count) for row in cosines(shard, queries)]


def cosines(shard: Shard, queries: np.ndarray) -> Iterator[np.ndarray]:
    """For each query of length 1, its cosine with every row."""
    vectors, scales = shard["vectors"], np.array(shard["scales"])
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        batch = queries[start : start + _QUERIES_AT_ONCE].astype(np.float32)
        blocks = (vectors[row : row + _ROWS_AT_ONCE] for row in range(0, len(vectors), _ROWS_AT_ONCE))
        products = np.hstack([batch @ block.astype(np.float32).T for block in blocks])
        yield from (row * scales for row in products)


def _rounded(vectors: np.ndarray) -> np.ndarray:
    largest = np.abs(vectors).max(-1, keepdims=True)
    return (vectors * (127 / np.maximum(largest, 1e-12))).round().astype(np.int8)
