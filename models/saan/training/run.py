"""One training run: check, encode, fit and save."""

import hashlib
import shutil
from collections import Counter
from pathlib import Path

from saan.config import Config
from saan.data.labelled import LabelledPosts
from saan.encoders.pipeline import PostEncoder, Runtime
from saan.errors import SaanError
from saan.model import Model, check_writable
from saan.outputs import holding
from saan.training.card import write_card
from saan.training.examples import Examples, encode_examples, select_for_training
from saan.training.recipe import Recipe
from saan.training.splits import Plan, make_plan

_FEWEST_POSTS, _FEWEST_OF_A_CLASS = 20, 5
_FEWEST_TO_VALIDATE, _FEWEST_OF_A_CLASS_TO_VALIDATE = 8, 1


def train_model(
    config: Config,
    training: LabelledPosts,
    validation: LabelledPosts | None,
    output: Path,
    runtime: Runtime,
    start: Model | None = None,
) -> Model:
    check_writable(output)
    _check_labels(training)
    with holding(output) as work:
        encoder = PostEncoder(config.encoders, runtime, clip_inputs=config.network.trains_clip_towers)
        examples = encode_examples(training, encoder)
        held_out = encode_examples(validation, encoder) if validation else None
        model = fit_model(config, examples, held_out, encoder, work, start)
        model.save(output, write_card(model))
    return model


def fit_model(
    config: Config,
    examples: Examples,
    validation: Examples | None,
    encoder: PostEncoder,
    work: Path,
    start: Model | None = None,
) -> Model:
    plan, skipped = plan_training(config, examples, validation, start)
    checkpoints = work / _fingerprint(config, plan, encoder, start)
    for other in set(work.iterdir()) - {checkpoints}:
        shutil.rmtree(other)
    facts = {
        "data": examples.name,
        "posts": len(examples.posts),
        "fake": int(examples.is_fake.sum()),
        "pictures": len({post.picture_key for post in examples.posts} - {None}),
        "posts_used": len(plan.training_rows),
        "skipped": dict(skipped.most_common()),
        "started_from": start.id if start else None,
        "precision": encoder.runtime.hardware.precision,
    }
    everything = [*examples.posts, *(validation.posts if validation else ())]
    return Recipe(config, plan, encoder, checkpoints, start).fit(facts, everything)


def plan_training(
    config: Config, examples: Examples, validation: Examples | None, start: Model | None = None
) -> tuple[Plan, Counter[str]]:
    """The plan, and how many rows of either set were left out, by reason."""
    selected = select_for_training(examples, config)
    selected.require(_FEWEST_POSTS, _FEWEST_OF_A_CLASS, "Training")
    if validation:
        validation = select_for_training(validation, config)
        validation.require(_FEWEST_TO_VALIDATE, _FEWEST_OF_A_CLASS_TO_VALIDATE, "Validation")
    # Reviewed posts are no fair sample, so they do not reset an existing model's base rate.
    prevalence = start.settings.calibration.prevalence if start else None
    plan = make_plan(selected, validation, config.training, prevalence)
    return plan, selected.skipped + (validation.skipped if validation else Counter())


def _check_labels(training: LabelledPosts) -> None:
    """Refuses hopeless data before the encoders are loaded."""
    labels = Counter(post.label for post in training.posts())
    if (
        labels["fake"] + labels["real"] < _FEWEST_POSTS
        or min(labels["fake"], labels["real"]) < _FEWEST_OF_A_CLASS
    ):
        raise SaanError(
            f"{training.name} has {labels['fake']} fake and {labels['real']} real posts. Training needs at "
            f"least {_FEWEST_POSTS}, with {_FEWEST_OF_A_CLASS} of each class."
        )


def _fingerprint(config: Config, plan: Plan, encoder: PostEncoder, start: Model | None) -> str:
    posts = [(post.text_key, post.picture_key, post.post.label, post.post.event) for post in plan.posts]
    hardware = encoder.runtime.hardware
    run = (config, start and start.id, hardware.device, hardware.precision, len(plan.training_rows), posts)
    return hashlib.sha256(repr(run).encode()).hexdigest()[:16]
