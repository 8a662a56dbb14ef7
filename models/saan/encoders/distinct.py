"""Encoding each distinct input once: it is in the cache, or in a batch under way, or it joins a new one."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any

from more_itertools import chunked

from saan.encoders.batches import BatchRunner
from saan.encoders.cache import FeatureCache
from saan.encoders.encoder import Encoder, TextEncoder
from saan.encoders.features import Features
from saan.errors import RowError
from saan.progress import StageTimer

# Texts go to a lane in larger sets, within which those of like length are run together.
_TEXTS_FOR_A_PICTURE = 6

Batch = Future[dict[bytes, Features | RowError]]
Known = Features | Batch


@dataclass(frozen=True)
class Unseen:
    """An input that `find` did not know."""

    input: Any


class DistinctInputs:
    """`find` may be called from any thread, and the rest from one."""

    def __init__(self, encoder: Encoder, cache: FeatureCache, lanes: Executor, timer: StageTimer) -> None:
        self.encoder, self.runner = encoder, BatchRunner(encoder)
        self._cache, self._lanes, self._timer = cache, lanes, timer
        self._under_way: dict[bytes, Batch] = {}
        self._reads_text, self._is_loaded = isinstance(encoder, TextEncoder), False

    def find(self, keys: Iterable[bytes]) -> dict[bytes, Known]:
        """Those that it knows."""
        batches = {key: self._under_way.get(key) for key in keys}
        prefix = self.encoder.cache_key
        cached = self._cache.get(prefix + key for key, batch in batches.items() if batch is None)
        found = {key: batch or cached.get(prefix + key) for key, batch in batches.items()}
        return {key: known for key, known in found.items() if known}

    def start(self, items: Mapping[bytes, Known | Unseen]) -> dict[bytes, Known]:
        """Puts the unseen inputs into batches, in their order."""
        # An input may have joined a batch since it was looked for.
        items = {key: self._under_way.get(key, item) for key, item in items.items()}
        unseen = {key: item.input for key, item in items.items() if isinstance(item, Unseen)}
        started = {key: item for key, item in items.items() if not isinstance(item, Unseen)}
        size = self.encoder.hardware.batch_size * (_TEXTS_FOR_A_PICTURE if self._reads_text else 1)
        for keys in chunked(unseen, size):
            self.load()
            batch = dict.fromkeys(keys, self._lanes.submit(self._encode, {key: unseen[key] for key in keys}))
            self._under_way |= batch
            started |= batch
        return started

    def finish(self, started: Mapping[bytes, Known]) -> dict[bytes, Features | RowError]:
        done = {
            key: item.result()[key] if isinstance(item, Future) else item for key, item in started.items()
        }
        for key in done:
            self._under_way.pop(key, None)
        return done

    def cancel(self) -> None:
        while self._under_way:
            self._under_way.popitem()[1].cancel()

    def load(self) -> None:
        if not self._is_loaded:
            with self._timer("load"):
                self.encoder.load()
            self._is_loaded = True

    def _encode(self, inputs: Mapping[bytes, Any]) -> dict[bytes, Features | RowError]:
        with self._timer("encode_texts" if self._reads_text else "encode_pictures"):
            encoded = dict(zip(inputs, self.runner.run(list(inputs.values())), strict=True))
        sound = {key: features for key, features in encoded.items() if not isinstance(features, RowError)}
        self._cache.put({self.encoder.cache_key + key: features for key, features in sound.items()})
        return encoded
