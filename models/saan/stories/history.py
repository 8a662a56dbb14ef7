"""What is remembered of past nights: numbers that were derived from each scored file, and no text or picture.

A history is a folder of segments. A segment is written once, appears whole, and stands for one run's
rows of one scored file.
"""

import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from saan.config import Backbone
from saan.errors import SaanError
from saan.index.shards import Shard
from saan.reading.storage import escaped, unescaped

FORMAT_VERSION = 1
# Where an output folder keeps its own.
FOLDER = "_history"
ABOUT, POSTS = "about.json", "posts.parquet"
POST_SCHEMA = pa.schema(
    {
        # In the scored file, from 0.
        "row": pa.int64(),
        "id": pa.string(),
        "story": pa.string(),
        "repost_group": pa.string(),
        "time": pa.timestamp("ms", "UTC"),
        "reach": pa.float64(),
        "wording_key": pa.uint64(),
        # Rows of the segment's `vectors`: the post's wording, and the mean of its story's. -1 for none.
        "wording": pa.int64(),
        "centre": pa.int64(),
        # Rows of its `fingerprints` and `embeddings`.
        "pictures": pa.list_(pa.int64()),
    }
)


class About(BaseModel):
    format_version: int = FORMAT_VERSION
    run: str
    started: datetime
    # From the history's folder, so that both can move together. None if the rows went to a pipe.
    part: str | None
    # The same for rows of the same inputs. None for rows that were tried again, which replace nothing.
    inputs: str | None
    # The picture tower that gave `embeddings`.
    clip: Backbone | None


@dataclass(frozen=True)
class Segment:
    folder: Path

    @cached_property
    def about(self) -> About:
        try:
            about = About.model_validate_json((self.folder / ABOUT).read_bytes())
        except ValidationError as error:
            raise self._damaged(error.errors()[0]["msg"]) from error
        if about.format_version > FORMAT_VERSION:
            raise SaanError(f"The history {self.folder.parent} is from a later saan. Upgrade saan.")
        return about

    @cached_property
    def part(self) -> Path | None:
        return (
            None if self.about.part is None else (self.folder.parent / unescaped(self.about.part)).resolve()
        )

    @property
    def is_orphan(self) -> bool:
        return self.part is not None and not self.part.exists()

    def array(self, name: str) -> np.ndarray:
        try:
            return Shard(self.folder)[name]
        except (OSError, ValueError, EOFError) as error:
            raise self._damaged(error) from error

    def posts(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """`part` may be among the columns."""
        part = pa.scalar(self.part and escaped(str(self.part)), pa.string()) if "part" in columns else None
        try:
            with (self.folder / POSTS).open("rb") as source, pq.ParquetFile(source) as file:
                for batch in file.iter_batches(columns=[name for name in columns if name != "part"]):
                    table = pa.table(batch)
                    if part is not None:
                        table = table.append_column("part", pa.repeat(part, len(table)))
                    yield table.select(columns)
        except (OSError, pa.ArrowException) as error:
            raise self._damaged(error) from error

    def _damaged(self, problem: object) -> SaanError:
        return SaanError(
            f"{self.folder} is damaged ({problem}). Delete it; the rest of the history is intact."
        )


@dataclass(frozen=True)
class History:
    folder: Path

    def segments(self) -> list[Segment]:
        """The oldest first, without those whose scored file is gone."""
        return [segment for segment in self._all() if not segment.is_orphan]

    def posts(self, columns: Sequence[str], stories: Collection[str] | None = None) -> Iterator[pa.Table]:
        """Columns of POST_SCHEMA, and `part`: the path of the scored file."""
        for segment in self.segments():
            for table in segment.posts(columns if stories is None else list({*columns, "story"})):
                yield of_stories(table, stories).select(columns)

    def forget(self, days: float) -> None:
        for segment in self._all():
            if segment.is_orphan or datetime.now(UTC) - segment.about.started > timedelta(days):
                delete(segment.folder)
        for left_by_a_kill in self.folder.glob(".[0-9a-f]*/"):
            if time.time() - left_by_a_kill.stat().st_mtime > timedelta(days).total_seconds():
                shutil.rmtree(left_by_a_kill)

    def _all(self) -> list[Segment]:
        return [Segment(about.parent) for about in sorted(self.folder.glob(f"[!.]*/{ABOUT}"))]


def of_stories(posts: pa.Table, stories: Collection[str] | None) -> pa.Table:
    """None stands for all."""
    return (
        posts if stories is None else posts.filter(pc.is_in(posts["story"], pa.array(stories, pa.string())))
    )


def delete(segment: Path) -> None:
    """It leaves the history in one step."""
    hidden = segment.with_name(f".{segment.name}")
    if segment.exists():
        segment.replace(hidden)
    shutil.rmtree(hidden, ignore_errors=True)
