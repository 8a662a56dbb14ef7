"""How well posts are joined into stories, what a queue of stories reaches, and how the last pass scales.

With `--split train` it uses the posts on which the thresholds were chosen.
"""

import random
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq
from PIL import ImageOps

import workloads
from commands import print_row, score, scored_column
from edits import jpeg
from matching import opened, pictures_in, screenshots
from saan.content.pictures.fingerprints import FINGERPRINT_BYTES
from saan.datasets.loading import load_dataset
from saan.index.vectors import to_stored, unit
from saan.inference.model import load_model
from saan.inference.options import ScoreOptions
from saan.queueing.journal import Journal
from saan.queueing.queue import ReviewQueue
from saan.queueing.results import Result
from saan.stories.night import Past
from saan.stories.wordings import MEANING_CHANNELS, stored_meaning


def pairs(labels: Iterable) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(labels).values())


def ordinary_tweets(data: Path, count: int) -> list[dict]:
    """The test tweets, and then training ones."""
    tables = (pq.read_table(data / f"ordinary/tweets-{split}.parquet") for split in ("test", "train"))
    return [row for table in tables for row in table.select(["text", "image"]).to_pylist()][:count]


def claims(data: Path, folder: Path, split: str) -> None:
    checked = pq.read_table(data / f"checks/posts-{split}.parquet").sort_by("check").to_pylist()[:1590]
    ordinary = ordinary_tweets(data, 600)
    posts = workloads.write([{"text": row["text"]} for row in checked + ordinary], folder / "posts.parquet")
    score(posts)
    truth = [row["check"] for row in checked] + list(range(len(ordinary)))
    print_row("", "Joined pairs that belong together", "The same among the checked posts", "Pairs found")
    for name in ("story", "repost_group"):
        joined = list(zip(scored_column(posts, name), truth, strict=True))
        right, among_checked = pairs(joined), pairs(story for story, _ in joined[: len(checked)])
        print_row(
            name, right / pairs(story for story, _ in joined), right / among_checked, right / pairs(truth)
        )


def queue(data: Path, folder: Path, split: str) -> None:
    dataset = load_dataset("twitter-2016" if split == "test" else "twitter", data / "twitter")
    print_row("Draw", "Fake posts queued", "Fake posts in stories of fakes alone", "Stories of the 300")
    for seed in range(3):
        drawn = random.Random(seed).sample(list(dataset.test.posts()), 300)
        rows = workloads.embedded({"text": post.text, "image": post.pictures[0]} for post in drawn)
        posts = workloads.write(rows + ordinary_tweets(data, 900), folder / "posts.parquet")
        score(posts, "--review-budget", 60)
        is_fake = np.array([post.label == "fake" for post in drawn] + [False] * 900)
        stories = scored_column(posts, "story")
        is_pure = ~np.isin(stories[is_fake], stories[~is_fake])
        print_row(
            seed,
            scored_column(posts, "needs_review")[is_fake].mean(),
            is_pure.mean(),
            len(set(stories[:300])),
        )


def reposts(data: Path, folder: Path, split: str) -> None:
    draw = random.Random(0)
    drawn = [ImageOps.scale(opened(shot), draw.uniform(0.9, 1.8)) for shot in screenshots(data, draw)]
    originals = [*drawn, *map(opened, pictures_in(data / "ordinary/memes-test.parquet")[:80])]
    pictures = [jpeg(ImageOps.scale(picture, scale)) for scale in (1, 0.75) for picture in originals]
    posts = workloads.write([{"image": picture} for picture in pictures], folder / "posts.parquet")
    score(posts)
    first, second = scored_column(posts, "repost_group").reshape(2, -1)
    print_row(
        f"Of {len(first)} screenshots and memes: groups",
        len(set(first)),
        "copies at 75% joined",
        (first == second).sum(),
    )


def made_up_results(count: int) -> Iterator[Result]:
    """A third are in stories of five wordings. Half have a picture, and some of those are copies."""
    draw = np.random.default_rng(0)
    words = ["".join(map(chr, draw.integers(97, 123, 6))) for _ in range(20_000)]
    for row in range(count):
        story = np.random.default_rng(row % (count // 15) if row < count // 3 else count + row)
        text = " ".join(words[n] for n in [*story.integers(20_000, size=12), *draw.integers(20_000, size=4)])
        meaning = unit(story.normal(size=MEANING_CHANNELS) + 0.6 * draw.normal(size=MEANING_CHANNELS))
        key = draw.bytes(12)
        result = Result(
            1,
            row,
            "ok",
            draw.beta(1, 9),
            claim=key,
            wording_key=key,
            wording=text,
            meaning=stored_meaning(text, meaning),
        )
        if row % 2:
            picture = np.random.default_rng(row // 20 if row % 20 < 4 else count + row)
            levels = picture.integers(2, 254, FINGERPRINT_BYTES) + draw.integers(-2, 3, FINGERPRINT_BYTES)
            result = result._replace(
                picture_hashes=f'["{draw.bytes(32).hex()}"]',
                fingerprints=levels.astype(np.uint8).tobytes(),
                embeddings=to_stored(picture.normal(size=512)),
            )
        yield result


def last_pass(folder: Path, count: int) -> tuple[float, float, float]:
    """CPU seconds, the process's peak GiB, and the share of the planted stories' pairs that are joined."""
    journal, model = Journal(sqlite3.connect(folder / f"{count}.sqlite")), load_model()
    journal.begin(["posts"])
    journal.add(made_up_results(count))
    start = time.process_time()
    night = ReviewQueue(journal, model, ScoreOptions(review_budget=200), Past(0), folder).night
    seconds, planted = time.process_time() - start, np.arange(count // 3) % (count // 15)
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 2**20
    return seconds, peak, pairs(zip(night.ids, planted, strict=False)) / pairs(planted)


def scale(folder: Path, sizes: Iterable[int]) -> None:
    print_row("Posts", "Last pass, CPU s", "Peak GiB", "Planted pairs joined")
    for count in sizes:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print_row(f"{count:,}", *pool.submit(last_pass, folder, count).result())


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["claims", "queue", "reposts", "scale"]))
@click.option("--data", type=Path, required=True)
@click.option("--split", type=click.Choice(["train", "test"]), default="test")
@click.option("--size", "sizes", multiple=True, default=(10_000, 100_000, 1_000_000))
def main(parts: tuple[str, ...], data: Path, split: str, sizes: tuple[int, ...]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for part in (claims, queue, reposts):
            if part.__name__ in parts or not parts:
                part(data, Path(scratch), split)
        if "scale" in parts or not parts:
            scale(Path(scratch), sizes)


if __name__ == "__main__":
    main()
