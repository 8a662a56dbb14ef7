"""Looking up each part of a post with each signal, and putting what is found to the verdict rule."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import cachetools

from saan.bank.entries import SIDES, Entry
from saan.bank.file import reporting_errors
from saan.bank.parts import Part
from saan.bank.shards import shards_of
from saan.bank.signals.signal import Hit, Signal, Thresholds, all_signals
from saan.bank.store import Bank
from saan.bank.stored_pictures import are_plain_copies, decoded
from saan.bank.verdicts import Match, Verdict, decide
from saan.content.links import pages_linked
from saan.content.pictures.fingerprints import fingerprint
from saan.content.text import claim_of
from saan.encoders.encoder import Output
from saan.encoders.features import EncodedPost
from saan.encoders.miniatures import fingerprint_of
from saan.hardware import Hardware

_REMEMBERED = 10_000
# A picture's hash, and its fingerprint if that is not the bank's to give.
_Picture = tuple[str, bytes | None]


class Matcher:
    """Posts must have the features in `wanted`, and `fingerprint`. A signal without items costs nothing."""

    def __init__(self, bank: Bank, hardware: Hardware, thresholds: Thresholds = Thresholds()) -> None:
        self.bank = bank
        with reporting_errors(bank.folder):
            searches = [_Search(signal) for signal in all_signals(bank, hardware, thresholds)]
            self._searches = [search for search in searches if search.indexes]
            self.wanted: dict[str, Output] = {
                name: output for search in self._searches for name, output in search.signal.needs.items()
            }
        self._entries_of = lru_cache(256)(bank.entries_of)
        self._fingerprint = lru_cache(1024)(lambda picture: fingerprint(decoded(bank, picture)))

    def match(self, posts: Sequence[EncodedPost]) -> list[Verdict]:
        with reporting_errors(self.bank.folder):
            found = [search.hits(posts) for search in self._searches]
            return [self._verdict(post, hits) for post, *hits in zip(posts, *found, strict=True)]

    def _verdict(self, post: EncodedPost, hits: Sequence[list[tuple[Part, Hit]]]) -> Verdict:
        best: dict[tuple[str, int | None], Match] = {}
        hoax_links = set()
        for search, signal_hits in zip(self._searches, hits, strict=True):
            for part, hit in sorted(signal_hits, key=lambda pair: -pair[1].score):
                entry_picture = self._entry_picture(part, hit)
                if entry_picture and self._are_bumpers(part, entry_picture, post):
                    continue
                where = (part.picture, part.seconds, entry_picture)
                for entry in self._entries_of(hit.item):
                    match = Match(search.signal.name, entry, hit.score, part.name, *where)
                    best.setdefault((match.kind, entry.number), match)
                    hoax_links |= {part.text} if part.name == "link" else set()
        if not best:
            return Verdict([])
        is_repeated = partial(self._is_repeat, post, claim_of(post.post.text), hoax_links)
        return decide(list(best.values()), is_repeated, self._are_same)

    def _entry_picture(self, part: Part, hit: Hit) -> str | None:
        return self.bank.items([hit.item])[0].key.hex() if part.name == "picture" else None

    def _are_bumpers(self, part: Part, entry_picture: str, post: EncodedPost) -> bool:
        """Different videos that share only an opening or an end card are no copies."""
        if not part.may_be_bumper or any(file.key.hex() == entry_picture for file in post.pictures):
            return False
        return self.bank.may_be_bumper(entry_picture)

    def _is_repeat(self, post: EncodedPost, claim: bytes, hoax_links: set[str], entry: Entry) -> bool:
        """Whether all of the post is in the entry: anything added to a real picture is unchecked."""
        if post.post.error or len(post.pictures) < len(post.places) or claim != entry.claim:
            return False
        pictures: list[_Picture] = [(picture.key.hex(), fingerprint_of(picture)) for picture in post.pictures]
        return hoax_links <= set(pages_linked(entry.text, entry.links)) and self._shows_only(entry, pictures)

    def _are_same(self, first: Entry, second: Entry) -> bool:
        pictures: list[_Picture] = [(picture, None) for picture in second.pictures]
        is_whole = not (second.unread_pictures or second.pdq)
        return first.claim == second.claim and is_whole and self._shows_only(first, pictures)

    def _shows_only(self, entry: Entry, pictures: Sequence[_Picture]) -> bool:
        """Whether the entry has these pictures, or plain copies of them, and no others."""
        if entry.unread_pictures or (entry.pdq and not entry.pictures):
            return False
        copies = [set(self._copies(picture, entry)) for picture in pictures]
        return all(copies) and set().union(*copies) == set(entry.pictures)

    def _copies(self, picture: _Picture, entry: Entry) -> Iterator[str]:
        name, given = picture
        for known in entry.pictures:
            if known == name:
                yield known
            elif self.bank.is_frame(known) or self.bank.is_frame(name):
                continue  # A video may differ from another anywhere between its frames.
            elif are_plain_copies(self._fingerprint(known), given or self._fingerprint(name)):
                yield known


class _Search:
    """One signal's look-ups. Each distinct part is searched once."""

    def __init__(self, signal: Signal) -> None:
        self.signal = signal
        self.indexes = [shards for side in SIDES if (shards := shards_of(signal.bank, signal, side))]
        self._remembered = cachetools.LRUCache[tuple[bytes, str], list[Hit]](_REMEMBERED)

    def hits(self, posts: Sequence[EncodedPost]) -> list[list[tuple[Part, Hit]]]:
        by_post = list(map(self.signal.parts, posts))
        distinct = {(part.key, part.text): part for parts in by_post for part in parts}
        found = {key: self._remembered[key] for key in distinct if key in self._remembered}
        if new := {key: part for key, part in distinct.items() if key not in found}:
            found |= zip(new, self._search(list(new.values())), strict=True)
        self._remembered.update(found)
        return [[(part, hit) for part in parts for hit in found[part.key, part.text]] for parts in by_post]

    def _search(self, parts: Sequence[Part]) -> Iterator[list[Hit]]:
        signal, bank = self.signal, self.signal.bank
        shortlists = [signal.shortlist(parts, shards) for shards in self.indexes]
        for part, *candidates in zip(parts, *shortlists, strict=True):
            exact = bank.item_number(signal.name, part.key)
            hits = [Hit(exact, 1.0)] if exact else []
            for numbers, shards in zip(candidates, self.indexes, strict=True):
                hits += signal.confirm(part, bank.items(numbers), shards) if numbers else []
            yield hits
