"""A wording as one int8 vector: its meaning, and then a sketch of its runs of letters.

Products of such vectors are cosines, so the product of two means is the mean over all pairs.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import regex

MEANING_CHANNELS = 384
# Chosen on training posts, as benchmarks/stories.py shows. From here, two wordings push one claim.
ONE_CLAIM = 0.46
# A translation shares no letters, and gets there by a cosine of meanings that is higher by this much.
_MEANING_ALONE = 0.26
# From this cosine of their meanings, wordings are about one thing. Random posts have about 0.06.
ONE_TOPIC = 0.18
# From this one, a wording adds no new claim to a story that was decided.
SAME_SUBJECT = 0.35
# Written by benchmarks/stock_phrases.py.
STOCK_DIRECTIONS = Path(__file__).with_name("stock_directions.npy")
# What is left of a wording that is mostly such phrases stays short, and so resembles nothing.
_LEAST_SPECIFIC = 0.85
_SKETCH_CHANNELS = 512
_SCALE = 320
_RUN_LETTERS = 4
CHARACTERS_READ = 3000
_COUNTED_RUNS = 2**22
# A few posts cannot show which runs are common, so they count as among so many others.
_UNSEEN_WORDINGS = 100
_SCRIPTS_READ = """Latin Cyrillic Greek Armenian Georgian Hebrew Arabic Ethiopic Han Hiragana Katakana Hangul
    Thai Lao Khmer Myanmar Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu Kannada Malayalam
    Sinhala"""
_UNREAD_LETTER = regex.compile(
    r"[^\P{L}" + "".join(rf"\p{{{script}}}" for script in _SCRIPTS_READ.split()) + "]"
)
_NO_LETTER = regex.compile(r"[^\p{L}\p{N}\p{M}]+")


class Vectoriser:
    """Runs of letters that many of a feed's wordings hold, as those of stock phrases are, count little."""

    def __init__(self, feed: Iterable[str] = ()) -> None:
        self._holding, self._count = np.zeros(_COUNTED_RUNS, np.uint32), _UNSEEN_WORDINGS
        for wording in feed:
            self._holding[_runs(wording) % _COUNTED_RUNS] += 1
            self._count += 1

    def __call__(self, wording: str, meaning: bytes) -> np.ndarray:
        """`meaning` is from `stored_meaning`."""
        runs = _runs(wording)
        signed_idf = np.log(self._count / (self._holding[runs % _COUNTED_RUNS] + 1)) * (
            (runs >> 31 & 1) * 2 - 1
        )
        sketch = np.bincount((runs >> 32) % _SKETCH_CHANNELS, signed_idf, _SKETCH_CHANNELS)
        return np.concatenate(
            [np.frombuffer(meaning, np.int8), _rounded(sketch / (np.linalg.norm(sketch) + 1e-9))]
        )


def stored_meaning(wording: str, embedding: np.ndarray) -> bytes:
    """From the sentence encoder's embedding, without what a stock phrase such as "please share" adds."""
    specific = embedding - _stock_directions() @ embedding @ _stock_directions()
    # All texts in a script that the encoder lacks look alike to it, so only their letters can join them.
    is_readable = 3 * len(_UNREAD_LETTER.findall(wording)) <= len(_NO_LETTER.sub("", wording))
    return _rounded(is_readable * specific / max(float(np.linalg.norm(specific)), _LEAST_SPECIFIC)).tobytes()


@cache
def _stock_directions() -> np.ndarray:
    return np.load(STOCK_DIRECTIONS).astype(np.float32)


def similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[first, second]. It reaches ONE_CLAIM for wordings, or means of wordings, that push one claim."""
    meaning = meaning_similarity(first, second)
    both = _products(first[:, MEANING_CHANNELS:], second[:, MEANING_CHANNELS:])
    both += meaning
    both /= 2
    meaning -= _MEANING_ALONE
    return np.maximum(both, meaning, out=both)


def meaning_similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _products(first[:, :MEANING_CHANNELS], second[:, :MEANING_CHANNELS])


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.astype(np.float32) / _SCALE**2) @ second.astype(np.float32).T


def _rounded(vector: np.ndarray) -> np.ndarray:
    return (vector * _SCALE).round().clip(-127, 127).astype(np.int8)


def _runs(wording: str) -> np.ndarray:
    """The distinct hashes of its runs of letters, in 63 bits."""
    plain = _NO_LETTER.sub(" ", wording[:CHARACTERS_READ].casefold())
    letters = np.frombuffer(plain.encode("utf-32-le"), "<u4").astype(np.uint64)
    hashes = np.zeros(max(len(letters) - _RUN_LETTERS + 1, 0), np.uint64)
    for place in range(_RUN_LETTERS):
        hashes = (hashes + letters[place : place + len(hashes)]) * 0x9E3779B97F4A7C15
        hashes ^= hashes >> 29
    return np.unique(hashes >> 1).astype(np.int64)
