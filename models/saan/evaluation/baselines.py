"""Simple models trained on the same split, under the same validation as SAAN's linear path."""

import numpy as np
from more_itertools import flatten
from scipy.special import expit, logit

from saan.config import Config
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.encoders.selection import channels_of, model_features
from saan.reading.labelled import LabelledPosts
from saan.training.data.encoding import ExampleEncoder
from saan.training.linear.design import Design, gram_idf, read_blocks
from saan.training.linear.logistic import predict
from saan.training.linear.priors import suspect_direction
from saan.training.linear.search import BASELINE_MIXES, LinearSearch, blocks_in
from saan.training.run import plan_training


def baseline_scores(
    config: Config,
    training: LabelledPosts,
    validation: LabelledPosts | None,
    test: LabelledPosts,
    runtime: Runtime,
) -> dict[str, np.ndarray]:
    """Each baseline's `p_fake` for every post of `test`, by its first picture."""
    config = Config(language=config.language, encoders=config.encoders)
    wanted = model_features(config, runtime.hardware)
    encoder, channels = ExampleEncoder(wanted, runtime), channels_of(wanted)
    examples = encoder.selected(training, config)
    plan = plan_training(config, examples, encoder.selected(validation, config) if validation else None)
    tested = list(flatten(PostEncoder(wanted, runtime).encode(test.posts())))
    names, idf = blocks_in(list(flatten(BASELINE_MIXES.values()))), gram_idf(examples.given.posts)
    raw, unseen = (read_blocks(posts, channels, names, idf) for posts in (plan.posts, tested))
    design = Design(raw, plan.training_rows, suspect_direction(config, runtime))
    scores = {"majority": np.full(len(tested), examples.given.is_fake.mean())}
    for name, mixes in BASELINE_MIXES.items():
        fit = LinearSearch(plan, design, np.ones(len(plan.posts), bool)).run(mixes, may_balance=True)
        scores[name] = expit(logit(plan.prevalence) + predict(unseen, fit.coefficients))
    return scores
