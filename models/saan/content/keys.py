"""The hashes by which texts and pictures are known."""

import hashlib
import re
import unicodedata


def text_key(cleaned_text: str) -> bytes:
    # The suffix keeps a text apart from a picture file that holds the same bytes.
    return hashlib.sha256(cleaned_text.encode()).digest() + b"t"


def picture_key(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def claim_key(cleaned_text: str) -> bytes:
    """The same for texts that differ only in case, spacing and punctuation. An added word changes it."""
    # Question marks and the punctuation of numbers can change what is claimed.
    text = re.sub(r"(?<=\d)[.,:](?=\d)|-(?=\d)|%", lambda mark: f"x{ord(mark[0])}x", cleaned_text.casefold())
    text = re.sub(r"\bvia\s*$", "", text)
    kept = (c for c in text if c == "?" or unicodedata.category(c)[0] not in "PZ")
    return hashlib.sha256("".join(kept).encode()).digest()[:12]
