"""Posts as nothing but their two CLIP embeddings, which is all that the first question reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from saan.encoders.features import Channels, EncodedPost
from saan.training.linear.design import read_blocks


@dataclass(frozen=True)
class Embedded:
    """[posts, channels] unit vectors, or zeros where a post lacks that part; and [posts] weights."""

    text: np.ndarray
    picture: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, posts: Sequence[EncodedPost], channels: Channels, weights: np.ndarray) -> Self:
        """With each picture's small copy, if it has one, so that all sources look alike."""
        small = [p.with_picture(p.picture.views[0]) if p.picture and p.picture.views else p for p in posts]
        blocks = read_blocks(small, channels, ("clip_text", "clip_image"))
        return cls(blocks["clip_text"], blocks["clip_image"], weights)

    @classmethod
    def joined(cls, *parts: "Embedded") -> Self:
        columns = zip(*((part.text, part.picture, part.weights) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.weights)

    def weighing(self, total: float) -> Self:
        return type(self)(self.text, self.picture, self.weights * total / (self.weights.sum() or 1))

    def completed(self, random: np.random.Generator) -> Self:
        """A post that lacks a part borrows another's, so that a meme also counts against whole posts."""

        def filled(part: np.ndarray) -> np.ndarray:
            present = np.flatnonzero(has := part.any(1))
            return (
                part[np.where(has, np.arange(len(part)), random.choice(present, len(part)))]
                if len(present)
                else part
            )

        return type(self)(filled(self.text), filled(self.picture), self.weights)

    def has(self, status: str) -> np.ndarray:
        """Which posts have everything that a post of this status has."""
        needed = {"ok": (self.text, self.picture), "text_only": (self.text,), "image_only": (self.picture,)}
        return np.logical_and.reduce([part.any(1) for part in needed[status]])

    def blocks(self, status: str) -> dict[str, np.ndarray]:
        """As if every post had this status."""
        return {
            "clip_text": self.text * (status != "image_only"),
            "clip_image": self.picture * (status != "text_only"),
            "bias": np.ones((len(self), 1), np.float32),
        }
