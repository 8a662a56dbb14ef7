"""Read, decode, and encode each distinct text and picture once. Scoring and training share this path."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from math import ceil

import torch
from more_itertools import constrained_batches, flatten

from saan.content.keys import picture_key, text_key
from saan.content.picture_text.wordings import Wording, wordings
from saan.content.pictures.decoding import decode_picture
from saan.content.pictures.sources import CONCURRENT_DOWNLOADS, load_picture
from saan.content.text import clean_text
from saan.content.video.containers import has_frames, looks_like_video
from saan.encoders.assembly import Outputs, assemble, words_in
from saan.encoders.cache import FeatureCache
from saan.encoders.distinct import Batch, DistinctInputs, Unseen
from saan.encoders.encoder import Encoder, Output, PictureEncoder, TextEncoder
from saan.encoders.extraction import Extraction, Extractor
from saan.encoders.features import Encoded, EncodedPost, Features
from saan.encoders.runtime import Runtime
from saan.errors import RowError
from saan.hardware import torch_threads
from saan.limits import MAX_FRAMES
from saan.progress import StageTimer
from saan.reading.posts import PictureSource, Post

_BATCHES_FOR_A_LANE = 6
_CHUNK_BYTES = 128 * 2**20
_BYTES_OF_FRAMES = 8 * 2**20
# More threads than this would wait on the interpreter lock.
_MAX_LANES = 8
# Where no encoder reads pictures, one is decoded only to see that it is whole.
_CHECKED_SIDE = 8

# Altered copies of a picture, to be encoded beside it.
Views = Callable[[bytes], Sequence[bytes]]
_Inputs = Mapping[Encoder, Features | Batch | Unseen]


@dataclass(frozen=True)
class _File:
    # Still without features.
    place: Encoded | RowError
    # Of the picture, or its frames, and their views.
    inputs: Mapping[bytes, _Inputs]


@dataclass(frozen=True)
class _Chunk:
    posts: Sequence[Post]
    texts: Sequence[str]
    wordings: Sequence[list[Wording]]
    places: Mapping[PictureSource, Encoded | RowError]
    started: Mapping[Encoder, Mapping[bytes, Features | Batch]]


class PostEncoder:
    """Gives posts the `wanted` features. An encoder loads when an input first needs it. For one thread."""

    def __init__(
        self, wanted: Mapping[str, Output], runtime: Runtime, extraction: Extraction | None = None
    ) -> None:
        self.wanted, self.runtime, self.timer = wanted, runtime, StageTimer()
        self._extraction = extraction or Extraction()
        hardware = runtime.hardware
        _keep_freed_memory()
        # On a CPU, batches side by side on few threads each beat one batch on all: no core waits for another.
        lanes = min(hardware.cores, _MAX_LANES) if hardware.device.type == "cpu" else 1
        self._chunk_rows = hardware.batch_size * _BATCHES_FOR_A_LANE * lanes
        self._lane_threads = hardware.cores // lanes
        pool = ThreadPoolExecutor(lanes, "encode", torch.set_num_threads, (self._lane_threads,))
        downloads = CONCURRENT_DOWNLOADS if runtime.access.fetch_urls else 0
        self._decoders = ThreadPoolExecutor(max(hardware.cores, downloads), "decode")
        remembered = FeatureCache(runtime.cache_gib)
        self.extractor = Extractor(self._extraction, remembered, hardware.cores, self.timer)
        self.distinct = {
            encoder: DistinctInputs(encoder, remembered, pool, self.timer)
            for encoder in dict.fromkeys(output.encoder for output in wanted.values())
        }

    def load(self) -> None:
        """Loads every encoder now."""
        self.extractor.load()
        for distinct in self.distinct.values():
            distinct.load()

    def encode(self, posts: Iterable[Post], views: Views | None = None) -> Iterator[list[EncodedPost]]:
        """The posts in order, a chunk at a time. The next chunk is decoded while this one is encoded."""
        started: deque[_Chunk] = deque()
        chunks = constrained_batches(posts, _CHUNK_BYTES, self._chunk_rows, _bytes_held, strict=False)
        try:
            with torch_threads(self._lane_threads):
                for chunk in chunks:
                    started.append(self._start(chunk, views))
                    if len(started) > 1:
                        yield self._finish(started.popleft())
                while started:
                    yield self._finish(started.popleft())
        finally:
            for distinct in self.distinct.values():
                distinct.cancel()

    def _start(self, posts: Sequence[Post], views: Views | None) -> _Chunk:
        sources = list(dict.fromkeys(source for post in posts for source in post.sources))
        decoding = self._decoders.map(partial(self._read, views=views), sources)
        texts = [clean_text(post.text) for post in posts]
        started: dict[Encoder, dict[bytes, Features | Batch]] = {
            encoder: self._start_texts(encoder, texts)
            for encoder in self.distinct
            if isinstance(encoder, TextEncoder)
        }
        read = dict(zip(sources, decoding, strict=True))
        inputs = {key: each for file in read.values() for key, each in file.inputs.items()}
        for encoder, distinct in self.distinct.items():
            if isinstance(encoder, PictureEncoder):
                started[encoder] = distinct.start({key: each[encoder] for key, each in inputs.items()})
        places = {source: file.place for source, file in read.items()}
        worded = [
            wordings(text, words_in([places[source] for source in post.sources]))
            for post, text in zip(posts, texts, strict=True)
        ]
        for encoder in {self.wanted[name].encoder for name in self._extraction.word_features}:
            started[encoder] |= self._start_texts(encoder, [each.text for each in flatten(worded)])
        return _Chunk(posts, texts, worded, places, started)

    def _start_texts(self, encoder: Encoder, texts: Iterable[str]) -> dict[bytes, Features | Batch]:
        by_length = {text_key(t): t for t in sorted(set(texts) - {""}, key=lambda t: (len(t.encode()), t))}
        distinct = self.distinct[encoder]
        return distinct.start({key: distinct.find(key) or Unseen(text) for key, text in by_length.items()})

    def _read(self, source: PictureSource, views: Views | None) -> _File:
        inputs: dict[bytes, _Inputs] = {}

        def still(data: bytes, *, is_read: bool = True) -> Encoded:
            with self.timer("decode"):
                key, *altered = (
                    self._decode(view, inputs) for view in (data, *(views(data) if views else ()))
                )
            words = self.extractor.words(key, data) if is_read else None
            return Encoded(key, {}, tuple(Encoded(view, {}) for view in altered), words)

        def video(data: bytes) -> Encoded:
            key = picture_key(data)
            frames = self.extractor.frames(key, data)
            step = ceil(len(frames) / MAX_FRAMES)  # A bank's frames lie so close that their words repeat.
            stills = (
                replace(still(jpeg, is_read=number % step == 0), video=key, seconds=seconds)
                for number, (seconds, jpeg) in enumerate(frames)
            )
            return Encoded(key, {}, frames=tuple(stills))

        try:
            with self.timer("decode"):
                data = load_picture(*source, self.runtime.access)
            return _File(video(data) if has_frames(data) else still(data), inputs)
        except RowError as error:
            return _File(error.detached(), {})

    def _decode(self, data: bytes, inputs: dict[bytes, _Inputs]) -> bytes:
        """Adds the picture to `inputs`, and returns its key."""
        key, at_side = picture_key(data), cache(partial(decode_picture, data))
        inputs[key] = {
            encoder: distinct.find(key) or Unseen(encoder.prepare(at_side(encoder.side)))
            for encoder, distinct in self.distinct.items()
            if isinstance(encoder, PictureEncoder)
        }
        if not inputs[key]:
            at_side(_CHECKED_SIDE)
        return key

    def _finish(self, chunk: _Chunk) -> list[EncodedPost]:
        done = {encoder: self.distinct[encoder].finish(started) for encoder, started in chunk.started.items()}
        outputs = Outputs(self.wanted, done)
        places = {source: outputs.filled(place) for source, place in chunk.places.items()}
        of_text = cache(outputs.of_text)
        return [
            assemble(
                post,
                text,
                of_text(text) if text else None,
                [places[source] for source in post.sources],
                {wording: of_text(wording.text) for wording in worded},
            )
            for post, text, worded in zip(chunk.posts, chunk.texts, chunk.wordings, strict=True)
        ]


def _bytes_held(post: Post) -> int:
    """Roughly, while it is encoded."""
    return post.embedded_size + _BYTES_OF_FRAMES * sum(map(looks_like_video, post.pictures))


def _keep_freed_memory() -> None:
    """glibc gives back what each layer frees, to be faulted in again, until it has freed a larger block."""
    torch.empty(30 * 2**20, dtype=torch.uint8)
