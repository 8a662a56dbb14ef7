"""Trains with default settings and three seeds, and tests each model. Seed 0 also runs the baselines."""

import io
import json
from pathlib import Path

import click
import numpy as np
import pyarrow.parquet as pq
from PIL import Image

import workloads
from commands import SAAN, print_row, run
from saan.content.pictures.decoding import as_jpeg

FIGURES = ("accuracy", "auc", "per_picture_accuracy", "per_picture_calibration_error")


def arguments(data: Path, name: str) -> tuple[list[object], list[object]]:
    """For `saan train` and for `saan evaluate`."""
    if name != "weibo-ced":
        named = ["--dataset", name, "--data-dir", data / "twitter"]
        return named, named
    training, validation, test = (data / name / f"{part}.parquet" for part in ("train", "validation", "test"))
    return [training, "--validation", validation], [test, "--train", training, "--validation", validation]


def shrunk_test_set(data: Path, name: str, path: Path) -> Path:
    """With pictures of at most 256 pixels a side, at JPEG quality 75."""
    if name == "weibo-ced":
        rows = pq.read_table(data / name / "test.parquet").to_pylist()
    else:
        rows = workloads.embedded(workloads.test_posts(data, name))
    shrunk = {}
    for original in {row["image"] for row in rows}:
        picture = Image.open(io.BytesIO(original)).convert("RGB")
        picture.thumbnail((256, 256))
        shrunk[original] = as_jpeg(picture, 75)
    return workloads.write([row | {"image": shrunk[row["image"]]} for row in rows], path)


def evaluate(model: Path, *options: object) -> dict:
    run(SAAN, "evaluate", *options, "--model", model, "--json", report := model.with_suffix(".json"))
    return json.loads(report.read_text())


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--models", type=Path, required=True, help="A folder for the models. Those in it are reused.")
@click.option("--dataset", "names", multiple=True, default=["twitter", "twitter-2016", "weibo-ced"])
def main(data: Path, models: Path, names: tuple[str, ...]) -> None:
    print_row("Data", "Model", *FIGURES, "AUC with shrunk pictures", "Interval of accuracy, and of AUC")
    for name in names:
        for_training, for_testing = arguments(data, name)
        models.mkdir(exist_ok=True)
        seeds, shrunk = [], shrunk_test_set(data, name, models / "shrunk.parquet")
        for seed in range(3):
            if not (model := models / f"{name}-{seed}").exists():
                run(SAAN, "train", *for_training, "--seed", seed, "-o", model)
            figures = evaluate(model, *for_testing, *["--baselines"] * (not seed))
            seeds.append([*(figures[key] for key in FIGURES), evaluate(model, shrunk)["auc"]])
            print_row(
                name,
                f"seed {seed}",
                *seeds[-1],
                *(v for key in FIGURES[:2] for v in figures["intervals"][key]),
            )
            for baseline, found in figures.get("baselines", {}).items():
                print_row(name, baseline, *(found[key] for key in FIGURES[:3]))
        print_row(name, "mean of seeds", *np.mean(seeds, 0))


if __name__ == "__main__":
    main()
