"""`saan train`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from saan_cli import options
from saan_cli.display import show_table

if TYPE_CHECKING:
    from saan.config import Config, Language
    from saan.model import Model

_PARTS = ["picture", "text", "self-attention", "co-attention", "clip", "similarity-loss", "linear-path"]
_SHAPING = ("language", "preset", "without", "regions", "detector_weights", "config")


@click.command()
@options.labelled_input
@click.option("--output", "-o", type=options.FOLDER, required=True, help="The model folder to write.")
@click.option("--validation", type=click.Path(), help="Posts to validate on.  [default: folds of events]")
@click.option("--language", type=click.Choice(["en", "zh"]), help="[default: en, or the dataset's]")
@click.option("--preset", type=click.Choice(["default", "paper"]), help="[default: default]")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
@click.option("--start-from", metavar="DIR", help="Go on from this model, or from 'starter'.")
@click.option("--without", type=click.Choice(_PARTS), multiple=True, help="Leave a part out (an ablation).")
@click.option("--regions", type=click.Choice(["grid", "detr", "faster-rcnn"]), help="[default: the preset's]")
@click.option("--detector-weights", type=options.FILE, help="A local copy of Faster R-CNN's weights.")
@click.option("--max-epochs", type=click.IntRange(1), help="[default: the preset's]")
@click.option("--folds", type=click.IntRange(2), help="[default: 5]")
@click.option("--posts-per-picture", type=click.IntRange(1), help="Thin each picture's reposts to this many.")
@click.option("--config", type=options.FILE, help="A JSON file of further settings; see docs/training.md.")
@options.reading
@options.running
@options.quiet
def train(output: Path, quiet: bool, **given: Any) -> None:
    """Train a model on labelled posts. After an interruption, the same command goes on.

    \b
    Examples:
      saan train labelled.parquet -o my-model
      saan train decisions.jsonl --start-from my-model -o my-model-2
    """
    if given["start_from"] and (shaping := [name for name in _SHAPING if given[name]]):
        raise click.UsageError(
            f"--start-from keeps its model's settings; drop --{shaping[0].replace('_', '-')}."
        )
    dataset = options.chosen_dataset(given)
    training = dataset.train if dataset else options.read_labelled(given["file"], given)
    validation = given["validation"] and options.read_labelled(given["validation"], given)

    from saan.model import load_model
    from saan.scoring.worker import runtime_for
    from saan.training.run import train_model

    start = None
    if given["start_from"]:
        start = load_model(None if given["start_from"] == "starter" else given["start_from"])
    config = _config(given, start, given["language"] or (dataset.language if dataset else "en"))
    runtime = runtime_for(options.score_options(given), training=True, show_progress=not quiet)
    model = train_model(config, training, validation, output, runtime, start)
    if not quiet:
        _show_summary(model, output, runtime.hardware.name)


def _config(given: dict[str, Any], start: "Model | None", language: "Language") -> "Config":
    from saan.config import ABLATIONS, preset_config, read_changes

    config = start.settings.config if start else preset_config(given["preset"] or "default", language)
    training = {name: given[name] for name in ("seed", "max_epochs", "folds", "posts_per_picture")}
    training["min_posts"] = given["posts_per_picture"] and 0
    weights = given["detector_weights"]
    encoders = {"regions": given["regions"], "detector_weights": weights and str(weights.absolute())}
    sections = {"training": training, "encoders": encoders}
    for changes in (
        read_changes(given["config"]) if given["config"] else {},
        *(ABLATIONS[part] for part in given["without"]),
        {name: {k: v for k, v in fields.items() if v is not None} for name, fields in sections.items()},
    ):
        config = config.changing(**changes)
    return config


def _show_summary(model: "Model", output: Path, device: str) -> None:
    facts = model.training
    show_table(
        "Trained",
        None,
        [
            ("Posts", facts["posts"]),
            ("Used after thinning reposts", facts["posts_used"]),
            *((f"Left out: {reason}", count) for reason, count in facts["skipped"].items()),
            ("Balanced within events", facts["balanced_within_events"]),
            ("Epochs", facts["epochs"]),
            ("Device", f"{device}, {facts['precision']}"),
            ("Model", model.id),
            ("Folder", output),
        ],
    )
    rows = [(status, *found["whole"].values()) for status, found in facts["held_out"].items()]
    show_table(f"On {facts['validated_on']}", ("Status", "Accuracy", "AUC", "Loss"), rows)
