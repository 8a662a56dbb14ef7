"""Features remembered by content: in memory for this run, and on disk for later ones."""

import threading
from collections.abc import Iterable, Mapping

import cachetools
import torch

from saan.encoders.disk_cache import DiskCache
from saan.encoders.features import Features
from saan.encoders.workers import Workers
from saan.locations import embeddings_dir, is_on_network

_MEMORY_BYTES = 64 * 2**20
_TENSOR_OVERHEAD = 512


class FeatureCache:
    """A key names an encoder and its input. Any thread may call it."""

    def __init__(self, disk_gib: float, workers: Workers) -> None:
        self._memory = cachetools.LRUCache[bytes, Features](_MEMORY_BYTES, getsizeof=_size)
        self._lock, self._workers = threading.Lock(), workers
        folder = embeddings_dir()
        # The cache's SQLite shares memory between processes, which machines cannot do.
        self._disk = DiskCache(folder, disk_gib) if disk_gib and not is_on_network(folder) else None

    def get(self, keys: Iterable[bytes]) -> dict[bytes, Features]:
        """Those that it has."""
        with self._lock:
            in_memory = {key: self._memory.get(key) for key in keys}
        found = {key: features for key, features in in_memory.items() if features}
        if self._disk is None:
            return found
        stored = self._workers.run(self._disk.read, [key for key in in_memory if key not in found])
        from_disk = {
            key: {name: torch.from_numpy(values) for name, values in arrays.items()}
            for key, arrays in stored.items()
        }
        self._remember(from_disk)
        return found | from_disk

    def put(self, entries: Mapping[bytes, Features]) -> None:
        self._remember(entries)
        if self._disk is not None:
            items = [
                (key, {name: values.numpy() for name, values in features.items()})
                for key, features in entries.items()
            ]
            self._workers.run(self._disk.write, items)

    def _remember(self, entries: Mapping[bytes, Features]) -> None:
        with self._lock:
            self._memory.update(entries)


def _size(features: Features) -> int:
    return sum(values.nbytes + _TENSOR_OVERHEAD for values in features.values())
