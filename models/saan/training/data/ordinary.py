"""A sample of a user's feed, taken to be ordinary posts."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from saan.config import Config
from saan.encoders.features import EncodedPost
from saan.encoders.pipeline import PostEncoder
from saan.errors import SaanError
from saan.reading.files import find_files, without_secrets
from saan.reading.labelled import LabelledPosts
from saan.reading.options import ReadOptions
from saan.reading.posts import Post
from saan.reading.reader import PostFile
from saan.training.data.examples import Examples, encode_examples, select_for_training
from saan.training.data.small_copies import small_copy

FEWEST_ORDINARY = 20


@dataclass(frozen=True)
class Ordinary:
    posts: list[EncodedPost]
    # How many of them each feed gave.
    sources: dict[str, int]
    skipped: Counter[str]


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


def encode_ordinary(feeds: Sequence[LabelledPosts], config: Config, encoder: PostEncoder) -> Ordinary:
    # One post for a picture, so that a hoax that fills the feed is not learnt as the norm.
    thinned = config.but(training=config.training.but(posts_per_picture=1, min_posts=FEWEST_ORDINARY))
    parts: list[Examples] = [
        select_for_training(encode_examples(f, encoder, small_copy), thinned) for f in feeds
    ]
    sources = sum((Counter({part.name: len(part.posts)}) for part in parts), Counter[str]())
    skipped = sum((part.skipped for part in parts), Counter[str]())
    if sources.total() < FEWEST_ORDINARY:
        left_out = "".join(f" {count:,} left out: {reason}." for reason, count in skipped.most_common(3))
        raise SaanError(
            f"--ordinary gives {sources.total()} usable posts, and needs {FEWEST_ORDINARY}.{left_out}"
        )
    return Ordinary([post for part in parts for post in part.posts], dict(sources), skipped)
