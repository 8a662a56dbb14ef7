"""A page's copy of a picture, or of some frames of a video."""

import base64
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from saan.content.pictures.decoding import as_jpeg, decode_within, read_header, size_within
from saan.content.video.frames import Frame

_JPEG_QUALITY, _JPEG_BYTES_A_PIXEL = 75, 0.16
_PIXELS_FOR_AN_OUTLINE = 40 * 40
FRAMES_SHOWN = 12


@dataclass(frozen=True)
class PagePicture:
    width: int
    height: int
    data: str
    # Its 8x8 greys, centred and of length 1. The product of two is near 1 for copies of one picture.
    outline: np.ndarray


def shrunk(data: bytes, most_pixels: float) -> PagePicture:
    """The picture in its own shape, never enlarged. A JPEG that is small enough stays as it is."""
    header = read_header(data)
    if header and header.is_jpeg and len(data) <= most_pixels * _JPEG_BYTES_A_PIXEL:
        picture = decode_within(data, _PIXELS_FOR_AN_OUTLINE)
        width, height = size_within(picture.info["original_size"], most_pixels)
    else:
        # It shrinks about as sharply as the bicubic filter, and faster.
        picture = decode_within(data, most_pixels, Image.Resampling.HAMMING)
        data, (width, height) = as_jpeg(picture, _JPEG_QUALITY), picture.size
    greys = np.asarray(picture.convert("L").resize((8, 8), Image.Resampling.BOX), np.float32).ravel()
    greys -= greys.mean()
    address = "data:image/jpeg;base64," + base64.b64encode(data).decode()
    return PagePicture(width, height, address, greys / max(float(np.linalg.norm(greys)), 1))


def frames_shown(frames: Sequence[Frame], moments: Collection[float]) -> list[Frame]:
    """Some from all through the video, and those at these times."""
    spread = np.linspace(0, len(frames) - 1, FRAMES_SHOWN).round()
    return [frame for number, frame in enumerate(frames) if number in spread or frame.seconds in moments]
