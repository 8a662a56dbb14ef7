"""A sample of a user's feed, taken to be ordinary posts."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from saan.config import Config
from saan.encoders.features import EncodedPost
from saan.errors import SaanError
from saan.reading.files import find_files, without_secrets
from saan.reading.labelled import LabelledPosts
from saan.reading.options import ReadOptions
from saan.reading.posts import Post
from saan.reading.reader import PostFile
from saan.training.data.encoding import ExampleEncoder
from saan.training.data.examples import Examples
from saan.training.data.small_copies import small_copy

FEWEST_ORDINARY = 20
_MOST_BOOST = 4


@dataclass(frozen=True)
class Ordinary:
    feeds: Sequence[Examples]

    @cached_property
    def posts(self) -> list[EncodedPost]:
        return [post for feed in self.feeds for post in feed.posts]

    @property
    def sources(self) -> dict[str, int]:
        """How many posts each feed gave."""
        return dict(sum((Counter({feed.name: len(feed.posts)}) for feed in self.feeds), Counter[str]()))

    @property
    def skipped(self) -> Counter[str]:
        return sum((feed.skipped for feed in self.feeds), Counter[str]())

    def weights(self) -> np.ndarray:
        """Each feed weighs about the same, since a small one was given for posts that the others lack."""
        sizes = np.array([len(feed.posts) for feed in self.feeds])
        return np.minimum(sizes.max() / sizes.repeat(sizes), _MOST_BOOST)

    def kinds(self) -> np.ndarray:
        """A number for each post, which is shared by those of one feed and one status."""
        names = [f"{number} {post.status}" for number, feed in enumerate(self.feeds) for post in feed.posts]
        return np.unique(names, return_inverse=True)[1]


def sample_feed(location: str, options: ReadOptions, config: Config) -> LabelledPosts:
    files = [PostFile(file, options.columns, limit=options.limit) for file in find_files([location])]
    total = sum(file.count for file in files)
    chosen = set(
        random.Random(config.training.seed).sample(range(total), min(total, config.training.feed_sample))
    )

    def posts() -> Iterator[Post]:
        every = (post for file in files for post in file.posts())
        return (replace(post, label="real") for number, post in enumerate(every) if number in chosen)

    return LabelledPosts(Path(without_secrets(location)).name, len(chosen), posts)


def encode_ordinary(feeds: Sequence[LabelledPosts], config: Config, encoder: ExampleEncoder) -> Ordinary:
    # One post for a picture, so that a hoax that fills the feed is not learnt as the norm.
    thinned = config.but(training=config.training.but(posts_per_picture=1, min_posts=FEWEST_ORDINARY))
    ordinary = Ordinary([encoder.selected(feed, thinned, small_copy) for feed in feeds])
    if (count := len(ordinary.posts)) < FEWEST_ORDINARY:
        left_out = "".join(f" {n:,} left out: {reason}." for reason, n in ordinary.skipped.most_common(3))
        raise SaanError(f"--ordinary gives {count} usable posts, and needs {FEWEST_ORDINARY}.{left_out}")
    return ordinary
