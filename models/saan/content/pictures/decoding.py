"""From a picture's bytes to upright 8-bit RGB pixels."""

import io
import re
import struct
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from math import ceil, prod, sqrt
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from saan.content.pictures.mending import mended
from saan.errors import RowError
from saan.file_kinds import PICTURE_START
from saan.limits import MAX_JPEG_PIXELS, MAX_PIXELS

_Size = tuple[int, int]

# Pillow knows more formats, some of which start other programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "TIFF", "BMP")
# AVIF may have the same general brands, and Pillow reads that itself.
_HEIC_START = re.compile(rb"....ftyp(he[iv][cxms]|m[is]f1(?!.{4,40}avi[fs]))", re.DOTALL)
_PLAYLIST_START = re.compile(rb"(\xef\xbb\xbf)?(#EXTM3U|ffconcat)")
_DAMAGED = "picture is cut off or damaged"
_LARGE_PIXELS = 16_000_000
_one_large_picture = threading.Lock()
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {_UPRIGHT[orientation] for orientation in (5, 6, 7, 8)}


def decode_picture(data: bytes, short_side: int) -> Image.Image:
    """The picture scaled to `short_side`. A long side past four times that is squeezed to fit."""

    def scaled(size: _Size) -> _Size:
        width, height = (min(int(side * short_side / min(size)), 4 * short_side) for side in size)
        return width, height

    return _decode_mended(data, scaled, Image.Resampling.BICUBIC)


def decode_within(
    data: bytes, most_pixels: float, method: Image.Resampling = Image.Resampling.BICUBIC
) -> Image.Image:
    """The picture in its own shape, never enlarged."""
    return _decode_mended(data, lambda size: size_within(size, most_pixels), method)


def size_within(size: _Size, most_pixels: float) -> _Size:
    scale = min(sqrt(most_pixels / prod(size)), 1)
    return ceil(size[0] * scale), ceil(size[1] * scale)


class Header(NamedTuple):
    short_side: int
    is_jpeg: bool


def read_header(data: bytes) -> Header | None:
    """None for a file that opens only once it is mended, or not at all."""
    try:
        with Image.open(io.BytesIO(data), formats=_formats_for(data)) as image:
            return Header(min(image.size), image.format == "JPEG")
    except (OSError, ValueError, RowError):
        return None


def is_animation(data: bytes) -> bool:
    """The pages of a TIFF, and the further views in a camera's JPEG or HEIC, are no animation."""
    if data.startswith(b"\xff\xd8"):  # Most files are JPEGs, and asking Pillow is slow.
        return False
    try:
        with Image.open(io.BytesIO(data), formats=("GIF", "PNG", "WEBP", "AVIF")) as image:
            return getattr(image, "is_animated", False)
    except Exception:  # Decoding it as a picture then names the fault.
        return False


def _decode_mended(data: bytes, scaled: Callable[[_Size], _Size], method: Image.Resampling) -> Image.Image:
    try:
        return _decode(data, scaled, method)
    except RowError as error:
        if error.reason != _DAMAGED or (whole := mended(data)) is None:
            raise
    return _decode(whole, scaled, method)


def _decode(data: bytes, scaled: Callable[[_Size], _Size], method: Image.Resampling) -> Image.Image:
    try:
        with Image.open(io.BytesIO(data), formats=_formats_for(data)) as image:
            pixels = image.width * image.height
            limit = MAX_JPEG_PIXELS if image.format in ("JPEG", "MPO") else MAX_PIXELS
            if pixels > limit:
                raise RowError("picture has too many pixels", f"{pixels:,}; the limit is {limit:,}")
            original_size = image.size
            image.draft("RGB", (min(scaled(image.size)) * 3 // 2,) * 2)
            with _one_large_picture if pixels > _LARGE_PIXELS else nullcontext():
                image.load()
                resized = to_rgb(image).resize(scaled(image.size), method, reducing_gap=3)
                turn = _turn_to_upright(image)
            picture = resized if turn is None else resized.transpose(turn)
            picture.info["original_size"] = original_size[::-1] if turn in _SIDEWAYS else original_size
            return picture
    except RowError:
        raise
    except Image.DecompressionBombError as error:
        raise RowError("picture has too many pixels", str(error)) from error
    except UnidentifiedImageError as error:
        raise RowError(_what_it_is_instead(data)) from error
    except Exception as error:  # Decoders raise nearly every type on damaged files.
        raise RowError(_DAMAGED, str(error)) from error


def _formats_for(data: bytes) -> tuple[str, ...]:
    if not _HEIC_START.match(data):
        return _FORMATS
    try:
        import pillow_heif
    except ImportError as error:
        advice = "in saan's checkout, run pip install '.[heic]'"
        raise RowError("picture is HEIC, which needs the extra saan[heic]", advice, retryable=True) from error
    # A thumbnail could show something else than the picture does.
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return (*_FORMATS, "HEIF")


def as_jpeg(picture: Image.Image, quality: int) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return file.getvalue()


def _what_it_is_instead(data: bytes) -> str:
    if not data:
        return "picture file is empty"
    if data[:256].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b"{")):
        is_svg = re.match(rb"[^<]*(<[?!][^>]*>\s*)*<svg", data[:1024])
        return (
            "picture is an SVG drawing, which is not read"
            if is_svg
            else "picture is a web page or other text"
        )
    if PICTURE_START.match(data):
        return _DAMAGED
    if _PLAYLIST_START.match(data):
        return "video is a playlist, which is not followed"
    return f"picture is in none of the formats {', '.join(_FORMATS)}, HEIC, MP4, MOV, WebM, MKV"


def to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips deep grey at 255 and so turns it white.
        values = np.asarray(image)
        if image.mode == "F":
            values = values * 255 if values.max() <= 1 else values
        elif image.mode != "I" or values.max() > 255:
            values = values >> 8
        image = Image.fromarray(values.clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")


def _turn_to_upright(image: Image.Image) -> Image.Transpose | None:
    with suppress(SyntaxError, ValueError, TypeError, KeyError, OSError, struct.error):
        return _UPRIGHT[image.getexif()[ExifTags.Base.Orientation]]
    return None
