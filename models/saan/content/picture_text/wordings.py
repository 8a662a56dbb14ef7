"""The ways in which a post's caption and the words in its pictures may state a claim."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from saan.content.text import clean_text
from saan.content.words import is_claim


class PictureWords(NamedTuple):
    """What was read in a picture or a frame. `place` counts the post's files from 1."""

    text: str
    place: int
    seconds: float | None = None


class Wording(NamedTuple):
    """Cleaned words. It has a place if the pictures' words in it all come from one file."""

    text: str
    has_caption: bool
    place: int | None
    seconds: float | None


def joined(words: Sequence[PictureWords]) -> str:
    """Each paragraph once, since a video shows its title in every frame."""
    return "\n\n".join(dict.fromkeys(part for each in words for part in each.text.split("\n\n") if part))


def wordings(caption: str, words: Sequence[PictureWords]) -> list[Wording]:
    """Each distinct one that is long enough to be a claim, apart from the cleaned `caption` alone."""
    distinct: dict[str, Wording] = {}
    for wording in _candidates(caption, [each for each in words if each.text]):
        if wording.text != caption and is_claim(wording.text):
            distinct.setdefault(wording.text, wording)
    return list(distinct.values())


def _candidates(caption: str, words: Sequence[PictureWords]) -> Iterator[Wording]:
    if not words:
        return
    for text, place, seconds in words:
        yield Wording(clean_text(text), False, place, seconds)
        # In a screenshot, the other paragraphs are the app's.
        yield Wording(clean_text(max(text.split("\n\n"), key=len)), False, place, seconds)
    together = clean_text(joined(words))
    shared_place = words[0].place if words[0].place == words[-1].place else None
    start = words[0].seconds if shared_place else None
    yield Wording(together, False, shared_place, start)
    if caption:
        yield Wording(f"{caption} {together}".strip(), True, shared_place, start)
