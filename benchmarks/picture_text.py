"""What a bank of claims finds through the words in pictures, and what reading them costs."""

import re
import tempfile
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import click
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image, ImageDraw, ImageFont

import saan
import workloads
from commands import SAAN, print_row, run
from drawing import screenshot
from edits import jpeg
from saan.encoders.extraction import Extractor
from workloads import Row

# The reader's settings were chosen on these first memes.
TUNED_ON = 30


def rows_of(data: Path, name: str) -> list[dict]:
    return pq.read_table(data / f"{name}.parquet").to_pylist()


def bank_of(claims: Sequence[dict], folder: Path) -> Path:
    rows = [{"id": claim["id"], "text": claim["text"], "label": "fake"} for claim in claims]
    run(SAAN, "bank", "add", folder, workloads.write(rows, folder.with_suffix(".parquet")))
    return folder


def scan(bank: Path, posts: Sequence[Row], *, picture_text: bool = True) -> list[dict]:
    scorer = saan.TableScorer(saan.load_model(), saan.ScoreOptions(bank=bank, picture_text=picture_text))
    return scorer.score(pa.Table.from_pylist(posts)).to_pylist()


def are_right(scored: Sequence[dict], answers: Sequence[Sequence[str]]) -> np.ndarray:
    return np.array([row["claim_match_id"] in ids for row, ids in zip(scored, answers, strict=True)])


def measure_memes(bank: Path, memes: list[dict]) -> None:
    """A meme whose transcript is also another's may match either."""
    scored = scan(bank, [{"image": meme["image"]} for meme in memes])
    words = [re.findall(r"\w+", meme["picture_text"].lower()) for meme in memes]
    twins = [
        [meme["id"] for meme, other in zip(memes, words, strict=True) if other == each] for each in words
    ]
    right = are_right(scored, twins)
    print_row("Memes matched to their transcripts", right.mean(), "not tuned on", right[TUNED_ON:].mean())


def measure_screenshots(bank: Path, tweets: list[dict]) -> None:
    answers = [tweet["claim_ids"] for tweet in tweets]
    typed = are_right(scan(bank, [{"text": tweet["text"]} for tweet in tweets]), answers)
    posts = [{"image": screenshot(tweet["text"], seed)} for seed, tweet in enumerate(tweets)]
    drawn = are_right(scan(bank, posts), answers)
    print_row(
        "Tweets found as text, as screenshots, ratio", typed.mean(), drawn.mean(), drawn.sum() / typed.sum()
    )


def measure_ordinary(bank: Path, tweets: list[dict]) -> None:
    for picture_text in (False, True):
        matched = sum(bool(row["claim_match_id"]) for row in scan(bank, tweets, picture_text=picture_text))
        print_row(f"Ordinary tweets matched, words read: {picture_text}", f"{matched} of {len(tweets)}")


def measure_cost(bank: Path, tweets: list[dict]) -> None:
    """In turns, so that both suffer alike from other work on the machine."""
    options = (saan.ScoreOptions(bank=bank, picture_text=read, cache_gib=0) for read in (False, True))
    scorers, seconds = [saan.TableScorer(saan.load_model(), each) for each in options], np.zeros(2)
    for start in range(0, len(tweets), 50):
        for number, scorer in enumerate(scorers):
            before = time.process_time()
            scorer.score(pa.Table.from_pylist(tweets[start : start + 50]))
            seconds[number] += time.process_time() - before
    rest, whole = 1000 * seconds / len(tweets)
    print_row("CPU ms a tweet: the rest of its scan, its picture's words", round(rest), round(whole - rest))


def measure_politifact(bank: Path, tweets: list[dict]) -> None:
    """The set has no pictures, only what its authors' OCR read in them. A tenth is drawn, and read again."""
    answers = [tweet["checks"] for tweet in tweets]
    captions = are_right(scan(bank, [{"text": tweet["text"]} for tweet in tweets]), answers)
    blank = jpeg(Image.new("RGB", (8, 8)))
    posts = [{"text": tweet["text"], "image": blank + tweet["picture_text"].encode()} for tweet in tweets]
    with mock.patch.object(Extractor, "words", lambda _, key, picture: picture[len(blank) :].decode()):
        given = are_right(scan(bank, posts), answers)
    print_row("PolitiFact: captions alone, with the authors' words", captions.mean(), given.mean())
    posts = [{"text": tweet["text"], "image": poster(tweet["picture_text"])} for tweet in tweets[::10]]
    drawn = are_right(scan(bank, posts), answers[::10])
    print_row("A tenth: with the authors' words, with those drawn", given[::10].mean(), drawn.mean())


def poster(words: str) -> bytes:
    lines = textwrap.wrap(words, 48)[:30]
    picture = Image.new("RGB", (800, max(400, 80 + 34 * len(lines))), "navy")
    ImageDraw.Draw(picture).text((30, 40), "\n".join(lines), "white", ImageFont.load_default(24), spacing=8)
    return jpeg(picture)


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--keep", type=Path, help="A folder in which to keep the banks.")
@click.argument(
    "only", nargs=-1, type=click.Choice(["memes", "screenshots", "ordinary", "cost", "politifact"])
)
def main(data: Path, keep: Path | None, only: tuple[str, ...]) -> None:
    memes, ordinary = rows_of(data, "picture-text/memes"), rows_of(data, "ordinary/tweets-test")
    transcripts = [{"id": meme["id"], "text": meme["picture_text"]} for meme in memes]
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        claims = bank_of([*rows_of(data, "claims/claims"), *transcripts], folder / "claims")
        checks = bank_of(rows_of(data, "checks/politifact-checks"), folder / "politifact")
        measures = {
            "memes": (measure_memes, claims, memes),
            "screenshots": (measure_screenshots, claims, rows_of(data, "claims/tweets-validation")),
            "ordinary": (measure_ordinary, claims, ordinary),
            "cost": (measure_cost, claims, ordinary),
            "politifact": (measure_politifact, checks, rows_of(data, "checks/politifact-tweets")),
        }
        for name in only or measures:
            measure, bank, rows = measures[name]
            measure(bank, rows)


if __name__ == "__main__":
    main()
