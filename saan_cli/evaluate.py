"""`saan evaluate`"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from saan_cli import options
from saan_cli.figures import show_figures


@click.command()
@options.labelled_input
@options.model
@click.option("--compare", type=options.FOLDER, help="A second model, to see whether it is better.")
@click.option("--json", "json_file", type=options.FILE, help="Write the figures here.")
@click.option(
    "--plots", type=options.FOLDER, help="Write ROC, precision-recall and reliability pictures here."
)
@click.option("--baselines", is_flag=True, help="Also train and test simple models on the same split.")
@click.option("--train", "train_file", type=click.Path(), help="The baselines' training posts, with FILE.")
@click.option("--validation", type=click.Path(), help="The baselines' validation posts.")
@click.option("--target-precision", type=options.SHARE, help="Find the threshold that gives this precision.")
@options.deciding
@options.reading
@options.running
@options.quiet
def evaluate(json_file: Path | None, plots: Path | None, quiet: bool, **given: Any) -> None:
    """Measure a model on labelled posts.

    \b
    Examples:
      saan evaluate --dataset twitter
      saan evaluate held-out.parquet --model current --compare retrained
    """
    if given["baselines"] and given["file"] and not given["train_file"]:
        raise click.UsageError("--baselines needs --train, the file that the model was trained on.")
    options.refuse_overwriting(json_file, given["file"], given["train_file"], given["validation"])
    dataset = options.chosen_dataset(given)
    posts = dataset.test if dataset else options.read_labelled(given["file"], given)

    from saan.evaluation import run
    from saan.evaluation.metrics import headline
    from saan.evaluation.published import published_figures
    from saan.model import load_model
    from saan.outputs import write_whole
    from saan.scoring.scorer import Scorer
    from saan.scoring.worker import runtime_for

    model, other = load_model(given["model"]), given["compare"] and load_model(given["compare"])
    chosen = options.score_options(given)
    runtime = runtime_for(chosen, show_progress=not quiet)
    evaluation = run.evaluate(Scorer(model, runtime, chosen.prevalence), posts, chosen.threshold)
    figures = evaluation.figures(chosen.prevalence, given["target_precision"])
    figures |= {"data": posts.name, "model_id": model.id}
    figures |= {"device": runtime.hardware.name, "encoder_precision": runtime.hardware.precision}
    if dataset:
        is_whole = dataset.is_whole and not evaluation.skipped
        figures["published"] = published_figures(dataset.name) if is_whole else None
    if other:
        second = run.evaluate(Scorer(other, runtime, chosen.prevalence), posts, chosen.threshold)
        overlap = int((second.seen_text | second.seen_picture).sum())
        figures["compared"] = {
            "model_id": other.id,
            "overlap": overlap,
            **run.compare(evaluation.scored, second.scored),
        }
    if given["baselines"]:
        from saan.evaluation.baselines import baseline_scores

        training = dataset.train if dataset else options.read_labelled(given["train_file"], given)
        validation = given["validation"] and options.read_labelled(given["validation"], given)
        as_in_training = runtime_for(chosen, training=True, show_progress=not quiet)
        scores = baseline_scores(model.settings.config, training, validation, posts, as_in_training)
        figures["baselines"] = {
            name: headline(replace(evaluation.scored, p_fake=own, threshold=0.5))
            for name, own in scores.items()
        }
    if not quiet:
        show_figures(figures)
    if json_file:
        write_whole(json_file, json.dumps(figures, indent=2) + "\n")
    if plots:
        from saan.evaluation.plots import write_plots

        write_plots(evaluation.scored, plots)
