"""Finding the checked claim that a post repeats: word for word, in other words, or in another language."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cachetools
import numpy as np

from saan.bank.claim_index import ClaimIndex
from saan.bank.store import Bank, KnownClaim
from saan.config import Backbone
from saan.content.words import is_claim, spell_out, terms
from saan.encoders.bert import SentenceBert
from saan.encoders.encoder import Output
from saan.encoders.features import Encoded, EncodedPost, Features
from saan.hardware import Hardware
from saan.index.vectors import from_stored, unit

DEFAULT_THRESHOLD = 0.5
# Banks store its embeddings, so another encoder is another format.
SENTENCE_ENCODER = Backbone(
    repo="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
)
_MAX_TOKENS = 128
_REMEMBERED = 10_000


class Repeat(NamedTuple):
    claim: bytes
    score: float


class ClaimEncoder(SentenceBert):
    def encode(self, inputs: Sequence[str]) -> list[Features]:
        return super().encode([spell_out(text) for text in inputs])


def sentence_feature(hardware: Hardware) -> dict[str, Output]:
    return {"bank_sentence": Output(ClaimEncoder(hardware, SENTENCE_ENCODER, _MAX_TOKENS), "embedding")}


def known_claim(claim: bytes, cleaned_text: str, embedding: bytes) -> KnownClaim:
    return KnownClaim(claim, embedding, terms(cleaned_text).astype("<i4").tobytes())


class KnownClaims:
    def __init__(self, bank: Bank, hardware: Hardware, threshold: float | None = None) -> None:
        known, self._threshold = bank.claims(), threshold or DEFAULT_THRESHOLD
        self._claims = [claim.claim for claim in known]
        self._verbatim = set(self._claims)
        self._closest = cachetools.LRUCache[str, Repeat](_REMEMBERED)
        self.wanted = sentence_feature(hardware) if known else {}
        if known:
            embeddings = from_stored([claim.embedding for claim in known])
            self._index = ClaimIndex(embeddings, [np.frombuffer(claim.terms, "<i4") for claim in known])

    def find(self, posts: Sequence[EncodedPost], claims: Sequence[bytes]) -> list[Repeat | None]:
        """`claims` has each post's claim key."""
        if not self._claims:
            return [None] * len(posts)
        texts = {post.cleaned_text: post.text for post in posts if post.text}
        closest = {text: self._closest[text] for text in texts if text in self._closest}
        new = {text: own for text, own in texts.items() if text not in closest and is_claim(text)}
        closest |= zip(new, (ranked[0] for ranked in self.rank(new)), strict=True)
        self._closest.update(closest)

        def repeat(post: EncodedPost, claim: bytes) -> Repeat | None:
            if post.text and claim in self._verbatim:
                return Repeat(claim, 1.0)
            found = closest.get(post.cleaned_text) if post.text else None
            return found if found and found.score >= self._threshold else None

        return list(map(repeat, posts, claims))

    def rank(self, texts: Mapping[str, Encoded]) -> list[list[Repeat]]:
        """For each cleaned text, the likeliest claims, the best first."""
        if not texts:
            return []
        embeddings = unit(np.stack([text.features["bank_sentence"].numpy() for text in texts.values()]))
        return [
            [Repeat(self._claims[place], score) for place, score in candidates]
            for candidates in self._index.rank(embeddings, list(map(terms, texts)))
        ]
