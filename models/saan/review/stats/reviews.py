"""Saved decisions as reviews, and the label that they give to each post of a scan."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from more_itertools import map_reduce

from saan.bank.entries import Entry
from saan.bank.verdicts import verdict_on_story
from saan.review.scan import Scan
from saan.review.scored_posts import Origin, ScoredPost
from saan.review.stats.marks import Mark, marks_at
from saan.review.work_done import posts_among


class SuspectMatch(NamedTuple):
    """A match with a fake or a misleading entry."""

    is_fake: bool
    score: float
    is_picture: bool


class _Decided(NamedTuple):
    origin: Origin
    mark: Mark
    reasons: list[str]
    hits: list[SuspectMatch]


@dataclass(frozen=True)
class Review:
    """One look at one story, however many posts, nights and saved lines it covers."""

    story: str
    # The first of the inputs that it covers, and all of their runs.
    origin: Origin
    runs: frozenset[str]
    # "fake", "real", "debunks" or "unsure".
    outcome: str
    reasons: frozenset[str]
    strongest: SuspectMatch | None


class Reviews:
    def __init__(self, scan: Scan, locations: Sequence[Path]) -> None:
        marks = marks_at(locations)
        self._alone: dict[tuple[Origin, int], Mark] = {}
        decided = defaultdict[str, list[_Decided]](list)
        of_stories, of_groups = defaultdict[str, list[Mark]](list), defaultdict[str, list[Mark]](list)
        unmatched = dict(marks)
        for post in posts_among(scan, marks):
            mark = marks[post.identity]
            unmatched.pop(post.identity, None)
            decided[post.story].append(_Decided(post.origin, mark, post.reasons, _hits(post)))
            of_stories[post.story].append(mark)
            if mark.is_alone:
                self._alone[post.origin, post.row] = mark
            else:
                of_groups[post.scores.repost_group].append(mark)
        # A decision on another night's post still covers its story.
        for mark in unmatched.values():
            of_stories[mark.story].append(mark)
            if not mark.is_alone:
                of_groups[mark.group].append(mark)
        self.decided_posts, self.unmatched_posts = len(marks) - len(unmatched), len(unmatched)
        self._groups = {group: max(found) for group, found in of_groups.items()}
        self.verdicts = {story: label for story, found in of_stories.items() if (label := _verdict(found))}
        self.marked_stories = set(of_stories)
        self.all = [review for story, posts in decided.items() for review in _reviews_of(story, posts)]

    def label(self, post: ScoredPost) -> str | None:
        """The decision on the post alone, or else the latest on its wording, or else that on its story."""
        mark = self._alone.get((post.origin, post.row)) or self._groups.get(post.scores.repost_group)
        if mark and (mark.label != "unsure" or mark.is_apart or mark.is_alone):
            return mark.label
        return self.verdicts.get(post.story)


def _verdict(marks: Iterable[Mark]) -> str | None:
    """As a bank would settle them. A post that debunks a claim says nothing for its story."""
    firm = [mark for mark in marks if mark.label in ("fake", "real")]
    counted = [mark for mark in firm if mark.is_seen] or firm
    entries = [Entry("", mark.label, b"", date=mark.time) for mark in counted]
    return verdict_on_story(entries).label if entries else None


def _reviews_of(story: str, posts: Sequence[_Decided]) -> Iterator[Review]:
    """A story is reviewed again only if a later run queued it again, and it was then marked anew."""
    by_run = map_reduce(posts, lambda post: post.origin.run)
    queued = [some for some in by_run.values() if any(post.reasons for post in some)] or [list(posts)]
    for nights in map_reduce(queued, lambda some: min(post.mark.first_time for post in some)).values():
        covered = [post for night in nights for post in night]
        waiting = [post for post in covered if post.reasons] or covered
        labels = {post.mark.label for post in waiting}
        yield Review(
            story,
            min((post.origin for post in waiting), key=lambda origin: origin.run),
            frozenset(post.origin.run for post in covered),
            _verdict(post.mark for post in waiting) or ("unsure" if "unsure" in labels else "debunks"),
            frozenset(reason for post in waiting for reason in post.reasons),
            max((hit for post in waiting for hit in post.hits), default=None),
        )


def _hits(post: ScoredPost) -> list[SuspectMatch]:
    scores = post.scores
    found = (
        (scores.match_label, scores.match_score, True),
        (scores.claim_match_label, scores.claim_match_score, False),
    )
    return [
        SuspectMatch(label == "fake", score or 0, is_picture)
        for label, score, is_picture in found
        if label in ("fake", "misleading")
    ]
