"""A linear model on the frozen features, beside the network. It carries over to new events far better."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from saan.encoders.features import Channels
from saan.encoders.tokens import pad
from saan.network.batch import STATUSES, Batch, masked_mean
from saan.network.grams import GRAM_BUCKETS, WORD_BUCKETS, character_buckets, word_buckets

Block = Literal["clip_text", "clip_image", "cosine", "tokens", "regions", "grams", "words", "bias"]
HASHED: dict[str, Callable[[str], np.ndarray]] = {"grams": character_buckets, "words": word_buckets}


def block_widths(channels: Channels) -> dict[str, int]:
    return {
        "clip_text": channels.clip,
        "clip_image": channels.clip,
        "cosine": 1,
        "tokens": channels.text,
        "regions": channels.regions,
        "grams": GRAM_BUCKETS,
        "words": WORD_BUCKETS,
        "bias": 1,
    }


def dense_block(batch: Batch, name: str) -> Tensor:
    """[batch, width], and zero for a post that lacks what the block is made of."""
    text, picture = batch.text, batch.picture
    match name:
        case "clip_text":
            return _unit(text.clip, text.present)
        case "clip_image":
            return _unit(picture.clip, picture.present)
        case "cosine":
            return (dense_block(batch, "clip_text") * dense_block(batch, "clip_image")).sum(1, keepdim=True)
        case "tokens":
            return _unit(masked_mean(text.sequence, text.mask), text.present)
        case "regions":
            return _unit(picture.sequence[:, 0], picture.present)
    return text.clip.new_ones(len(batch.words), 1)


def hashed_block(batch: Batch, name: str, idf: Tensor | None) -> tuple[Tensor, Tensor]:
    """[batch, pieces] buckets and their values, a unit vector for each text. `idf` weighs the grams."""
    present = batch.text.present
    buckets, mask = pad([torch.from_numpy(HASHED[name](text)) for text in batch.words], present.device)
    values = mask * idf[buckets] if idf is not None and name == "grams" else mask.float()
    return buckets, _unit(values, present)


def _unit(vectors: Tensor, present: Tensor) -> Tensor:
    return nn.functional.normalize(vectors) * present[:, None]


class LinearPath(nn.Module):
    """One set of weights for each status. They are fitted apart from the network and take no gradient."""

    # The idf of each gram in the training texts, under the name that model files store.
    rarity: Tensor | None

    def __init__(self, channels: Channels, blocks: Sequence[str]) -> None:
        super().__init__()
        self.blocks = blocks
        for name in blocks:
            self.register_buffer(name, torch.zeros(len(STATUSES), block_widths(channels)[name]))
        self.register_buffer("rarity", torch.ones(GRAM_BUCKETS) if "grams" in blocks else None)

    def forward(self, batch: Batch) -> Tensor:
        """[batch] evidence, in logits."""
        status, terms = batch.status, []
        for name in self.blocks:
            weights = self.get_buffer(name)
            if name in HASHED:
                buckets, values = hashed_block(batch, name, self.rarity)
                terms.append((weights[status[:, None], buckets] * values).sum(1))
            else:
                terms.append((weights[status] * dense_block(batch, name)).sum(1))
        return torch.stack(terms).sum(0)
