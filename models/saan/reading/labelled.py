"""Labelled posts, from tables and from reviewers' decisions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from saan.reading.decisions import decided_posts
from saan.reading.labels import meanings_of, plain_label
from saan.reading.options import ReadOptions
from saan.reading.posts import Post
from saan.reading.reader import PostFile, open_labelled
from saan.uris import without_query, without_secrets


@dataclass(frozen=True)
class LabelledPosts:
    """Posts that can be streamed more than once.

    Each label is "fake", "real" or None. In those for a bank, it may also be "misleading".
    """

    name: str
    count: int
    posts: Callable[[], Iterable[Post]]


def read_labelled(location: str | Path, options: ReadOptions) -> LabelledPosts:
    files = open_labelled(location, options.columns, options.limit)
    labels = (label for file in files for label in file.labels())
    meanings = meanings_of(labels, options.labels, without_secrets(str(location)))

    def posts() -> Iterator[Post]:
        for post in posts_in(files, options):
            yield replace(post, label=meanings.get(plain_label(post.label)))

    return LabelledPosts(short_name(location), sum(file.count for file in files), posts)


def posts_in(files: Sequence[PostFile], options: ReadOptions) -> Iterator[Post]:
    """With their labels as the files spell them."""
    yield from (post for file in files if not file.holds_decisions for post in file.posts())
    yield from decided_posts([file for file in files if file.holds_decisions], options.pictures)


def short_name(location: str | Path) -> str:
    return Path(without_query(without_secrets(str(location)))).name
