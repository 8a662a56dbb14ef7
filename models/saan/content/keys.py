"""The hashes by which texts and pictures are known."""

import hashlib
from functools import lru_cache

import regex

_TOKEN = regex.compile(
    r"""[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]  # Spaces among these mean nothing.
    | (?:(?<!\w)[-–]?[.,]?)?\d+(?:\p{P}\d+)*
    | [[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+(?:'\p{L}+)*
    | (?<!\w)-|-(?!\w) | [^\s"'_*«»„“”‘’\-]""",
    regex.VERBOSE | regex.VERSION1,
)
_PAUSE = regex.compile(r"[\p{P}--[?؟¿%‰&@#/]]", regex.VERSION1)
# At either end, beside another, or before a hashtag.
_IDLE_PAUSE = regex.compile(r"(?<=^|[?,]) ,| ,(?=(?: ,)*+(?:$| [#?]))")


def text_key(cleaned_text: str) -> bytes:
    # The suffix keeps a text apart from a picture file that holds the same bytes.
    return hashlib.sha256(cleaned_text.encode()).digest() + b"t"


def picture_key(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


# Repost groups, stories and the bank each ask for a post's key.
@lru_cache(maxsize=2048)
def claim_key(cleaned_text: str) -> bytes:
    """The same for texts that differ only in case, spacing, quotes and the kind of a pause.

    Where a pause stands does count, as in "No, vaccines work". So do question marks, and a number's signs.
    """
    tokens = _TOKEN.findall(regex.sub(r"\bvia\s*$", "", cleaned_text.casefold()))
    marked = " ".join("," if _PAUSE.fullmatch(token) else token for token in tokens)
    marked = _IDLE_PAUSE.sub("", f" {marked}").replace("#", " ")
    return hashlib.sha256(" ".join(marked.split()).encode()).digest()[:12]
