"""A checked claim that a post repeats: word for word, in other words, or in another language."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from saan.bank import parts
from saan.bank.claim_index import ClaimIndex
from saan.bank.parts import Part
from saan.bank.signals.signal import Description, Hit, Signal
from saan.bank.store import Item
from saan.config import Backbone
from saan.content.words import is_claim, spell_out, terms
from saan.encoders.bert import SentenceBert
from saan.encoders.encoder import Output
from saan.encoders.features import EncodedPost, Features
from saan.index.shards import Shard
from saan.index.vectors import from_stored, to_stored, unit

DEFAULT_THRESHOLD = 0.5
SENTENCE_ENCODER = Backbone(
    repo="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
_MAX_TOKENS = 128
_CHANNELS = 384


class ClaimEncoder(SentenceBert):
    def encode(self, inputs: Sequence[str]) -> list[Features]:
        return super().encode([spell_out(text) for text in inputs])


class Claims(Signal):
    name = "claim"

    @property
    def needs(self) -> dict[str, Output]:
        return {
            "bank_sentence": Output(ClaimEncoder(self.hardware, SENTENCE_ENCODER, _MAX_TOKENS), "embedding")
        }

    def parts(self, post: EncodedPost) -> list[Part]:
        return [wording for wording in parts.wordings(post) if is_claim(wording.text)]

    def parts_of_entry(self, post: EncodedPost) -> list[Part]:
        is_caption = bool(post.places or post.post.pdq)
        return [
            wording
            for wording in parts.wordings_of_entry(post)
            if is_claim(wording.text, is_caption=is_caption)
        ]

    def describe(self, part: Part) -> Description:
        return Description(to_stored(part.features["bank_sentence"].numpy()) + terms(part.text).tobytes())

    def index(self, indexed: Sequence[bytes]) -> dict[str, np.ndarray]:
        all_terms = [np.frombuffer(stored[_CHANNELS:], "<i4") for stored in indexed]
        return {
            "embeddings": from_stored([stored[:_CHANNELS] for stored in indexed]),
            "terms": np.concatenate(all_terms),
            "ends": np.cumsum(list(map(len, all_terms))),
        }

    def shortlist(self, parts: Sequence[Part], shards: Sequence[Shard]) -> list[Sequence[int]]:
        return [[hit.item for hit in _ranked(part, shards)] for part in parts]

    def confirm(self, part: Part, items: Sequence[Item], shards: Sequence[Shard]) -> list[Hit]:
        return [
            hit for hit in _ranked(part, shards) if hit.score >= (self.thresholds.words or DEFAULT_THRESHOLD)
        ]


def _ranked(part: Part, shards: Sequence[Shard]) -> list[Hit]:
    embedding = unit(part.features["bank_sentence"].numpy())[None]
    return [
        Hit(int(shard.numbers[place]), score)
        for shard in shards
        for place, score in next(_opened(shard).rank(embedding, [terms(part.text)]))
    ]


@cache
def _opened(shard: Shard) -> ClaimIndex:
    return ClaimIndex(shard["embeddings"], np.split(shard["terms"], shard["ends"][:-1]))
