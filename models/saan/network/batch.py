"""Encoded posts as the tensors that the network reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import torch
from torch import Tensor

from saan.encoders.features import Channels, Encoded, EncodedPost
from saan.encoders.tokens import pad, to_device

# What a post can come with, in the order of the per-status weights.
Status = Literal["ok", "text_only", "image_only"]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True)
class Modality:
    sequence: Tensor  # [batch, items, channels]
    mask: Tensor  # [batch, items], true on real items
    clip: Tensor  # [batch, channels]
    present: Tensor  # [batch]


@dataclass(frozen=True)
class Batch:
    text: Modality
    picture: Modality
    words: Sequence[str]

    def hiding(self, *, text: Tensor | bool = False, picture: Tensor | bool = False) -> Self:
        """As if all the posts, or those marked in a [batch] mask, had come without text or picture."""

        def hide(modality: Modality, hidden: Tensor | bool) -> Modality:
            return replace(modality, present=modality.present & (modality.present ^ hidden))

        return replace(self, text=hide(self.text, text), picture=hide(self.picture, picture))

    def as_status(self, status: str) -> Self:
        return self.hiding(text=status == "image_only", picture=status == "text_only")

    @property
    def status(self) -> Tensor:
        """[batch] indices into STATUSES."""
        return torch.where(self.text.present, (~self.picture.present).long(), 2)


def collate(posts: Sequence[EncodedPost], channels: Channels, device: torch.device) -> Batch:
    """Each post is read with its first picture."""
    texts, pictures = [post.text for post in posts], [post.picture for post in posts]
    return Batch(
        _modality(texts, ("tokens", channels.text), ("clip_text", channels.clip), device),
        _modality(pictures, ("regions", channels.regions), ("clip_image", channels.clip), device),
        [post.cleaned_text for post in posts],
    )


def _modality(
    items: Sequence[Encoded | None], sequence: tuple[str, int], clip: tuple[str, int], device: torch.device
) -> Modality:
    """`sequence` and `clip` are each a feature's name and width. An absent feature is zeros."""

    def feature(name: str, absent: Tensor) -> list[Tensor]:
        found = [item.features.get(name) if item else None for item in items]
        # While CLIP is being trained, its embeddings are on the device already.
        absent = absent.to(next((value for value in found if value is not None), absent))
        return [absent if value is None else value for value in found]

    padded, mask = pad(feature(sequence[0], torch.zeros(1, sequence[1])), device)
    embeddings = to_device(torch.stack(feature(clip[0], torch.zeros(clip[1]))), device)
    present = torch.tensor([item is not None for item in items], device=device)
    return Modality(padded.float(), mask, embeddings, present)


def masked_mean(sequence: Tensor, mask: Tensor) -> Tensor:
    """[batch, items, channels] -> [batch, channels]"""
    weights = mask / mask.sum(1, keepdim=True)
    return (weights[:, None].to(sequence.dtype) @ sequence)[:, 0]


def token_count(post: EncodedPost) -> int:
    return len(post.text.features.get("tokens", ())) if post.text else 0


def by_length(posts: Iterable[EncodedPost]) -> list[EncodedPost]:
    """The posts in an order that wastes little on padding."""
    return sorted(posts, key=token_count)
