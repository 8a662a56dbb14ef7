"""`saan train`"""

from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from saan.choices import ABLATIONS, Language, Preset, Regions
from saan_cli.display import show_table
from saan_cli.options import basics
from saan_cli.options.basics import FILE, FOLDER, group
from saan_cli.options.running import running
from saan_cli.options.source import source

if TYPE_CHECKING:
    from saan.config import RunOptions
    from saan.datasets.source import LabelledSource
    from saan.inference.model import Model
    from saan.training.options import ModelOptions, TrainingOptions


@group(
    click.option("--preset", type=click.Choice(get_args(Preset)), help="[default: default]"),
    click.option("--language", type=click.Choice(get_args(Language)), help="For presets that use BERT."),
    click.option("--without", type=click.Choice(list(ABLATIONS)), multiple=True, help="Leave a part out."),
    click.option("--regions", type=click.Choice(get_args(Regions)), help="[default: the preset's]"),
    click.option("--detector-weights", type=FILE, help="A local copy of Faster R-CNN's weights."),
    click.option("--config", type=FILE, help="A JSON file of further settings; see docs/training.md."),
)
def model_options(
    preset: Preset | None,
    language: Language | None,
    without: tuple[str, ...],
    regions: Regions | None,
    detector_weights: Path | None,
    config: Path | None,
) -> "ModelOptions":
    from saan.training.options import ModelOptions

    return ModelOptions(preset, language, without, regions, detector_weights, config)


@group(
    click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="[default: the config's, or 0]"),
    click.option("--max-epochs", type=click.IntRange(1), help="[default: the preset's]"),
    click.option("--folds", type=click.IntRange(2), help="[default: 5]"),
    click.option(
        "--posts-per-picture", type=click.IntRange(1), help="Thin each picture's reposts to this many."
    ),
)
def training_options(
    seed: int | None, max_epochs: int | None, folds: int | None, posts_per_picture: int | None
) -> "TrainingOptions":
    from saan.training.options import TrainingOptions

    return TrainingOptions(seed, max_epochs, folds, posts_per_picture)


@click.command()
@source
@click.option("--output", "-o", type=FOLDER, required=True, help="The model folder to write.")
@click.option(
    "--ordinary",
    metavar="FEED",
    multiple=True,
    help="A sample of your normal feed, used to reduce false alarms.",
)
@click.option("--start-from", metavar="DIR", help="Fine-tune this model, or 'starter'.")
@click.option("--validation", type=click.Path(), help="Posts to validate on.  [default: folds of events]")
@model_options
@training_options
@running
@basics.quiet
def train(
    source: "LabelledSource",
    output: Path,
    ordinary: tuple[str, ...],
    start_from: str | None,
    validation: str | None,
    model_options: "ModelOptions",
    training_options: "TrainingOptions",
    running: "RunOptions",
    quiet: bool,
) -> None:
    """Train a model on labelled posts, or on your feed. After an interruption, the same command goes on.

    \b
    Examples:
      saan train --ordinary last-week/ --start-from starter -o my-model
      saan train decisions.jsonl --start-from my-model -o my-model-2
      saan train labelled.parquet --ordinary feed.parquet -o my-own
    """
    if not source.is_given and not (ordinary and start_from):
        raise click.UsageError("Give either FILE or --dataset, or else --ordinary with --start-from.")
    if start_from and (chosen := model_options.chosen()):
        raise click.UsageError(
            f"--start-from keeps its model's settings; drop --{chosen[0].replace('_', '-')}."
        )

    from saan.training.run import TrainingRequest, train_model

    request = TrainingRequest(
        source, output, ordinary, validation, start_from, model_options, training_options, running, not quiet
    )
    model = train_model(request)
    if not quiet:
        _show_summary(model, output)


def _show_summary(model: "Model", output: Path) -> None:
    facts = model.training
    if_any = [
        ("Labelled posts", facts.get("posts")),
        ("Used after thinning reposts", facts.get("posts_used")),
        *((f"Ordinary posts from {name}", count) for name, count in facts["ordinary"].items()),
        *((f"Left out: {reason}", count) for reason, count in facts["skipped"].items()),
        ("Epochs", facts.get("epochs")),
    ]
    always = [
        ("Threshold", model.calibration().threshold),
        ("Device", f"{facts['device']}, {facts['precision']}"),
        ("Model", model.id),
        ("Folder", output),
    ]
    show_table("Trained", None, [*(row for row in if_any if row[1]), *always])
    if held_out := facts.get("held_out"):
        rows = [(status, *found["whole"].values()) for status, found in held_out.items()]
        show_table(f"Is it false? On {facts['validated_on']}", ("Status", "Accuracy", "AUC", "Loss"), rows)
    if validation := facts.get("validation"):
        rows = [(name, *found.values()) for name, found in validation.items()]
        show_table("On the validation posts", ("", "Accuracy", "AUC"), rows)
    if feed := facts.get("feed"):
        rows = [(status, *found.values()) for status, found in feed.items()]
        show_table(
            "Both questions, on held-out posts", ("Status", "Fakes found", "Ordinary flagged", "AUC"), rows
        )
