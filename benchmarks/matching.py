"""How many edited copies a bank finds, beside PDQ (pip install pdqhash), and its false matches by size."""

import io
import random
import tempfile
from pathlib import Path

import click
import numpy as np
import pdqhash
import pyarrow.parquet as pq
from PIL import Image

import workloads
from commands import SAAN, print_row, run, score, scored_column
from edits import EDITS, jpeg

PDQ_DISTANCE = 31


def opened(picture: bytes) -> Image.Image:
    return Image.open(io.BytesIO(picture)).convert("RGB")


def pdq(pictures: list[bytes]) -> np.ndarray:
    return np.array([pdqhash.compute(np.asarray(opened(picture)))[0] for picture in pictures])


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--edited", default=100, help="How many known pictures get edited copies.")
def main(data: Path, edited: int) -> None:
    # The bank's views and threshold were chosen on the first hundred, so the last ones are edited.
    known, draw = workloads.twitter_pictures(data)[::-1], random.Random(1)
    unrelated = set(pq.read_table(data / "weibo-ced", columns=["image"])["image"].to_pylist())
    framed = [jpeg(EDITS["screenshot"](opened(picture), draw)) for picture in sorted(unrelated)[:300]]
    with tempfile.TemporaryDirectory() as scratch:
        bank, posts = Path(scratch, "bank"), Path(scratch, "posts.parquet")

        def matches(pictures: list[bytes]) -> np.ndarray:
            score(workloads.write([{"image": picture} for picture in pictures], posts), "--bank", bank)
            return scored_column(posts, "match_id")

        for size in (edited, len(known)):
            entries = [{"image": picture, "label": "fake"} for picture in known[:size]]
            run(SAAN, "bank", "add", bank, workloads.write(entries, posts))
            for kind, pictures in {"unrelated": list(unrelated), "unrelated screenshots": framed}.items():
                print_row(
                    f"Bank of {size}: {kind} matched",
                    f"{sum(map(bool, matches(pictures)))} of {len(pictures)}",
                )
            if size == edited:
                originals = known[:size]
                copies = [jpeg(edit(opened(p), draw)) for edit in EDITS.values() for p in originals]
                ours = matches(copies).reshape(len(EDITS), size) == np.arange(size).astype(str)
                theirs = (pdq(copies).reshape(len(EDITS), size, -1) != pdq(originals)).sum(2) <= PDQ_DISTANCE
                print_row("", *EDITS, "mean")
                for name, found in {"saan": ours, "PDQ": theirs}.items():
                    print_row(name, *found.mean(1), found.mean())


if __name__ == "__main__":
    main()
