"""`saan evaluate`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from saan_cli.figures import show_figures
from saan_cli.options import basics
from saan_cli.options.basics import FILE, FOLDER, SHARE
from saan_cli.options.deciding import queueing
from saan_cli.options.source import source

if TYPE_CHECKING:
    from saan.datasets.source import LabelledSource
    from saan.inference.options import ScoreOptions


@click.command()
@source
@basics.model
@click.option("--compare", type=FOLDER, help="A second model, to see whether it is better.")
@click.option("--json", "json_file", type=FILE, help="Write the figures here.")
@click.option("--plots", type=FOLDER, help="Write ROC, precision-recall and reliability pictures here.")
@click.option("--baselines", is_flag=True, help="Also train and test simple models on the same split.")
@click.option("--train", "train_file", type=click.Path(), help="The baselines' training posts, with FILE.")
@click.option("--validation", type=click.Path(), help="The baselines' validation posts.")
@click.option("--target-precision", type=SHARE, help="Find the threshold that gives this precision.")
@queueing
@basics.quiet
def evaluate(
    source: "LabelledSource",
    model: Path | None,
    compare: Path | None,
    json_file: Path | None,
    plots: Path | None,
    baselines: bool,
    train_file: str | None,
    validation: str | None,
    target_precision: float | None,
    queueing: "ScoreOptions",
    quiet: bool,
) -> None:
    """Measure a model on labelled posts.

    \b
    Examples:
      saan evaluate --dataset twitter
      saan evaluate labelled.parquet --bank known
      saan evaluate held-out.parquet --model current --compare retrained --review-budget 50
    """
    if not source.is_given:
        raise click.UsageError("Give either FILE or --dataset.")
    if baselines and source.file and not train_file:
        raise click.UsageError("--baselines needs --train, the file that the model was trained on.")
    basics.refuse_overwriting(json_file, source.file, train_file, validation)

    from saan.evaluation.run import BaselineData, EvaluationRequest, evaluate_model
    from saan.outputs import write_whole

    request = EvaluationRequest(
        source,
        queueing,
        model=model,
        compare=compare,
        baselines=BaselineData(train_file, validation) if baselines else None,
        target_precision=target_precision,
        plots=plots,
        show_progress=not quiet,
    )
    figures = evaluate_model(request)
    if not quiet:
        show_figures(figures)
    if json_file:
        write_whole(json_file, json.dumps(figures, indent=2) + "\n")
