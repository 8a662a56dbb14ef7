"""The one rule by which entries that disagree are settled. docs/bank.md states it.

It goes by labels, origins and dates, and never by the order in which different posts were added.
"""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import NamedTuple

from saan.bank.entries import LONG_AGO, Entry

# The share of a match's score that counts as evidence of a fake. Scores start at 0.5.
_WEIGHTS = {"fake": 1.0, "misleading": 0.49}
# Of two verdicts given at one moment, the higher stands.
_SEVERITY = {"real": 0, "misleading": 1, "fake": 2, None: 3}
# Within one review, a hoax marked fake is no news against its debunking, marked real a minute before.
_ONE_SITTING = timedelta(hours=12)


class Match(NamedTuple):
    """Less `entry`, its fields are those of a record in the `matches` column."""

    kind: str
    entry: Entry
    score: float
    part: str
    picture: int | None = None
    seconds: float | None = None
    # The hash of the entry's picture or frame that matched.
    entry_picture: str | None = None

    @property
    def strength(self) -> float:
        return self.score * _WEIGHTS.get(self.entry.label or "", 0)


class Verdict(NamedTuple):
    # The one that counts most comes first.
    matches: list[Match]
    # The team has found this very post real.
    cleared: bool = False
    # It shows a real picture, under words or with edits that nobody has checked.
    reuses_picture: bool = False
    # A reviewer found it real, and newer evidence says fake.
    is_reopened: bool = False


def supersedes(new: Entry, old: Entry) -> bool:
    """Whether a verdict on a post takes the place of the one that the bank has on that same post."""
    if new.origin == "row" and not new.date:
        return True  # The team's own correction.
    if new.origin == old.origin == "published" and old.label:
        return not (
            new.date and old.date and new.date < old.date
        )  # Publishers change ratings, and not dates.
    if old.label is None and not new.date:
        return False
    return (new.time, _SEVERITY[new.label]) > (old.time, _SEVERITY[old.label])


def decide(
    matches: Sequence[Match], is_repeated: Callable[[Entry], bool], are_same: Callable[[Entry, Entry], bool]
) -> Verdict:
    """`is_repeated`: the post is an exact repeat of an entry. `are_same`: one entry is so of another."""
    standing = sorted(_without_reversed(matches, are_same), key=_precedence, reverse=True)
    doubts = [match for match in standing if match.strength]
    repeated = [match for match in standing if not match.strength and is_repeated(match.entry)]
    clearing = [
        match
        for match in repeated
        if match.entry.origin != "published" and not any(_overrules(doubt, match.entry) for doubt in doubts)
    ]
    if clearing:
        return Verdict([*clearing, *(match for match in standing if match not in clearing)], cleared=True)
    has_real_picture = any(match.part == "picture" and not match.strength for match in standing)
    is_reopened = any(match.entry.origin == "decision" for match in repeated)
    return Verdict(standing, reuses_picture=has_real_picture and not repeated, is_reopened=is_reopened)


def verdict_on_story(decisions: Sequence[Entry]) -> Entry:
    """Of the latest review's decisions, a fake one: some wordings of a hoax may be marked real."""
    end = max(entry.time for entry in decisions)
    latest = (entry for entry in decisions if end - entry.time < _ONE_SITTING)
    return max(latest, key=lambda entry: (_SEVERITY[entry.label], entry.time, entry.id))


def _without_reversed(matches: Sequence[Match], are_same: Callable[[Entry, Entry], bool]) -> list[Match]:
    """Of the team's dated verdicts on the same content, the latest counts."""
    dated = {match.entry for match in matches if match.entry.date and match.entry.origin != "published"}
    latest: dict[bytes, list[Entry]] = {}
    for entry in sorted(
        dated, key=lambda entry: (entry.time, _SEVERITY[entry.label], entry.id), reverse=True
    ):
        later = latest.setdefault(entry.claim, [])
        if not any(
            are_same(entry, other)
            for other in later
            if other.label != entry.label or other.pictures == entry.pictures
        ):
            later.append(entry)
    return [
        match for match in matches if match.entry not in dated or match.entry in latest[match.entry.claim]
    ]


def _overrules(doubt: Match, real: Entry) -> bool:
    """Whether evidence of a fake is newer than a finding of real. Without dates, only on the same words."""
    # Words may be true of one picture and false of another.
    is_same = doubt.entry.claim == real.claim and (doubt.part == "picture" or not doubt.entry.pictures)
    if real.date and doubt.entry.time > LONG_AGO:
        is_another_post = doubt.entry.origin == "decision" and not is_same
        return doubt.entry.time - real.date >= (_ONE_SITTING if is_another_post else timedelta())
    return is_same or bool(doubt.entry.date and real.added_at and doubt.entry.date >= real.added_at)


def _precedence(match: Match) -> tuple:
    """Any doubt goes before any real entry."""
    entry = match.entry
    return match.strength, match.score, entry.date or LONG_AGO, entry.url is not None, entry.id, match.kind
