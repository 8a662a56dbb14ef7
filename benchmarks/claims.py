"""How well a bank finds the claim that a tweet repeats, beside BM25, and what a large bank costs a scan."""

import csv
import os
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq
import torch
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import workloads
from commands import SAAN, print_row, run, score
from saan.bank.signals.claims import DEFAULT_THRESHOLD, KnownClaims, known_claim, sentence_feature
from saan.bank.store import Entry, open_bank
from saan.config import RunOptions
from saan.content.pictures.access import PictureAccess
from saan.content.text import claim_of, clean_text
from saan.content.words import is_claim
from saan.encoders.features import Encoded
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import make_runtime
from saan.index.vectors import from_stored, highest, to_stored
from saan.reading.posts import Post

RUNTIME = make_runtime(RunOptions(), PictureAccess())
LARGE = 100_000
TIMED_POSTS = 250


@dataclass(frozen=True)
class Tweets:
    """By cleaned text, with the keys of the claims that are right for each."""

    encoded: dict[str, Encoded]
    right: list[set[bytes]]


def rows(path: Path) -> list[dict]:
    return pq.read_table(path, columns=[n for n in pq.read_schema(path).names if n != "image"]).to_pylist()


def tweets(encoder: PostEncoder, texts: Sequence[str], right: Sequence[set[bytes]] = ()) -> Tweets:
    posts = [post for chunk in encoder.encode(map(Post, texts)) for post in chunk]
    answers = dict(zip((post.cleaned_text for post in posts), right, strict=False))
    encoded = {post.cleaned_text: post.text for post in posts if post.text and is_claim(post.cleaned_text)}
    return Tweets(encoded, [answers.get(text, set()) for text in encoded])


