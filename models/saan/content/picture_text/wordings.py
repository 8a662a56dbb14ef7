"""The ways in which a post's caption and the words in its pictures may state a claim."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import NamedTuple

from saan.content.text import clean_text
from saan.content.words import is_claim

# An app shows user names, times and counts. This many paragraphs of them make a picture a screenshot.
_SIGNS_OF_AN_APP = 2
_NAME_OR_TIME = re.compile(r"^@\w+|\b\d\d?:\d\d\b", re.MULTILINE)
# The share of numbers among the words of a row of counts, and of a line that also has a name or a time.
_NUMBERS_IN_COUNTS = 0.4
_NUMBERS_IN_A_BYLINE = 0.3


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


def joined(texts: Iterable[str]) -> str:
    """Each paragraph once, since a video shows its title in every frame."""
    return "\n\n".join(dict.fromkeys(part for text in texts for part in text.split("\n\n") if part))


def wordings(caption: str, words: Sequence[PictureWords]) -> list[Wording]:
    """Each distinct one that is long enough to be a claim, apart from the cleaned `caption` alone."""
    stated = [each._replace(text=text) for each in words if (text := _without_furniture(each.text))]
    distinct: dict[str, Wording] = {}
    for wording in _candidates(caption, stated) if stated else ():
        if wording.text != caption and is_claim(wording.text):
            distinct.setdefault(wording.text, wording)
    return list(distinct.values())


def _candidates(caption: str, words: Sequence[PictureWords]) -> Iterator[Wording]:
    for text, place, seconds in words:
        yield Wording(clean_text(text), False, place, seconds)
    together = clean_text(joined(each.text for each in words))
    shared_place = words[0].place if words[0].place == words[-1].place else None
    start = words[0].seconds if shared_place else None
    yield Wording(together, False, shared_place, start)
    yield Wording(f"{caption} {together}".strip(), True, shared_place, start)


def _without_furniture(text: str) -> str:
    """Of a screenshot only the prose. Its menus and counters would match those of any other."""
    paragraphs = text.split("\n\n")
    if sum(map(_is_sign_of_an_app, paragraphs)) < _SIGNS_OF_AN_APP:
        return text
    prose = (paragraph.splitlines() for paragraph in paragraphs if _is_prose(paragraph))
    return joined("\n".join(filterfalse(_is_byline, lines)) for lines in prose)


def _is_byline(line: str) -> bool:
    return bool(_NAME_OR_TIME.search(line)) and _share_of_numbers(line) >= _NUMBERS_IN_A_BYLINE


def _is_sign_of_an_app(paragraph: str) -> bool:
    return not _is_prose(paragraph) and bool(_NAME_OR_TIME.search(paragraph) or _is_counter(paragraph))


def _is_prose(paragraph: str) -> bool:
    lines = paragraph.splitlines()
    return any(is_claim(clean_text(line), is_caption=True) and not _is_counter(line) for line in lines)


def _is_counter(text: str) -> bool:
    return _is_byline(text) or _share_of_numbers(text) >= _NUMBERS_IN_COUNTS


def _share_of_numbers(text: str) -> float:
    words = re.findall(r"\w[\w.,:/]*", text)
    return sum(word[0].isdigit() for word in words) / len(words) if len(words) > 1 else 0
