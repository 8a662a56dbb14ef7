"""What `saan score` makes of feeds that are nearly all harmless, with default settings."""

import random
import tempfile
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq
from more_itertools import map_reduce

import workloads
from commands import print_row, score, scored_column
from saan.metrics import auc

FAKE_SHARE, BUDGET = 0.03, 0.05


def ordinary_posts(data: Path, name: str) -> list[workloads.Row]:
    return pq.read_table(data / f"ordinary/{name}.parquet", columns=["text", "image"]).to_pylist()


def fakes_by_picture(data: Path, dataset: str) -> list[list[workloads.Row]]:
    fakes = workloads.embedded(
        post for post in workloads.test_posts(data, dataset) if post["label"] == "fake"
    )
    return list(map_reduce(fakes, lambda post: post["image"], lambda post: post | {"label": None}).values())


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--model", type=Path, help="Another model than the starter.")
@click.option("--draws", default=5)
def main(data: Path, model: Path | None, draws: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:

        def scored(rows: list[workloads.Row], column: str, *options: object) -> np.ndarray:
            posts = workloads.write(rows, Path(scratch, "posts.parquet"))
            score(posts, *options, *(["--model", model] if model else []))
            return scored_column(posts, column)

        feeds = {name: ordinary_posts(data, name) for name in ("tweets-test", "memes-test", "reddit-test")}
        harmless, tweets = [post for group in feeds.values() for post in group], feeds["tweets-test"]
        feeds["tweets-test, text alone"] = [post | {"image": None} for post in tweets]
        feeds["tweets-test, picture alone"] = [post | {"text": None} for post in tweets]
        news = ordinary_posts(data, "news-test")
        feeds["news-test, with pictures"] = [post for post in news if post["image"]]
        feeds["news-test, without"] = [post for post in news if not post["image"]]
        for name, posts in feeds.items():
            print_row(f"{name}: labelled fake", (scored(posts, "predicted_label") == "fake").mean())
        print_row("All three: queued without a budget", scored(harmless, "needs_review").mean())

        for dataset in ("twitter", "twitter-2016"):
            groups = fakes_by_picture(data, dataset)
            weights = np.array([1 / len(group) for group in groups for _ in group] + [1] * len(tweets))
            scores = scored([post for group in groups for post in group] + tweets, "p_fake")
            is_fake = np.arange(len(scores)) < len(scores) - len(tweets)
            print_row(f"{dataset} fakes against tweets-test: AUC", auc(is_fake, scores, weights))
            count, found = round(len(harmless) * FAKE_SHARE / (1 - FAKE_SHARE)), []
            for draw in map(random.Random, range(draws)):
                night = [draw.choice(group) for group in draw.sample(groups, count)] + harmless
                found.append(
                    scored(night, "needs_review", "--review-budget", int(BUDGET * len(night)))[:count].mean()
                )
            print_row(f"{dataset} fakes queued: mean, least, most", np.mean(found), min(found), max(found))


if __name__ == "__main__":
    main()
