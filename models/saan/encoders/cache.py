"""Features remembered by content: in memory for this run, and on disk for later ones."""

import shutil
import sqlite3
import threading
import zlib
from contextlib import suppress

import cachetools
import diskcache
import safetensors.torch

from saan.encoders.features import Features
from saan.locations import embeddings_dir, is_on_network

_MEMORY_BYTES = 96 * 2**20
_TENSOR_OVERHEAD = 512


class FeatureCache:
    """A key names an encoder and its input. Disk trouble is only a miss."""

    def __init__(self, disk_gib: float) -> None:
        self._memory = cachetools.LRUCache[bytes, Features](_MEMORY_BYTES, getsizeof=_size)
        self._lock = threading.Lock()
        self._disk = _open_disk(disk_gib) if disk_gib else None

    def get(self, key: bytes) -> Features | None:
        with self._lock:
            features = self._memory.get(key)
        if features is None and (features := self._read(key)):
            self._keep_in_memory(key, features)
        return features

    def put(self, key: bytes, features: Features) -> None:
        self._keep_in_memory(key, features)
        if (disk := self._disk) is not None:
            payload = safetensors.torch.save(dict(features))
            try:
                disk.set(key, _checksum(key, payload) + payload)
            except Exception as error:
                self._give_up(error)

    def _keep_in_memory(self, key: bytes, features: Features) -> None:
        if _size(features) <= _MEMORY_BYTES:  # A long video's frames may not fit.
            with self._lock:
                self._memory[key] = features

    def _read(self, key: bytes) -> Features | None:
        if (disk := self._disk) is None:
            return None
        try:
            entry = disk.get(key, b"")
        except Exception as error:
            self._give_up(error)
            return None
        if not isinstance(entry, bytes) or entry[:4] != _checksum(key, entry[4:]):
            return None
        return safetensors.torch.load(entry[4:])

    def _give_up(self, error: Exception) -> None:
        self._disk = None
        _discard_if_damaged(error)


class _BytesOnly(diskcache.Disk):
    def fetch(self, mode: int, filename: str, value: bytes, read: bool) -> bytes:
        """Never unpickles, whatever the database says."""
        return b"" if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, filename, value, read)


def _size(features: Features) -> int:
    return sum(values.nbytes + _TENSOR_OVERHEAD for values in features.values())


def _checksum(key: bytes, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(key)).to_bytes(4)


def _open_disk(gib: float) -> diskcache.Cache | None:
    folder = embeddings_dir()
    try:
        # The cache's SQLite shares memory between processes, which machines cannot do.
        if is_on_network(folder):
            return None
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        folder.chmod(0o700)
        cache = diskcache.Cache(folder, timeout=5, disk=_BytesOnly, eviction_policy="least-recently-used")
        # The cache must not take the space that the output needs.
        cache.reset(
            "size_limit", min(int(gib * 2**30), (shutil.disk_usage(folder).free + cache.volume()) // 4)
        )
        cache.cull()
    except Exception as error:
        _discard_if_damaged(error)
        return None
    return cache


def _discard_if_damaged(error: Exception) -> None:
    # A busy, full or read-only database raises a subclass, and is sound.
    if type(error) is sqlite3.DatabaseError:
        with suppress(OSError):
            shutil.rmtree(embeddings_dir())
