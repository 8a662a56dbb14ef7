"""What the queue needs to know of a post beside its score."""

import hashlib
import re
import unicodedata

from saan.config import Language

_LETTER = re.compile(r"[^\W\d_]")
_SCRIPTS = {"en": re.compile(r"[A-Za-z\u00c0-\u024f]"), "zh": re.compile(r"[\u3400-\u9fff]")}
# One Chinese character says as much as several Latin letters, so fewer of them make a text Chinese.
_LEAST_SHARE = {"en": 0.7, "zh": 0.15}


def claim_key(cleaned_text: str) -> bytes:
    """The same for texts that differ only in case, spacing and punctuation. An added word changes it."""
    # Question marks and the punctuation of numbers can change what is claimed.
    text = re.sub(r"(?<=\d)[.,:](?=\d)|-(?=\d)|%", lambda mark: f"x{ord(mark[0])}x", cleaned_text.casefold())
    text = re.sub(r"\bvia\s*$", "", text)
    kept = (c for c in text if c == "?" or unicodedata.category(c)[0] not in "PZ")
    return hashlib.sha256("".join(kept).encode()).digest()[:12]


def is_unfit(cleaned_text: str, language: Language) -> bool:
    """Whether the text is largely in a script that the model's language does not use."""
    letters = len(_LETTER.findall(cleaned_text))
    return letters >= 3 and len(_SCRIPTS[language].findall(cleaned_text)) < _LEAST_SHARE[language] * letters
