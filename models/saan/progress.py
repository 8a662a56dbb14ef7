"""Progress bars and stage timers."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


def progress_bar(description: str, total: int | None, unit: str, *, show: bool) -> tqdm:
    """A bar that appears only on a terminal."""
    return tqdm(desc=description, total=total, unit=f" {unit}", disable=None if show else True, leave=False)


class StageTimer:
    """Seconds spent in each stage. Stages overlap, so they may add up to more than the wall time."""

    def __init__(self) -> None:
        self._seconds: Counter[str] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            with self._lock:
                self._seconds.update({stage: time.perf_counter() - start})

    def seconds(self) -> dict[str, float]:
        return {stage: round(seconds, 3) for stage, seconds in self._seconds.items()}
