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
from saan.reading.check_tables import read_check_tables
from saan.reading.fields import value_at
from saan.reading.files import InputFile, find_files, open_unpacked
from saan.reading.labelled import LabelledPosts, short_name
from saan.reading.labels import plain_label, told_meanings
from saan.reading.options import ReadOptions
from saan.reading.posts import Check, Post
from saan.reading.ratings import verdict_of
from saan.reading.times import LAST_SECOND, as_time

# Such a file is one JSON value, and is parsed whole.
MAX_BYTES = 512 * 2**20
_SNIFFED_BYTES = 2**20
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
_REVIEW_FIELD = re.compile(rb'"claimReview(?:ed)?"\s*:')
_SPACE = re.compile(r"\s*")


def read_checked(location: str | Path, options: ReadOptions) -> LabelledPosts:
    """Fact checks if the file or folder holds them, and else labelled posts."""
    by_file = [] if options.columns.text else [_reviews_in(file) for file in find_files([location])]
    if not any(by_file):
        return read_check_tables(location, options)
    told = told_meanings(options.labels)
    unread = [Post(error=RowError("file among fact checks holds none"))]
    posts = [
        replace(post, label=told.get(plain_label(post.label), verdict_of(post.label or "")))
        for reviews in by_file
        for post in reviews or unread
    ][: options.limit]
    return LabelledPosts(short_name(location), len(posts), lambda: posts)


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
            ratings = {
                _field(rating, "alternateName", "name") for rating in _listed(node.get("reviewRating"))
            }
            rating = ratings.pop() if len(ratings) == 1 else None
            date = as_time(_field(node, "datePublished", "dateModified"), LAST_SECOND)
            publisher = _field(next(_listed(node.get("author")), None), "name")
            check = Check("published", date, publisher, _field(node, "name", "headline"), rating)
            yield _post(claim, node.get("url"), check)
        case {"text": claim, "claimReview": list(reviews)}:
            for review in reviews:
                date = as_time(_field(review, "reviewDate"), LAST_SECOND)
                publisher = _field(value_at(review, "publisher"), "name", "site")
                check = Check(
                    "published", date, publisher, _field(review, "title"), _field(review, "textualRating")
                )
                yield _post(claim, _field(review, "url"), check)
        case dict() | list():
            for child in node.values() if isinstance(node, dict) else node:
                yield from _reviews(child)


def _post(claim: Any, url: Any, check: Check) -> Post:
    text, link = _string(claim), _string(url)
    if not text:
        return Post(error=RowError("fact check states no claim"))
    # One article may check several claims, so its address alone is no id.
    name = hashlib.sha256(json.dumps([link, text]).encode()).hexdigest()[:12]
    return Post(text, id=name, label=check.rating, url=link, check=check)


def _field(node: Any, *names: str) -> str | None:
    """The first of these fields that holds a string."""
    return (
        next(filter(None, (_string(node.get(name)) for name in names)), None)
        if isinstance(node, dict)
        else None
    )


def _string(value: Any) -> str | None:
    """JSON-LD lets any value be a list, or an object with a language."""
    first = next(_listed(value), None)
    if isinstance(first, dict):
        first = first.get("@value")
    return first.strip() if isinstance(first, str) else None


def _listed(value: Any) -> Iterator[Any]:
    return always_iterable(value, base_type=(str, dict))
