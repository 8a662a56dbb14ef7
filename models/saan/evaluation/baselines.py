"""Simple models trained on the same split, under the same validation as SAAN's linear path."""

import numpy as np
from scipy.special import expit, logit

from saan.config import Config
from saan.data.labelled import LabelledPosts
from saan.encoders.pipeline import PostEncoder, Runtime
from saan.training.design import Design
from saan.training.examples import encode_examples
from saan.training.linear_search import BASELINE_MIXES, LinearSearch
from saan.training.logistic import predict
from saan.training.priors import suspect_direction
from saan.training.run import plan_training


def baseline_scores(
    config: Config,
    training: LabelledPosts,
    validation: LabelledPosts | None,
    test: LabelledPosts,
    runtime: Runtime,
) -> dict[str, np.ndarray]:
    """Each baseline's `p_fake` for the usable posts of `test`."""
    config = Config(language=config.language, encoders=config.encoders)
    encoder = PostEncoder(config.encoders, runtime)
    examples, tested = encode_examples(training, encoder), encode_examples(test, encoder).posts
    plan, _ = plan_training(config, examples, encode_examples(validation, encoder) if validation else None)
    channels, direction = encoder.backbones.channels, suspect_direction(encoder.backbones).numpy()
    design = Design(plan.posts, channels, plan.training_rows, direction)
    unseen = Design(tested, channels, np.arange(len(tested)), direction).raw
    scores = {"majority": np.full(len(tested), examples.is_fake.mean())}
    for name, mixes in BASELINE_MIXES.items():
        fit = LinearSearch(plan, design, np.ones(len(plan.posts), bool)).run(mixes, may_balance=True)
        scores[name] = expit(logit(plan.prevalence) + predict(unseen, fit.coefficients))
    return scores
