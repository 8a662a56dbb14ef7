"""Average linkage of many wordings: two sets join only if their pairs agree on average, so no chain forms."""

from collections.abc import Iterator
from math import ceil

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from saan.index.matrix import Matrix, Selection, means
from saan.index.neighbours import BLOCK_ROWS, components, divided, neighbours, projections
from saan.stories.wordings import ONE_CLAIM, similarity

_MOST_ROUNDS = 4
_FEW = 4


def link(vectors: Matrix, rounds: int = _MOST_ROUNDS) -> np.ndarray:
    """A label from 0 for each vector."""
    connected = components(len(vectors), neighbours(vectors, None, similarity, ONE_CLAIM))
    sizes, labels = np.bincount(connected), np.arange(len(vectors))
    for block in _blocks(vectors, connected, sizes):
        rows = vectors[block]
        distances = squareform(np.maximum(1 - similarity(rows, rows), 0), checks=False)
        clusters = fcluster(linkage(distances, "average"), 1 - ONE_CLAIM, "distance") - 1
        labels[block] = block[np.unique(clusters, return_index=True)[1][clusters]]
    # Vectors with many near twins may have found only those, or been parted by a block's edge.
    crowded = np.flatnonzero(sizes[connected] > _FEW)
    leaders, inverse = np.unique(labels[crowded], return_inverse=True)
    if rounds > 1 and 1 < len(leaders) < len(crowded):
        again = link(Matrix(means(vectors, inverse, crowded), vectors.folder), rounds - 1)
        labels[crowded] = leaders[np.unique(again, return_index=True)[1][again]][inverse]
    return np.unique(labels, return_inverse=True)[1]


def _blocks(vectors: Matrix, connected: np.ndarray, sizes: np.ndarray) -> Iterator[np.ndarray]:
    """The connected sets of two or more, with a large one in pieces."""
    order, ends = np.argsort(connected, kind="stable"), sizes.cumsum()
    for label in np.flatnonzero(sizes > 1):
        members = order[ends[label] - sizes[label] : ends[label]]
        if len(members) <= BLOCK_ROWS:
            yield members
            continue
        projected = projections(Selection(vectors, members))
        for block in divided(
            projected, np.arange(len(members)), lambda rows: ceil(len(rows) / BLOCK_ROWS), 0
        ):
            yield members[block]
