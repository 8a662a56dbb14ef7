"""How far low precision moves the scores of each test set from fp32's."""

import tempfile
from collections import Counter
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq

import workloads
from commands import print_row, score, scored_column


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--models", type=Path, required=True, help="The folder that accuracy.py filled.")
def main(data: Path, models: Path) -> None:
    sets = {name: workloads.test_posts(data, name) for name in ("twitter", "twitter-2016")}
    sets["weibo-ced"] = pq.read_table(data / "weibo-ced/test.parquet").to_pylist()
    print_row("Data", "Precision", "Labels that agree", "Largest change of p_fake", "Accuracy per picture")
    with tempfile.TemporaryDirectory() as scratch:
        for name, rows in sets.items():
            posts, scores = workloads.write(rows, Path(scratch, "posts.parquet")), {}
            is_fake = np.array([row["label"] == "fake" for row in rows])
            reposts = Counter(row["image"] for row in rows)
            for precision in ("fp32", "bf16", "int8"):
                score(posts, "--model", models / f"{name}-0", "--precision", precision)
                own = scores[precision] = scored_column(posts, "p_fake")
                correct = np.average((own >= 0.5) == is_fake, weights=[1 / reposts[r["image"]] for r in rows])
                agree = ((own >= 0.5) == (scores["fp32"] >= 0.5)).mean()
                print_row(name, precision, agree, abs(own - scores["fp32"]).max(), correct)


if __name__ == "__main__":
    main()
