"""What a text means, in any language, as a direction in which unrelated texts are far apart."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch
from more_itertools import flatten, split_into
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import normalize

from saan.config import Backbone
from saan.content.passages import passages, tidied
from saan.encoders.bert import Bert
from saan.encoders.encoder import TextNetwork
from saan.encoders.features import Features
from saan.hardware import Hardware

GRANITE = Backbone(
    repo="ibm-granite/granite-embedding-107m-multilingual",
    revision="d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
)
CHANNELS = 384
# Written by benchmarks/claims_whitening.py.
WHITENING = Path(__file__).with_name("sentence_whitening.safetensors")
# Enough for a passage, also in a script where each character is a token.
_MAX_TOKENS = 512
_UNKNOWN_TOKEN = 3
# All texts in a script that the tokenizer lacks get nearly one embedding, which must match nothing.
_MOST_UNKNOWN = 0.15


class FirstTokenBert(Bert):
    """Gives `embedding`: the first token, of length 1; and `unknown`: the share of unknown tokens."""

    @property
    def widths(self) -> dict[str, int]:
        return {"embedding": super().widths["sequence"], "unknown": 1}

    def build(self) -> nn.Module:
        return _FirstToken(*self._parts())


class SentenceEncoder(FirstTokenBert):
    """Takes cleaned texts of any length, and gives:

    - `passages` [passages, channels] and their mean, `embedding` [channels]: whitened, and of length 1,
      or zero for a passage that it cannot read.
    - `strangeness` [1]: how far it lies from the mean text. It is high in scripts that the encoder reads
      poorly, whose texts all look alike to it.
    """

    @property
    def widths(self) -> dict[str, int]:
        return {"embedding": CHANNELS, "passages": CHANNELS, "strangeness": 1}

    def encode(self, inputs: Sequence[str]) -> list[Features]:
        by_text = [passages(tidied(text)) for text in inputs]
        encoded = super().encode(list(flatten(by_text)))
        return list(map(_whitened, split_into(encoded, map(len, by_text))))


def sentence_encoder(hardware: Hardware) -> SentenceEncoder:
    return SentenceEncoder(hardware, GRANITE, _MAX_TOKENS)


class _FirstToken(TextNetwork):
    def forward(self, ids: Tensor, mask: Tensor) -> dict[str, Tensor]:
        unknown = (ids == _UNKNOWN_TOKEN).sum(1, keepdim=True) / mask.sum(1, keepdim=True)
        return {"embedding": normalize(self.model.first_tokens(ids, mask)), "unknown": unknown}


def _whitened(encoded: Sequence[Features]) -> Features:
    """The encoder's own cosines are high for any two texts, and higher still for two in one script."""
    mean, matrix = _whitening()
    centred = torch.stack([passage["embedding"] for passage in encoded]) - mean
    is_legible = torch.stack([passage["unknown"] for passage in encoded]) <= _MOST_UNKNOWN
    directions = normalize(centred @ matrix) * is_legible
    return {
        "embedding": normalize(directions.sum(0), dim=0),
        "passages": directions.half(),
        "strangeness": centred.norm(dim=1).mean(0, keepdim=True),
    }


@cache
def _whitening() -> tuple[Tensor, Tensor]:
    stored = load_file(WHITENING)
    return stored["mean"].float(), stored["matrix"].float()
