"""What each run did with its stories, read column by column so that a million posts take seconds."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from more_itertools import map_reduce

from saan.review.scan import Scan
from saan.review.stats.missed import PassedOver

_COLUMNS = ("status", "review_reason", "review_priority", "audit_chance", "match_label", "claim_match_label")
_DOUBTS = pa.array(["fake", "misleading"])


@dataclass(frozen=True)
class Passing:
    """The stories that one run passed over."""

    stories: Counter[PassedOver]
    # Of those, the audits and the stories that were asked for, by name.
    audits: dict[str, PassedOver]
    named: dict[str, PassedOver]
    # False for files from before `audit_chance`.
    has_chances: bool


def queues_of(scan: Scan, named: Collection[str]) -> Iterator[tuple[str, pa.Table, Passing]]:
    """A run's table has `story`, `input` (in `scan.origins`), `posts`, `matched` and `is_queued`."""
    places = {origin: place for place, origin in enumerate(scan.origins)}
    wanted = pa.array(named, pa.string())
    for run, origins in map_reduce(scan.origins, lambda origin: origin.run).items():
        tables = [
            _facts(table, places[origin])
            for path in dict.fromkeys(origin.scored for origin in origins)
            for origin, table in scan.scores(path, _COLUMNS)
        ]
        if tables:
            posts = pa.concat_tables(tables)
            counts = {"posts": ("story", "count"), "matched": ("matched", "sum")}
            stories = _by(posts, ["story", "input"], **counts, is_queued=("is_queued", "any"))
            yield run, stories, _passing(posts, wanted)


def _facts(table: pa.Table, place: int) -> pa.Table:
    table = table.filter(pc.not_equal(table["status"], "skipped"))
    reason = table["review_reason"]
    matched = pc.or_(*(pc.is_in(table[name], _DOUBTS) for name in ("match_label", "claim_match_label")))
    return pa.table(
        {
            "story": table["story"],
            "input": pa.repeat(place, len(table)),
            "matched": matched,
            "is_queued": pc.is_valid(reason),
            "is_audit": pc.equal(reason, "audit").fill_null(False),
            "is_filler": pc.equal(reason, "next_likeliest").fill_null(False),
            "priority": table["review_priority"],
            "chance": table["audit_chance"],
        }
    )


def _passing(posts: pa.Table, named: pa.Array) -> Passing:
    stories = _by(
        posts,
        ["story"],
        posts=("story", "count"),
        open_posts=("chance", "count"),
        chance=("chance", "max"),
        priority=("priority", "max"),
        **{name: (name, "any") for name in ("is_queued", "is_audit", "is_filler")},
    )
    passed_over = _with_assumed_chances(stories)
    if has_chances := not len(passed_over):
        passed_over = stories.filter(pc.is_valid(stories["chance"]))
    sizes = _by(passed_over, ["open_posts", "chance"], count=("story", "count")).to_pylist()
    return Passing(
        Counter({PassedOver(size["open_posts"], size["chance"]): size["count"] for size in sizes}),
        _by_name(passed_over.filter(passed_over["is_audit"])),
        _by_name(passed_over.filter(pc.is_in(passed_over["story"], named))),
        has_chances,
    )


def _with_assumed_chances(stories: pa.Table) -> pa.Table:
    """The stories passed over, if some have no recorded chance. Older runs gave the same to each."""
    # Such a run also gave a place by priority to an audit that was among the next likeliest.
    lowest_place = pc.min(stories["priority"].filter(stories["is_filler"])).as_py() or float("inf")
    is_drawn = pc.field("is_audit") & (pc.field("priority") < lowest_place)
    passed_over = stories.filter((is_drawn | ~pc.field("is_queued")) & (pc.field("priority") > 0))
    if not passed_over["chance"].null_count:
        return passed_over.slice(0, 0)
    chance = pc.mean(passed_over["is_audit"]).as_py()
    return (
        passed_over.drop_columns(["chance", "open_posts"])
        .append_column("chance", pa.repeat(chance, len(passed_over)))
        .append_column("open_posts", passed_over["posts"])
    )


def _by(table: pa.Table, keys: list[str], **sums: tuple[str, str]) -> pa.Table:
    names = {"_".join(of): name for name, of in sums.items()}
    return table.group_by(keys).aggregate(list(sums.values())).rename_columns(names)


def _by_name(stories: pa.Table) -> dict[str, PassedOver]:
    return {row["story"]: PassedOver(row["open_posts"], row["chance"]) for row in stories.to_pylist()}
