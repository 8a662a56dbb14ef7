"""How likely a text is to repeat each known claim, from their meanings and the rare words that they share."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from more_itertools import chunked
from scipy import sparse, special

from saan.content.words import USUAL_SHARES, WORD_TERMS
from saan.index.vectors import highest

_SHORTLIST = 16
_WORDS_IN_SHORTLIST = 2
_TEXTS_AT_ONCE = 64
# Rarity is measured as in a bank of this size, and is about 1 for a term that one claim has.
_USUAL_SIZE = 10_000
# A few claims cannot show which terms are common, so the guess from a term's shape counts as this many.
_GUESS_WEIGHT = 100
# Log odds, rounded from a logistic regression on CheckThat! 2020's training tweets and on ordinary ones.
_BASE = -10
_MEANING = 10.7
_SHARED_WORDS = 4.1
_SHARED_LETTERS = 1.7
_TEXT_LENGTH = -2.1
_CLAIM_LENGTH = -1.6
# A translation shares no words, so meaning alone may decide: even odds at this cosine.
_SAME_MEANING = 0.76
_MEANING_ALONE = 40
# Chance matches grow with the bank. Part of that shows in how well the runners-up fit, and counts against
# the best, within bounds: a small bank has no runners-up, and they may all be wordings of the same claim.
_RUNNER_UP = 8
_CROWDING = 0.6
_CROWD_BOUNDS = (-5.5, -2.5)
# The rest is counted from the bank's size, down to this one.
_LEAST_SIZE = 1000


class Candidate(NamedTuple):
    place: int
    score: float


class ClaimIndex:
    """`embeddings` have length 1, and `terms` are those of `words.terms`."""

    def __init__(self, embeddings: np.ndarray, terms: Sequence[np.ndarray]) -> None:
        self._embeddings, self._terms = embeddings, terms
        holding = np.zeros(2 * WORD_TERMS, np.float32)
        for some in chunked(terms, _USUAL_SIZE):
            holding += np.bincount(np.concatenate(some), minlength=len(holding))
        self._idf = _idf(holding, len(terms))
        words, self._lengths = self._word_vectors(terms)
        self._claims_by_word = words.T.tocsr()
        self._size_penalty = (1 - _CROWDING) * math.log(max(len(terms), _LEAST_SIZE) / _USUAL_SIZE)

    def rank(self, embeddings: np.ndarray, terms: Sequence[np.ndarray]) -> Iterator[list[Candidate]]:
        """For each text, the likeliest claims, the best first."""
        for start in range(0, len(terms), _TEXTS_AT_ONCE):
            some = slice(start, start + _TEXTS_AT_ONCE)
            words, lengths = self._word_vectors(terms[some])
            meanings = embeddings[some] @ self._embeddings.T
            for row, own in enumerate(terms[some]):
                known = slice(*words.indptr[row : row + 2])
                shared = words.data[known] @ self._claims_by_word[words.indices[known]]
                yield self._candidates(own, lengths[row], meanings[row], shared)

    def _candidates(
        self, terms: np.ndarray, length: float, meanings: np.ndarray, shared: np.ndarray
    ) -> list[Candidate]:
        places = highest(meanings + shared / self._lengths * (_WORDS_IN_SHORTLIST / length), _SHORTLIST)
        letters = terms[terms >= WORD_TERMS]
        shared_letters = [
            np.square(self._idf[np.intersect1d(letters, self._terms[place], assume_unique=True)]).sum()
            for place in places
        ]
        odds = (
            _BASE
            + _MEANING * meanings[places]
            + _SHARED_WORDS * np.log1p(shared[places])
            + _SHARED_LETTERS * np.log1p(shared_letters)
            + _TEXT_LENGTH * np.log(length + 0.5)
            + _CLAIM_LENGTH * np.log(self._lengths[places] + 0.5)
        )
        crowd = np.sort(odds)[-_RUNNER_UP] if len(odds) >= _RUNNER_UP else -np.inf
        crowding = _CROWDING * (np.clip(crowd, *_CROWD_BOUNDS) - _CROWD_BOUNDS[0])
        odds = np.maximum(odds - crowding, _MEANING_ALONE * (meanings[places] - _SAME_MEANING))
        scores = special.expit(odds.astype(float) - self._size_penalty)
        return [Candidate(int(places[n]), float(scores[n])) for n in highest(odds, len(odds))]

    def _word_vectors(self, terms: Sequence[np.ndarray]) -> tuple[sparse.csr_array, np.ndarray]:
        """Each text's words, weighed by their idf; and the lengths of those vectors."""
        words = [own[: own.searchsorted(WORD_TERMS)] for own in terms]
        numbers, starts = np.concatenate(words), np.cumsum([0, *map(len, words)])
        vectors = sparse.csr_array((self._idf[numbers], numbers, starts), shape=(len(words), WORD_TERMS))
        return vectors, np.sqrt(vectors.power(2).sum(1) + 1e-6)


def _idf(holding: np.ndarray, claims: int) -> np.ndarray:
    """From the number of claims that hold each term."""
    guesses = np.resize(np.array(USUAL_SHARES, np.float32), len(holding))
    # Of the claims that hold a shared term, only the others say how common it is.
    share = (np.maximum(holding - 1, 0) + _GUESS_WEIGHT * guesses) / (claims + _GUESS_WEIGHT)
    return np.log(share + 1 / _USUAL_SIZE) / -math.log(_USUAL_SIZE)
