"""What kind of file a name or its first bytes announce, and its bytes once they are unpacked."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from typing import Any, Literal

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Format = Literal["parquet", "jsonl", "json", "csv", "workbook"]

UNPACKING_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)
_FORMATS: dict[str, Format] = {
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    **dict.fromkeys(("jsonl", "ndjson"), "jsonl"),
    **dict.fromkeys(("csv", "tsv", "tab", "psv"), "csv"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "workbook"),
    **dict.fromkeys(("json", "jsonld"), "json"),
}
_UNPACKERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("gz", "gzip"), gzip.open),
    "bz2": bz2.open,
    "xz": lzma.open,
    # Reddit's dumps have a window of 2 GiB, which the decoder refuses unless it is told.
    **dict.fromkeys(
        ("zst", "zstd"),
        lambda file: zstd.open(file, options={zstd.DecompressionParameter.window_log_max: 31}),
    ),
}
_PACKED = re.compile(rf"\.({'|'.join(_UNPACKERS)})$", re.IGNORECASE)
_KNOWN = re.compile(rf"\.({'|'.join(_FORMATS)})$", re.IGNORECASE)
_PICTURE_SUFFIXES = "jpe?g|jfif|png|gif|webp|avif|tiff?|bmp|hei[cf]|svg|ico|jxl"
_VIDEO_SUFFIXES = "mp4|m4v|mov|webm|mkv"
# Of whatever may stand in a picture's place.
PICTURE_NAME = re.compile(rf"\.({_PICTURE_SUFFIXES}|{_VIDEO_SUFFIXES})$", re.IGNORECASE)
PICTURE_START = re.compile(
    rb"\xff\xd8|\x89PNG|GIF8|II\*\0|MM\0\*|RIFF....WEBP|....ftyp(avi|hei|mif)", re.DOTALL
)
VIDEO_NAME = re.compile(rf"\.({_VIDEO_SUFFIXES})$", re.IGNORECASE)
# Matroska and WebM; MP4 and MOV, whose container AVIF and HEIC pictures share; MOV from before it had brands.
VIDEO_START = re.compile(
    rb"\x1a\x45\xdf\xa3|....ftyp(?!avi[fs]|he[iv][cxms]|m[is]f1)|....(moov|mdat)|\0\0..(wide|free|skip)",
    re.DOTALL,
)


def stem(name: str) -> str:
    return _KNOWN.sub("", _PACKED.sub("", name))


def suffix(name: str) -> str:
    """In lower case and without that of the compression. Digits alone, as in `posts.0001`, are none."""
    found = re.search(r"\.(_?[a-z]\w*|7z)$", _PACKED.sub("", name).lower())
    return found[1] if found else ""


def packing(name: str) -> str:
    """The suffix of the compression, with its dot, or nothing."""
    packed = _PACKED.search(name)
    return packed[0] if packed else ""


def format_by_name(name: str) -> Format | None:
    return _FORMATS.get(suffix(name))


def format_by_start(start: bytes) -> Format | None:
    if start.startswith(b"PAR1"):
        return "parquet"
    return "json" if re.match(rb'(\xef\xbb\xbf)?[\s\[]*\{\s*"', start) else None


def unpacked(file: Any, name: str) -> io.BufferedReader:
    packed = _PACKED.search(name)
    return io.BufferedReader(
        _UNPACKERS[packed[1].lower()](io.BufferedReader(file, 2**20)) if packed else file, 2**18
    )
