"""Tables for a bank, whose labels may be a team's own or fact checkers' ratings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from saan.reading.labelled import LabelledPosts, posts_in, short_name
from saan.reading.labels import LABEL_WORDS, Meanings, meanings_of, plain_label, told_meanings
from saan.reading.options import LabelValues, ReadOptions
from saan.reading.posts import Post
from saan.reading.ratings import verdict_of
from saan.reading.reader import PostFile, open_labelled
from saan.uris import without_secrets

_NUMBER = re.compile(r"-?[\d.]+")
_RATING_COLUMN = re.compile("rating|verdict|ruling|veracity", re.IGNORECASE)
# These may also answer "is it fake?".
_BOOLEANS = {"true", "false"}


def read_check_tables(location: str | Path, options: ReadOptions) -> LabelledPosts:
    files = open_labelled(location, options.columns, options.limit, purpose="bank")
    labels = Counter(label for file in files for label in file.labels())
    is_rated = _holds_ratings(files, labels, options.labels)
    if is_rated:
        meanings: Meanings = {**LABEL_WORDS, **told_meanings(options.labels)}
    else:
        meanings = meanings_of(labels, options.labels, without_secrets(str(location)))

    def posts() -> Iterator[Post]:
        return (_labelled(post, meanings, is_rated=is_rated) for post in posts_in(files, options))

    return LabelledPosts(short_name(location), sum(file.count for file in files), posts)


def _holds_ratings(files: Sequence[PostFile], labels: Counter[str | None], told: LabelValues) -> bool:
    """If so, a label that is not understood is left out. If not, the user is asked what it means."""
    numbers = sum(count for label, count in labels.items() if _NUMBER.fullmatch(plain_label(label)))
    if 2 * numbers > labels.total() or "true" in map(plain_label, told.fake):
        return False
    if any(_RATING_COLUMN.search(name) for file in files for name in file.roles.names.get("label", ())):
        return True
    spellings = {plain_label(label) for label in labels if label and verdict_of(label)}
    ratings = spellings - LABEL_WORDS.keys()
    cites_checks = any(file.roles.names.keys() & {"publisher", "rating", "url"} for file in files)
    return bool(ratings if cites_checks else ratings - _BOOLEANS)


def _labelled(post: Post, meanings: Meanings, *, is_rated: bool) -> Post:
    spelt, check = plain_label(post.label), post.check
    if is_rated and spelt not in LABEL_WORDS:
        check = replace(check, rating=check.rating or (post.label or "").strip())
    if check.origin == "row" and (check.publisher or check.rating):
        check = replace(check, origin="published")
    label = meanings[spelt] if spelt in meanings else verdict_of(post.label or "")
    return replace(post, label=label, check=check)
