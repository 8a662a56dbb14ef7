"""Arrays kept on disk between runs. Workers use this, so it imports no torch."""

import shutil
import sqlite3
import threading
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import diskcache
import numpy as np
import safetensors.numpy
from more_itertools import chunked

Arrays = Mapping[str, np.ndarray]

# Other runs wait while a transaction lasts.
_ENTRIES_IN_A_TRANSACTION = 64


class DiskCache:
    """Any thread may call it. Disk trouble is only a miss."""

    def __init__(self, folder: Path, gib: float) -> None:
        self._folder, self._gib = folder, gib
        # A thread that waited in SQLite instead would sleep for milliseconds.
        self._transacting = threading.Lock()
        self._entries: diskcache.Cache | None = None
        try:
            self._entries = _open(folder, gib)
        except Exception as error:
            self._give_up(error)

    def __reduce__(self) -> tuple[object, ...]:
        return _opened_once, (self._folder, self._gib)

    def read(self, keys: Sequence[bytes]) -> dict[bytes, Arrays]:
        """Those that it has."""
        if (entries := self._entries) is None:
            return {}
        found: dict[bytes, bytes] = {}
        try:
            # `get` notes the time of use, and so takes the write lock even for a miss.
            for some in chunked([key for key in keys if key in entries], _ENTRIES_IN_A_TRANSACTION):
                with self._transacting, entries.transact():
                    found |= {key: entries.get(key) for key in some}
        except Exception as error:
            self._give_up(error)
        payloads = {key: entry[4:] for key, entry in found.items() if _is_whole(key, entry)}
        return {key: safetensors.numpy.load(payload) for key, payload in payloads.items()}

    def write(self, items: Sequence[tuple[bytes, Arrays]]) -> None:
        if (entries := self._entries) is None:
            return
        for some in chunked(items, _ENTRIES_IN_A_TRANSACTION):
            payloads = {key: safetensors.numpy.save(dict(arrays)) for key, arrays in some}
            try:
                with self._transacting, entries.transact():
                    for key, payload in payloads.items():
                        entries.set(key, _checksum(key, payload) + payload)
            except Exception as error:
                self._give_up(error)
                return

    def _give_up(self, error: Exception) -> None:
        self._entries = None
        # A busy, full or read-only database raises a subclass, and is sound.
        if type(error) is sqlite3.DatabaseError:
            with suppress(OSError):
                shutil.rmtree(self._folder)


@cache
def _opened_once(folder: Path, gib: float) -> DiskCache:
    return DiskCache(folder, gib)


class _BytesOnly(diskcache.Disk):
    def fetch(self, mode: int, filename: str, value: bytes, read: bool) -> bytes:
        """Never unpickles, whatever the database says."""
        return b"" if mode == diskcache.core.MODE_PICKLE else super().fetch(mode, filename, value, read)


def _checksum(key: bytes, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(key)).to_bytes(4)


def _is_whole(key: bytes, entry: object) -> bool:
    return isinstance(entry, bytes) and entry[:4] == _checksum(key, entry[4:])


def _open(folder: Path, gib: float) -> diskcache.Cache:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder.chmod(0o700)
    entries = diskcache.Cache(folder, timeout=5, disk=_BytesOnly, eviction_policy="least-recently-used")
    # The cache must not take the space that the output needs.
    quarter_of_disk = (shutil.disk_usage(folder).free + entries.volume()) // 4
    entries.reset("size_limit", min(int(gib * 2**30), quarter_of_disk))
    entries.cull()
    return entries
