"""The words that models read, and the claim by which posts are grouped."""

import re

from saan.content.keys import claim_key
from saan.content.legible import legible
from saan.content.links import LINK

_RETWEET = re.compile(r"\bRT\b:?")
_MENTION = re.compile(
    r"""(?<![A-Za-z0-9])@(?:
        [A-Za-z0-9_.-]{1,64}@[a-z0-9-]+(?:\.[a-z0-9-]+)+  # Mastodon
        | (?:[a-z0-9-]{1,63}\.){1,4}(?:social|com|org|net|gov|edu|io|app|dev|co\.uk)\b  # Bluesky
        | [A-Za-z0-9_]+\b | [\w-]{1,15}(?![\w-]) | [A-Za-z0-9_]+
    )[:：]?""",
    re.VERBOSE,
)
# Thai, Japanese and Chinese have no space to end a name, so this may be a name and then the post's words.
_UNSPACED = re.compile("@[A-Za-z0-9_]*([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff][\\w-]{5,})")
_SOURCE_MARK = re.compile(r"(?:\b(?:RT|MT|via|cc|h/t)\b|//)[\s:]*$", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]")
# A short post such as "#RIP @name" is about the name, wherever that stands.
_LEAST_CHARACTERS_OF_A_WHOLE_CLAIM = 16


def clean_text(text: str | None) -> str:
    """The post's words without links, user names or retweet marks, which name a source and not a claim."""
    return _cleaned(legible(text or ""))


def claim_of(text: str | None) -> bytes:
    """The key of what a raw text claims. A user's name counts where the sentence is about that user."""
    readable = legible(text or "")
    cleaned = _cleaned(readable)
    if not cleaned or "@" not in (marked := LINK.sub("\n", readable)):
        return claim_key(cleaned)
    is_short = len(cleaned) < _LEAST_CHARACTERS_OF_A_WHOLE_CLAIM
    # Names are blanked out, so that each of a row of names sees the words around the row.
    blanked = _MENTION.sub(lambda mention: " " * len(mention[0]), marked)

    def name_if_claimed(mention: re.Match[str]) -> str:
        before, after = blanked[: mention.start()].rstrip(" "), blanked[mention.end() :]
        is_source = mention[0].endswith(":") or _SOURCE_MARK.search(marked[: mention.start()][-12:])
        if is_source or (not is_short and (_is_addressee(before, after) or _is_tag(before, after))):
            return _without_name(mention)
        return mention[0]

    return claim_key(_tidy(_MENTION.sub(name_if_claimed, marked)))


def _is_addressee(before: str, after: str) -> bool:
    """As in "@name Shark on the road": a sentence starts after the name."""
    return not _WORD.search(before) and re.match(r"\s+[A-Z][a-z']*,? [a-z]", after) is not None


def _is_tag(before: str, after: str) -> bool:
    """As in "Shark on the road! @name": the sentence has ended, and only hashtags follow."""
    has_ended = re.search(r"(?:#\w+|[^\w:,&\"'(]|\b(?:via|cc):?)\Z", before[-64:]) is not None
    return has_ended and not _WORD.search(re.sub(r"#\w+|\bvia\b", "", after))


def _without_name(mention: re.Match[str]) -> str:
    """Keeps a long unspaced run that ends as a clause does, or that is most of the post."""
    if run := _UNSPACED.fullmatch(mention[0]):
        ends_clause = mention.string.startswith(tuple(",.!?。"), mention.end())
        if ends_clause or 2 * len(run[0]) > len(mention.string.strip()):
            return f" {run[1]}"
    return " "


def _cleaned(readable: str) -> str:
    return _tidy(_MENTION.sub(_without_name, LINK.sub(" ", readable)))


def _tidy(text: str) -> str:
    return " ".join(_RETWEET.sub(" ", text).split())


def storable(text: str) -> str:
    """Without half an emoji, which SQLite cannot store."""
    return text.encode(errors="replace").decode()
