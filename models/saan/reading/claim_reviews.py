"""Fact checks as they are published: schema.org ClaimReview, and the answers of Google's Fact Check API."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from more_itertools import always_iterable

from saan.errors import RowError
from saan.reading.posts import Check, Post
from saan.reading.times import LAST_SECOND, as_time
from saan.uris import site_of

# The keys under which feeds, pages and the API keep their lists of checks.
LISTS = ("dataFeedElement", "@graph", "claims", "claimReviews", "itemListElement", "items", "data")
_PAGE = re.compile(r"https?://[^/\s]+/\S+", re.IGNORECASE)


def reviews_in(node: Any, listed: datetime | None = None) -> Iterator[Post]:
    """The checks at any depth, each with its rating as its label. `listed` dates those without a date."""
    match node:
        case {"claimReviewed": _}:
            yield _claim_review(node, listed)
        case {"text": claim, "claimReview": list(reviews)}:
            yield from (_api_review(claim, review) for review in reviews)
        case dict():
            listed = _date(node, "dateModified", "dateCreated") or listed
            for child in node.values():
                yield from reviews_in(child, listed)
        case list():
            for child in node:
                yield from reviews_in(child, listed)


def _claim_review(review: dict[str, Any], listed: datetime | None) -> Post:
    ratings = {_field(rating, "alternateName", "name") for rating in _listed(review.get("reviewRating"))}
    check = Check(
        origin="published",
        date=_date(review, "dateModified", "datePublished") or listed,
        publisher=_field(_child(review, "author"), "name"),
        title=_field(review, "name", "headline"),
        rating=ratings.pop() if len(ratings) == 1 else None,
    )
    post = _post(_field(review, "claimReviewed"), _field(review, "url"), check)
    return replace(post, links=_appearances(_child(review, "itemReviewed"), post.url))


def _api_review(claim: Any, review: Any) -> Post:
    check = Check(
        origin="published",
        date=_date(review, "reviewDate"),
        publisher=_field(_child(review, "publisher"), "name", "site"),
        title=_field(review, "title"),
        rating=_field(review, "textualRating"),
    )
    return _post(_string(claim), _field(review, "url"), check)


def _post(claim: str | None, url: str | None, check: Check) -> Post:
    if not claim:
        return Post(url=url, check=check, error=RowError("fact check states no claim"))
    # One article may check several claims, so its address alone is no id.
    name = hashlib.sha256(json.dumps([url, claim]).encode()).hexdigest()[:12]
    check = replace(check, publisher=check.publisher or site_of(url or ""))
    return Post(claim, id=name, label=check.rating, url=url, check=check)


def _appearances(claim: Any, check_url: str | None) -> tuple[str, ...]:
    """The pages that made the claim. Publishers often put a home page or the check itself there."""
    if not isinstance(claim, dict):
        return ()
    works = [*_listed(claim.get("firstAppearance")), *_listed(claim.get("appearance"))]
    urls = dict.fromkeys(_field(work, "url") or _string(work) or "" for work in works)
    return tuple(url for url in urls if _PAGE.fullmatch(url) and site_of(url) != site_of(check_url or ""))


def _date(node: Any, *names: str) -> datetime | None:
    return next(filter(None, (as_time(_field(node, name), LAST_SECOND) for name in names)), None)


def _field(node: Any, *names: str) -> str | None:
    """The first of these fields that holds a string."""
    return next(filter(None, (_string(_child(node, name)) for name in names)), None)


def _child(node: Any, name: str) -> Any:
    return next(_listed(node.get(name)), None) if isinstance(node, dict) else None


def _string(value: Any) -> str | None:
    """JSON-LD lets any value be a list, or an object with a language."""
    first = next(_listed(value), None)
    if isinstance(first, dict):
        first = first.get("@value")
    return first.strip() if isinstance(first, str) else None


def _listed(value: Any) -> Iterator[Any]:
    return always_iterable(value, base_type=(str, dict))
