"""One evaluation: a model's figures, and beside them another model's, the baselines' and the paper's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from saan.datasets.source import LabelledSource
from saan.encoders.runtime import make_runtime
from saan.evaluation.measuring import Evaluation, compare, evaluate
from saan.inference.model import Model, load_model
from saan.inference.options import ScoreOptions
from saan.metrics import headline
from saan.reading.labelled import LabelledPosts


@dataclass(frozen=True)
class BaselineData:
    """`training` is needed unless the posts are a named dataset's."""

    training: str | None
    validation: str | None


@dataclass(frozen=True)
class EvaluationRequest:
    source: LabelledSource
    options: ScoreOptions
    model: Path | None = None
    compare: Path | None = None
    baselines: BaselineData | None = None
    target_precision: float | None = None
    plots: Path | None = None
    show_progress: bool = False


def evaluate_model(request: EvaluationRequest) -> dict[str, Any]:
    source, options = request.source, request.options
    posts = source.test_posts()
    model, other = load_model(request.model), load_model(request.compare) if request.compare else None
    runtime = make_runtime(options, source.options.pictures, show_progress=request.show_progress)
    evaluation = evaluate(model, posts, options, runtime)
    figures = evaluation.figures(request.target_precision)
    figures |= {"data": posts.name, "model_id": model.id}
    figures |= {"device": runtime.hardware.name, "encoder_precision": runtime.hardware.precision}
    if dataset := source.dataset:
        figures["published"] = (
            dataset.published.figures() if dataset.is_whole and not evaluation.skipped else None
        )
    if options.bank:
        from saan.evaluation.queue_figures import queue_figures

        scanning = replace(options, pictures=source.options.pictures)
        figures["queue"] = queue_figures(model, posts, scanning, show_progress=request.show_progress)
    if other:
        second = evaluate(other, posts, options, runtime)
        figures["compared"] = {
            "model_id": other.id,
            "overlap": int((second.seen_text | second.seen_picture).sum()),
            **compare(evaluation.scored, second.scored),
        }
    if request.baselines:
        figures["baselines"] = _baseline_figures(request, request.baselines, model, posts, evaluation)
    if request.plots:
        from saan.evaluation.plots import write_plots

        write_plots(evaluation.scored, request.plots)
    return figures


def _baseline_figures(
    request: EvaluationRequest, data: BaselineData, model: Model, posts: LabelledPosts, evaluation: Evaluation
) -> dict[str, Any]:
    from saan.evaluation.baselines import baseline_scores

    source = request.source
    training = source.read(data.training) if data.training and not source.dataset else source.training_posts()
    validation = source.read(data.validation) if data.validation else None
    runtime = make_runtime(
        request.options, source.options.pictures, training=True, show_progress=request.show_progress
    )
    scores = baseline_scores(model.settings.config, training, validation, posts, runtime)
    return {
        name: headline(replace(evaluation.scored, p_fake=p_fake[evaluation.rows], threshold=0.5))
        for name, p_fake in scores.items()
    }
