"""The posts of past nights, as a history has them and as their scored files do."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from more_itertools import chunked, map_reduce

from saan.errors import SaanError
from saan.reading.files import SCORED_SUFFIX
from saan.reading.storage import escaped, unescaped
from saan.review.scan import Scan
from saan.review.scored_posts import Origin, ScoredPost
from saan.stories.history import POST_SCHEMA, History, of_stories

_POSTS_IN_A_SHARE = 500_000
# Spreads hexadecimal digits evenly over any number of shares.
_PRIME = 65_521
_SCHEMA = pa.schema(
    [*map(POST_SCHEMA.field, ("story", "repost_group", "id", "time", "reach", "row")), ("part", pa.string())]
)


def history_of(scored: Path) -> History | None:
    """`scored` is an output folder, a scored file, or a history itself."""
    if scored.is_dir() and not any(scored.glob(f"*{SCORED_SUFFIX}")) and History(scored).segments():
        return History(scored)
    latest_first = sorted(Scan(scored).origins, key=lambda origin: origin.provenance.run or "", reverse=True)
    return next(
        (History(origin.history) for origin in latest_first if origin.history and origin.history.is_dir()),
        None,
    )


def required_history(scored: Path) -> History:
    if not (found := history_of(scored)):
        raise SaanError(f"{scored} has no history. Score into a folder, or with --history DIR.")
    return found


class PastPosts:
    """From the history if there is one, and else from the scored files alone."""

    def __init__(self, scored: Path) -> None:
        self._history = history_of(scored)
        self._tables = [] if self._history else list(_tables_of(Scan(scored)))

    def tables(self, columns: Sequence[str], stories: Collection[str] | None = None) -> Iterator[pa.Table]:
        if self._history:
            return self._history.posts(columns, stories)
        return (of_stories(table, stories).select(columns) for table in self._tables)

    def shares(self, columns: Sequence[str]) -> Iterator[Iterator[pa.Table]]:
        """The posts in shares that fit into memory. A story is in one share, by the end of its name."""
        count = ceil(sum(map(len, self.tables(["time"]))) / _POSTS_IN_A_SHARE)
        for share in range(count):
            yield (
                table.filter(_last_bytes(table["story"]) % count == share) for table in self.tables(columns)
            )


def _last_bytes(names: pa.ChunkedArray) -> np.ndarray:
    """The last four of each name, as a number."""
    ends = pc.utf8_lpad(pc.utf8_slice_codeunits(names, -4), 4).cast(pa.binary(4)).combine_chunks()
    return np.frombuffer(ends.buffers()[1] or b"", np.uint32, len(ends)) % _PRIME


def latest_bank(origins: Iterable[Origin]) -> Path | None:
    """That of the latest run that had one, if it is still there."""
    banks = [
        (origin.provenance.run or "", origin.provenance.bank) for origin in origins if origin.provenance.bank
    ]
    return Path(max(banks)[1]) if banks and Path(max(banks)[1]).is_dir() else None


def scored_posts(remembered: Sequence[Mapping[str, Any]]) -> list[ScoredPost | None]:
    """None for one whose file is gone, or holds a later night's posts."""
    rows = map_reduce(remembered, lambda post: post["part"], lambda post: post["row"])
    by_part = {part: _posts_at(part, wanted) for part, wanted in rows.items()}
    found = ((post, by_part[post["part"]].get(post["row"])) for post in remembered)
    return [
        scored if scored and (scored.id, scored.story) == (post["id"], post["story"]) else None
        for post, scored in found
    ]


def _posts_at(part: str | None, rows: Collection[int]) -> dict[int, ScoredPost]:
    with suppress(SaanError):  # Old parts get deleted.
        if part:
            scan = Scan(Path(unescaped(part)))
            wanted = {origin: [row - origin.start for row in rows] for origin in scan.origins}
            return {post.origin.start + post.row: post for post in scan.at_rows(wanted)}
    return {}


def _tables_of(scan: Scan) -> Iterator[pa.Table]:
    written = {path: datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in scan.files}
    for posts in chunked(scan.all_posts(), 8192):
        rows = [
            {
                "story": post.story,
                "repost_group": post.scores.repost_group,
                "id": post.id,
                "time": post.time or written[post.origin.scored],
                "reach": post.reach,
                "row": post.origin.start + post.row,
                "part": escaped(str(post.origin.scored)),
            }
            for post in posts
        ]
        yield pa.Table.from_pylist(rows, _SCHEMA)
