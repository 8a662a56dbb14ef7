"""What a kind of match must say. The bank does the rest: storing, indexing, exact matches and verdicts."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from saan.bank.parts import Part
from saan.bank.store import Bank, Item
from saan.encoders.encoder import Output
from saan.encoders.features import EncodedPost
from saan.hardware import Hardware
from saan.index.shards import Shard


class Thresholds(NamedTuple):
    """The user's, for matches of pictures and of words. None leaves it to each signal."""

    picture: float | None = None
    words: float | None = None


class Description(NamedTuple):
    indexed: bytes = b""
    details: bytes | None = None


class Hit(NamedTuple):
    item: int
    # Up to 1, for the very same part.
    score: float


@dataclass(eq=False)
class Signal(ABC):
    bank: Bank
    hardware: Hardware
    thresholds: Thresholds

    # Stored in banks, and written to the `matches` column.
    name: ClassVar[str]
    # Raise this with any change to what `describe` or `index` gives. Banks then describe their entries again.
    version: ClassVar[int] = 1

    @property
    def needs(self) -> dict[str, Output]:
        """The features that a post's parts must have, under names that no other signal uses."""
        return {}

    @property
    def needs_of_entries(self) -> dict[str, Output]:
        return self.needs

    @abstractmethod
    def parts(self, post: EncodedPost) -> list[Part]:
        """Those that it looks up."""

    def parts_of_entry(self, post: EncodedPost) -> list[Part]:
        """Those that it stores."""
        return self.parts(post)

    def describe(self, part: Part) -> Description:
        """What it stores of one. This runs on several threads."""
        return Description()

    def index(self, indexed: Sequence[bytes]) -> dict[str, np.ndarray]:
        """A shard's arrays, from what was stored of its items."""
        return {}

    def shortlist(self, parts: Sequence[Part], shards: Sequence[Shard]) -> list[Sequence[int]]:
        """For each part, the numbers of the items that it may match, the likeliest first."""
        return [[] for _ in parts]

    def confirm(self, part: Part, items: Sequence[Item], shards: Sequence[Shard]) -> list[Hit]:
        """Those of its shortlist that the part does match."""
        return []


def all_signals(bank: Bank, hardware: Hardware, thresholds: Thresholds = Thresholds()) -> list[Signal]:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    kinds = sorted(Signal.__subclasses__(), key=lambda kind: kind.name)
    return [kind(bank, hardware, thresholds) for kind in kinds]
