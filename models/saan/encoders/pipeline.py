"""Read, decode, and encode each distinct text and picture once. Scoring and training share this path."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial

import torch
from more_itertools import constrained_batches

from saan.content.keys import picture_key, text_key
from saan.content.pictures.decoding import decode_picture
from saan.content.pictures.sources import CONCURRENT_DOWNLOADS, load_picture
from saan.content.text import clean_text
from saan.encoders.cache import FeatureCache
from saan.encoders.distinct import Batch, DistinctInputs, Unseen
from saan.encoders.encoder import Encoder, Output, PictureEncoder, TextEncoder
from saan.encoders.features import Encoded, EncodedPost, Features
from saan.encoders.runtime import Runtime
from saan.errors import RowError
from saan.hardware import torch_threads
from saan.limits import MAX_PICTURES
from saan.progress import StageTimer
from saan.reading.posts import PictureSource, Post

_BATCHES_FOR_A_LANE = 6
_CHUNK_BYTES = 128 * 2**20
# More threads than this would wait on the interpreter lock.
_MAX_LANES = 8
# Where no encoder reads pictures, one is decoded only to see that it is whole.
_CHECKED_SIDE = 8

# Altered copies of a picture, to be encoded beside it.
Views = Callable[[bytes], Sequence[bytes]]


@dataclass(frozen=True)
class _Decoded:
    key: bytes
    inputs: Mapping[Encoder, Features | Batch | Unseen]


@dataclass(frozen=True)
class _Chunk:
    posts: Sequence[Post]
    texts: Sequence[str]
    # The key of each picture, followed by those of its views.
    picture_keys: Mapping[PictureSource, list[bytes] | RowError]
    started: Mapping[Encoder, Mapping[bytes, Features | Batch]]


class PostEncoder:
    """Gives posts the `wanted` features. An encoder loads when an input first needs it. For one thread."""

    def __init__(self, wanted: Mapping[str, Output], runtime: Runtime) -> None:
        self.wanted, self.runtime, self.timer = wanted, runtime, StageTimer()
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
        self.distinct = {
            encoder: DistinctInputs(encoder, remembered, pool, self.timer)
            for encoder in dict.fromkeys(output.encoder for output in wanted.values())
        }

    def load(self) -> None:
        """Loads every encoder now."""
        for distinct in self.distinct.values():
            distinct.load()

    def encode(self, posts: Iterable[Post], views: Views | None = None) -> Iterator[list[EncodedPost]]:
        """The posts in order, a chunk at a time. The next chunk is decoded while this one is encoded."""
        started: deque[_Chunk] = deque()
        chunks = constrained_batches(
            posts, _CHUNK_BYTES, self._chunk_rows, lambda post: post.embedded_size, strict=False
        )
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
        by_length = {text_key(t): t for t in sorted(set(texts) - {""}, key=lambda t: (len(t.encode()), t))}
        started: dict[Encoder, Mapping[bytes, Features | Batch]] = {
            encoder: distinct.start(
                {key: distinct.find(key) or Unseen(text) for key, text in by_length.items()}
            )
            for encoder, distinct in self.distinct.items()
            if isinstance(encoder, TextEncoder)
        }
        read = dict(zip(sources, decoding, strict=True))
        pictures = [view for found in read.values() if isinstance(found, list) for view in found]
        for encoder, distinct in self.distinct.items():
            if isinstance(encoder, PictureEncoder):
                started[encoder] = distinct.start(
                    {picture.key: picture.inputs[encoder] for picture in pictures}
                )
        keys = {
            source: found if isinstance(found, RowError) else [view.key for view in found]
            for source, found in read.items()
        }
        return _Chunk(posts, texts, keys, started)

    def _read(self, source: PictureSource, views: Views | None) -> list[_Decoded] | RowError:
        with self.timer("decode"):
            try:
                data = load_picture(*source, self.runtime.access)
                return [self._decode(view) for view in (data, *(views(data) if views else ()))]
            except RowError as error:
                return error.detached()

    def _decode(self, data: bytes) -> _Decoded:
        key, at_side = picture_key(data), cache(partial(decode_picture, data))
        inputs: dict[Encoder, Features | Batch | Unseen] = {
            encoder: distinct.find(key) or Unseen(encoder.prepare(at_side(encoder.side)))
            for encoder, distinct in self.distinct.items()
            if isinstance(encoder, PictureEncoder)
        }
        if not inputs:
            at_side(_CHECKED_SIDE)
        return _Decoded(key, inputs)

    def _finish(self, chunk: _Chunk) -> list[EncodedPost]:
        done = {encoder: self.distinct[encoder].finish(started) for encoder, started in chunk.started.items()}
        outputs = [(name, done[encoder], part) for name, (encoder, part) in self.wanted.items()]

        def gather(keys: list[bytes] | RowError) -> Encoded | RowError:
            if isinstance(keys, RowError):
                return keys
            items = []
            for key in keys:
                features = {}
                for name, by_key, part in outputs:
                    if isinstance(found := by_key.get(key), RowError):
                        return found
                    if found:
                        features[name] = found[part]
                items.append(Encoded(key, features))
            return replace(items[0], views=tuple(items[1:]))

        pictures = {source: gather(keys) for source, keys in chunk.picture_keys.items()}
        texts = {text: gather([text_key(text)]) for text in set(chunk.texts) - {""}}
        return [
            _assemble(post, text, texts.get(text), [pictures[source] for source in post.sources])
            for post, text in zip(chunk.posts, chunk.texts, strict=True)
        ]


def _keep_freed_memory() -> None:
    """glibc gives back what each layer frees, to be faulted in again, until it has freed a larger block."""
    torch.empty(30 * 2**20, dtype=torch.uint8)


def _assemble(
    post: Post, cleaned: str, text: Encoded | RowError | None, places: list[Encoded | RowError]
) -> EncodedPost:
    """One unreadable picture among good ones is only noted. With no good one, the post has failed."""
    error = post.error
    if isinstance(text, RowError):
        error, text = error or text, None
    failures = [place for place in places if isinstance(place, RowError)]
    if places and len(failures) == len(places):
        error = error or max(failures, key=lambda failure: failure.retryable)
    if not places and not cleaned:
        error = error or RowError("post has neither words nor a picture")
    if len(post.pictures) > MAX_PICTURES:
        places.append(RowError("post has too many pictures", f"the first {MAX_PICTURES} are read"))
    return EncodedPost(replace(post, pictures=(), error=error), cleaned, text, tuple(places))
