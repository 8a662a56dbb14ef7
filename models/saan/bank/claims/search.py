"""What is stored of a claim, and the search for those nearest a text in meaning and in rare terms."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from saan.encoders.sentences import CHANNELS
from saan.index.shards import Shard
from saan.index.terms import Query, document_frequencies, inverted, overlaps
from saan.index.vectors import cosines, from_stored, highest, quantised, to_stored

SHORTLIST = 27
_BY_MEANING = 3
# Terms that more of the claims hold would take most of the search's time, and say little.
COMMON_SHARE = 1 / 40
_LEAST_COMMON_COUNT = 200
# A term's weight is 1 if at most one claim in so many holds it.
_RAREST = 10_000
# A few claims cannot show which terms are common, so a guess counts as this many claims.
_GUESSED_CLAIMS = 300
_GUESSED_SHARE = 0.001
# The shortlist adds shared weight to the cosine, less for long claims and, up to a point, for long texts.
_TERMS_BESIDE_COSINE = 2.2
_CLAIM_DAMPING = 0.6
_LONG_TEXT_WEIGHT = 70


class Statement(NamedTuple):
    """Of a claim or a post."""

    embedding: np.ndarray
    terms: np.ndarray

    def stored(self) -> bytes:
        return to_stored(self.embedding) + self.terms.astype("<u4").tobytes()

    @classmethod
    def all_of(cls, stored: Sequence[bytes]) -> list[Self]:
        embeddings = from_stored([claim[:CHANNELS] for claim in stored])
        return list(map(cls, embeddings, (np.frombuffer(claim, "<u4", offset=CHANNELS) for claim in stored)))


def shard_arrays(claims: Sequence[Statement]) -> dict[str, np.ndarray]:
    embeddings, terms = zip(*claims, strict=True)
    return quantised(np.stack(embeddings)) | inverted(terms)


def term_weights(frequencies: np.ndarray, claims: int) -> np.ndarray:
    """Squared inverse document frequencies, up to 1."""
    # Of the claims that hold a shared term, only the others say how common it is.
    share = (np.maximum(frequencies - 1, 0) + _GUESSED_CLAIMS * _GUESSED_SHARE) / (claims + _GUESSED_CLAIMS)
    return np.square(np.log(share + 1 / _RAREST) / math.log(_RAREST))


def shortlists(texts: Sequence[Statement], shards: Sequence[Shard]) -> list[Sequence[int]]:
    """For each text, the numbers of the likeliest claims. Every claim's embedding is compared."""
    embeddings, queries = np.stack([text.embedding for text in texts]), _queries(texts, shards)
    by_shard = [list(_best_of(shard, embeddings, queries)) for shard in shards]
    found: list[Sequence[int]] = []
    for of_text in zip(*by_shard, strict=True):
        numbers, meanings, fits = map(np.concatenate, zip(*of_text, strict=True))
        found.append(numbers[_best(meanings, fits)].tolist())
    return found


def _best_of(
    shard: Shard, embeddings: np.ndarray, queries: Sequence[Query]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each text, the numbers of the shard's best claims, their cosines and their fits."""
    damping = shard["term_counts"] ** -_CLAIM_DAMPING
    for meanings, shared in zip(cosines(shard, embeddings), overlaps(shard, queries), strict=True):
        fits = meanings + shared * damping
        rows = _best(meanings, fits)
        yield shard.numbers[rows], meanings[rows], fits[rows]


def _best(meanings: np.ndarray, fits: np.ndarray) -> np.ndarray:
    """A translation shares no terms, so a few places go by meaning alone."""
    places = [*highest(fits, SHORTLIST - _BY_MEANING), *highest(meanings, _BY_MEANING)]
    return np.array(list(dict.fromkeys(places)))


def _queries(texts: Sequence[Statement], shards: Sequence[Shard]) -> list[Query]:
    claims, ends = sum(map(len, shards)), np.cumsum([len(text.terms) for text in texts])
    all_frequencies = document_frequencies(shards, np.concatenate([text.terms for text in texts]))
    queries = []
    for text, frequencies in zip(texts, np.split(all_frequencies, ends[:-1]), strict=True):
        weights = term_weights(frequencies, claims)
        scale = _TERMS_BESIDE_COSINE / min(weights.sum(), _LONG_TEXT_WEIGHT) ** (1 - _CLAIM_DAMPING)
        is_rare = frequencies <= max(claims * COMMON_SHARE, _LEAST_COMMON_COUNT)
        queries.append((text.terms[is_rare], weights[is_rare] * scale))
    return queries
