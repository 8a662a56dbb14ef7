"""How large each story is, and how it grew from day to day."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
from more_itertools import map_reduce

from saan.errors import SaanError
from saan.review.stories import Story
from saan.stories.history import History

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


def growth_of(stories: Sequence[Story], notes: list[str]) -> dict[str, Growth]:
    """Over all the nights that a story's history remembers, or else over its posts in the scan."""
    growths = {story.name: Growth() for story in stories}
    for story in stories:
        for post in story.posts:
            growths[story.name].add(post.time and post.time.date(), 1, post.reach)
    by_history = map_reduce(stories, lambda story: story.lead.origin.history, lambda story: story.name)
    for folder, names in by_history.items():
        try:
            remembered = _remembered(History(folder), names) if folder else {}
        except SaanError as error:
            notes.append(f"Other nights are not counted. {error}")
            continue
        for name, growth in remembered.items():
            # A history forgets old nights, whose parts may still be in the scan.
            growths[name] = max(growth, growths[name], key=lambda either: either.posts_by_day.total())
    return growths


def _remembered(history: History, names: Collection[str]) -> dict[str, Growth]:
    growths = defaultdict[str, Growth](Growth)
    for posts in history.posts(["story", "time", "reach"], stories=names):
        dated = posts.append_column("day", posts["time"].cast(pa.date32()))
        for row in (
            dated.group_by(["story", "day"]).aggregate([([], "count_all"), ("reach", "sum")]).to_pylist()
        ):
            growths[row["story"]].add(row["day"], row["count_all"], row["reach_sum"])
    return growths
