"""A linear model on the frozen features, beside the network. It carries over to new events far better."""

import re
import zlib
from itertools import pairwise

import torch
from torch import Tensor, nn

from saan.encoders.features import Channels
from saan.encoders.tokens import pad
from saan.network.batch import STATUSES, Batch, masked_mean

WORD_BUCKETS = 2**15
# Each Chinese character counts as a word.
_WORD = re.compile(r"[^\W\u3400-\u9fff]+|\S")
_MAX_WORDS = 256


def word_buckets(text: str) -> list[int]:
    """The hashed words and word pairs of a cleaned text, each once."""
    words = _WORD.findall(text.casefold())[:_MAX_WORDS]
    grams = words + [" ".join(pair) for pair in pairwise(words)]
    return sorted({zlib.crc32(gram.encode()) % WORD_BUCKETS for gram in grams})


def dense_blocks(batch: Batch) -> dict[str, Tensor]:
    """[batch, width] each, and zero for a post that lacks what a block is made of."""

    def unit(vectors: Tensor, present: Tensor) -> Tensor:
        return nn.functional.normalize(vectors) * present[:, None]

    text, picture = batch.text, batch.picture
    clip_text, clip_image = unit(text.clip, text.present), unit(picture.clip, picture.present)
    return {
        "clip_text": clip_text,
        "clip_image": clip_image,
        "cosine": (clip_text * clip_image).sum(1, keepdim=True),
        "bert": unit(masked_mean(text.sequence, text.mask), text.present),
        "resnet": unit(picture.sequence[:, 0], picture.present),
    }


class LinearPath(nn.Module):
    """One set of weights for each status. They are fitted apart from the network and take no gradient."""

    def __init__(self, channels: Channels) -> None:
        super().__init__()
        widths = {
            "clip_text": channels.clip,
            "clip_image": channels.clip,
            "cosine": 1,
            "bert": channels.text,
            "resnet": channels.regions,
            "words": WORD_BUCKETS,
            "bias": 1,
        }
        for name, width in widths.items():
            self.register_buffer(name, torch.zeros(len(STATUSES), width))

    def forward(self, batch: Batch) -> Tensor:
        """[batch] evidence for fake, in logits."""
        status, weights = batch.status, dict(self.named_buffers())
        evidence = weights["bias"][status, 0]
        for name, block in dense_blocks(batch).items():
            evidence = evidence + (block * weights[name][status]).sum(1)
        buckets, mask = pad(
            [torch.tensor(word_buckets(text), dtype=torch.long) for text in batch.words], status.device
        )
        words = (weights["words"][status[:, None], buckets] * mask).sum(1) / mask.sum(1).clamp(min=1).sqrt()
        return evidence + words * batch.text.present
