"""Telling a remark such as "You have got to see this" from a claim. Any picture may carry a remark."""

from functools import cache
from pathlib import Path

import numpy as np

# The mean embedding of some remarks, written by benchmarks/stock_phrases.py.
REMARK_DIRECTION = Path(__file__).with_name("remark_direction.npy")
# One of 500 short fact-checked claims reaches this cosine.
_LEAST_COSINE = 0.25
# A longer text has room for a claim beside its remark.
_MOST_CHARACTERS = 80


def is_remark(cleaned_text: str, embedding: np.ndarray) -> bool:
    """`embedding` is the sentence encoder's."""
    return len(cleaned_text) <= _MOST_CHARACTERS and bool(_direction() @ embedding >= _LEAST_COSINE)


@cache
def _direction() -> np.ndarray:
    return np.load(REMARK_DIRECTION).astype(np.float32)
