"""Encoded posts as the tensors that the network reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from saan.encoders.features import Channels, EncodedPost, Features
from saan.encoders.tokens import pad, to_device

# What a post can come with, in the order of the per-status weights.
STATUSES = ("ok", "text_only", "image_only")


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
    return Batch(
        _modality([post.text for post in posts], channels.text, channels.clip, device),
        _modality([post.picture for post in posts], channels.regions, channels.clip, device),
        [post.cleaned_text for post in posts],
    )


def _modality(
    items: Sequence[Features | None], width: int, clip_width: int, device: torch.device
) -> Modality:
    absent = Features(torch.zeros(1, width, dtype=torch.float16), torch.zeros(clip_width))
    sequence, mask = pad([(item or absent).sequence for item in items], device)
    clip = to_device(torch.stack([(item or absent).clip for item in items]), device)
    present = torch.tensor([item is not None for item in items], device=device)
    return Modality(sequence.float(), mask, clip, present)


def masked_mean(sequence: Tensor, mask: Tensor) -> Tensor:
    """[batch, items, channels] -> [batch, channels]"""
    weights = mask / mask.sum(1, keepdim=True)
    return (weights[:, None].to(sequence.dtype) @ sequence)[:, 0]


def by_length(posts: Sequence[EncodedPost], indices: Sequence[int]) -> list[int]:
    """The indices in an order that wastes little on padding."""
    return sorted(indices, key=lambda i: len(text.sequence) if (text := posts[i].text) else 0)
