"""Which of a bank's entries a post repeats, in its pictures and in its words."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cachetools

from saan.bank.file import connect, reporting_errors
from saan.bank.signals.claims import KnownClaims, Repeat
from saan.bank.signals.pictures import AS_GOOD, Copy, KnownPictures, is_plain_copy
from saan.bank.store import Bank, Entry
from saan.encoders.encoder import Output
from saan.encoders.features import Encoded, EncodedPost
from saan.encoders.miniatures import fingerprint_of
from saan.hardware import Hardware

_REMEMBERED = 10_000


class Match(NamedTuple):
    """Its fields are those of a scan's result."""

    match_id: str | None = None
    match_label: str | None = None
    match_score: float | None = None
    match_picture: int | None = None
    claim_match_id: str | None = None
    claim_match_label: str | None = None
    claim_match_score: float | None = None
    claim_match_url: str | None = None
    cleared: bool = False


class _Hit(NamedTuple):
    entry: Entry
    copy: Copy
    # The post's picture, and its place from 1.
    picture: Encoded
    place: int


class Matcher:
    """Posts must have the features in `wanted`, and `fingerprint`."""

    def __init__(
        self,
        folder: Path,
        hardware: Hardware,
        picture_threshold: float | None = None,
        claim_threshold: float | None = None,
    ) -> None:
        with reporting_errors(folder):
            self._bank = bank = Bank(folder, connect(folder, writing=False))
            self._pictures = KnownPictures(bank, hardware, picture_threshold)
            self._claims = KnownClaims(bank, hardware, claim_threshold)
        self.wanted: dict[str, Output] = self._pictures.wanted | self._claims.wanted
        self._copies = cachetools.LRUCache[bytes, list[Copy]](_REMEMBERED)
        self._entries_of_picture = lru_cache(256)(lambda name: list(bank.entries_of_picture(name)))
        self._entries_of_claim = lru_cache(256)(lambda claim: list(bank.entries_of_claim(claim)))

    def match(self, posts: Sequence[EncodedPost], claims: Sequence[bytes]) -> list[Match]:
        """`claims` has each post's claim key."""
        pictures = {picture.key: picture for post in posts for picture in post.pictures}
        copies = {key: self._copies[key] for key in pictures if key in self._copies}
        new = {key: picture for key, picture in pictures.items() if key not in copies}
        with reporting_errors(self._bank.folder):
            copies |= zip(new, self._pictures.find(list(new.values())), strict=True)
            self._copies.update(copies)
            repeats = self._claims.find(posts, claims)
            return [self._match(*each, copies) for each in zip(posts, claims, repeats, strict=True)]

    def _match(
        self, post: EncodedPost, claim: bytes, repeat: Repeat | None, copies: dict[bytes, list[Copy]]
    ) -> Match:
        found = (
            self._hit(picture, place, copies[picture.key], claim)
            for place, picture in enumerate(post.places, 1)
            if isinstance(picture, Encoded)
        )
        hits, match = [hit for hit in found if hit], Match()
        best = max(hits, key=lambda hit: (hit.entry.label == "fake", hit.copy.score), default=None)
        if best:
            match = Match(best.entry.name, best.entry.label, best.copy.score, best.place)
        if repeat and (worded := self._entry_of_claim(repeat.claim, best)):
            match = match._replace(
                claim_match_id=worded.name,
                claim_match_label=worded.label,
                claim_match_score=repeat.score,
                claim_match_url=worded.url,
            )
        is_cleared = match.claim_match_label != "fake" and self._repeats_real(post, claim, hits)
        return match._replace(cleared=is_cleared)

    def _hit(self, picture: Encoded, place: int, copies: list[Copy], claim: bytes) -> _Hit | None:
        """Of a picture's entries, the latest with the post's claim; else a fake; else the closest."""
        hits = [
            _Hit(entry, copy, picture, place)
            for copy in copies
            if copy.score >= copies[0].score - AS_GOOD
            for entry in reversed(self._entries_of_picture(copy.hash))
        ]
        same_claim = [hit for hit in hits if hit.entry.claim == claim]
        fakes = [hit for hit in hits if hit.entry.label == "fake"]
        return next(iter(same_claim or fakes or hits), None)

    def _entry_of_claim(self, claim: bytes, hit: _Hit | None) -> Entry | None:
        """Words may be true of one picture and false of another, so the post's own picture goes first.

        A verdict on the words alone holds for any picture.
        """
        entries = self._entries_of_claim(claim)[::-1]
        of_words = [entry for entry in entries if not entry.pictures][:1]
        of_picture = [hit.entry] if hit and hit.entry.claim == claim else []
        candidates = of_words + of_picture or entries
        return max(candidates, key=lambda entry: entry.label == "fake", default=None)

    def _repeats_real(self, post: EncodedPost, claim: bytes, hits: list[_Hit]) -> bool:
        """Whether a reviewer has seen all of the post: anything added to a real picture is unchecked."""
        if post.post.error or len(hits) < len(post.places):
            return False
        if not hits:
            of_words = [entry for entry in self._entries_of_claim(claim) if not entry.pictures]
            return bool(of_words) and of_words[-1].label == "real"
        return all(
            hit.entry.label == "real" and hit.entry.claim == claim and self._is_unedited(hit) for hit in hits
        )

    def _is_unedited(self, hit: _Hit) -> bool:
        if hit.copy.hash == hit.picture.key.hex():
            return True
        known = self._bank.picture(hit.copy.hash)
        return known is not None and is_plain_copy(known, fingerprint_of(hit.picture))
