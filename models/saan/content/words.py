"""The words of a claim in any script, as hashed terms. Banks store these, so a change changes the format."""

import re
import unicodedata
import zlib

import numpy as np

# Whole words and their stems have the numbers below this, and runs of letters those from here to twice it.
WORD_TERMS = 2**21
# A term's number ends in its place here: the share of texts that hold a term of its shape, as a first guess.
USUAL_SHARES = (0.2, 0.03, 0.003, 0.0003)
_SHORT, _COMMON, _MIDDLING, _LONG = range(len(USUAL_SHARES))
_STEM_LETTERS = 4
_RUN_LETTERS = 4
# What the sentence encoder reads of a text, roughly.
_CHARACTERS_READ = 1000
_LEAST_WORDS = 3
# A picture's caption, such as "Look at this", often claims nothing without the picture.
_LEAST_WORDS_OF_A_CAPTION = 5
_HASHTAG = re.compile(r"#(\w+)")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|_")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+)")


def spell_out(text: str) -> str:
    """With "#SharkOnTheRoad" as "Shark On The Road"."""
    return " ".join(_HASHTAG.sub(lambda tag: " " + _JOINT.sub(" ", tag[1]), text).split())


def is_claim(cleaned_text: str, *, is_caption: bool = False) -> bool:
    """Whether it is long enough to be one. In a script without spaces, two characters count as a word."""
    count = sum(len(run) / 2 if _UNSPACED.match(run) else 1 for run in _runs(cleaned_text))
    return count >= (_LEAST_WORDS_OF_A_CAPTION if is_caption else _LEAST_WORDS)


def terms(cleaned_text: str) -> np.ndarray:
    """int32, ascending and distinct."""
    runs, numbers = _runs(cleaned_text), set[int]()
    for run in runs:
        if _UNSPACED.match(run):
            numbers.update(_number(pair, _MIDDLING) for pair in _windows(run, 2))
        else:
            stem = run[:_STEM_LETTERS]
            numbers.update((_number(run, _shape(run)), _number(f"{stem}-", _shape(stem))))
    for letters in _windows(" ".join(runs), _RUN_LETTERS):
        numbers.add(WORD_TERMS + _number(letters, _COMMON if " " in letters else _MIDDLING))
    return np.array(sorted(numbers), np.int32)


def _runs(text: str) -> list[str]:
    # Python's \w leaves out the vowel signs of Indian scripts.
    letters = spell_out(text[:_CHARACTERS_READ]).casefold()
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in letters)
    return _UNSPACED.sub(r" \1 ", kept).split()


def _windows(text: str, width: int) -> list[str]:
    return [text[start : start + width] for start in range(max(len(text) - width + 1, 1))]


def _shape(word: str) -> int:
    """In every language the common words are the short ones."""
    return {1: _SHORT, 2: _SHORT, 3: _SHORT, 4: _COMMON, 5: _MIDDLING, 6: _MIDDLING}.get(len(word), _LONG)


def _number(term: str, shape: int) -> int:
    return (zlib.crc32(term.encode()) * len(USUAL_SHARES) + shape) % WORD_TERMS
