"""Five nights of posts with 3% fakes, and the fact checks that a team has before them."""

import io
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from math import ceil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from more_itertools import map_reduce
from PIL import Image, ImageOps

from edits import jpeg
from saan.datasets.loading import load_dataset
from saan.reading.posts import Post
from week_forms import Retelling, Subject

NIGHTS = 5
MONDAY = datetime(2024, 3, 4, tzinfo=UTC)
_RUMOURS_OF_A_HALF = 8
_MOST_POSTS = 30
_POSTS_FOR_A_DEBUNKING = 3
_OTHER_CHECKS, _OTHER_PICTURES = 2000, 40
_LONGEST_POST = 300
_LATIN_LANGUAGES = ("eng", "por", "fra", "spa", "deu", "pol", "msa")
# The shares of a subject's posts after its first. New pictures are what costs time, so few are harmless ones.
_FORMS = ("own words", "repost", "edited photo", "screenshot", "meme", "video")
_OF_RUMOURS, _OF_THE_HARMLESS = (25, 20, 10, 15, 15, 15), (25, 65, 3, 3, 3, 1)


@dataclass(frozen=True)
class WeekPost:
    subject: str
    # "known" or "new" for a fake; else "debunking", "true news" or "ordinary".
    truth: str
    form: str
    time: datetime
    text: str | None
    image: bytes | None

    @property
    def is_fake(self) -> bool:
        return self.truth in ("known", "new")

    @property
    def night(self) -> int:
        return (self.time - MONDAY).days


