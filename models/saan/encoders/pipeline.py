"""Read, decode, and encode each distinct text and picture once. Scoring and training share this path."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from more_itertools import chunked, constrained_batches
from torch import Tensor

from saan.config import EncoderConfig
from saan.data.keys import picture_key, text_key
from saan.data.picture_sources import PictureAccess, load_picture
from saan.data.picture_values import first_picture
from saan.data.posts import Post
from saan.data.text import clean_text
from saan.encoders.backbones import Backbones, ShrinkingBatches
from saan.encoders.cache import FeatureCache
from saan.encoders.features import EncodedPost, Features
from saan.encoders.pixels import Pixels
from saan.errors import RowError
from saan.hardware import Hardware, torch_threads
from saan.progress import StageTimer

# Raise this with any change to the features of a given text or picture, so that cached ones are not used.
_FEATURES_VERSION = 1
_BATCHES_FOR_A_LANE = 6
_CHUNK_BYTES = 128 * 2**20
# More threads than this would wait on the interpreter lock.
_MAX_LANES = 8
_CONCURRENT_DOWNLOADS = 16

Encoded = dict[bytes, Features | RowError]


@dataclass(frozen=True)
class Runtime:
    """How to run, as opposed to what to compute."""

    hardware: Hardware
    access: PictureAccess = PictureAccess()  # noqa: RUF009 - frozen
    cache_gib: float = 0
    show_progress: bool = False


@dataclass
class _Chunk:
    # Their features are filled in when the batches are done.
    posts: list[EncodedPost]
    known: Encoded
    batches: set[Future[Encoded]]


class PostEncoder:
    """Not for concurrent use. `tuned_clip` comes with the id of the model that it belongs to."""

    def __init__(
        self,
        config: EncoderConfig,
        runtime: Runtime,
        tuned_clip: tuple[str, Mapping[str, Tensor]] | None = None,
        *,
        clip_inputs: bool = False,
    ) -> None:
        self.runtime, self.timer = runtime, StageTimer()
        hardware = runtime.hardware
        tuned_id, tuned_weights = tuned_clip or ("", None)
        self._load = lambda on: Backbones(config, on, tuned_weights, clip_inputs=clip_inputs)
        with self.timer("load"):
            self.backbones: Backbones = self._load(hardware)
        identity = (
            _FEATURES_VERSION,
            config.model_dump_json(),
            tuned_id,
            clip_inputs,
            _local_versions(config),
        )
        self._cache = FeatureCache(f"{identity} {hardware.precision} {hardware.dtype}", runtime.cache_gib)
        self._shrinking = ShrinkingBatches()
        self._in_flight: dict[bytes, Future[Encoded]] = {}
        self._fp32_lock = threading.Lock()

        # On a CPU, batches side by side on few threads each beat one batch on all: no core waits for another.
        lanes = min(hardware.cores, _MAX_LANES) if hardware.device.type == "cpu" else 1
        self._chunk_rows = hardware.batch_size * _BATCHES_FOR_A_LANE * lanes
        self._lane_threads = hardware.cores // lanes
        self._lanes = ThreadPoolExecutor(lanes, "encode", torch.set_num_threads, (self._lane_threads,))
        downloads = _CONCURRENT_DOWNLOADS if runtime.access.fetch_urls else 0
        self._decoders = ThreadPoolExecutor(max(hardware.cores, downloads), "decode")

    def encode(self, posts: Iterable[Post]) -> Iterator[list[EncodedPost]]:
        """The posts in order, a chunk at a time. The next chunk is decoded while this one is encoded."""
        started: deque[_Chunk] = deque()
        try:
            with torch_threads(self._lane_threads):
                for chunk in constrained_batches(
                    posts, _CHUNK_BYTES, self._chunk_rows, embedded_size, strict=False
                ):
                    started.append(self._start(chunk))
                    if len(started) > 1:
                        yield self._finish(started.popleft())
                while started:
                    yield self._finish(started.popleft())
        finally:
            for batch in self._in_flight.values():
                batch.cancel()
            self._in_flight.clear()

    def _start(self, posts: Sequence[Post]) -> _Chunk:
        chunk = _Chunk([], {}, set())
        sources = [_picture_source(post) for post in posts]
        distinct = list(dict.fromkeys(source for source in sources if isinstance(source, tuple)))
        decoding = self._decoders.map(self._decode, distinct)
        texts = [clean_text(post.text) for post in posts]

        by_key = {text_key(text): self._cache.get(text_key(text)) or text for text in set(texts) - {""}}
        new_texts = sorted(self._new_items(by_key, chunk), key=lambda item: (len(item[1].encode()), item[0]))
        for batch in chunked(new_texts, self.runtime.hardware.batch_size * _BATCHES_FOR_A_LANE):
            self._submit("encode_texts", batch, chunk)

        decoded = dict(zip(distinct, decoding, strict=True))
        new_pictures = self._new_items(dict(d for d in decoded.values() if isinstance(d, tuple)), chunk)
        for batch in chunked(new_pictures, self.runtime.hardware.batch_size):
            self._submit("encode_pictures", batch, chunk)

        for post, text, source in zip(posts, texts, sources, strict=True):
            picture = decoded[source] if isinstance(source, tuple) else source
            error = picture if isinstance(picture, RowError) else None
            if picture is None and not text:
                error = RowError("post has neither words nor a picture")
            keys = text_key(text) if text else None, picture[0] if isinstance(picture, tuple) else None
            chunk.posts.append(EncodedPost(replace(post, picture=None, error=error), text, *keys))
        return chunk

    def _decode(self, source: tuple[bytes | str, str]) -> tuple[bytes, Features | Pixels | None] | RowError:
        with self.timer("decode"):
            try:
                data = load_picture(*source, self.runtime.access)
                key = picture_key(data)
                return key, None if key in self._in_flight else self._cache.get(
                    key
                ) or self.backbones.prepare(data)
            except RowError as error:
                return error.detached()

    def _new_items(self, items: Mapping[bytes, Any], chunk: _Chunk) -> list[tuple[bytes, Any]]:
        """The items that still need encoding. The chunk is told where to find the others."""
        new = []
        for key, item in items.items():
            if isinstance(item, Features):
                chunk.known[key] = item
            elif key in self._in_flight:
                chunk.batches.add(self._in_flight[key])
            else:
                new.append((key, item))
        return new

    def _submit(self, step: str, batch: Sequence[tuple[bytes, Any]], chunk: _Chunk) -> None:
        future = self._lanes.submit(self._encode_batch, step, dict(batch))
        chunk.batches.add(future)
        self._in_flight.update((key, future) for key, _ in batch)

    def _encode_batch(self, step: str, items: Mapping[bytes, Any]) -> Encoded:
        encoded: Encoded = {}
        with self.timer(step):
            batch = self._shrinking.run(getattr(self.backbones, step), list(items.values()))
        for (key, item), features in zip(items.items(), batch, strict=True):
            if not features.is_finite():
                with self._fp32_lock:
                    redo: Callable[[list[Any]], list[Features]] = getattr(self._fp32_backbones, step)
                    [features] = redo([item])
            if features.is_finite():
                encoded[key] = features
                self._cache.put(key, features)
            else:
                encoded[key] = RowError("features are not finite, even in full precision")
        return encoded

    @cached_property
    def _fp32_backbones(self) -> Backbones:
        return self._load(replace(self.runtime.hardware, precision="fp32"))

    def _finish(self, chunk: _Chunk) -> list[EncodedPost]:
        for batch in chunk.batches:
            chunk.known.update(batch.result())
        self._in_flight = {key: batch for key, batch in self._in_flight.items() if batch not in chunk.batches}
        return [post.with_features(chunk.known) for post in chunk.posts]


def _picture_source(post: Post) -> tuple[bytes | str, str] | RowError | None:
    try:
        source = None if post.error else first_picture(post.picture)
    except RowError as error:
        return error.detached()
    return post.error if source is None else (source, post.base)


def embedded_size(post: Post) -> int:
    def size(value: Any) -> int:
        if isinstance(value, list | dict):
            return sum(map(size, value.values() if isinstance(value, dict) else value))
        return len(value) if isinstance(value, bytes | str) else 0

    return size([post.text, post.picture])


def _local_versions(config: EncoderConfig) -> list[int]:
    """Local weights have no revision, so their files' times stand in for one."""
    backbones = (config.bert, config.clip, config.clip_text, config.resnet, config.detr)
    files = [
        file for b in backbones if Path(b.repo).is_absolute() for file in sorted(Path(b.repo).rglob("*"))
    ]
    files += [Path(config.detector_weights)] if config.detector_weights else []
    return [file.stat().st_mtime_ns for file in files]
