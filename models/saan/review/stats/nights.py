"""Which night each input belongs to, and a night's counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from statistics import median_low

import numpy as np
from more_itertools import map_reduce

from saan.reading.files import SCORED_SUFFIX
from saan.reading.storage import escaped
from saan.review.scan import Scan
from saan.review.scored_posts import Origin

_POSTS_DATED = 25


@dataclass
class Counts:
    posts: int = 0
    # Those that match a fake or a misleading entry of the bank.
    matched_posts: int = 0
    stories: int = 0
    queued: int = 0
    # Queued stories that nobody has marked.
    waiting: int = 0
    reviews: int = 0
    # Each on the night of the first review that found it.
    fake_stories: int = 0
    fake_posts: int = 0
    # None if the posts have no reach.
    fake_reach: float | None = None


def nights_of(scan: Scan) -> dict[Origin, str]:
    """The day of most of an input's posts. Without times, each run is a night, named by its start."""
    spread = {
        origin: np.linspace(0, origin.source.rows - 1, _POSTS_DATED, dtype=int).tolist()
        for origin in scan.origins
    }
    dated = (post for post in scan.at_rows(spread) if post.time)
    days = map_reduce(dated, lambda post: post.origin, lambda post: f"{post.time:%Y-%m-%d}", median_low)
    starts = _run_names([origin for origin in scan.origins if origin not in days])
    return {origin: days.get(origin) or starts[origin.run] for origin in scan.origins}


def _run_names(origins: Sequence[Origin]) -> dict[str, str]:
    """As short as tells them apart. A file that does not name its run goes by its own time and name."""
    starts = {run: datetime.fromisoformat(run) for origin in origins if (run := origin.provenance.run)}
    for precision in (len("2000-01-01"), len("2000-01-01 00:00"), None):
        names = {run: f"{start:%Y-%m-%d %H:%M:%S}"[:precision] for run, start in starts.items()}
        if len(set(names.values())) == len(names):
            break
    return {origin.run: names.get(origin.run) or _file_name(origin.scored) for origin in origins}


def _file_name(path: Path) -> str:
    written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return f"{written:%Y-%m-%d} {escaped(path.name).removesuffix(SCORED_SUFFIX)}"
