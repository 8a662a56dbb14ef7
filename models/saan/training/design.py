"""The linear path's inputs for a set of posts, as matrices to fit on."""

from collections.abc import Sequence

import numpy as np
import torch
from more_itertools import chunked
from scipy import sparse

from saan.encoders.features import Channels, EncodedPost
from saan.network.batch import collate
from saan.network.linear_path import WORD_BUCKETS, dense_blocks, word_buckets
from saan.training.logistic import Coefficients


class Design:
    """`raw` holds the blocks as the model sees them; `blocks` adds the prior, all at unit variance."""

    def __init__(
        self, posts: Sequence[EncodedPost], channels: Channels, fitted: np.ndarray, direction: np.ndarray
    ) -> None:
        parts = [dense_blocks(collate(batch, channels, torch.device("cpu"))) for batch in chunked(posts, 64)]
        self.raw = {name: torch.cat([part[name] for part in parts]).numpy() for name in parts[0]}
        self.raw["words"] = _word_matrix(posts)
        self.raw["bias"] = np.ones((len(posts), 1), np.float32)
        self._direction = direction
        blocks = self.raw | {"prior": self.raw["clip_image"] @ direction[:, None]}
        self._spread = {name: _spread(block[fitted]) for name, block in blocks.items()}
        self.blocks = {name: block * np.float32(1 / self._spread[name]) for name, block in blocks.items()}

    def to_raw(self, coefficients: Coefficients) -> Coefficients:
        """Coefficients for `blocks` as coefficients for `raw`."""
        raw = {name: np.zeros(block.shape[1], np.float32) for name, block in self.raw.items()}
        for name, values in coefficients.items():
            if name == "prior":
                raw["clip_image"] += values / self._spread[name] * self._direction
            else:
                raw[name] += values / self._spread[name]
        return raw


def _word_matrix(posts: Sequence[EncodedPost]) -> sparse.csr_array:
    rows = [word_buckets(post.cleaned_text) if post.text else [] for post in posts]
    lengths = np.array([len(row) for row in rows])
    values = np.repeat(np.maximum(lengths, 1) ** -0.5, lengths).astype(np.float32)
    columns = np.array([bucket for row in rows for bucket in row], np.int32)
    return sparse.csr_array((values, columns, np.r_[0, lengths.cumsum()]), (len(posts), WORD_BUCKETS))


def _spread(block: np.ndarray) -> float:
    """The root of the total variance; 1 for a block that does not vary."""
    exact = block.astype(np.float64)
    variance = float((exact**2).mean(axis=0).sum() - (exact.mean(axis=0) ** 2).sum())
    return variance**0.5 if variance > 1e-9 else 1.0
