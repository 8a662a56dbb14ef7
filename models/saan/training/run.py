"""One training run: check, encode, fit and save."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from saan.config import Config, RunOptions
from saan.datasets.source import LabelledSource
from saan.encoders.hub import with_commits
from saan.encoders.runtime import Runtime, make_runtime
from saan.encoders.selection import channels_of, model_features
from saan.errors import SaanError
from saan.inference.model import Model, check_writable, load_model, short_hashes
from saan.inference.post_classifier import PostClassifier
from saan.metrics import weighted_figures
from saan.outputs import holding
from saan.progress import lines_in_logs
from saan.reading.labelled import LabelledPosts
from saan.training.card import write_card
from saan.training.corrections import LabelLearner
from saan.training.data.encoding import ExampleEncoder
from saan.training.data.examples import Examples
from saan.training.data.ordinary import Ordinary, encode_ordinary, sample_feed
from saan.training.data.small_copies import small_copy
from saan.training.data.splits import Plan, make_plan
from saan.training.feed import learn_feed, remembered_claims
from saan.training.options import ModelOptions, TrainingOptions
from saan.training.recipe import fit_both_questions
from saan.training.veracity_model import VeracityModel

_FEWEST_POSTS, _FEWEST_OF_A_CLASS = 20, 5
_FEWEST_TO_VALIDATE, _FEWEST_OF_A_CLASS_TO_VALIDATE = 8, 1


@dataclass(frozen=True)
class TrainingRequest:
    source: LabelledSource
    output: Path
    ordinary: Sequence[str] = ()
    validation: str | None = None
    # A model's folder, or "starter".
    start_from: str | None = None
    model_options: ModelOptions = field(default_factory=ModelOptions)
    training_options: TrainingOptions = field(default_factory=TrainingOptions)
    running: RunOptions = field(default_factory=RunOptions)
    show_progress: bool = False


@dataclass(frozen=True)
class TrainingData:
    """Encoded posts, as `select_for_training` gives them. A new model needs `labelled`."""

    labelled: Examples | None
    validation: Examples | None = None
    ordinary: Ordinary | None = None


def train_model(request: TrainingRequest) -> Model:
    source = request.source
    check_writable(request.output)
    labelled = source.training_posts() if source.is_given else None
    validation = source.read(request.validation) if request.validation else None
    start = (
        load_model(None if request.start_from == "starter" else request.start_from)
        if request.start_from
        else None
    )
    language = source.dataset.language if source.dataset else "en"
    config = request.training_options.applied_to(
        start.settings.config if start else request.model_options.make_config(language)
    )
    if request.ordinary and not config.network.has_fixed_embeddings:
        raise SaanError("--ordinary needs frozen CLIP embeddings, which this preset or ablation lacks.")
    if labelled and not start:
        _check_labels(labelled)
    config = with_commits(config, newest=not start)
    feeds = [sample_feed(location, source.options, config) for location in request.ordinary]
    runtime = make_runtime(
        request.running, source.options.pictures, training=True, show_progress=request.show_progress
    )
    with holding(request.output) as work, lines_in_logs():
        wanted = start.features(runtime.hardware) if start else model_features(config, runtime.hardware)
        encoder, views = ExampleEncoder(wanted, runtime), small_copy if feeds and not start else None
        held_out = None
        if validation:
            held_out = encoder.whole(validation) if start else encoder.selected(validation, config, views)
        data = TrainingData(
            encoder.selected(labelled, config, views) if labelled else None,
            held_out,
            encode_ordinary(feeds, config, encoder) if feeds else None,
        )
        model = adapt_model(start, config, data, runtime) if start else fit_model(config, data, runtime, work)
        model.save(request.output, write_card(model))
    return model


def fit_model(config: Config, data: TrainingData, runtime: Runtime, work: Path) -> Model:
    assert data.labelled
    plan = plan_training(config, data.labelled, data.validation)
    checkpoints = work / _fingerprint(config, plan, runtime)
    for other in set(work.iterdir()) - {checkpoints}:
        shutil.rmtree(other)
    channels = channels_of(model_features(config, runtime.hardware))
    model = fit_both_questions(VeracityModel(config, channels, plan, runtime, checkpoints), data.ordinary)
    return _with_facts(model, data, runtime)


def adapt_model(start: Model, config: Config, data: TrainingData, runtime: Runtime) -> Model:
    """Takes any number of labelled posts, of one class or both."""
    model = replace(start, settings=start.settings.but(config=config), training={}, folder=None)
    if data.ordinary:
        model = learn_feed(model, remembered_claims(start), data.ordinary, runtime)
    if data.labelled:
        data.labelled.require(1, 0, "--start-from")
        model = LabelLearner(model, data.labelled, runtime).learn()
    facts: dict[str, Any] = {"started_from": start.id}
    if data.validation:
        data.validation.require(1, 0, "Validation")
        both = {"before": start, "after": model}
        facts["validation"] = {
            name: _figures(compared, data.validation, runtime) for name, compared in both.items()
        }
    return _with_facts(replace(model, training=model.training | facts), data, runtime)


def _figures(model: Model, examples: Examples, runtime: Runtime) -> dict[str, float | None]:
    scores = PostClassifier(model, runtime).score_encoded(examples.posts)
    p_fake = np.array([score.p_fake or 0 for score in scores])
    return weighted_figures(examples.is_fake, p_fake, np.ones(len(scores)), model.calibration().threshold)


def plan_training(config: Config, examples: Examples, validation: Examples | None) -> Plan:
    examples.require(_FEWEST_POSTS, _FEWEST_OF_A_CLASS, "Training")
    if validation:
        validation.require(_FEWEST_TO_VALIDATE, _FEWEST_OF_A_CLASS_TO_VALIDATE, "Validation")
    return make_plan(examples, validation, config.training)


def _with_facts(model: Model, data: TrainingData, runtime: Runtime) -> Model:
    """With what the card says of the data, and the hashes from which `evaluate` counts overlap."""
    parts = [part for part in (data.labelled, data.validation, data.ordinary) if part]
    facts: dict[str, Any] = {
        "ordinary": data.ordinary.sources if data.ordinary else {},
        "skipped": dict(sum((part.skipped for part in parts), Counter[str]()).most_common()),
        "device": runtime.hardware.name,
        "precision": runtime.hardware.precision,
    }
    if data.labelled:
        given = data.labelled.given
        facts |= {
            "data": given.name,
            "posts": len(given.posts),
            "fake": int(given.is_fake.sum()),
            "pictures": len({picture.key for post in given.posts for picture in post.pictures}),
            "posts_used": len(data.labelled.posts),
        }
    posts = (post for part in parts for post in (part.given if isinstance(part, Examples) else part).posts)
    keys = [part.key for post in posts for part in (post.text, *post.pictures) if part]
    seen = torch.cat([short_hashes(keys), model.seen]).unique()
    return replace(model, seen=seen, training={"started_from": None, **facts, **model.training})


def _check_labels(training: LabelledPosts) -> None:
    """Refuses hopeless data before the encoders are loaded."""
    labels = Counter(post.label for post in training.posts())
    if (
        labels["fake"] + labels["real"] < _FEWEST_POSTS
        or min(labels["fake"], labels["real"]) < _FEWEST_OF_A_CLASS
    ):
        raise SaanError(
            f"{training.name} has {labels['fake']} fake and {labels['real']} real posts. A new model needs "
            f"at least {_FEWEST_POSTS}, with {_FEWEST_OF_A_CLASS} of each class; --start-from takes fewer."
        )


def _fingerprint(config: Config, plan: Plan, runtime: Runtime) -> str:
    posts = [(post.text_key, post.picture_key, post.post.label, post.post.event) for post in plan.posts]
    run = (config, runtime.hardware.device, runtime.hardware.precision, len(plan.training_rows), posts)
    return hashlib.sha256(repr(run).encode()).hexdigest()[:16]
