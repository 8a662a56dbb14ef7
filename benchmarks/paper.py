"""The `paper` preset and the default one, on Twitter's official split and on a random split by post."""

import json
import random
from pathlib import Path

import click

import workloads
from accuracy import evaluate
from commands import SAAN, print_row, run
from saan.datasets.loading import load_dataset

_TEST_POSTS_OF_THE_PAPER = 831
_FIGURES = ("accuracy", "precision", "recall", "f1", "auc", "per_picture_accuracy")
# At the preset's 800 pixels and threshold, the regions alone would take 45 minutes of one core.
_DETECTOR = {"regions": "detr", "detector_size": 400, "detector_threshold": 0.9}


def official_split(data: Path, _: Path) -> tuple[list[object], list[object]]:
    """The arguments for `saan train` and for `saan evaluate`."""
    named = ["--dataset", "twitter", "--data-dir", data / "twitter"]
    return named, named


def random_split(data: Path, folder: Path) -> tuple[list[object], list[object]]:
    dataset = load_dataset("twitter", data / "twitter")
    rows = [
        {"text": post.text, "image": post.pictures[0], "label": post.label, "event": post.event}
        for post in (*dataset.train.posts(), *dataset.test.posts())
    ]
    random.Random(0).shuffle(rows)
    training = workloads.write(rows[_TEST_POSTS_OF_THE_PAPER:], folder / "training.parquet")
    test = workloads.write(rows[:_TEST_POSTS_OF_THE_PAPER], folder / "test.parquet")
    return [training, "--image-root", data], [test, "--image-root", data]


SPLITS = {"official": official_split, "random": random_split}


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--models", type=Path, required=True, help="A folder for the models. Those in it are reused.")
@click.option(
    "--epochs", default=5, help="For the paper's preset. One takes about eight minutes of one core."
)
@click.option("--preset", "presets", multiple=True, default=["paper", "default"])
@click.option("--split", "splits", multiple=True, default=list(SPLITS))
def main(data: Path, models: Path, epochs: int, presets: tuple[str, ...], splits: tuple[str, ...]) -> None:
    models.mkdir(exist_ok=True)
    (config := models / "detector.json").write_text(json.dumps({"encoders": _DETECTOR}))
    limits = {"paper": ["--config", config, "--posts-per-picture", 6, "--max-epochs", epochs], "default": []}
    print_row("Split", "Preset", *_FIGURES, "Interval of accuracy")
    for split in splits:
        for_training, for_testing = SPLITS[split](data.absolute(), models)
        for preset in presets:
            if not (model := models / f"{preset}-{split}").exists():
                done = run(SAAN, "train", *for_training, "--preset", preset, *limits[preset], "-o", model)
                print_row(split, preset, f"trained in {done.cpu_seconds / 60:.0f} minutes of one core")
            figures = evaluate(model, *for_testing, "--precision", "fp32")
            print_row(split, preset, *(figures[name] for name in _FIGURES), *figures["intervals"]["accuracy"])


if __name__ == "__main__":
    main()
