"""A checked claim that a post repeats: word for word, in other words, or in another language."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from more_itertools import flatten

from saan.bank import parts
from saan.bank.claims.evidence import Evidence, Reading, evidence
from saan.bank.claims.remarks import is_remark
from saan.bank.claims.score import probabilities
from saan.bank.claims.search import Statement, shard_arrays, shortlists
from saan.bank.parts import Part
from saan.bank.signals.signal import Description, Hit, Signal
from saan.bank.store import Item
from saan.content.passages import passages, tidied
from saan.content.words import is_claim, terms
from saan.encoders.encoder import Output
from saan.encoders.features import EncodedPost
from saan.encoders.sentences import sentence_encoder
from saan.hardware import Hardware
from saan.index.shards import Shard

DEFAULT_THRESHOLD = 0.5


class Claims(Signal):
    name = "claim"
    version = 2

    @property
    def needs(self) -> dict[str, Output]:
        return features_needed(self.hardware)

    def parts(self, post: EncodedPost) -> list[Part]:
        wordings = [wording for wording in parts.wordings(post) if is_claim(wording.text)]
        return [*wordings, *flatten(map(passages_of, wordings))]

    def parts_of_entry(self, post: EncodedPost) -> list[Part]:
        """Beside a picture or a link, a verdict says nothing of a remark."""
        is_caption = bool(post.places or post.post.pdq)
        may_be_remark = is_caption or bool(post.post.label != "real" and parts.links(post))
        return [
            wording
            for wording in parts.wordings_of_entry(post)
            if is_claim(wording.text, is_caption=is_caption)
            and not (may_be_remark and is_remark(wording.text, wording.features["claim_embedding"].numpy()))
        ]

    def describe(self, part: Part) -> Description:
        return Description(read(part).statement.stored())

    def index(self, indexed: Sequence[bytes]) -> dict[str, np.ndarray]:
        return shard_arrays(Statement.all_of(indexed))

    def shortlist(self, parts: Sequence[Part], shards: Sequence[Shard]) -> list[Sequence[int]]:
        return shortlists([read(part).statement for part in parts], shards)

    def confirm(self, part: Part, items: Sequence[Item], shards: Sequence[Shard]) -> list[Hit]:
        claims = Statement.all_of([item.indexed for item in items])
        scores = scores_of(part, evidence(read(part), claims, shards), shards)
        threshold = self.thresholds.words or DEFAULT_THRESHOLD
        hits = (Hit(item.number, float(score)) for item, score in zip(items, scores, strict=True))
        return [hit for hit in hits if hit.score >= threshold]


def features_needed(hardware: Hardware) -> dict[str, Output]:
    encoder = sentence_encoder(hardware)
    return {f"claim_{name}": Output(encoder, name) for name in encoder.widths}


def passages_of(wording: Part) -> list[Part]:
    """A long text is also looked up a passage at a time, since its claim may be a small part of it."""
    embeddings = wording.features["claim_passages"].float()
    if len(embeddings) == 1:
        return []
    return [
        replace(
            wording,
            key=wording.key + b"passage",
            text=text,
            features={
                **wording.features,
                "claim_embedding": embedding,
                "claim_passages": embedding[None],
                "claim_siblings": embeddings,
            },
        )
        for text, embedding in zip(passages(tidied(wording.text)), embeddings, strict=True)
    ]


def read(part: Part) -> Reading:
    embedding, of_passages, strangeness = (
        part.features[f"claim_{name}"].float().numpy() for name in ("embedding", "passages", "strangeness")
    )
    return Reading(Statement(embedding, terms(part.text)), of_passages, strangeness.item())


def scores_of(part: Part, found: Evidence, shards: Sequence[Shard]) -> np.ndarray:
    siblings = part.features.get("claim_siblings", [part])
    return probabilities(found, sum(map(len, shards)), len(siblings))
