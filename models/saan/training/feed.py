"""Giving a model its first question, with the operating point and the figures of both questions in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from saan.encoders.features import EncodedPost
from saan.encoders.runtime import Runtime
from saan.errors import SaanError
from saan.inference.model import Model
from saan.inference.post_classifier import PostClassifier
from saan.metrics import auc
from saan.probabilities import score_histogram
from saan.training.assembly import read_weights, with_claim_detector
from saan.training.data.ordinary import Ordinary
from saan.training.data.splits import Splits
from saan.training.linear.claim_detector import ClaimDetector, ClaimFit, can_fit
from saan.training.linear.embedded import Embedded
from saan.training.linear.logistic import predict
from saan.training.linear.memory import memorise, rehearse
from saan.training.linear.priors import news_directions

# What a clear claim's `p_claim` is, so that such a claim gets the label that the second question gives it.
_CLEAR_CLAIM = 0.96


@dataclass(frozen=True)
class ClaimSide:
    """The claims' side. Those rehearsed from memory have no held-out posts, and so no figures."""

    embedded: Embedded
    splits: Splits
    # By status, the second question's held-out answer for each fake, and NaN for the other claims.
    fakes_p_false: Mapping[str, np.ndarray] = field(default_factory=dict)


def remembered_claims(model: Model) -> ClaimSide:
    random = np.random.default_rng(model.settings.config.training.seed)
    if not (claims := rehearse("claims", model.memory, random)):
        raise SaanError(
            f"Model {model.id} keeps no summary of its claims to set --ordinary against. "
            "Start from the starter, or train on the model's labelled posts with --ordinary."
        )
    rows = np.arange(len(claims))
    return ClaimSide(claims, [(rows, rows[:0])])


def learn_feed(model: Model, claims: ClaimSide, feeds: Ordinary, runtime: Runtime) -> Model:
    """Ordinary posts that the model remembers weigh as much as the feed."""
    settings, seed = model.settings, model.settings.config.training.seed
    random, priors = np.random.default_rng(seed), news_directions(settings.config, runtime)
    feed = feeds.posts
    ordinary = Embedded.of(feed, settings.channels, feeds.weights())
    if earlier := rehearse("ordinary", model.memory, random):
        ordinary = Embedded.joined(ordinary.weighing(1), earlier.weighing(1))
    among_claims = settings.calibration
    # Half of what the first question learns from are claims.
    calibration = settings.feed_calibration or among_claims.but(
        prevalence=among_claims.prevalence / 2, threshold=round(among_claims.threshold * _CLEAR_CLAIM, 4)
    )
    weights, figures, histograms = {}, {}, []
    for status in map(str, settings.parts.statuses):
        harmless = ordinary.completed(random) if status == "ok" else ordinary
        p_false = second_answers(model, feed, status, runtime)
        if np.isnan(p_false).all() or not can_fit(claims.embedded, harmless, status):
            continue
        question = ClaimDetector(claims.embedded, claims.splits, harmless, status, priors)
        before = read_weights(model.classifier.claim_path, status)
        remembered = predict(earlier.blocks(status), before) if earlier and before else None
        fit = question.fit(p_false).limiting_false_alarms(
            p_false, feeds.kinds(), calibration.threshold, remembered
        )
        scores = (expit(fit.ordinary[: len(feed)]) * p_false)[np.isfinite(p_false)]
        weights[status], figures[status] = (
            fit.coefficients,
            _figures(fit, scores, claims, status, calibration.threshold),
        )
        histograms.append(score_histogram(scores) / len(scores))
    if not weights:
        raise SaanError("The claims and the ordinary posts have too little in common: text, or pictures.")
    return replace(
        with_claim_detector(model, weights, calibration.but(histogram=histograms[0].round(4))),
        memory={**model.memory, **memorise("ordinary", ordinary, seed)},
        training=model.training | {"feed": figures},
    )


def second_answers(model: Model, posts: Sequence[EncodedPost], status: str, runtime: Runtime) -> np.ndarray:
    """`p_false` for each post cut down to this status; NaN where it has none."""
    cut = [_cut_down(post, status) for post in posts]
    rows = [row for row, post in enumerate(cut) if post.status == status]
    scores = PostClassifier(model, runtime).score_encoded([cut[row] for row in rows])
    answers = np.full(len(posts), np.nan)
    answers[rows] = np.array([score.p_false for score in scores], float)
    return answers


def _cut_down(post: EncodedPost, status: str) -> EncodedPost:
    text, picture = (
        post.text if status != "image_only" else None,
        post.picture if status != "text_only" else None,
    )
    return replace(post, text=text).with_picture(picture)


def _figures(
    fit: ClaimFit, ordinary: np.ndarray, claims: ClaimSide, status: str, threshold: float
) -> dict[str, float | None]:
    scores = expit(fit.claims) * claims.fakes_p_false.get(status, np.nan)
    fakes, weights = scores[np.isfinite(scores)], claims.embedded.weights[np.isfinite(scores)]
    is_fake = np.arange(len(fakes) + len(ordinary)) < len(fakes)
    return {
        "found": float(np.average(fakes >= threshold, weights=weights)) if len(fakes) else None,
        "flagged": float((ordinary >= threshold).mean()),
        "auc": auc(is_fake, np.r_[fakes, ordinary], np.r_[weights, np.ones(len(ordinary))]),
    }
