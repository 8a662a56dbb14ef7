"""A post that comes to the bank again: knowing it, and replacing its entry without losing anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from PIL import Image

from saan.bank.entries import Entry
from saan.bank.stored_pictures import StoredPicture, are_one_picture, decoded
from saan.bank.verdicts import supersedes
from saan.bank.writer import BankWriter, removal_mark
from saan.content.pictures.decoding import decode_picture
from saan.encoders.miniatures import GREY_SIDE


@dataclass(frozen=True)
class Reviser:
    bank: BankWriter
    # By hash, the pictures that are not stored yet.
    copies: Mapping[str, StoredPicture]

    def same_posts(self, entry: Entry) -> list[Entry]:
        return [old for old in self.bank.namesakes(entry) if self._is_same_post(old, entry)]

    def is_outdated(self, entry: Entry, earlier: Sequence[Entry]) -> bool:
        return not all(supersedes(entry, old) or _says_the_same(entry, old) for old in earlier)

    def would_change(self, entry: Entry, earlier: Sequence[Entry]) -> bool:
        if self.is_outdated(entry, earlier):
            return False
        if not earlier:
            return bool(entry.label) or entry.origin == "decision"
        merged = self._merged(entry, earlier)
        return (
            len(earlier) > 1
            or replace(merged, source=earlier[0].source, number=earlier[0].number) != earlier[0]
        )

    def put(self, entry: Entry, earlier: Sequence[Entry], items: Sequence[int]) -> Entry:
        """A withdrawn decision leaves a mark, so that an older one cannot bring the post back."""
        merged = self._merged(entry, earlier)
        if merged.label:
            for picture in self.copies.keys() & merged.pictures:
                self._put_copy(picture, self.copies[picture])
            merged = self.bank.put_entry(merged, [*items, *self._picture_items(earlier)])
        elif merged.origin == "decision":
            self.bank.put_entry(merged)
        for old in earlier:
            self.bank.end(old)
        return merged

    def _put_copy(self, picture: str, copy: StoredPicture) -> None:
        self.bank.put_picture(picture, copy.jpeg, copy.pdq)
        for frame, frame_copy in copy.frames.items():
            self._put_copy(frame, frame_copy)
            self.bank.put_frame(picture, frame, frame_copy.may_be_bumper)

    def _merged(self, entry: Entry, earlier: Sequence[Entry]) -> Entry:
        """The new verdict, with the name, pictures and link that the post had."""
        if earlier and _says_the_same(entry, earlier[0]):
            entry = replace(entry, added_at=earlier[0].added_at)
        if not entry.label:
            return removal_mark(entry)
        for old in (old for old in earlier if old.label):
            pictures = tuple(dict.fromkeys((*old.pictures, *entry.pictures)))
            fewest = min(old.unread_pictures, entry.unread_pictures)
            entry = replace(
                entry,
                name=old.name,
                url=entry.url or old.url,
                pictures=pictures,
                unread_pictures=fewest,
                pdq=tuple(dict.fromkeys((*old.pdq, *entry.pdq))),
            )
        return entry

    def _picture_items(self, earlier: Sequence[Entry]) -> list[int]:
        """All of their items, unless they have no picture that the new row could lack."""
        return [item for old in earlier if old.pictures or old.pdq for item in self.bank.items_of(old)]

    def _is_same_post(self, old: Entry, new: Entry) -> bool:
        """Of two with one id and claim. A decision may hold a smaller copy of its post's picture."""
        if old.post_key and new.post_key and old.post_key == new.post_key:
            return True
        if not (old.pictures and new.pictures):
            return _has_pictures(old) == _has_pictures(new)
        if not set(old.pictures).isdisjoint(new.pictures):
            return True
        if old.label is None:  # Its pictures are gone, so its id and words must do.
            return not (old.post_key and new.post_key)
        return any(
            are_one_picture(self._pixels(first), self._pixels(second))
            for first in old.pictures
            for second in new.pictures
        )

    def _pixels(self, picture: str) -> Image.Image:
        copy = self.copies.get(picture)
        return decode_picture(copy.jpeg, GREY_SIDE) if copy else decoded(self.bank, picture)


def _says_the_same(new: Entry, old: Entry) -> bool:
    return (new.label, new.origin, new.date) == (old.label, old.origin, old.date)


def _has_pictures(entry: Entry) -> bool:
    return bool(entry.pictures or entry.unread_pictures or entry.pdq)
