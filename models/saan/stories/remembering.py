"""Writing some of a run's posts as a segment of a history."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from more_itertools import chunked

from saan.index.matrix import Matrix, Selection, blocks_of
from saan.index.shards import write_blocks
from saan.outputs import replacing, write_whole
from saan.stories.history import ABOUT, POST_SCHEMA, POSTS, About
from saan.stories.night import Night

_POSTS_AT_ONCE = 2**15


def write_segment(
    folder: Path,
    about: About,
    night: Night,
    posts: np.ndarray,
    facts: Iterable[tuple[int, str | None, float | None]],
) -> None:
    """`facts` has the row, the id and the reach of each of these posts."""
    contents, stories = night.contents, night.stories
    wording_of, story_of = contents.wording_of[posts], stories.story_of[posts]
    wordings = np.unique(wording_of[wording_of >= 0])
    # The centre of a story of one wording is that wording, and is not stored again.
    is_plain = (night.wording_counts[story_of] == 1) & (wording_of >= 0)
    centre_of = np.where(is_plain, -1, stories.centre_of[story_of])
    centres = np.unique(centre_of[centre_of >= 0])
    wording_rows = np.where(wording_of >= 0, wordings.searchsorted(wording_of), -1)
    centre_rows = np.select(
        [is_plain, centre_of >= 0], [wording_rows, len(wordings) + centres.searchsorted(centre_of)], -1
    )
    shown = np.unique(contents.showing_pictures[np.isin(contents.showing_posts, posts)])
    starts, stops = (contents.showing_posts.searchsorted(posts, side) for side in ("left", "right"))

    _write_rows(folder / "vectors.npy", (contents.wordings, wordings), (stories.centres, centres))
    _write_rows(folder / "fingerprints.npy", (contents.fingerprints, shown))
    _write_rows(folder / "embeddings.npy", (contents.embeddings, shown))
    picture_rows = shown.searchsorted(contents.showing_pictures)
    with (
        replacing(folder / POSTS) as partial,
        partial.open("wb") as file,
        pq.ParquetWriter(file, POST_SCHEMA, compression="zstd") as writer,
    ):
        for batch in chunked(enumerate(facts), _POSTS_AT_ONCE):
            rows = [
                {
                    "row": row,
                    "id": post_id,
                    "story": night.story(posts[n]),
                    "repost_group": f"{night.groups[posts[n]]:016x}",
                    "time": round(1000 * night.times[posts[n]]),
                    "reach": reach,
                    "wording_key": contents.wording_keys[wording_of[n]] if wording_of[n] >= 0 else None,
                    "wording": wording_rows[n],
                    "centre": centre_rows[n],
                    "pictures": picture_rows[starts[n] : stops[n]].tolist(),
                }
                for n, (row, post_id, reach) in batch
            ]
            writer.write_table(pa.Table.from_pylist(rows, POST_SCHEMA))
    write_whole(folder / ABOUT, about.model_dump_json(indent=2) + "\n")


def _write_rows(path: Path, *sources: tuple[Matrix, np.ndarray]) -> None:
    shape = (sum(len(rows) for _, rows in sources), sources[0][0].width)
    blocks = (block for matrix, rows in sources for block in blocks_of(Selection(matrix, rows)))
    with replacing(path) as partial:
        write_blocks(partial, shape, np.dtype(np.int8), blocks)
