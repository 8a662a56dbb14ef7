"""Labels a few pictures' posts of the twitter-2016 test set, retrains the starter, and tests on the rest."""

import json
import random
import tempfile
from pathlib import Path

import click

import workloads
from commands import SAAN, print_row, run

FIGURES = ("accuracy", "auc", "per_picture_accuracy")


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--pictures", default=25, help="How many pictures are labelled, by the dataset's own labels.")
@click.option("--draws", default=3)
def main(data: Path, pictures: int, draws: int) -> None:
    posts = workloads.test_posts(data, "twitter-2016")
    print_row("Draw", "Posts tested", *FIGURES)
    for draw in range(draws):
        chosen = random.Random(draw).sample(sorted({str(post["image"]) for post in posts}), pictures)
        with tempfile.TemporaryDirectory() as scratch:
            model, report = Path(scratch, "model"), Path(scratch, "figures.json")
            labelled, others = (
                workloads.write([p for p in posts if (p["image"] in chosen) is wanted], Path(scratch, name))
                for wanted, name in ((True, "labelled.jsonl"), (False, "others.jsonl"))
            )
            run(SAAN, "train", labelled, "--start-from", "starter", "-o", model)
            run(SAAN, "evaluate", others, "--compare", model, "--json", report)
            before = json.loads(report.read_text())
        print_row(draw, before["posts"], *(f"{before[k]:.3f} → {before['compared'][k]:.3f}" for k in FIGURES))


if __name__ == "__main__":
    main()
