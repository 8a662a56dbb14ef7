"""The linear path's inputs for a set of posts, as matrices to fit on."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from more_itertools import chunked
from scipy import sparse
from torch import Tensor

from saan.encoders.features import Channels, EncodedPost
from saan.network.batch import collate
from saan.network.grams import GRAM_BUCKETS, character_buckets
from saan.network.linear_path import HASHED, block_widths, dense_block, hashed_block
from saan.training.linear.logistic import Blocks, Coefficients


def read_blocks(
    posts: Sequence[EncodedPost], channels: Channels, names: Collection[str], idf: Tensor | None = None
) -> dict[str, Any]:
    """[posts, width] for each name, as the linear path sees them. Hashed blocks are sparse."""
    parts: dict[str, list[Any]] = {name: [] for name in names}
    for chunk in chunked(posts, 64):
        batch = collate(chunk, channels, torch.device("cpu"))
        for name in names:
            if name in HASHED:
                buckets, values = (array.numpy() for array in hashed_block(batch, name, idf))
                places = values.nonzero()[0], buckets[values != 0]
                shape = len(chunk), block_widths(channels)[name]
                parts[name].append(sparse.csr_array((values[values != 0], places), shape))
            else:
                parts[name].append(dense_block(batch, name).numpy())
    return {name: stacked(chunks) for name, chunks in parts.items()}


def stacked(parts: Sequence[Any]) -> Any:
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


def gram_idf(posts: Sequence[EncodedPost]) -> Tensor:
    """The smoothed inverse document frequency of each bucket."""
    texts = {post.cleaned_text for post in posts if post.text}
    counts = np.zeros(GRAM_BUCKETS)
    for text in texts:
        counts[character_buckets(text)] += 1
    return torch.from_numpy(1 + np.log((1 + len(texts)) / (1 + counts))).float()


class Design:
    """`raw` holds the blocks as the model sees them; `blocks` adds the prior, all at unit variance."""

    def __init__(self, raw: Blocks, fitted: np.ndarray | slice, direction: np.ndarray | None = None) -> None:
        self.raw, self._direction = raw, direction
        blocks = dict(raw) | ({} if direction is None else {"prior": raw["clip_image"] @ direction[:, None]})
        self._spread = {name: _spread(block[fitted]) for name, block in blocks.items()}
        self.blocks = {name: block * np.float32(1 / self._spread[name]) for name, block in blocks.items()}

    def to_raw(self, coefficients: Coefficients) -> Coefficients:
        """Coefficients for `blocks` as coefficients for `raw`."""
        raw = {name: np.zeros(block.shape[1], np.float32) for name, block in self.raw.items()}
        for name, values in coefficients.items():
            if name == "prior" and self._direction is not None:
                raw["clip_image"] += values / self._spread[name] * self._direction
            else:
                raw[name] += values / self._spread[name]
        return raw


def _spread(block: np.ndarray) -> float:
    """The root of the total variance; 1 for a block that does not vary."""
    exact = block.astype(np.float64)
    variance = float((exact**2).mean(axis=0).sum() - (exact.mean(axis=0) ** 2).sum())
    return variance**0.5 if variance > 1e-9 else 1.0
