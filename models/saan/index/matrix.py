"""int8 rows on disk, of which only those that are asked for come into memory."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np

_ROWS_AT_ONCE = 2048
# A mean is taken over no more rows, since more hardly move it.
_MOST_ROWS_OF_A_MEAN = 64


class MatrixRows(Protocol):
    """A `Matrix`, or an array."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


class Matrix:
    """Its file, in `folder` or else the temporary one, has no name and goes with it."""

    def __init__(self, blocks: Iterable[np.ndarray], folder: Path | None = None) -> None:
        self.folder, self._file = folder, tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._count = self.width = 0
        for block in map(np.atleast_2d, blocks):
            self._file.write(block.astype(np.int8).tobytes())
            self._count, self.width = self._count + len(block), block.shape[1]
        self._file.flush()

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        if not (len(rows) and self.width):
            return np.zeros((len(rows), self.width), np.int8)
        # Mapped anew, so that the pages which were read leave memory again.
        return np.asarray(np.memmap(self._file, np.int8, "r", shape=(self._count, self.width))[rows])


class Selection:
    """Some rows of another matrix."""

    def __init__(self, matrix: MatrixRows, rows: np.ndarray) -> None:
        self._matrix, self._rows = matrix, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self._matrix[self._rows[rows]]


def blocks_of(matrix: MatrixRows) -> Iterator[np.ndarray]:
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        yield matrix[np.arange(start, min(start + _ROWS_AT_ONCE, len(matrix)))]


def means(matrix: MatrixRows, labels: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """In blocks, the mean of the rows that go with each label, in the order of the labels."""
    pairs = np.unique(np.stack([labels, rows], 1), axis=0)
    rank = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
    rows, rank = pairs[rank < _MOST_ROWS_OF_A_MEAN, 1], rank[rank < _MOST_ROWS_OF_A_MEAN]
    starts = np.append(np.flatnonzero(rank == 0), len(rows))
    for first in range(0, len(starts) - 1, 256):
        edges = starts[first : first + 257]
        sums = np.add.reduceat(matrix[rows[edges[0] : edges[-1]]], edges[:-1] - edges[0], dtype=np.float32)
        yield (sums / np.diff(edges)[:, None]).round()
