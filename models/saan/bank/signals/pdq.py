"""A picture that is known only by the PDQ hash which another platform shared.

The bank's own pictures are not matched this way, since PDQ takes screenshots of different words for one.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from saan.bank import parts
from saan.bank.parts import Part
from saan.bank.signals.signal import Description, Hit, Signal
from saan.bank.store import Item
from saan.content.pictures.pdq import BITS, MATCHING_DISTANCE, usable_pdq
from saan.encoders.encoder import Output
from saan.encoders.features import EncodedPost
from saan.encoders.miniatures import GreyCopy
from saan.encoders.preparing import Prepare, hash_bytes
from saan.index import hashes
from saan.index.shards import Shard


class PdqEncoder(GreyCopy):
    """Gives `pixels`: the bytes of a hash, or none for a picture of too little detail."""

    @property
    def prepare(self) -> Prepare:
        return partial(hash_bytes, picture_hash=usable_pdq)


class PdqHashes(Signal):
    name = "pdq"

    @property
    def needs(self) -> dict[str, Output]:
        return {"bank_pdq": Output(PdqEncoder(self.hardware), "pixels")}

    @property
    def needs_of_entries(self) -> dict[str, Output]:
        return {}

    def parts(self, post: EncodedPost) -> list[Part]:
        return [picture for picture in parts.pictures(post) if _hash_of(picture)]

    def parts_of_entry(self, post: EncodedPost) -> list[Part]:
        return [Part("picture", bytes.fromhex(digits)) for digits in post.post.pdq]

    def describe(self, part: Part) -> Description:
        return Description(part.key)

    def index(self, indexed: Sequence[bytes]) -> dict[str, np.ndarray]:
        return hashes.packed(indexed)

    def shortlist(self, parts: Sequence[Part], shards: Sequence[Shard]) -> list[Sequence[int]]:
        queries = list(map(_hash_of, parts))
        found = [
            [shard.numbers[rows] for rows in hashes.within(shard, queries, MATCHING_DISTANCE)]
            for shard in shards
        ]
        return [np.concatenate(numbers).tolist() for numbers in zip(*found, strict=True)]

    def confirm(self, part: Part, items: Sequence[Item], shards: Sequence[Shard]) -> list[Hit]:
        return [Hit(item.number, 1 - hashes.distance(_hash_of(part), item.key) / BITS) for item in items]


def _hash_of(picture: Part) -> bytes:
    return picture.features["bank_pdq"].numpy().tobytes()
