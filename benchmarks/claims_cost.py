"""What claims cost a scan, up to a bank of a million, and what the search loses against an exact one.

The bank holds the real checks, and filler. A filler claim has half the terms of each of two checks and the
sum of their embeddings, so it needs no encoding.
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from unittest import mock

import click
import numpy as np
import torch
from more_itertools import chunked

import workloads
from claims_data import RUNTIME, Data, Index, Text
from commands import SAAN, print_row, run, run_for_peak, scored_column
from saan.bank.claims import search
from saan.bank.claims.search import Statement
from saan.bank.entries import Entry
from saan.bank.opening import open_bank, open_for_change
from saan.bank.signals.claims import read
from saan.encoders.sentences import sentence_encoder
from saan.index.shards import Shard

STEP = 20_000
POSTS = 200
SHORT_POST_CHARACTERS = 400


def filler(checks: Sequence[Text]) -> Iterator[bytes]:
    draw, real = random.Random(0), Statement.all_of([check.stored for check in checks])
    while True:
        first, second = draw.choices(real, k=2)
        terms = {*first.terms[::2].tolist(), *second.terms[1::2].tolist()}
        yield Statement(first.embedding + second.embedding, np.array(sorted(terms))).stored()


def make_bank(folder: Path, checks: Sequence[Text], posts: Sequence[Text], size: int) -> None:
    """Entries are named by their place among the checks. Filler borrows from no check of these posts."""
    seed = workloads.write(
        [{"id": "seed", "text": "The bank's first claim", "label": "fake"}], folder / "s.jsonl"
    )
    run(SAAN, "bank", "add", folder / "bank", seed)
    stories = {post.stories for post in posts}
    others = [check for check in checks if check.stories not in stories]
    claims = islice(chain((check.stored for check in checks), filler(others)), size)
    with open_for_change(folder / "bank") as bank:
        for some in chunked(enumerate(claims), STEP):
            with bank.changing():
                for number, stored in some:
                    item = bank.put_item("claim", number.to_bytes(16), stored, None)
                    bank.put_entry(Entry(str(number), "fake", b""), [item])
    print_row("Writing the index, CPU s", run(SAAN, "bank", "add", folder / "bank", seed).cpu_seconds)


def report_scans(
    folder: Path, checks: Sequence[Text], posts: Sequence[Text], pictures: Sequence[bytes]
) -> None:
    rows = [{"text": post.text, "image": None} for post in posts]
    rows[0]["image"] = pictures[0]  # So that the picture encoder is in memory, too.
    file = workloads.write(rows, folder / "posts.parquet")
    print_row("Bank", "Start, CPU s", "Each post, CPU ms", "Peak GiB", "Own check given")
    for name, options in {"None": (), "Claims": ("--bank", folder / "bank")}.items():
        scan = ("score", file, "-o", folder / "scored.parquet", "--quiet", "--no-cache", *options)
        start = run(SAAN, *scan, "--limit", 1).cpu_seconds
        whole, peak = run_for_peak(*scan)
        stories = {str(number): check.stories for number, check in enumerate(checks)}
        given = zip(posts, scored_column(file, "claim_match_id"), strict=True)
        right = np.mean([stories.get(entry) == post.stories for post, entry in given])
        print_row(name, start, 1000 * (whole.cpu_seconds - start) / (len(posts) - 1), peak, right)


def report_recall(folder: Path, checks: Sequence[Text], posts: Sequence[Text]) -> None:
    """Embeddings are always compared exactly. An exact search also skips no common term."""
    shards = list(map(Shard, (folder / "bank/index").glob("claim-fake-*")))
    stories = {str(number): check.stories for number, check in enumerate(checks)}
    for name, common_share in {"The search": search.COMMON_SHARE, "Exact search": 1}.items():
        with mock.patch.object(search, "COMMON_SHARE", common_share), open_bank(folder / "bank") as bank:
            found = search.shortlists([read(post.part).statement for post in posts], shards)
            listed = [{stories.get(bank.entries_of(item)[0].id) for item in items} for items in found]
        right = np.mean([post.stories in each for post, each in zip(posts, listed, strict=True)])
        print_row(name, "own check shortlisted", right)


@torch.no_grad()
def report_steps(checks: Sequence[Text], tweets: Sequence[Text]) -> None:
    encoder, texts = sentence_encoder(RUNTIME.hardware), [check.part.text for check in checks[::400]]
    encoder.encode(texts[:8])
    print_row("Encoding a claim, CPU ms", _milliseconds_each(encoder.encode, texts))
    for size in (10_000, len(checks)):
        print_row(
            f"Matching a tweet with {size}", _milliseconds_each(Index(checks[:size]).match, tweets[:640])
        )


def _milliseconds_each(step: Callable[[Sequence], object], inputs: Sequence) -> float:
    start = time.process_time()
    step(inputs)
    return 1000 * (time.process_time() - start) / len(inputs)


def chosen_posts(data: Data) -> list[Text]:
    short = [
        post for post in data.checked_posts("test") if post.part and len(post.text) < SHORT_POST_CHARACTERS
    ]
    return random.Random(0).sample(short, POSTS)


@click.command(help=__doc__)
@click.option("--data", "data_folder", type=Path, required=True)
@click.option("--size", default=1_000_000)
def main(data_folder: Path, size: int) -> None:
    data = Data(data_folder)
    checks, posts = [check for check in data.checks() if check.part], chosen_posts(data)
    report_steps(checks, data.ordinary("tweets-train"))
    with tempfile.TemporaryDirectory() as scratch:
        make_bank(Path(scratch), checks, posts, size)
        report_scans(Path(scratch), checks, posts, workloads.twitter_pictures(data_folder))
        report_recall(Path(scratch), checks, posts)


if __name__ == "__main__":
    main()
