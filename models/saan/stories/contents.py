"""A run's distinct wordings and pictures, on disk, and which post has which."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from saan.index.matrix import Matrix
from saan.stories import pictures
from saan.stories.wordings import Vectoriser


class StoryContent(NamedTuple):
    """Of one post. It has a `wording` only if that is long enough to be a claim."""

    wording_key: bytes | None
    wording: str | None
    meaning: bytes | None
    # Of each picture that was read: its hash, and then its fingerprint and its embedding, joined.
    hashes: list[str]
    fingerprints: bytes | None
    embeddings: bytes | None


@dataclass(frozen=True)
class Contents:
    """Posts, wordings and pictures go by their numbers, from 0."""

    # For each post; -1 for none.
    wording_of: np.ndarray
    wording_keys: np.ndarray
    wordings: Matrix
    # The post and the picture of each showing, in the posts' order.
    showing_posts: np.ndarray
    showing_pictures: np.ndarray
    picture_keys: np.ndarray
    fingerprints: Matrix
    # Of no width, if the model has no picture tower.
    embeddings: Matrix

    @classmethod
    def read(cls, posts: Callable[[], Iterable[StoryContent]], scratch: Path | None) -> Self:
        """It streams the posts several times, and holds a few numbers for each."""
        wording_keys, picture_keys, showing_posts = array("Q"), array("Q"), array("q")
        for number, post in enumerate(posts()):
            wording_keys.append(short_key(post.wording_key or b""))
            picture_keys.extend(short_key(bytes.fromhex(picture)) for picture in post.hashes)
            showing_posts.extend([number] * len(post.hashes))
        has_wording = np.array(wording_keys) != 0
        wordings, pictured = (
            _Distinct.of(np.array(wording_keys)[has_wording]),
            _Distinct.of(np.array(picture_keys)),
        )
        wording_of = np.full(len(has_wording), -1)
        wording_of[has_wording] = wordings.numbers

        def worded() -> Iterator[StoryContent]:
            return compress(compress(posts(), has_wording), wordings.is_first)

        def shown() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            return compress(
                (picture for post in posts() for picture in _pictures_of(post)), pictured.is_first
            )

        vectoriser = Vectoriser(post.wording or "" for post in worded())
        return cls(
            wording_of,
            wordings.keys,
            Matrix((vectoriser(post.wording or "", post.meaning or b"") for post in worded()), scratch),
            np.array(showing_posts),
            pictured.numbers,
            pictured.keys,
            Matrix((fingerprint for fingerprint, _ in shown()), scratch),
            Matrix((embedding for _, embedding in shown()), scratch),
        )

    @cached_property
    def copy_of(self) -> np.ndarray:
        """For each picture, a label that its plain copies share."""
        return pictures.joined(self.fingerprints, pictures.copy_pairs, np.arange(len(self.fingerprints)))

    @cached_property
    def image_of(self) -> np.ndarray:
        """For each picture, a label that its edited copies share too."""
        if not self.embeddings.width:
            return self.copy_of
        return pictures.joined(self.embeddings, pictures.photo_pairs, self.copy_of)


class _Distinct(NamedTuple):
    """Distinct keys, numbered in the order in which they first come."""

    keys: np.ndarray
    numbers: np.ndarray
    is_first: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> "_Distinct":
        _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
        is_first = np.zeros(len(keys), bool)
        is_first[firsts] = True
        return cls(keys[is_first], (is_first.cumsum() - 1)[firsts[inverse]], is_first)


def short_key(key: bytes) -> int:
    return int.from_bytes(key[:8])


def least_by_label(labels: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """For each label, the least of its keys, which names it whatever order they came in."""
    least = np.full(labels.max(initial=-1) + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, labels, keys)
    return least


def _pictures_of(post: StoryContent) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if count := len(post.hashes):
        embeddings = np.frombuffer(post.embeddings or b"", np.int8).reshape(
            count, len(post.embeddings or b"") // count
        )
        yield from zip(pictures.fingerprint_rows(post.fingerprints or b"", count), embeddings, strict=True)
