"""The search for hashes that differ in few bits."""

from collections.abc import Sequence

import numpy as np

from saan.index.shards import Shard


def packed(hashes: Sequence[bytes]) -> dict[str, np.ndarray]:
    """A shard's array for `within`: [words, hashes], since numpy is fast along long rows only."""
    return {"hashes": np.frombuffer(b"".join(hashes), "<u8").reshape(len(hashes), -1).T}


def within(shard: Shard, queries: Sequence[bytes], bits: int) -> list[np.ndarray]:
    """For each query, the shard's rows that differ from it in at most so many bits, the closest first."""
    hashes, found = shard["hashes"], []
    for query in queries:
        distances = np.bitwise_count(hashes ^ np.frombuffer(query, "<u8")[:, None]).sum(0, dtype=np.uint16)
        rows = np.flatnonzero(distances <= bits)
        found.append(rows[np.argsort(distances[rows], kind="stable")])
    return found


def distance(first: bytes, second: bytes) -> int:
    return (int.from_bytes(first) ^ int.from_bytes(second)).bit_count()
