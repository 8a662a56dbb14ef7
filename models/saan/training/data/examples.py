"""Labelled posts with their features."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from saan.config import Config
from saan.encoders.features import EncodedPost
from saan.errors import SaanError


@dataclass(frozen=True)
class Examples:
    name: str
    posts: list[EncodedPost]
    # How many rows were left out, by reason.
    skipped: Counter[str]
    # The posts that these were selected from. Their texts may lack features.
    selected_from: "Examples | None" = None

    @property
    def given(self) -> "Examples":
        return self.selected_from or self

    @property
    def is_fake(self) -> np.ndarray:
        return np.array([post.post.label == "fake" for post in self.posts])

    def describe_skipped(self) -> str:
        return "; ".join(f"{reason} ({count:,})" for reason, count in self.skipped.most_common(5))

    def require(self, posts: int, of_each_class: int, purpose: str) -> None:
        fake = int(self.is_fake.sum())
        real = len(self.posts) - fake
        if len(self.posts) < posts or min(fake, real) < of_each_class:
            left_out = f" Left out: {self.describe_skipped()}." if self.skipped else ""
            raise SaanError(
                f"{self.name} has {fake} fake and {real} real posts that are distinct and usable. {purpose} "
                f"needs at least {posts}, with {of_each_class} of each class.{left_out}"
            )


def skip_reason(post: EncodedPost) -> str | None:
    if post.post.error:
        return post.post.error.reason
    return None if post.post.label else "post has no label"


def select_for_training(examples: Examples, config: Config) -> Examples:
    """Distinct pairs of text and picture, as the network sees them, with few enough reposts of a picture."""
    reposts = defaultdict[object, dict[bytes, EncodedPost]](dict)
    skipped = examples.skipped.copy()
    for post in (pair for whole in examples.posts for pair in whole.pairs()):
        seen = as_seen_by(post, config)
        if seen.status == "failed" or (post.status != "ok" and not config.training.modality_dropout):
            skipped["post lacks the text or picture that this model needs"] += 1
        else:
            reposts[picture_group(post), post.post.label].setdefault(_variant(post), seen)
    # Texts are taken in the order of their hashes: a fair sample, whatever the order of the file.
    salt = str(config.training.seed).encode()
    groups = [
        [by_text[key] for key in sorted(by_text, key=lambda key: hashlib.sha256(salt + key).digest())]
        for by_text in reposts.values()
    ]
    sizes, cap = np.array([len(group) for group in groups]), config.training.posts_per_picture
    while cap and np.minimum(sizes, cap).sum() < min(config.training.min_posts, sizes.sum()):
        cap += 1
    return Examples(examples.name, [post for group in groups for post in group[:cap]], skipped, examples)


def as_seen_by(pair: EncodedPost, config: Config) -> EncodedPost:
    return replace(
        pair,
        text=pair.text if config.network.use_text else None,
        places=pair.places if config.network.use_picture else (),
    )


def picture_group(post: EncodedPost) -> bytes:
    """What a post shares with its reposts: its picture or video, or else its text."""
    if picture := post.picture:
        return picture.video or picture.key
    return post.text_key or b""


def _variant(pair: EncodedPost) -> bytes:
    """What tells the pairs of one picture group apart: the text, and of a video the frame."""
    frame = pair.picture.key if pair.picture and pair.picture.video else b""
    return (pair.text_key or b"") + frame


def picture_indices(posts: Sequence[EncodedPost]) -> np.ndarray:
    return np.unique([picture_group(post).hex() for post in posts], return_inverse=True)[1]