class Feed:
    """The splits share their harmless subjects, and no rumour or remark. The starter learnt from none."""

    def __init__(self, data: Path, split: str) -> None:
        self._data, self._split = data, split

    def week(self, seed: int) -> tuple[list[WeekPost], list[dict]]:
        """The posts by time, and the bank's rows for the known rumours. Seeds take the rumours in turn."""
        draw, posts, checks = random.Random(seed), list(self._harmless), []
        turn = seed * _RUMOURS_OF_A_HALF
        for half, truth in enumerate(("known", "new")):
            for rank, size in enumerate(_sizes(_RUMOURS_OF_A_HALF, least=2)):
                pool = self._claims if (rank + seed) % 2 else self._photos
                rumour = pool[(turn + rank // 2 * 2 + half) % len(pool)]
                posts += self._rumour_posts(rumour, truth, size, draw)
                if truth == "known":
                    checks.append(_check(rumour.name, rumour.check, rumour.picture))
        return sorted(posts, key=lambda post: post.time), checks

    def other_checks(self) -> list[dict]:
        """Most of a bank is about rumours that do not come that week."""
        draw, of_posts = random.Random(0), {row["check"] for row in self._checked_posts}
        others = [name for name in self._check_texts if name not in of_posts]
        old = load_dataset("twitter", self._data / "twitter").train.posts()
        photos = draw.sample(list(_by_picture(old, "fake")), _OTHER_PICTURES)
        return [
            _check(name, self._check_texts[name], None) for name in draw.sample(others, _OTHER_CHECKS)
        ] + [_check(photo.name, photo.wordings[0], photo.picture) for photo in photos]

    def _rumour_posts(self, rumour: Subject, truth: str, size: int, draw: random.Random) -> list[WeekPost]:
        retelling = Retelling(rumour, self._backdrops, self._split, draw)
        posts = list(_spread(rumour, retelling, truth, size, _OF_RUMOURS, draw))
        for number in range(ceil(size / _POSTS_FOR_A_DEBUNKING)):
            name, time = f"debunking {number} of {rumour.name}", _later(posts[0].time, draw)
            posts.append(WeekPost(name, "debunking", "own words", time, *retelling.debunking()))
        return posts

    @cached_property
    def _harmless(self) -> list[WeekPost]:
        draw, posts = random.Random(0), []
        news_photos = list(_by_picture(self._tweets("twitter-2016"), "real"))
        groups = [
            ("ordinary", self._ordinary, 1),
            ("true news", self._subjects("news-test"), 1),
            ("true news", news_photos, 2),
        ]
        for truth, subjects, least in groups:
            sizes = draw.sample(_sizes(len(subjects), least), len(subjects))
            for subject, size in zip(subjects, sizes, strict=True):
                retelling = Retelling(subject, self._backdrops, self._split, draw)
                posts += _spread(subject, retelling, truth, size, _OF_THE_HARMLESS, draw)
        return posts

    @cached_property
    def _captioned(self) -> list[Subject]:
        return self._subjects("tweets-test") + self._subjects("reddit-test")

    @property
    def _ordinary(self) -> list[Subject]:
        """A third of the captions lose their picture, or else words alone would nearly always be a claim."""
        return [
            subject if number % 3 else replace(subject, picture=None)
            for number, subject in enumerate(self._captioned)
        ] + self._subjects("memes-test")

    @cached_property
    def _backdrops(self) -> list[bytes]:
        return [subject.picture for subject in self._captioned[::3]]

    @cached_property
    def _photos(self) -> list[Subject]:
        """An event's pictures may be one rumour, so each event gives one: the most posted.

        The tuning set has only four events, and gives all its pictures that were posted twice.
        """
        is_test = self._split == "test"
        tweets = self._tweets("twitter-2016" if is_test else "twitter")
        events = map_reduce(tweets, lambda post: post.event if is_test else post.pictures[0])
        of_events = filter(None, (list(_by_picture(posts, "fake")) for posts in events.values()))
        photos = [max(photos, key=lambda photo: len(photo.wordings)) for photos in of_events]
        checked = [
            replace(photo, wordings=photo.wordings[1:], check=photo.wordings[0])
            for photo in photos
            if len(photo.wordings) > 1
        ]
        return random.Random(0).sample(checked, len(checked))

    @cached_property
    def _claims(self) -> list[Subject]:
        """Of a tweet's length, and in English or with several real posts."""
        usable = (
            row
            for row in self._checked_posts
            if row["language"] in _LATIN_LANGUAGES and len(row["text"]) <= _LONGEST_POST
        )
        claims = [
            Subject(name, [row["text"] for row in rows], None, self._check_texts[name])
            for name, rows in map_reduce(usable, lambda row: row["check"]).items()
            if len(rows) > 1 or rows[0]["language"] == "eng"
        ]
        return random.Random(0).sample(claims, len(claims))

    @cached_property
    def _checked_posts(self) -> list[dict]:
        return self._rows(f"checks/posts-{'test' if self._split == 'test' else 'train'}")

    @cached_property
    def _check_texts(self) -> dict[str, str]:
        return {row["id"]: row["text"] for row in self._rows("checks/checks")}

    def _subjects(self, name: str) -> list[Subject]:
        return [Subject(row["id"], [row["text"]], row["image"]) for row in self._rows(f"ordinary/{name}")]

    def _tweets(self, dataset: str) -> Iterable[Post]:
        return load_dataset(dataset, self._data / "twitter").test.posts()

    def _rows(self, name: str) -> list[dict]:
        return pq.read_table(self._data / f"{name}.parquet").to_pylist()


def _by_picture(tweets: Iterable[Post], label: str) -> Iterator[Subject]:
    chosen = (post for post in tweets if post.label == label)
    for path, texts in map_reduce(
        chosen, lambda post: Path(post.pictures[0]), lambda post: post.text
    ).items():
        yield Subject(path.stem, texts, path.read_bytes())


def _sizes(count: int, least: int) -> list[int]:
    """Evenly spaced quantiles of a power law, by which a subject has k posts with a chance of 1/k²."""
    sizes = np.arange(least, _MOST_POSTS + 1)
    shares = (1 / sizes**2).cumsum()
    return sizes[(shares / shares[-1]).searchsorted((np.arange(count) + 0.5) / count)].tolist()


def _spread(
    subject: Subject,
    retelling: Retelling,
    truth: str,
    size: int,
    shares: tuple[int, ...],
    draw: random.Random,
) -> Iterator[WeekPost]:
    start = MONDAY + timedelta(days=draw.uniform(0, NIGHTS))
    times = [start, *sorted(_later(start, draw) for _ in range(size - 1))]
    for time, wanted in zip(times, ["own words", *draw.choices(_FORMS, shares, k=size - 1)], strict=True):
        form, content = retelling.post(wanted)
        yield WeekPost(subject.name, truth, form, time, *content)


def _later(start: datetime, draw: random.Random) -> datetime:
    """A day later on average, and within the week."""
    days_left = (MONDAY + timedelta(days=NIGHTS) - start) / timedelta(days=1)
    return start + timedelta(days=draw.expovariate(1) % days_left)


def _check(name: str, claim: str | None, picture: bytes | None) -> dict:
    """A fact checker has another copy of the picture than the posts do."""
    return {
        "id": f"check-{name}",
        "text": claim,
        "image": picture and jpeg(ImageOps.scale(Image.open(io.BytesIO(picture)).convert("RGB"), 0.8)),
        "label": "fake",
        "url": f"https://example.com/checks/{name}",
        "date": (MONDAY - timedelta(days=30)).date().isoformat(),
    }