def ranked(bank: Path, *sets: Tweets) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each set, which of the top five are right, and whether the first passes the threshold."""
    with open_bank(bank) as opened:
        known = KnownClaims(opened, RUNTIME.hardware)
    for own in sets:
        tops = known.rank(own.encoded)
        hits = [[r.claim in right for r in top[:5]] for top, right in zip(tops, own.right, strict=True)]
        yield np.array(hits), np.array([top[0].score >= DEFAULT_THRESHOLD for top in tops])


def reciprocal_rank(hits: np.ndarray) -> float:
    return float((hits / np.arange(1, 6)).max(1).mean())


def bm25(claims: Sequence[str]) -> Callable[[Tweets], np.ndarray]:
    counter = CountVectorizer()
    counts = sparse.coo_array(counter.fit_transform(claims))
    holding, lengths = np.bincount(counts.col), counts.sum(1)
    idf = np.log(1 + (len(claims) - holding + 0.5) / (holding + 0.5))
    damping = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())
    counts.data = idf[counts.col] * 2.2 * counts.data / (counts.data + damping[counts.row])
    return lambda own: (counter.transform(own.encoded).sign() @ counts.T).toarray()


def report_bm25(claims: Sequence[str], checked: Tweets, ordinary: Tweets) -> None:
    scorer, keys = bm25(list(map(clean_text, claims))), list(map(claim_of, claims))
    scores, line = scorer(checked), np.quantile(scorer(ordinary).max(1), 0.995)
    hits = np.array(
        [[keys[n] in r for n in highest(s, 5)] for s, r in zip(scores, checked.right, strict=True)]
    )
    print_row(
        "BM25, at 0.5% of the ordinary", reciprocal_rank(hits), (hits[:, 0] & (scores.max(1) > line)).mean()
    )


def resized_bank(full: Path, folder: Path, size: int, needed: set[bytes]) -> set[bytes]:
    """A copy with `size` claims, which keeps `needed` as far as they fit. Returns the keys that it has.

    Filler joins the halves of two other claims, with the sum of their embeddings, and so needs no encoding.
    """
    shutil.rmtree(folder, ignore_errors=True)
    draw = random.Random(0)
    with open_bank(shutil.copytree(full, folder), writing=True) as bank:
        entries = list(bank.entries())
        draw.shuffle(entries)
        entries.sort(key=lambda entry: entry.claim not in needed)
        bank.remove([entry.name for entry in entries[size:]])
        stored = {claim.claim: claim.embedding for claim in bank.claims()}
        others = [entry for entry in entries if entry.claim in stored and entry.claim not in needed]
        with bank.changing():
            for number in range(size - len(entries)):
                first, second = draw.sample(others, 2)
                start, end = str(first.text).split(), str(second.text).split()
                text, key = " ".join(start[: len(start) // 2] + end[len(end) // 2 :]), b"filler%d" % number
                embedding = to_stored(from_stored([stored[first.claim], stored[second.claim]]).sum(0))
                bank.put_claims([known_claim(key, text, embedding)])
                bank.put_entry(Entry("", key.decode(), "fake", text, None, None, key))
    return set(stored)


def cpu_seconds(command: Callable[..., object], *arguments: object) -> float:
    before = sum(os.times()[2:4])
    command(*arguments)
    return sum(os.times()[2:4]) - before


def report_costs(data: Path, folder: Path, large: Path, claims: Sequence[str]) -> None:
    posts = workloads.write(workloads.distinct_posts(data, TIMED_POSTS), folder / "posts.parquet")
    print_row("Scan", "Start, s", "Each post, ms")
    for name, options in {"No bank": (), f"{LARGE:,} claims": ("--bank", large)}.items():
        start = cpu_seconds(score, posts, "--no-cache", "--limit", 1, *options)
        whole = cpu_seconds(score, posts, "--no-cache", *options)
        print_row(name, start, 1000 * (whole - start) / (TIMED_POSTS - 1))
    encoder, some = sentence_feature(RUNTIME.hardware)["bank_sentence"].encoder, claims[::10]
    encoder.load()
    start = time.process_time()
    with torch.no_grad():
        encoder.encode(some)
    print_row("Encoding alone, ms a claim", 1000 * (time.process_time() - start) / len(some))


def report_translations(encoder: PostEncoder, full: Path, folder: Path) -> None:
    with Path(__file__).with_name("translations.csv").open(encoding="utf-8") as file:
        pairs = list(csv.DictReader(file))
    shutil.rmtree(folder / "translated", ignore_errors=True)
    bank = shutil.copytree(full, folder / "translated")
    entries = [{"text": pair["claim"], "label": "fake"} for pair in pairs]
    run(SAAN, "bank", "add", bank, workloads.write(entries, folder / "originals.jsonl"))
    posts = tweets(encoder, [pair["post"] for pair in pairs], [{claim_of(pair["claim"])} for pair in pairs])
    [(hits, passes)] = ranked(bank, posts)
    missed = [pair["language"] for pair, found in zip(pairs, hits[:, 0] & passes, strict=True) if not found]
    print_row("Translations found", f"{len(pairs) - len(missed)} of {len(pairs)}", f"missed: {missed}")


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--keep", type=Path, help="A folder in which to keep the bank for the next run.")
@click.option("--costs/--no-costs", default=True, help="Also time adding and scanning.")
def main(data: Path, keep: Path | None, costs: bool) -> None:
    claims = rows(data / "claims/claims.parquet")
    texts = [f"{claim['title']} {claim['text']}" for claim in claims]
    twins = dict[bytes, set[bytes]]()
    for claim, text in zip(claims, texts, strict=True):
        twins.setdefault(claim_of(claim["text"]), set()).add(claim_of(text))
    right = {claim["id"]: twins[claim_of(claim["text"])] for claim in claims}
    encoder = PostEncoder(sentence_feature(RUNTIME.hardware), RUNTIME)

    def read(*names: str) -> Tweets:
        found = [row for name in names for row in rows(data / f"{name}.parquet")]
        answers = [set().union(*map(right.__getitem__, row.get("claim_ids", ()))) for row in found]
        return tweets(encoder, [row["text"] for row in found], answers)

    train, checked = read("claims/tweets-train"), read("claims/tweets-validation")
    ordinary = [read(f"ordinary/{name}") for name in ("tweets-train", "tweets-test", "reddit-test")]
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        full, resized = folder / "bank", folder / "resized"
        if not full.exists():
            listed = workloads.write([{"text": t, "label": "fake"} for t in texts], folder / "claims.jsonl")
            seconds = cpu_seconds(run, SAAN, "bank", "add", full, listed, "--no-cache")
            print_row("Adding, start included, ms a claim", 1000 * seconds / len(texts))
        [(hits, passes)] = ranked(full, train)
        print_row("Training tweets", reciprocal_rank(hits), (hits[:, 0] & passes).mean())
        report_bm25(texts, checked, ordinary[0])
        report_translations(encoder, full, folder)
        print_row("Claims", "Tweets", "MRR@5", "Found", "Wrong", "Ordinary: training", "test", "Reddit")
        for size in (10, 100, 1000, len(texts), LARGE):
            kept = resized_bank(full, resized, size, set().union(*checked.right))
            (hits, passes), *others = ranked(resized, checked, *ordinary)
            own = np.array([bool(keys & kept) for keys in checked.right])
            figures = (
                reciprocal_rank(hits[own]),
                (hits[:, 0] & passes)[own].mean(),
                (passes & ~hits[:, 0]).mean(),
            )
            print_row(size, own.sum(), *figures, *(f"{wrong.sum()} of {len(wrong)}" for _, wrong in others))
        if costs:
            report_costs(data, folder, resized, texts)


if __name__ == "__main__":
    main()
