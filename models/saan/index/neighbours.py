"""The near neighbours of many rows at once, in time that grows with their number.

Random projection trees divide the rows into blocks of alike ones, and each block is searched exactly. One
tree may part two neighbours, so there are several. A job that fits one block is exact.
"""

from collections.abc import Callable, Iterator
from itertools import product
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from saan.index.matrix import MatrixRows, blocks_of

BLOCK_ROWS = 1024
_ROWS_AT_ONCE = 4 * BLOCK_ROWS
_TREES = 6
_PROJECTIONS = 48
_NEIGHBOURS = 4

# [queries, width] and [keys, width] int8 -> [queries, keys]
Similarity = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Two arrays of rows -> whether each pair holds.
Confirmation = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Pairs(NamedTuple):
    queries: np.ndarray
    keys: np.ndarray
    scores: np.ndarray


def neighbours(
    queries: MatrixRows,
    keys: MatrixRows | None,
    similarity: Similarity,
    least: float,
    confirm: Confirmation | None = None,
) -> Iterator[Pairs]:
    """Tree by tree, each query's few best keys from `least` up. Without keys, the other queries."""
    count, is_self_join = len(queries), keys is None
    if not count or (keys is not None and not len(keys)):
        return
    sides = [queries] if keys is None else [queries, keys]

    def blocks_needed(rows: np.ndarray) -> int:
        asking = len(rows) if is_self_join else int((rows < count).sum())
        asked = len(rows) if is_self_join else len(rows) - asking
        # A block costs the product of its sides, so with few on one side all of the other fit.
        return ceil(2 * asking * asked / (asking + asked) / BLOCK_ROWS)

    everything = np.arange(sum(map(len, sides)))
    is_exact = blocks_needed(everything) <= 1
    projected = np.empty(0) if is_exact else np.concatenate([projections(side) for side in sides])
    for tree in range(1 if is_exact else _TREES):
        found = []
        for block in divided(projected, everything, blocks_needed, tree):
            asking, asked = (
                (block, block) if is_self_join else (block[block < count], block[block >= count] - count)
            )
            for some, others in product(_pieces(asking), _pieces(asked)):
                pairs = _best(
                    queries[some], None if keys is None else keys[others], similarity, least, confirm
                )
                found.append(Pairs(some[pairs.queries], others[pairs.keys], pairs.scores))
        if found:
            yield Pairs(*map(np.concatenate, zip(*found, strict=True)))


def components(count: int, found: Iterator[Pairs]) -> np.ndarray:
    """A label from 0 for each row, shared by those that pairs connect."""
    labels = np.arange(count)
    for pairs in found:
        edges = (np.ones(len(pairs.keys), bool), (labels[pairs.queries], labels[pairs.keys]))
        labels = connected_components(sparse.coo_array(edges, shape=(count, count)), directed=False)[1][
            labels
        ]
    return np.unique(labels, return_inverse=True)[1]


def projections(matrix: MatrixRows) -> np.ndarray:
    """[rows, few channels], in which near rows stay near."""
    width = matrix[np.arange(1)].shape[1]
    directions = np.random.default_rng(0).standard_normal((width, _PROJECTIONS), np.float32) / width**0.5
    return np.concatenate(
        [(block.astype(np.float32) @ directions).astype(np.float16) for block in blocks_of(matrix)]
    )


def divided(
    projected: np.ndarray, rows: np.ndarray, blocks_needed: Callable[[np.ndarray], int], seed: int
) -> Iterator[np.ndarray]:
    """The leaves of one tree. Each cut goes across the line between two random rows."""
    draw, waiting = np.random.default_rng(seed), [rows]
    while waiting:
        if (needed := blocks_needed(rows := waiting.pop())) <= 1:
            yield np.sort(rows)
            continue
        first, second = projected[draw.choice(rows, 2, replace=False)].astype(np.float32)
        along = np.concatenate(
            [
                projected[some].astype(np.float32) @ (first - second)
                for some in np.array_split(rows, 1 + len(rows) // 2**16)
            ]
        )
        cut = len(rows) * (needed // 2) // needed
        waiting += np.split(rows[np.argpartition(along, cut)], [cut])


def _pieces(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]


def _best(
    queries: np.ndarray,
    keys: np.ndarray | None,
    similarity: Similarity,
    least: float,
    confirm: Confirmation | None,
) -> Pairs:
    others = queries if keys is None else keys
    scores = similarity(queries, others)
    if keys is None:
        np.fill_diagonal(scores, -np.inf)
    asking, found = np.arange(len(queries)), []
    for _ in range(_NEIGHBOURS):
        best = scores.argmax(1)
        values = scores[np.arange(len(asking)), best]
        scores[np.arange(len(asking)), best] = -np.inf
        # Most rows have no neighbour, and drop out at once.
        is_near = values >= least
        asking, scores, best, values = asking[is_near], scores[is_near], best[is_near], values[is_near]
        holds = confirm(queries[asking], others[best]) if confirm else slice(None)
        found.append((asking[holds], best[holds], values[holds]))
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))
