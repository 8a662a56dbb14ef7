"""Files of posts to time, made from the benchmark data or, without it, from noise."""

import json
import random
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from edits import jpeg
from saan.content.text import clean_text
from saan.datasets.loading import load_dataset

Row = dict[str, str | bytes | None]

_MADE_UP_PICTURES = 200
_KNOWN_CLAIMS = 10_000
_KNOWN_PICTURES = 2_000


def write(rows: Iterable[Row], path: Path) -> Path:
    numbered = [{"id": str(number), **row} for number, row in enumerate(rows)]
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in numbered))
    else:
        pq.write_table(pa.Table.from_pylist(numbered), path, row_group_size=len(numbered))
    return path


def test_posts(data: Path, dataset: str) -> list[Row]:
    """A dataset's test posts, with their labels, and their pictures as paths."""
    return [
        {"text": p.text, "image": p.pictures[0], "label": p.label}
        for p in load_dataset(dataset, data / "twitter").test.posts()
    ]


def embedded(rows: Iterable[Row]) -> list[Row]:
    return [row | {"image": Path(str(row["image"])).read_bytes()} for row in rows]


def distinct_posts(data: Path, count: int) -> list[Row]:
    """Tweets that share no text and no picture. Past the last picture, each comes again with other bytes."""
    dataset = load_dataset("twitter-2016", data / "twitter")
    posts = [*dataset.train.posts(), *dataset.test.posts()]
    random.Random(0).shuffle(posts)
    texts = {clean_text(post.text): post.text for post in posts if clean_text(post.text)}.values()
    pictures = cycle(dict.fromkeys(Path(post.pictures[0]).read_bytes() for post in posts[:5000]))
    pairs = enumerate(zip(islice(texts, count), pictures, strict=False))
    return [{"text": text, "image": picture + str(number).encode()} for number, (text, picture) in pairs]


def twitter_pictures(data: Path) -> list[bytes]:
    """Every picture of the two Twitter sets once, shuffled."""
    dataset = load_dataset("twitter-2016", data / "twitter")
    paths = {post.pictures[0] for posts in (dataset.train, dataset.test) for post in posts.posts()}
    pictures = sorted({Path(path).read_bytes() for path in paths})
    random.Random(0).shuffle(pictures)
    return pictures


def large_photos(rows: list[Row], folder: Path) -> Iterator[Row]:
    """The rows with 12-megapixel JPEGs of a few megabytes, as paths."""
    grain = Image.fromarray(np.random.default_rng(0).integers(0, 256, (3000, 4000, 3), np.uint8))
    photo = jpeg(Image.blend(Image.linear_gradient("L").resize(grain.size).convert("RGB"), grain, 0.1), 90)
    for number, row in enumerate(rows):
        (path := folder / f"large-{number}.jpg").write_bytes(photo + str(number).encode())
        yield row | {"image": str(path)}


def made_up_posts(count: int) -> Iterator[Row]:
    """Texts of a tweet's length in tokens, and 800 by 600 JPEGs. Those that come again have other bytes."""
    draw = np.random.default_rng(0)
    noise = (draw.integers(0, 256, (48, 64, 3), np.uint8) for _ in range(_MADE_UP_PICTURES))
    pictures = cycle(jpeg(Image.fromarray(pixels).resize((800, 600))) for pixels in noise)
    words = [first + second for first in "etaoinshr" for second in "etaoinshr"]
    for number, picture in enumerate(islice(pictures, count)):
        text = " ".join(draw.choice(words, draw.integers(8, 40)))
        yield {"text": text, "image": picture + str(number).encode()}


def rows_of(path: Path, *columns: str) -> list[Row]:
    return pq.read_table(path, columns=list(columns)).to_pylist()


def known_fakes(data: Path) -> list[Row]:
    """For a bank: Snopes' claims, the Twitter sets' pictures, and other tweets' pictures to fill it."""
    others = [row["image"] for row in rows_of(data / "ordinary/tweets-train.parquet", "image")]
    pictures = [*twitter_pictures(data), *others][:_KNOWN_PICTURES]
    claims = rows_of(data / "claims/claims.parquet", "text")[:_KNOWN_CLAIMS]
    rows = [*claims, *({"image": picture} for picture in pictures)]
    return [{"text": None, "image": None, "label": "fake"} | row for row in rows]


def many_tweets(data: Path, count: int) -> list[Row]:
    """Ordinary tweets with pictures at full size, each of which comes again with other bytes."""
    tweets = rows_of(data / "ordinary/tweets-test.parquet", "text", "image")
    texts = [row["text"] for row in (*tweets, *rows_of(data / "ordinary/tweets-train.parquet", "text"))]
    pairs = enumerate(islice(zip(cycle(texts), cycle(tweets)), count))
    return [{"text": f"{text} {n}", "image": tweet["image"] + str(n).encode()} for n, (text, tweet) in pairs]
