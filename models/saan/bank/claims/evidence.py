"""The evidence that a text repeats each claim of its shortlist."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from saan.bank.claims.search import Statement, term_weights
from saan.content.words import is_stem
from saan.index.shards import Shard
from saan.index.terms import document_frequencies

# By name, one value for each claim.
Evidence = dict[str, np.ndarray]

# Claims of this cosine are wordings of one claim. They count once, so that banking many does not hide it.
_SAME_CLAIM = 0.75
# How well the claim in this place fits shows how well claims fit the text by chance.
_RUNNER_UP = 6
# Texts that share only a topic come this close, also in a bank that has no runner-up to show it.
_CHANCE_COSINE = 0.4
# Cosines above this tell rewordings from neighbours no better.
_CLOSE_ENOUGH = 0.6
_LONG_TEXT_WEIGHT = 60
_HEADLINE_RUNS = 60
_TINY = 0.1


class Reading(NamedTuple):
    """A post's text. The last two are the sentence encoder's outputs."""

    statement: Statement
    passages: np.ndarray
    strangeness: float


class _Overlap(NamedTuple):
    """Sums over terms: those of the text, those of each claim, and those of both."""

    text: float
    claim: np.ndarray
    shared: np.ndarray


def evidence(reading: Reading, claims: Sequence[Statement], shards: Sequence[Shard]) -> Evidence:
    text = reading.statement
    embeddings = np.stack([claim.embedding for claim in claims])
    cosines, passage_cosines = embeddings @ text.embedding, reading.passages @ embeddings.T
    votes = 1 / np.maximum((embeddings @ embeddings.T > _SAME_CLAIM).sum(1), 1)
    terms, holds = _term_table([text, *claims])

    def overlap(weights: np.ndarray) -> _Overlap:
        totals = holds @ weights + _TINY
        return _Overlap(totals[0], totals[1:], holds[1:] @ (holds[0] * weights))

    is_word = is_stem(terms)
    idf = term_weights(document_frequencies(shards, terms), sum(map(len, shards)))
    # A term that most of the shortlist holds names the topic, and not the claim.
    telling = idf / np.sqrt(np.maximum(votes @ holds[1:], 1))
    runs, rare_runs, telling_runs = (overlap(weights * ~is_word) for weights in (1.0, idf, telling))
    words, rare_words, telling_words = (overlap(weights * is_word) for weights in (1.0, idf, telling))
    fit = rare_runs.shared / rare_runs.claim**0.6 / min(rare_runs.text, _LONG_TEXT_WEIGHT) ** 0.4
    shortness = np.clip(np.log(_HEADLINE_RUNS / runs.text), 0, 0.7)
    found = {
        "cosine": cosines,
        "opening_cosine": passage_cosines[0],
        "best_cosine": np.minimum(passage_cosines.max(0), _CLOSE_ENOUGH),
        "runner_up_cosine": max(_runner_up(passage_cosines.max(0), votes), _CHANCE_COSINE),
        "strangeness": reading.strangeness,
        "passages": np.log(len(reading.passages)),
        "shared_runs": np.log1p(rare_runs.shared),
        "telling_runs": np.log1p(telling_runs.shared),
        "claim_length": np.log1p(rare_runs.claim),
        "text_length": np.log1p(rare_runs.text),
        "share_of_text": np.sqrt(rare_runs.shared / rare_runs.text),
        "share_of_longer": rare_runs.shared / np.maximum(rare_runs.claim, rare_runs.text),
        "claim_words_held": words.shared / words.claim,
        "telling_words_held": telling_words.shared / rare_words.claim,
        "runner_up_fit": _runner_up(fit, votes),
        # A headline says far less than the check of one photo of its event.
        "generality": shortness * np.clip(np.log(runs.claim / runs.text), 0, 1),
        "same_language": np.sqrt(runs.shared / np.minimum(runs.claim, runs.text)),
    }
    return {name: np.broadcast_to(values, len(claims)) for name, values in found.items()}


def _term_table(statements: Sequence[Statement]) -> tuple[np.ndarray, np.ndarray]:
    """All their terms, and [statements, terms] with 1 where one holds the term."""
    terms, columns = np.unique(np.concatenate([each.terms for each in statements]), return_inverse=True)
    holds = np.zeros((len(statements), len(terms)))
    holds[np.repeat(np.arange(len(statements)), [len(each.terms) for each in statements]), columns] = 1
    return terms, holds


def _runner_up(values: np.ndarray, votes: np.ndarray) -> float:
    """Zero where there are too few different claims."""
    order = np.argsort(-values)
    later = order[votes[order].cumsum().round(2) >= _RUNNER_UP]
    return values[later[0]] if len(later) else 0.0
