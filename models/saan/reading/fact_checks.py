"""Fact checks as they are published: schema.org ClaimReview, and the answers of Google's Fact Check API."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from more_itertools import always_iterable

from saan.errors import RowError, SaanError
from saan.file_kinds import UNPACKING_ERRORS
from saan.reading.files import InputFile, find_files, open_unpacked
from saan.reading.labelled import LabelledPosts, read_labelled
from saan.reading.options import ReadOptions
from saan.reading.posts import Post
from saan.uris import without_secrets

# Such a file is one JSON value, and is parsed whole.
MAX_BYTES = 512 * 2**20
_SNIFFED_BYTES = 2**20
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
_REVIEW_FIELD = re.compile(rb'"claimReview(?:ed)?"\s*:')
_SPACE = re.compile(r"\s*")
# "Mostly false", "misleading", "satire" and numbers on a publisher's own scale are in neither list.
_FALSE = """false, fake, fake news, hoax, incorrect, untrue, not true, wrong, fabricated, pants on fire,
    falso, falsa, bulo, faux, falsch, onwaar, fałsz, yanlış, salah, hoaks, ложь, фейк, خطأ, زائف, كاذب, गलत,
    झूठ, 谣言, 謠言, 错误, 錯誤, 誤り, 거짓"""
_TRUE = """true, correct, accurate, verdadero, verdadeiro, vrai, wahr, richtig, vero, waar, prawda, doğru,
    benar, правда, صحيح, सच, 属实, 正确, 正確, 사실"""
_LABELS: dict[str, str | None] = {
    rating.strip(): label
    for label, ratings in {"fake": _FALSE, "real": _TRUE}.items()
    for rating in ratings.split(",")
}


def read_checked(location: str | Path, options: ReadOptions) -> LabelledPosts:
    """Fact checks if the file or folder holds them, and else labelled posts."""
    by_file = [] if options.columns.text else [_reviews_in(file) for file in find_files([location])]
    if not any(by_file):
        return read_labelled(location, options)
    told = {"fake": options.labels.fake, "real": options.labels.real, None: options.labels.skipped}
    labels = _LABELS | {_plain(rating): label for label, ratings in told.items() for rating in ratings}
    unread = [Post(error=RowError("file among fact checks holds none"))]
    posts = [
        replace(post, label=labels.get(_plain(post.label or ""))) for own in by_file for post in own or unread
    ][: options.limit]
    return LabelledPosts(Path(without_secrets(str(location))).name, len(posts), lambda: posts)


def _reviews_in(file: InputFile) -> list[Post]:
    """Each with its rating as its label."""
    try:
        with open_unpacked(file.location) as stream:
            data = stream.read(_SNIFFED_BYTES)
            if not (_JSON_START.match(data) and _REVIEW_FIELD.search(data)):
                return []
            data += stream.read(MAX_BYTES)
        if len(data) > MAX_BYTES:
            raise SaanError(f"{file.name} is larger than {MAX_BYTES // 2**20} MiB. Split it.")
        return [post for value in _values(data.decode("utf-8-sig")) for post in _reviews(value)]
    except (ValueError, OSError, RecursionError, *UNPACKING_ERRORS) as error:
        raise SaanError(f"Cannot read {file.name}: {error}") from error


def _plain(rating: str) -> str:
    return rating.strip(" .!¡#").casefold()


def _values(text: str) -> Iterator[Any]:
    """One JSON value, or one on each line. Published markup often has raw line breaks within its strings."""
    decoder, place = json.JSONDecoder(strict=False), 0
    while (gap := _SPACE.match(text, place)) and gap.end() < len(text):
        value, place = decoder.raw_decode(text, gap.end())
        yield value


def _reviews(node: Any) -> Iterator[Post]:
    """At any depth, so that arrays, `@graph` and Data Commons' `DataFeed` are read alike."""
    match node:
        case {"claimReviewed": claim}:
            ratings = [r for r in _listed(node.get("reviewRating")) if isinstance(r, dict)]
            yield _post(claim, [r.get("alternateName") or r.get("name") for r in ratings], node.get("url"))
        case {"text": claim, "claimReview": list(reviews)}:
            for review in reviews:
                if isinstance(review, dict):
                    yield _post(claim, [review.get("textualRating")], review.get("url"))
        case dict() | list():
            for child in node.values() if isinstance(node, dict) else node:
                yield from _reviews(child)


def _post(claim: Any, ratings: list[Any], url: Any) -> Post:
    text, link = _string(claim), _string(url)
    if not text:
        return Post(error=RowError("fact check states no claim"))
    distinct = set(map(_string, ratings))
    # One article may check several claims, so its address alone is no id.
    name = hashlib.sha256(json.dumps([link, text]).encode()).hexdigest()[:12]
    return Post(text, id=name, label=distinct.pop() if len(distinct) == 1 else None, url=link)


def _string(value: Any) -> str | None:
    """JSON-LD lets any value be a list, or an object with a language."""
    first = next(_listed(value), None)
    if isinstance(first, dict):
        first = first.get("@value")
    return first.strip() if isinstance(first, str) else None


def _listed(value: Any) -> Iterator[Any]:
    return always_iterable(value, base_type=(str, dict))
