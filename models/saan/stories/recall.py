"""What a history knows of tonight's stories and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from more_itertools import constrained_batches

from saan.config import Backbone
from saan.index.neighbours import neighbours
from saan.stories import pictures
from saan.stories.clustering import Stories
from saan.stories.contents import Contents
from saan.stories.history import Segment
from saan.stories.wordings import ONE_CLAIM, similarity

# So many past rows are searched together, in memory.
_ROWS_AT_ONCE = 2**16
# A picture in more stories than this is a logo or a stock picture.
MOST_STORIES_OF_A_PICTURE = 3


class Use(NamedTuple):
    """A picture in one story: the first post that showed it there, and when the last did."""

    story: str
    first: float
    last: float
    id: str | None
    part: str | None
    row: int | None
    # The story's mean wording, if it has words.
    centre: bytes | None


class Continuation(NamedTuple):
    score: float
    story: str
    centre: bytes


@dataclass
class Recalled:
    # By the number of tonight's story, the past one that pushed its claim.
    by_words: dict[int, Continuation] = field(default_factory=dict)
    # By the label of tonight's picture, and then by story.
    uses: dict[int, dict[str, Use]] = field(default_factory=dict)

    def add_use(self, image: int, use: Use) -> None:
        uses = self.uses.setdefault(image, {})
        if known := uses.get(use.story):
            uses[use.story] = min(known, use, key=lambda use: use.first)._replace(
                last=max(known.last, use.last)
            )
        elif len(uses) <= MOST_STORIES_OF_A_PICTURE:
            uses[use.story] = use


def recall(
    segments: Sequence[Segment], contents: Contents, stories: Stories, clip: Backbone | None
) -> Recalled:
    recalled, story_of_centre = Recalled(), np.flatnonzero(stories.centre_of >= 0)
    for past in _gathered(_centre_slices(segments)):
        centres = past.array("vectors")
        for pairs in neighbours(stories.centres, centres, similarity, ONE_CLAIM):
            for story, row, score in zip(
                story_of_centre[pairs.queries].tolist(), pairs.keys, pairs.scores, strict=True
            ):
                found = Continuation(float(score), str(past.stories[row]), centres[row].tobytes())
                recalled.by_words[story] = max(recalled.by_words.get(story, found), found)
    if len(contents.fingerprints):
        for segment, images_of in _pictures_seen_before(segments, contents, clip).items():
            for picture, use in _uses(segment, images_of):
                for image in images_of[picture]:
                    recalled.add_use(image, use)
    return recalled


class _Slice(NamedTuple):
    segment: Segment
    rows: np.ndarray
    stories: np.ndarray


class _Past:
    """Rows of several segments as one array."""

    def __init__(self, slices: Sequence[_Slice]) -> None:
        self._slices = slices
        self.stories = np.concatenate([piece.stories for piece in slices])
        self.rows = np.concatenate([piece.rows for piece in slices])
        self.segments = [piece.segment for piece in slices for _ in piece.rows]

    def array(self, name: str) -> np.ndarray:
        return np.concatenate([piece.segment.array(name)[piece.rows] for piece in self._slices])


def _gathered(slices: Iterator[_Slice]) -> Iterator[_Past]:
    filled = (piece for piece in slices if len(piece.rows))
    return map(
        _Past, constrained_batches(filled, _ROWS_AT_ONCE, get_len=lambda piece: len(piece.rows), strict=False)
    )


def _centre_slices(segments: Sequence[Segment]) -> Iterator[_Slice]:
    for segment in segments:
        for table in segment.posts(["centre", "story"]):
            rows, firsts = np.unique(table["centre"].to_numpy(), return_index=True)
            yield _Slice(segment, rows[rows >= 0], table["story"].to_numpy()[firsts[rows >= 0]])


def _picture_slices(segments: Sequence[Segment]) -> Iterator[_Slice]:
    for segment in segments:
        rows = np.arange(len(segment.array("fingerprints")))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            yield _Slice(segment, rows[start : start + _ROWS_AT_ONCE], np.empty(0))


def _pictures_seen_before(
    segments: Sequence[Segment], contents: Contents, clip: Backbone | None
) -> dict[Segment, dict[int, set[int]]]:
    """By segment and past picture, the labels of tonight's pictures that are that one."""
    comparable = [segment for segment in segments if clip and segment.about.clip == clip]
    searches = [
        (segments, "fingerprints", contents.fingerprints, pictures.copy_pairs),
        (comparable, "embeddings", contents.embeddings, pictures.photo_pairs),
    ]
    found: dict[Segment, dict[int, set[int]]] = {}
    for searched, name, tonight, pairs_of in searches:
        for past in _gathered(_picture_slices(searched)):
            # The past asks, so that each of a picture's many past copies is found.
            for pairs in pairs_of(past.array(name), tonight):
                for place, image in zip(pairs.queries, contents.image_of[pairs.keys].tolist(), strict=True):
                    found.setdefault(past.segments[place], {}).setdefault(int(past.rows[place]), set()).add(
                        image
                    )
    return found


def _uses(segment: Segment, wanted: dict[int, Any]) -> Iterator[tuple[int, Use]]:
    for table in segment.posts(["pictures", "story", "time", "id", "part", "row", "centre"]):
        shown = pc.list_flatten(table["pictures"])
        is_wanted = pc.is_in(shown, pa.array(wanted, pa.int64()))
        posts = table.drop("pictures").take(pc.list_parent_indices(table["pictures"]).filter(is_wanted))
        vectors = segment.array("vectors")
        for picture, post in zip(shown.filter(is_wanted).to_pylist(), posts.to_pylist(), strict=True):
            centre, time = (
                vectors[post["centre"]].tobytes() if post["centre"] >= 0 else None,
                post["time"].timestamp(),
            )
            yield picture, Use(post["story"], time, time, post["id"], post["part"], post["row"], centre)
