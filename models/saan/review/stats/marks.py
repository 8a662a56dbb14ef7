"""The decision that stands on each post, in as little memory as the figures need."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from saan.review.work_done import decisions_at


class Mark(NamedTuple):
    # The first three are those of `Decision.precedence`, so the highest mark stands.
    is_seen: bool
    time: datetime
    severity: int
    label: str
    # When the post was first marked, whatever changed later.
    first_time: datetime
    story: str
    group: str
    is_alone: bool
    is_apart: bool


def marks_at(locations: Sequence[Path]) -> dict[tuple, Mark]:
    """By `Decision.post`, without those that were withdrawn."""
    marks: dict[tuple, Mark] = {}
    for decision in decisions_at(locations):
        if decision.is_only_a_note:
            continue
        group = decision.repost_group or ""
        mark = Mark._make(
            (
                *decision.precedence,
                decision.label or "",
                decision.time,
                decision.story or group,
                group,
                decision.marked_alone,
                decision.marked_apart,
            )
        )
        other = marks.get(decision.post, mark)
        marks[decision.post] = max(mark, other)._replace(first_time=min(mark.time, other.first_time))
    return {post: mark for post, mark in marks.items() if mark.label}
