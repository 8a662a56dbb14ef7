"""What the signals store of entries: for new ones, and again for all when a signal has changed."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from more_itertools import constrained_batches, flatten

from saan.bank.entries import SIDES, Entry
from saan.bank.shards import shards_of
from saan.bank.signals.signal import Description, Signal, all_signals
from saan.bank.writer import BankWriter
from saan.content.keys import picture_key
from saan.content.video.frames import Frame
from saan.encoders.extraction import Extraction, text_features
from saan.encoders.features import Encoded, EncodedPost
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.errors import RowError
from saan.progress import progress_bar
from saan.reading.posts import Post

# Entries are stored a step at a time, so an interrupted command keeps what it had done.
_CLAIMS_IN_A_STEP = 2048
_PICTURES_IN_A_STEP = 64
# A signal's name, and the key of a part.
ItemKey = tuple[str, bytes]
_Pictured = TypeVar("_Pictured", Post, Entry)
_UNREAD = RowError("picture is not needed")


@dataclass(frozen=True)
class Described:
    # For each post.
    keys: list[list[ItemKey]]
    # Of those that the bank lacks.
    descriptions: dict[ItemKey, Description]


class Describer:
    def __init__(self, bank: BankWriter, runtime: Runtime, ocr_models: tuple[Path, ...] = ()) -> None:
        self._bank, self._runtime, self._ocr_models = bank, runtime, ocr_models
        self.signals = all_signals(bank, runtime.hardware)
        # By signal.
        self.new_items = Counter[str]()
        self._encoder = cache(self._new_encoder)

    def encode(self, posts: Sequence[Post], signals: Sequence[Signal]) -> list[EncodedPost]:
        return list(flatten(self._encoder(tuple(signals)).encode(posts)))

    def frames(self, video: bytes) -> list[Frame]:
        """Those that `encode` gives it."""
        return self._encoder(tuple(self.signals)).extractor.frames(picture_key(video), video)

    def describe(self, posts: Sequence[EncodedPost], signals: Sequence[Signal]) -> Described:
        by_post = [
            {
                (signal.name, part.key): (signal, part)
                for signal in signals
                for part in signal.parts_of_entry(post)
            }
            for post in posts
        ]
        distinct = {key: pair for parts in by_post for key, pair in parts.items()}
        new = {key: pair for key, pair in distinct.items() if not self._bank.item_number(*key)}
        with ThreadPoolExecutor(self._runtime.hardware.cores) as pool:
            descriptions = pool.map(lambda pair: pair[0].describe(pair[1]), new.values())
            return Described(list(map(list, by_post)), dict(zip(new, descriptions, strict=True)))

    def stored(self, keys: Sequence[ItemKey], described: Described) -> list[int]:
        """The numbers of these items, which are stored now if they are new."""
        numbers = []
        for key in keys:
            if not (number := self._bank.item_number(*key)):
                number = self._bank.put_item(*key, *described.descriptions[key])
                self.new_items[key[0]] += 1
            numbers.append(number)
        return numbers

    def catch_up(self) -> None:
        """Describes the entries for each signal that is new to the bank, or has a new version."""
        for signal in self.signals:
            version, described = self._bank.signal_state(signal.name)
            if version != signal.version:
                with self._bank.changing():
                    self._bank.forget_signal(signal.name, signal.version)
                described = 0
            if described is not None:
                self._describe_again(signal, described)

    def write_shards(self) -> None:
        for signal in self.signals:
            for side in SIDES:
                shards_of(self._bank, signal, side)

    def _describe_again(self, signal: Signal, after: int) -> None:
        show = self._runtime.show_progress and self._bank.count() > _CLAIMS_IN_A_STEP
        with progress_bar(
            f"Updating the bank ({signal.name})", self._bank.count(), "entries", show=show
        ) as bar:
            for entries in in_steps(self._bank.entries(after), self._count_stills):
                pieces = [piece for entry in entries for piece in self._with_frames_apart(entry)]
                encoded = self.encode([self._as_post(piece, signal) for piece in pieces], [signal])
                described = self.describe(list(map(_under_stored_hashes, encoded, pieces)), [signal])
                with self._bank.changing():
                    for entry, keys in zip(pieces, described.keys, strict=True):
                        self._bank.link(entry, self.stored(keys, described))
                    self._bank.note_described(signal.name, entries[-1].number)
                bar.update(len(entries))
        with self._bank.changing():
            self._bank.note_described(signal.name, None)

    def _with_frames_apart(self, entry: Entry) -> list[Entry]:
        """The entry, and one of the same number for each further frame of its videos."""
        bare = replace(entry, text=None, links=(), pdq=(), unread_pictures=0)
        frames = flatten(map(self._bank.frames, entry.pictures))
        return [entry, *(replace(bare, pictures=(frame,)) for frame in frames)]

    def _count_stills(self, entry: Entry) -> int:
        return sum(1 + len(self._bank.frames(picture)) for picture in entry.pictures)

    def _as_post(self, entry: Entry, signal: Signal) -> Post:
        # One that encodes text gets the words in the pictures.
        needs_pixels = bool(signal.needs_of_entries)
        pictures = [(needs_pixels and self._bank.jpeg(picture)) or _UNREAD for picture in entry.pictures]
        pictures += [_UNREAD] * entry.unread_pictures
        return Post(entry.text, tuple(pictures), label=entry.label, links=entry.links, pdq=entry.pdq)

    def _new_encoder(self, signals: Sequence[Signal]) -> PostEncoder:
        wanted = {name: output for signal in signals for name, output in signal.needs_of_entries.items()}
        words = text_features(wanted)
        return PostEncoder(
            wanted, self._runtime, Extraction(bool(words), self._ocr_models, words, dense_frames=True)
        )


def in_steps(
    posts: Iterable[_Pictured], count_stills: Callable[[_Pictured], int]
) -> Iterator[Sequence[_Pictured]]:
    def work(post: _Pictured) -> int:
        return max(1, count_stills(post) * _CLAIMS_IN_A_STEP // _PICTURES_IN_A_STEP)

    return constrained_batches(posts, _CLAIMS_IN_A_STEP, get_len=work, strict=False)


def _under_stored_hashes(post: EncodedPost, entry: Entry) -> EncodedPost:
    """A stored copy goes by its original's hash."""
    places = [
        replace(place, key=bytes.fromhex(picture)) if isinstance(place, Encoded) else place
        for place, picture in zip(post.places, entry.pictures, strict=False)
    ]
    return replace(post, places=(*places, *post.places[len(places) :]))
