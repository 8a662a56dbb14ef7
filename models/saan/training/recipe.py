"""A new model: the second question from labelled posts, and the first from those against ordinary ones."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from saan.inference.model import Model
from saan.training.data.ordinary import Ordinary
from saan.training.data.splits import Plan
from saan.training.feed import ClaimSide, learn_feed
from saan.training.linear.embedded import Embedded
from saan.training.linear.memory import memorise
from saan.training.veracity_model import VeracityModel

# A true claim that is taken for an ordinary post does no harm, so the fakes weigh this share of the claims.
_SHARE_OF_FAKES = 0.85


def fit_both_questions(second: VeracityModel, ordinary: Ordinary | None) -> Model:
    model, evidence = second.fit(may_be_constant=ordinary is not None)
    if not second.config.network.has_fixed_embeddings:
        return model
    plan = second.plan
    embedded = Embedded.of(plan.posts, second.channels, _claim_weights(plan))
    model = replace(model, memory=memorise("claims", embedded, second.config.training.seed))
    if not ordinary:
        return model
    answers = {
        status: np.where(plan.is_fake, expit(logit(plan.prevalence) + logits), np.nan)
        for status, logits in evidence.items()
    }
    return learn_feed(model, ClaimSide(embedded, plan.even_splits, answers), ordinary, second.runtime)


def _claim_weights(plan: Plan) -> np.ndarray:
    of_class = np.bincount(plan.is_fake, plan.weights)[plan.is_fake.astype(int)]
    return plan.weights / of_class * np.where(plan.is_fake, _SHARE_OF_FAKES, 1 - _SHARE_OF_FAKES)
