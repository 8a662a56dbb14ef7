"""Read, decode, and encode each distinct text and picture once. Scoring and training share this path."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import torch
from more_itertools import chunked, constrained_batches, flatten

from saan.content.keys import text_key
from saan.content.picture_text.wordings import Wording, wordings
from saan.content.pictures.sources import CONCURRENT_DOWNLOADS
from saan.content.text import clean_text
from saan.content.video.containers import looks_like_video
from saan.encoders.assembly import Outputs, assemble, words_in
from saan.encoders.cache import FeatureCache
from saan.encoders.distinct import DistinctInputs, Known, Unseen
from saan.encoders.encoder import Encoder, Output, PictureEncoder, TextEncoder, without_unwanted_sequences
from saan.encoders.extraction import Extraction, Extractor, Views
from saan.encoders.features import Encoded, EncodedPost
from saan.encoders.heap import Heap
from saan.encoders.picture_reading import PictureFile, PictureReader
from saan.encoders.plan import plan_for
from saan.encoders.runtime import Runtime
from saan.encoders.workers import Workers
from saan.errors import RowError
from saan.hardware import torch_threads
from saan.progress import StageTimer
from saan.reading.posts import PictureSource, Post

_CHUNK_BYTES = 128 * 2**20
_BYTES_OF_FRAMES = 8 * 2**20


@dataclass(frozen=True)
class _Reading:
    posts: Sequence[Post]
    sources: Sequence[PictureSource]
    files: Sequence[Future[list[PictureFile]]]


@dataclass(frozen=True)
class _Chunk:
    posts: Sequence[Post]
    texts: Sequence[str]
    wordings: Sequence[list[Wording]]
    places: Mapping[PictureSource, Encoded | RowError]
    started: Mapping[Encoder, Mapping[bytes, Known]]


class PostEncoder:
    """Gives posts the `wanted` features. An encoder loads when an input first needs it. For one thread."""

    def __init__(
        self, wanted: Mapping[str, Output], runtime: Runtime, extraction: Extraction | None = None
    ) -> None:
        self.wanted, self.runtime, self.timer = without_unwanted_sequences(wanted), runtime, StageTimer()
        self._extraction = extraction or Extraction()
        hardware = runtime.hardware
        self._heap = Heap()
        self._plan = plan = plan_for(hardware)
        workers = Workers(plan.workers)
        pool = ThreadPoolExecutor(plan.lanes, "encode", torch.set_num_threads, (plan.lane_threads,))
        downloads = CONCURRENT_DOWNLOADS if runtime.access.fetch_urls else 0
        self._decoding_threads = max(hardware.cores, downloads)
        self._decoders = ThreadPoolExecutor(self._decoding_threads, "decode")
        remembered = FeatureCache(runtime.cache_gib, workers)
        self.extractor = Extractor(self._extraction, remembered, hardware.cores, self.timer)
        self.distinct = {
            encoder: DistinctInputs(encoder, remembered, pool, self.timer)
            for encoder in dict.fromkeys(output.encoder for output in self.wanted.values())
        }
        self._pictures = PictureReader(self.distinct, self.extractor, runtime.access, workers, self.timer)

    def load(self) -> None:
        """Loads every encoder now."""
        self.extractor.load()
        for distinct in self.distinct.values():
            distinct.load()

    def encode(self, posts: Iterable[Post], views: Views | None = None) -> Iterator[list[EncodedPost]]:
        """The posts in order, a chunk at a time. The next chunk is decoded while this one is encoded."""
        reading: deque[_Reading] = deque()
        started: deque[_Chunk] = deque()
        chunks = constrained_batches(posts, _CHUNK_BYTES, self._plan.chunk_rows, _bytes_held, strict=False)
        try:
            with torch_threads(self._plan.lane_threads):
                for chunk in chunks:
                    reading.append(self._read(chunk, views))
                    if len(reading) > self._plan.chunks_ahead:
                        started.append(self._start(reading[0]))
                        reading.popleft()
                    if len(started) > 1:
                        yield self._finish(started.popleft())
                started.extend(map(self._start, reading))
                while started:
                    yield self._finish(started.popleft())
        finally:
            for files in flatten(each.files for each in reading):
                files.cancel()
            for distinct in self.distinct.values():
                distinct.cancel()

    def _read(self, posts: Sequence[Post], views: Views | None) -> _Reading:
        sources = list(dict.fromkeys(source for post in posts for source in post.sources))
        even_share = len(sources) // self._decoding_threads + 1
        groups = chunked(sources, min(even_share, self._plan.pictures_together))
        files = [self._decoders.submit(self._pictures.read, group, views) for group in groups]
        return _Reading(posts, sources, files)

    def _start(self, reading: _Reading) -> _Chunk:
        posts = reading.posts
        texts = [clean_text(post.text) for post in posts]
        started: dict[Encoder, dict[bytes, Known]] = {
            encoder: self._start_texts(encoder, texts)
            for encoder in self.distinct
            if isinstance(encoder, TextEncoder)
        }
        read = dict(zip(reading.sources, flatten(files.result() for files in reading.files), strict=True))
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

    def _start_texts(self, encoder: Encoder, texts: Iterable[str]) -> dict[bytes, Known]:
        by_length = {text_key(t): t for t in sorted(set(texts) - {""}, key=lambda t: (len(t.encode()), t))}
        distinct = self.distinct[encoder]
        known = distinct.find(by_length)
        return distinct.start({key: known.get(key) or Unseen(text) for key, text in by_length.items()})

    def _finish(self, chunk: _Chunk) -> list[EncodedPost]:
        done = {encoder: self.distinct[encoder].finish(started) for encoder, started in chunk.started.items()}
        self._heap.trim_if_due()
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
