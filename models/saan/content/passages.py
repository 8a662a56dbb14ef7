"""A text as claims are matched in it: tidied, and cut into passages that a sentence encoder reads whole."""

import math
from functools import lru_cache

import regex

MAX_CHARACTERS = 10_000
PASSAGE_CHARACTERS = 400
_REPEAT_CHARACTERS = 32
_HASHTAG = regex.compile(r"#(\w+)")
_JOINT = regex.compile(r"(?<=[a-z])(?=[A-Z0-9])|_")
# A short word in capitals is more often an acronym, unless its neighbour is in capitals too.
_SHOUTING = regex.compile(r"\b\p{Lu}{2,}(?:\P{L}+\p{Lu}+\b)+|\b\p{Lu}{6,}\b")
_EMOJI = regex.compile(r"[\p{So}\p{Sk}\ufe0f]+")
_SENTENCE_END = regex.compile(r"(?<=[.!?।؟…]) |(?<=[。！？])")
_WORD_END = regex.compile(" ")


def tidied(cleaned_text: str) -> str:
    """Its first `MAX_CHARACTERS`, with hashtags spelt out, and without repeats, emoji or shouting."""
    return _tidied(cleaned_text[:MAX_CHARACTERS])


# The encoder, the bank and the stories each ask for a text while its chunk is under way.
@lru_cache(maxsize=2048)
def _tidied(text: str) -> str:
    spelt_out = _HASHTAG.sub(lambda tag: " " + _JOINT.sub(" ", tag[1]), text)
    said_once = _without_repeats(" ".join(spelt_out.split()))
    calm = _SHOUTING.sub(lambda shout: shout[0].capitalize(), said_once)
    return " ".join(_EMOJI.sub(" ", calm).split())


def passages(text: str) -> list[str]:
    """At least one. They are of like length, and end with a sentence or a word where they can."""
    found = []
    while len(text) > PASSAGE_CHARACTERS:
        end = _passage_end(text)
        found.append(text[:end].strip())
        text = text[end:]
    return [*found, text]


def _passage_end(text: str) -> int:
    ideal = len(text) // math.ceil(len(text) / PASSAGE_CHARACTERS)
    for pattern in (_SENTENCE_END, _WORD_END):
        if ends := [found.end() for found in pattern.finditer(text, ideal // 2, PASSAGE_CHARACTERS)]:
            return min(ends, key=lambda end: abs(end - ideal))
    return ideal


def _without_repeats(text: str) -> str:
    seen, kept = set(), list(text)
    for start in range(len(text) - _REPEAT_CHARACTERS + 1):
        end = start + _REPEAT_CHARACTERS
        if text[start:end] in seen:
            kept[start:end] = " " * _REPEAT_CHARACTERS
        seen.add(text[start:end])
    return " ".join("".join(kept).split())
