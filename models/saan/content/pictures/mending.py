"""Files that Pillow refuses and a browser shows whole: bad metadata, or the last few bytes lost."""

import io
from contextlib import suppress

import numpy as np
from PIL import Image

_PNG_START = b"\x89PNG\r\n\x1a\n"
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"eXIf")
_MOST_CHUNKS = 100_000
_JPEG_END = b"\xff\xd9"
# A JPEG counts as whole if at least this share of its rows is there.
_LEAST_ROWS = 0.97


def mended(data: bytes) -> bytes | None:
    """The same picture as a file that may decode, or None if it cannot be mended."""
    if data.startswith(_PNG_START):
        return _png_without_metadata(data)
    with suppress(OSError, ValueError, IndexError):
        if data.startswith(b"\xff\xd8") and _is_nearly_whole_jpeg(data + _JPEG_END):
            return data + _JPEG_END
    return None


def _png_without_metadata(data: bytes) -> bytes:
    chunks, start = [_PNG_START], len(_PNG_START)
    for _ in range(_MOST_CHUNKS):
        if start >= len(data):
            break
        end = start + 12 + int.from_bytes(data[start : start + 4])
        if data[start + 4 : start + 8] in _PIXEL_CHUNKS:
            chunks.append(data[start:end])
        start = end
    # A chunk that is cut off must stay so, or the end mark would be read as pixels.
    return b"".join(chunks) + (_PNG_END if start == len(data) else b"")


def _is_nearly_whole_jpeg(data: bytes) -> bool:
    # A progressive file fills the frame from its first scan on. Only its last scans hold the finest bits.
    scan = data.rindex(b"\xff\xda")
    _, last_coefficient, bits = data[scan + 5 + 2 * data[scan + 4] :][:3]
    if last_coefficient != 63 or bits & 15:
        return False
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        image.draft("L", (1, 1))
        rows = np.asarray(image.convert("L") if image.mode != "CMYK" else image.getchannel("K"), int)
    # The decoder paints what is missing middle grey.
    return bool(abs(rows[int(len(rows) * _LEAST_ROWS) - 1] - 127.5).max() > 1)
