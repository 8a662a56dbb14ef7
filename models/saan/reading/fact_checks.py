"""What `bank add` reads: published fact checks from a file, a folder or a URL, and else tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from saan import file_kinds
from saan.errors import RowError, SaanError
from saan.limits import MAX_FEED_BYTES
from saan.reading.check_tables import read_check_tables
from saan.reading.claim_reviews import LISTS, reviews_in
from saan.reading.files import InputFile, find_files
from saan.reading.formats.json_document import listed_values
from saan.reading.formats.json_values import without_surrogates
from saan.reading.formats.records import open_text
from saan.reading.labelled import LabelledPosts, short_name
from saan.reading.labels import plain_label, told_meanings
from saan.reading.options import ReadOptions
from saan.reading.posts import Post
from saan.reading.ratings import verdict_of
from saan.uris import is_web_address, without_query, without_secrets

_SNIFFED_CHARACTERS = 2**20
_JSON_START = re.compile(r"\s*[\[{]")
_FEED_MARK = re.compile(r'"(claimReview|reviewRating|dataFeedElement)"\s*:|"(ClaimReview|DataFeed)"')
# What Google's API answers when it finds nothing.
_NO_CHECKS = re.compile(r'\s*(\[\s*\]|\{\s*("(claims|nextPageToken)"\s*:\s*(\[\s*\]|"[^"]*")[\s,]*)*\})\s*')
_UNDATED = datetime.min.replace(tzinfo=UTC)


def read_checked(location: str | Path, options: ReadOptions) -> LabelledPosts:
    if is_web_address(str(location)):
        return _rated(_download(str(location), options), location, options)
    files = find_files([location])
    feeds = [] if options.columns.text else list(filter(_is_feed, files))
    if not feeds:
        return read_check_tables(location, options)
    reviews = islice((post for feed in feeds for post in _reviews(feed, feed.name)), options.limit)
    unread = [Post(error=RowError("file among fact checks holds none"))] * (len(files) - len(feeds))
    return _rated([*reviews, *unread], location, options)


def _download(url: str, options: ReadOptions) -> list[Post]:
    from saan.content.pictures.fetch import download  # aiohttp takes a while to import.

    name = without_secrets(url)
    with TemporaryDirectory(prefix="saan-") as folder:
        path = Path(folder, f"feed.json{file_kinds.packing(without_query(url))}")
        try:
            with path.open("wb") as copy:
                download(url, copy, MAX_FEED_BYTES, options.pictures)
        except RowError as error:
            raise SaanError(f"Cannot download {name}: the {str(error).removeprefix('picture ')}.") from error
        [feed] = find_files([path])
        # A stranger's table could name this machine's files as its pictures.
        if not _is_feed(feed):
            raise SaanError(
                f"{name} is not a ClaimReview feed. If it is a table, download it and add the file."
            )
        return list(islice(_reviews(feed, name), options.limit))


def _is_feed(file: InputFile) -> bool:
    try:
        with open_text(file) as text:
            start = text.read(_SNIFFED_CHARACTERS)
    except (OSError, UnicodeError, *file_kinds.UNPACKING_ERRORS):
        return False
    return bool(_JSON_START.match(start) and (_FEED_MARK.search(start) or _NO_CHECKS.fullmatch(start)))


def _reviews(feed: InputFile, name: str) -> Iterator[Post]:
    try:
        with open_text(feed) as text:
            for value, source, _ in listed_values(text, name, LISTS, MAX_FEED_BYTES):
                yield from reviews_in(without_surrogates(value, source))
    except (OSError, UnicodeError, RecursionError, *file_kinds.UNPACKING_ERRORS) as error:
        raise SaanError(f"Cannot read {name}: {error}") from error


def _rated(reviews: Sequence[Post], location: str | Path, options: ReadOptions) -> LabelledPosts:
    """A feed may list a check again when it is corrected. The latest one counts, wherever it stands."""
    told = told_meanings(options.labels)
    latest = {post.id: post for post in sorted(reviews, key=lambda post: post.check.date or _UNDATED)}
    posts = [
        replace(post, label=told.get(plain_label(post.label), verdict_of(post.label or "")))
        for post in reviews
        if post.error or latest[post.id] is post
    ]
    return LabelledPosts(short_name(location), len(posts), lambda: posts)
