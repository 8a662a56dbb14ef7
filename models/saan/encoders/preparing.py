"""From a picture's bytes to the arrays that its encoders read. Workers run this, so it imports no torch."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from saan.content.pictures.decoding import decode_picture
from saan.errors import RowError

Prepare = Callable[[Image.Image], Any]


class Preparation(NamedTuple):
    short_side: int
    prepare: Prepare


class SqueezedPicture(NamedTuple):
    squeezed: np.ndarray
    # Kept only where regions are detected or cropped.
    whole: np.ndarray | None


def prepare_all(pictures: Sequence[tuple[bytes, Sequence[Preparation]]]) -> list[list[Any] | RowError]:
    return [_prepared(data, preparations) for data, preparations in pictures]


def _prepared(data: bytes, preparations: Sequence[Preparation]) -> list[Any] | RowError:
    at_side = cache(partial(decode_picture, data))
    try:
        return [prepare(at_side(side)) for side, prepare in preparations]
    except RowError as error:
        return error.detached()


def centre_crop(picture: Image.Image, side: int) -> np.ndarray:
    """uint8 [side, side, 3]"""
    short_side = min(picture.size)
    left, top = (round((length - short_side) / 2) for length in picture.size)
    centre = picture.crop((left, top, left + short_side, top + short_side))
    return np.array(centre.resize((side, side), Image.Resampling.BICUBIC))


def squeeze(picture: Image.Image, side: int, *, keeps_whole: bool) -> SqueezedPicture:
    squeezed = picture.resize((side, side), Image.Resampling.BILINEAR)
    return SqueezedPicture(np.array(squeezed), np.array(picture) if keeps_whole else None)


def grey(picture: Image.Image) -> np.ndarray:
    return np.array(picture.convert("L"))


def hash_bytes(picture: Image.Image, picture_hash: Callable[[Image.Image], bytes]) -> np.ndarray:
    return np.frombuffer(bytearray(picture_hash(picture)), np.uint8)
