"""A text's words and runs of letters in any script, as hashed terms. A change here changes banks' indexes."""

import unicodedata
import zlib

import numpy as np
import regex

from saan.content.passages import tidied

_STEM_LETTERS = 6
_RUN_LETTERS = 4
_LEAST_WORDS = 3
# A picture's caption, such as "Look at this", often claims nothing without the picture.
_LEAST_WORDS_OF_A_CAPTION = 5
_WORD = regex.compile(r"[\p{L}\p{N}\p{M}]+")
# Writers often leave out accents, and Arabic's vowel signs and stretching.
_OPTIONAL_MARKS = regex.compile("[\u0300-\u036f\u064b-\u065f\u0640]")
_SYLLABLES = "\u3040-\u30ff\u3400-\u9fff"
_SYLLABLE = regex.compile(f"[{_SYLLABLES}]")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = regex.compile(f"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff{_SYLLABLES}]+)")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def is_claim(cleaned_text: str, *, is_caption: bool = False) -> bool:
    """Whether it is long enough to be one. In a script without spaces, two characters count as a word."""
    count = sum(len(word) / 2 if _UNSPACED.match(word) else 1 for word in _split(tidied(cleaned_text)))
    return count >= (_LEAST_WORDS_OF_A_CAPTION if is_caption else _LEAST_WORDS)


def folded_words(tidied_text: str) -> list[str]:
    """Without case or accents."""
    return _split(_OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", tidied_text).casefold()))


def letter_runs(words: list[str]) -> np.ndarray:
    """Even uint32, in the text's order. Runs ignore spaces, which words read in pictures often lack."""
    # A Chinese or Japanese character says as much as two letters.
    letters = _SYLLABLE.sub(r"\g<0>\g<0>", "".join(words)).ljust(_RUN_LETTERS)
    codes = np.frombuffer(letters.encode("utf-32-le"), "<u4")
    hashes = np.zeros(len(codes) - _RUN_LETTERS + 1, np.uint64)
    for offset in range(_RUN_LETTERS):
        hashes = (hashes + codes[offset : offset + len(hashes)]) * _MULTIPLIER
    return (hashes >> 33 << 1).astype(np.uint32)


def word_stems(words: list[str]) -> np.ndarray:
    """Odd uint32. Where a script has no spaces, runs of letters stand in for its words."""
    stems = [zlib.crc32(word[:_STEM_LETTERS].encode()) for word in words if not _UNSPACED.match(word)]
    unspaced = [letter_runs([word])[:: _step(word)] for word in words if _UNSPACED.match(word)]
    return np.concatenate([np.array(stems, np.uint32), *unspaced]) | 1


def terms(cleaned_text: str) -> np.ndarray:
    """Its runs and stems, ascending and distinct."""
    words = folded_words(tidied(cleaned_text))
    return np.union1d(letter_runs(words), word_stems(words))


def is_stem(hashed_terms: np.ndarray) -> np.ndarray:
    return hashed_terms % 2 == 1


def _step(word: str) -> int:
    """Every second run of doubled characters is a whole pair."""
    return 2 if _SYLLABLE.match(word) else 1


def _split(text: str) -> list[str]:
    return _WORD.findall(_UNSPACED.sub(r" \1 ", text))
