"""Made-up videos, written with the encoders that OpenCV has."""

import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

_CODECS = {"mp4": "mp4v", "mov": "mp4v", "mkv": "mp4v", "webm": "VP90"}


def video(frames: Iterable[Image.Image], container: str = "mp4", rate: float = 5) -> bytes:
    """Frames of another shape than the first get black bars."""
    frames = iter(frames)
    first = next(frames)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"video.{container}")
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*_CODECS[container]), rate, first.size)
        for frame in chain([first], frames):
            writer.write(np.asarray(ImageOps.pad(frame.convert("RGB"), first.size))[..., ::-1].copy())
        writer.release()
        return path.read_bytes()
