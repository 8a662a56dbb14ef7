"""How large each story is, and how it grew from day to day."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from saan.review.stories import Story

_DAYS_SHOWN = 14


@dataclass
class Growth:
    # Under None, those without a time.
    posts_by_day: Counter[date | None] = field(default_factory=Counter)
    reach: float = 0

    def add(self, day: date | None, posts: int, reach: float | None) -> None:
        self.posts_by_day[day] += posts
        self.reach += reach or 0

    def for_page(self) -> dict[str, Any]:
        """`days` are the last ones up to its latest post, each with its number of posts."""
        dated = sorted(filter(None, self.posts_by_day))
        count = min((dated[-1] - dated[0]).days + 1, _DAYS_SHOWN) if dated else 0
        days = [dated[-1] - timedelta(back) for back in reversed(range(count))]
        return {
            "posts": self.posts_by_day.total(),
            "reach": round(self.reach),
            "since": dated[0].isoformat() if dated else None,
            "days": [(day.isoformat(), self.posts_by_day[day]) for day in days],
        }


def growth_of(stories: Sequence[Story]) -> dict[str, Growth]:
    growths = {story.name: Growth() for story in stories}
    for story in stories:
        for post in story.posts:
            growths[story.name].add(post.time and post.time.date(), 1, post.reach)
    return growths
