"""Which pictures are plain copies of each other, and which are one photo under edits."""

from collections.abc import Callable, Iterator

import numpy as np

from saan.content.pictures.fingerprints import are_copies, brightness
from saan.index.matrix import MatrixRows, Selection
from saan.index.neighbours import Pairs, components, neighbours
from saan.index.vectors import unit

# The cosine of CLIP's embeddings. Screenshots of one app lie closer still, so they must be plain copies.
ONE_PHOTO = 0.9
# The mean squared difference of two fingerprints, past which they are not compared cell by cell.
_NEAR_FINGERPRINTS = 20
_MOST_ROUNDS = 4
_PLAIN_IN_A_PHOTO = 0.5


def fingerprint_rows(fingerprints: bytes, count: int) -> np.ndarray:
    return (np.frombuffer(fingerprints, np.uint8) ^ 128).view(np.int8).reshape(count, -1)


def copy_pairs(queries: MatrixRows, keys: MatrixRows | None) -> Iterator[Pairs]:
    """Of fingerprints."""

    def confirm(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return are_copies(first.astype(np.int16), second.astype(np.int16))

    return neighbours(queries, keys, _closeness, -_NEAR_FINGERPRINTS, confirm)


def photo_pairs(queries: MatrixRows, keys: MatrixRows | None) -> Iterator[Pairs]:
    """Of embeddings. That of a picture which is no photo is all zeros."""
    return neighbours(queries, keys, cosines, ONE_PHOTO)


def is_photo(fingerprint: np.ndarray) -> bool:
    """Screenshots and drawings are mostly plain ground. `fingerprint` has its bytes, or is a row."""
    slopes = np.abs(np.diff(brightness(fingerprint).astype(int), axis=1))
    return bool((slopes <= 1).mean() < _PLAIN_IN_A_PHOTO)


def joined(
    matrix: MatrixRows, pairs_of: Callable[[MatrixRows, None], Iterator[Pairs]], labels: np.ndarray
) -> np.ndarray:
    """Joins the sets that `labels` names, by one row of each.

    A row has few neighbours, so many copies may first form islands. Another round joins those.
    """
    candidates = np.unique(labels, return_index=True)[1]
    for _ in range(_MOST_ROUNDS):
        found = components(len(candidates), pairs_of(Selection(matrix, candidates), None))
        _, firsts, sizes = np.unique(found, return_index=True, return_counts=True)
        renamed = np.arange(len(labels))
        renamed[labels[candidates]] = labels[candidates[firsts[found]]]
        labels, candidates = renamed[labels], candidates[firsts[sizes > 1]]
        if len(candidates) < 2:
            break
    return np.unique(labels, return_inverse=True)[1]


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return unit(first.astype(np.float32)) @ unit(second.astype(np.float32)).T


def _closeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean squared difference, negated. Centring keeps it precise among white screenshots."""
    centre = first.mean(0, dtype=np.float32)
    first, second = first - centre, second - centre
    products = first @ (second.T * 2)
    products -= np.einsum("ij,ij->i", first, first)[:, None]
    products -= np.einsum("ij,ij->i", second, second)
    return np.divide(products, first.shape[1], out=products)
