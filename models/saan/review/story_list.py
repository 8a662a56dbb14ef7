"""The largest or the fastest-growing stories, with what is known of each."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from more_itertools import map_reduce

from saan.bank.opening import open_bank
from saan.bank.verdicts import verdict_on_story
from saan.review.past_posts import PastPosts, latest_bank, scored_posts
from saan.review.scored_posts import ScoredPost

_DAY = timedelta(days=1)
# Growth is the last day's posts less the mean of so many days before it.
_DAYS_BEFORE = 7
_GROUPS_READ = 20
_WORDINGS_SHOWN = 3
_MATCHES_SHOWN = 5


def list_stories(
    past: PastPosts, count: int, *, days: float | None, growing: bool, bank: Path | None
) -> list[dict[str, Any]]:
    """`days` count back from the latest post."""
    if not (latest := _latest_time(past)):
        return []
    since = latest - timedelta(days) if days else None
    stories = {story["story"]: story for story in _ranked(past, latest, since, count, growing=growing)}
    columns = ["story", "repost_group", "id", "time", "reach", "part", "row"]
    posts = pa.concat_tables(past.tables(columns, stories)).sort_by("time")
    for row in posts.group_by("story").aggregate([("time", "min"), ("time", "max")]).to_pylist():
        stories[row["story"]] |= {
            "first_seen": row["time_min"].isoformat(),
            "last_seen": row["time_max"].isoformat(),
        }
    by_day = map_reduce(_by_day(_from(since, posts)), lambda day: day.pop("story"))
    samples = map_reduce(filter(None, scored_posts(_leaders(posts))), lambda post: post.story)
    decided = _decisions(stories, bank, samples.values())
    for name, story in stories.items():
        matches = _matches(samples.get(name, []))
        story |= {
            "by_day": by_day[name],
            "wordings": list(dict.fromkeys(filter(None, map(_words, samples.get(name, [])))))[
                :_WORDINGS_SHOWN
            ],
            "matches": matches,
            "verdict": decided.get(name) or (f"matches {matches[0]['label']}" if matches else "unchecked"),
        }
    return list(stories.values())


def _latest_time(past: PastPosts) -> datetime | None:
    """A post that is dated in the future would leave every other behind."""
    horizon = datetime.now(UTC) + _DAY
    latest = [
        pc.max(table["time"].filter(pc.less(table["time"], horizon))).as_py()
        for table in past.tables(["time"])
        if len(table)
    ]
    return max(filter(None, latest), default=horizon if latest else None)


def _from(since: datetime | None, table: pa.Table) -> pa.Table:
    return table.filter(pc.greater(table["time"], since)) if since else table


def _ranked(
    past: PastPosts, latest: datetime, since: datetime | None, count: int, *, growing: bool
) -> list[dict[str, Any]]:
    def weighed(table: pa.Table) -> pa.Table:
        is_last_day = pc.greater(table["time"], latest - _DAY)
        is_last_week = pc.greater(table["time"], latest - (1 + _DAYS_BEFORE) * _DAY)
        growth = pc.if_else(is_last_day, 1.0, pc.if_else(is_last_week, -1 / _DAYS_BEFORE, 0.0))
        posts = pc.greater(table["time"], since) if since else pc.is_valid(table["time"])
        return pa.table(
            {
                "story": table["story"],
                "posts": posts.cast(pa.int64()),
                "reach": pc.if_else(posts, table["reach"], None),
                "growth": growth,
            }
        )

    order = [
        *([("growth", "descending")] if growing else []),
        ("posts", "descending"),
        ("reach", "descending"),
        ("story", "ascending"),
    ]

    def best_of(tables: Iterable[pa.Table]) -> pa.Table:
        names = ["posts", "reach", "growth"]
        sums = (
            pa.concat_tables(map(weighed, tables))
            .group_by("story")
            .aggregate([(name, "sum") for name in names])
        )
        sums = sums.rename_columns({f"{name}_sum": name for name in names}).select(["story", *names])
        sums = sums.filter(pc.greater(sums["growth" if growing else "posts"], 1e-9))
        return sums.take(pc.select_k_unstable(sums, count, order)) if len(sums) else sums

    best = pa.concat_tables(map(best_of, past.shares(["story", "time", "reach"]))).sort_by(order)
    return [story | {"growth": round(story["growth"], 2)} for story in best.slice(0, count).to_pylist()]


def _by_day(posts: pa.Table) -> list[dict[str, Any]]:
    dated = posts.append_column("day", pc.strftime(posts["time"], "%Y-%m-%d"))
    sums = dated.group_by(["story", "day"]).aggregate([("row", "count"), ("reach", "sum")]).sort_by("day")
    return sums.rename_columns({"row_count": "posts", "reach_sum": "reach"}).to_pylist()


def _leaders(posts: pa.Table) -> list[dict[str, Any]]:
    """The latest post of each story's largest repost groups, since the bank knew most by then."""
    numbered = posts.append_column("place", [range(len(posts))])
    groups = numbered.group_by(["story", "repost_group"]).aggregate([("place", "count"), ("place", "max")])
    largest = groups.sort_by([("place_count", "descending"), ("place_max", "descending")])
    places = map_reduce(
        zip(largest["story"].to_pylist(), largest["place_max"].to_pylist(), strict=True),
        lambda pair: pair[0],
        lambda pair: pair[1],
    )
    return posts.take(
        pa.array((place for some in places.values() for place in some[:_GROUPS_READ]), pa.int64())
    ).to_pylist()


def _words(post: ScoredPost) -> str | None:
    return post.text or post.scores.picture_text


def _matches(posts: Sequence[ScoredPost]) -> list[dict[str, Any]]:
    """Each entry once: fakes first, and the strongest first."""
    found = (match for post in posts for match in post.scores.matches or ())
    best: dict[str, dict[str, Any]] = {}
    for match in sorted(found, key=lambda match: (match["label"], -match["score"])):
        best.setdefault(
            match["entry"], {name: match[name] for name in ("entry", "label", "kind", "score", "url")}
        )
    return list(best.values())[:_MATCHES_SHOWN]


def _decisions(
    stories: Iterable[str], bank: Path | None, samples: Iterable[Sequence[ScoredPost]]
) -> dict[str, str]:
    """From this bank, or else from that of the latest scan, if it is still there."""
    bank = bank or latest_bank(post.origin for posts in samples for post in posts)
    if not bank:
        return {}
    with open_bank(bank) as opened:
        entries = {story: opened.entries_of_story(story) for story in stories}
    return {story: f"decided {verdict_on_story(found).label}" for story, found in entries.items() if found}
