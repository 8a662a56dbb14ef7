"""The posts that first showed the old pictures of stories, read from the scored files that hold them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from more_itertools import map_reduce

from saan.errors import SaanError
from saan.review.findings import EarlierUse
from saan.review.scan import Scan
from saan.review.scored_posts import ScoredPost
from saan.review.stories import Story

_MOST_FOR_A_STORY = 3


def earlier_uses(stories: Sequence[Story]) -> list[list[EarlierUse]]:
    records = [_records(story) for story in stories]
    rows = map_reduce(
        (use for uses in records for use in uses), lambda use: use["part"], lambda use: use["row"]
    )
    posts = {part: _posts_at(part, wanted) for part, wanted in rows.items()}
    return [[_earlier_use(use, posts[use["part"]].get(use["row"])) for use in uses] for uses in records]


def _records(story: Story) -> list[dict[str, Any]]:
    users = {
        (use["part"], use["row"]): (use, post) for post in story.posts if (use := post.scores.earlier_use)
    }
    firsts = islice(users.values(), _MOST_FOR_A_STORY)
    return [use | {"part": _present_path(use["part"], post.origin.scored)} for use, post in firsts]


def _present_path(part: str | None, beside: Path) -> Path:
    """A folder of parts may have moved as a whole."""
    if part is None:
        return beside
    return Path(part) if Path(part).exists() else beside.with_name(Path(part).name)


def _posts_at(part: Path, rows: Collection[int]) -> dict[int, ScoredPost]:
    with suppress(SaanError):  # Old parts get deleted.
        scan = Scan(part)
        wanted = {origin: [row - origin.start for row in rows] for origin in scan.origins}
        return {post.origin.start + post.row: post for post in scan.at_rows(wanted)}
    return {}


def _earlier_use(record: dict[str, Any], post: ScoredPost | None) -> EarlierUse:
    """A later night may have written other posts to the same path."""
    if post and (post.id, post.story) == (record["id"], record["story"]):
        return EarlierUse(record["id"], record["time"], is_found=True, text=post.text)
    return EarlierUse(record["id"], record["time"], is_found=False, text=None)
