"""The hashes by which texts and pictures are known."""

import hashlib


def text_key(cleaned_text: str) -> bytes:
    # The suffix keeps a text apart from a picture file that holds the same bytes.
    return hashlib.sha256(cleaned_text.encode()).digest() + b"t"


def picture_key(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
