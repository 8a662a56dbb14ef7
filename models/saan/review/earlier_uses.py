"""The posts that first showed the old pictures of stories, read from the scored files that hold them."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from saan.reading.storage import escaped, unescaped
from saan.review.findings import EarlierUse
from saan.review.past_posts import scored_posts
from saan.review.scored_posts import ScoredPost
from saan.review.stories import Story

_MOST_FOR_A_STORY = 3


def earlier_uses(stories: Sequence[Story]) -> list[list[EarlierUse]]:
    records = [_records(story) for story in stories]
    posts = iter(scored_posts([use for uses in records for use in uses]))
    return [[_earlier_use(use, next(posts)) for use in uses] for uses in records]


def _records(story: Story) -> list[dict[str, Any]]:
    users = {
        (use["part"], use["row"]): (use, post) for post in story.posts if (use := post.scores.earlier_use)
    }
    firsts = islice(users.values(), _MOST_FOR_A_STORY)
    return [use | {"part": _present_path(use["part"], post.origin.scored)} for use, post in firsts]


def _present_path(part: str | None, beside: Path) -> str:
    """A folder of parts may have moved as a whole."""
    path = Path(unescaped(part)) if part else beside
    return escaped(str(path if path.exists() else beside.with_name(path.name)))


def _earlier_use(record: dict[str, Any], post: ScoredPost | None) -> EarlierUse:
    return EarlierUse(
        record["id"], record["time"], is_found=post is not None, text=post.text if post else None
    )
