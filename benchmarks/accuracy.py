"""Trains with default settings and three seeds, and tests each model. Seed 0 also runs the baselines."""

import json
from pathlib import Path

import click
import numpy as np

from commands import SAAN, print_row, run

FIGURES = ("accuracy", "auc", "per_picture_accuracy", "calibration_error", "per_picture_calibration_error")


def arguments(data: Path, name: str) -> tuple[list[object], list[object]]:
    """For `saan train` and for `saan evaluate`."""
    if name != "weibo-ced":
        named = ["--dataset", name, "--data-dir", data / "twitter"]
        return named, named
    training, validation, test = (data / name / f"{part}.parquet" for part in ("train", "validation", "test"))
    return (
        [training, "--validation", validation, "--language", "zh"],
        [test, "--train", training, "--validation", validation],
    )


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--models", type=Path, required=True, help="A folder for the models and their figures.")
@click.option("--dataset", "names", multiple=True, default=["twitter", "twitter-2016", "weibo-ced"])
def main(data: Path, models: Path, names: tuple[str, ...]) -> None:
    print_row("Data", "Model", *FIGURES)
    for name in names:
        for_training, for_testing = arguments(data, name)
        seeds = []
        for seed in range(3):
            model, report = models / f"{name}-{seed}", models / f"{name}-{seed}.json"
            run(SAAN, "train", *for_training, "--seed", seed, "-o", model)
            run(
                SAAN,
                "evaluate",
                *for_testing,
                "--model",
                model,
                "--json",
                report,
                *["--baselines"] * (not seed),
            )
            figures = json.loads(report.read_text())
            seeds.append([figures[key] for key in FIGURES])
            print_row(name, f"seed {seed}", *seeds[-1])
            for baseline, own in figures.get("baselines", {}).items():
                print_row(name, baseline, *(own[key] for key in FIGURES[:3]))
        print_row(name, "mean of seeds", *np.mean(seeds, 0))


if __name__ == "__main__":
    main()
