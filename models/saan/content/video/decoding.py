"""Pictures from all through a video or an animation. This runs in the worker's process only."""

import io
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageSequence

from saan.content.pictures.decoding import to_rgb
from saan.content.video.containers import is_cut_off
from saan.errors import RowError
from saan.limits import MAX_VIDEO_PIXELS, MAX_VIDEO_SECONDS

# A time in seconds, and the uint8 [height, width, 3] BGR pixels that are shown then.
Sample = tuple[float, np.ndarray]

_DAMAGED = "video is cut off or damaged"
# MP4 and MOV, Matroska and WebM. Playlists are other formats, and no protocol could open what they name.
_FFMPEG_OPTIONS = "format_whitelist;mov,matroska|protocol_whitelist;none"
# Whatever is shown for three seconds is then sampled.
_LONGEST_GAP = 2.5
# In pixels of all frames together, where a second of 720p has 28 million.
_CHEAP_TO_DECODE = 200e6
_TOO_DEAR_TO_DECODE = 20e9
# Browsers show a frame of an animation this long if it asks for next to no time.
_USUAL_DELAY = 0.1


class _Index(NamedTuple):
    """What a video's packets tell, without being decoded. Times are in seconds."""

    length: float
    key_frames: list[float]
    pixels: float


def video_samples(data: bytes, dense: bool) -> Iterator[Sample]:
    if is_cut_off(data):
        raise RowError(_DAMAGED)
    index = _read_index(data)
    skipped = _frames_to_skip(index, dense)
    capture, step = _open(data, skipped), _step(index.length, dense)
    seconds = due = -np.inf
    while capture.grab():
        seconds = _seconds(capture)
        if seconds >= due:
            due = (seconds // step + 1) * step
            is_decoded, pixels = capture.retrieve()
            if not is_decoded:
                raise RowError(_DAMAGED)
            yield seconds, pixels
    last = index.key_frames[-1] if skipped == "nonkey" else index.length
    if seconds < last - _LONGEST_GAP:
        raise RowError(_DAMAGED, "it cannot be decoded to its end")


def animation_samples(data: bytes, dense: bool) -> Iterator[Sample]:
    seconds = due = 0.0
    try:
        with Image.open(io.BytesIO(data)) as animation:
            _check_pixels(animation.width * animation.height)
            for frame in ImageSequence.Iterator(animation):
                frame.load()
                delay = frame.info.get("duration", 0) / 1000
                end = seconds + (delay if delay > 0.01 else _USUAL_DELAY)
                _check_length(seconds)
                if end > due:
                    yield seconds, np.ascontiguousarray(np.asarray(to_rgb(frame))[..., ::-1])
                    due = end + _step(end, dense) / 2 - _USUAL_DELAY / 2
                seconds = end
    except RowError:
        raise
    except Exception as error:  # Decoders raise nearly every type on damaged files.
        raise RowError(_DAMAGED, str(error)) from error


def _open(data: bytes, skipped: str = "default") -> cv2.VideoCapture:
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = f"{_FFMPEG_OPTIONS}|avdiscard;{skipped}"
    cv2.setNumThreads(1)
    stream: Any = io.BytesIO(data)
    capture = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    if not capture.isOpened():
        raise RowError("video is damaged, or has only sound")
    return capture


def _read_index(data: bytes) -> _Index:
    """Lengths in headers are often missing or wrong."""
    capture = _open(data)
    pixels = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    _check_pixels(pixels)
    capture.set(cv2.CAP_PROP_FORMAT, -1)  # Packets, not pictures.
    length, key_frames, packets = 0.0, [], 0
    while capture.grab():
        packets += 1
        length = max(length, _seconds(capture))
        _check_length(length)
        if capture.get(cv2.CAP_PROP_LRF_HAS_KEY_FRAME):
            key_frames.append(_seconds(capture))
    if not key_frames:
        raise RowError(_DAMAGED)
    return _Index(length, key_frames, packets * pixels)


def _frames_to_skip(index: _Index, dense: bool) -> str:
    """In FFmpeg's words: none, those that no other frame refers to, or all but the key frames."""
    if index.pixels > _TOO_DEAR_TO_DECODE:
        return "nonkey"
    if index.pixels < _CHEAP_TO_DECODE:
        return "default"
    key_frames_suffice = np.diff([*index.key_frames, index.length]).max() <= _LONGEST_GAP
    return "nonkey" if key_frames_suffice and not dense else "nonref"


def _step(length: float, dense: bool) -> float:
    """The seconds from one sample to the next."""
    return float(np.clip(length / 480, 0.1, 2) if dense else np.clip(length / 60, 0.25, 2))


def _seconds(capture: cv2.VideoCapture) -> float:
    return max(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, 0)


def _check_pixels(pixels: int) -> None:
    if pixels > MAX_VIDEO_PIXELS:
        raise RowError("video has too many pixels", f"{pixels:,} a frame; the limit is {MAX_VIDEO_PIXELS:,}")


def _check_length(seconds: float) -> None:
    if seconds > MAX_VIDEO_SECONDS:
        raise RowError("video is too long", f"the limit is {MAX_VIDEO_SECONDS // 60} minutes")
