"""A shard of an index: a folder of arrays that is written once, and that any number of processes map."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

# Mapping a file costs more than a look-up in it, so arrays up to this size stay in memory.
_MOST_BYTES_KEPT = 2**20


@dataclass(frozen=True)
class Shard:
    folder: Path
    _kept: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __getitem__(self, name: str) -> np.ndarray:
        """A large one is mapped anew, so that the pages which were read leave memory when it does."""
        if name in self._kept:
            return self._kept[name]
        mapped = np.load(self.folder / f"{name}.npy", mmap_mode="r").view(np.ndarray)
        return mapped if mapped.nbytes > _MOST_BYTES_KEPT else self._kept.setdefault(name, mapped.copy())

    @cached_property
    def numbers(self) -> np.ndarray:
        """What each row stands for, ascending."""
        return self["numbers"]

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def is_whole(self) -> bool:
        try:
            return all(self[name].size >= 0 for name in ("numbers", *self["names"]))
        except (OSError, ValueError, EOFError):
            return False


def write_shard(folder: Path, numbers: np.ndarray, arrays: Mapping[str, np.ndarray]) -> Shard:
    """Each file appears whole, and the list of them last. Several processes may write the same shard."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as partial:
        for name, array in {**arrays, "numbers": numbers, "names": np.array(list(arrays), str)}.items():
            path = Path(partial, f"{name}.npy")
            write_blocks(path, array.shape, array.dtype, [array])
            path.replace(folder / path.name)
    return Shard(folder)


def write_blocks(path: Path, shape: tuple[int, ...], dtype: np.dtype, blocks: Iterable[np.ndarray]) -> None:
    """As `np.save` of the blocks joined, which would need them all at once, and give no errno."""
    with path.open("wb") as file:
        header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(block.tobytes() for block in blocks)
        file.flush()
        os.fsync(file.fileno())
