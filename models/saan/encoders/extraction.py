"""Taking frames out of videos and words out of pictures, once for each distinct file."""

import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from saan.content.video.frames import FRAMES_VERSION, Frame, frames_of
from saan.encoders.cache import FeatureCache
from saan.encoders.encoder import Output, TextEncoder
from saan.encoders.features import Features
from saan.errors import RowError, SaanError
from saan.progress import StageTimer

if TYPE_CHECKING:
    from saan.content.picture_text.reader import PictureTextReader

# Raise this with any change to the words read in a given picture, so that cached ones are not used.
_WORDS_VERSION = 3

# Makes altered copies of a picture, to be encoded beside it. They are cached under the function's name.
Views = Callable[[bytes], Sequence[bytes]]


@dataclass(frozen=True)
class Extraction:
    """What is wanted of pictures and videos beyond their features."""

    reads_words: bool = False
    # Further RapidOCR recognition models.
    ocr_models: tuple[Path, ...] = ()
    # The text features that the pictures' words get too. A model's own are never among them.
    word_features: tuple[str, ...] = ()
    # For a bank's entries: many frames of a video.
    dense_frames: bool = False


def text_features(wanted: Mapping[str, Output]) -> tuple[str, ...]:
    return tuple(name for name, output in wanted.items() if isinstance(output.encoder, TextEncoder))


class Extractor:
    """Any thread may call it. At most `cores` of them work at once."""

    def __init__(self, wanted: Extraction, cache: FeatureCache, cores: int, timer: StageTimer) -> None:
        self._wanted, self._cache, self._timer = wanted, cache, timer
        self._cores, self._loading = threading.Semaphore(cores), threading.Lock()
        # By a key's first byte, so that a thread waits for another that has the same file.
        self._locks = [threading.Lock() for _ in range(256)]
        # Or each repost of a video that runs into the time limit would do so again.
        self._failures: dict[bytes, RowError] = {}

    def load(self) -> None:
        if self._wanted.reads_words:
            self._loaded_reader()

    def frames(self, key: bytes, video: bytes) -> list[Frame]:
        def extract() -> Features:
            with self._timer("video"):
                frames = frames_of(video, dense=self._wanted.dense_frames)
            return {str(frame.seconds): _as_tensor(frame.jpeg) for frame in frames}

        found = self._remembered(f"frames {FRAMES_VERSION} {self._wanted.dense_frames}", key, extract)
        return sorted(Frame(float(seconds), jpeg.numpy().tobytes()) for seconds, jpeg in found.items())

    def words(self, key: bytes, picture: bytes) -> str | None:
        """None if they are not wanted."""

        def extract() -> Features:
            reader = self._loaded_reader()
            with self._timer("picture_text"):
                return {"text": _as_tensor(reader.read(picture).encode())}

        if not self._wanted.reads_words:
            return None
        return self._remembered(self._reader_name, key, extract)["text"].numpy().tobytes().decode()

    def views(self, key: bytes, picture: bytes, alter: Views) -> list[bytes]:
        def extract() -> Features:
            with self._timer("decode"):
                return {f"{number:03}": _as_tensor(view) for number, view in enumerate(alter(picture))}

        found = self._remembered(f"views {alter.__module__}.{alter.__qualname__}", key, extract)
        return [found[number].numpy().tobytes() for number in sorted(found)]

    def _remembered(self, method: str, key: bytes, extract: Callable[[], Features]) -> Features:
        entry = hashlib.sha256(method.encode()).digest()[:16] + key
        with self._locks[key[0]]:
            if failure := self._failures.get(entry):
                raise failure.detached()
            if (found := self._cache.get([entry]).get(entry)) is None:
                try:
                    with self._cores:
                        found = extract()
                except RowError as error:
                    self._failures[entry] = error.detached()
                    raise
                self._cache.put({entry: found})
        return found

    def _loaded_reader(self) -> "PictureTextReader":
        with self._loading, self._timer("load"):
            return _reader(tuple(self._wanted.ocr_models), self._reader_name)

    @cached_property
    def _reader_name(self) -> str:
        try:
            models = [
                (path.name, hashlib.sha256(path.read_bytes()).digest()) for path in self._wanted.ocr_models
            ]
        except OSError as error:
            raise SaanError(f"Cannot read the OCR model {error.filename}: {error.strerror}.") from error
        return f"words {_WORDS_VERSION} {version('rapidocr')} {models}"


@lru_cache(maxsize=1)
def _reader(models: tuple[Path, ...], name: str) -> "PictureTextReader":
    """`name` changes with the models' contents."""
    from saan.content.picture_text.reader import PictureTextReader

    return PictureTextReader(models)


def _as_tensor(data: bytes) -> Tensor:
    return torch.from_numpy(np.frombuffer(data, np.uint8).copy())
