"""From evidence to a probability, as a rewording, a translation or a near copy of the claim."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from saan.bank.claims.evidence import Evidence

# Written by benchmarks/claims_fit.py.
WEIGHTS = Path(__file__).with_name("weights.json")
# Chance matches grow with the bank. The runners-up show most of that, and the rest is counted from its size.
_SIZE_PENALTY = 0.15
_LEAST_SIZE = 10_000
# Even odds where three quarters of the letters agree, also in a script that the encoder cannot read.
_NEAR_COPY = {"bias": -15.0, "share_of_longer": 20.0}
# A score of 1 is kept for the very same words.
_HIGHEST = 0.999

Weights = Mapping[str, Mapping[str, float]]


def probabilities(evidence: Evidence, claims: int, passages: int = 1) -> np.ndarray:
    """`claims` is the bank's size. A text that is one of several `passages` had as many chances to match."""
    odds = np.exp(log_odds(evidence, claims, _fitted_weights())) / passages
    return np.minimum(odds / (1 + odds), _HIGHEST)


def log_odds(evidence: Evidence, claims: int | np.ndarray, weights: Weights) -> np.ndarray:
    translation = linear(evidence, weights["translation"])
    by_kind = (
        linear(evidence, weights["rewording"]),
        # It was fitted on few texts, so it is damped where it says yes, and must not rank what it rejects.
        np.minimum(translation / 2, translation * 4),
        linear(evidence, _NEAR_COPY),
    )
    return np.max(by_kind, 0) - _SIZE_PENALTY * np.log(np.maximum(claims / _LEAST_SIZE, 1))


def linear(evidence: Evidence, regression: Mapping[str, float]) -> np.ndarray:
    terms = [weight * evidence[name] for name, weight in regression.items() if name != "bias"]
    return regression["bias"] + np.sum(terms, 0)


@cache
def _fitted_weights() -> Weights:
    """Each regression's `bias`, and its weight for each kind of evidence."""
    return json.loads(WEIGHTS.read_bytes())
