"""The saved decisions on a scan's posts, with which a new page starts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

from more_itertools import map_reduce

from saan.errors import SaanError
from saan.reading.columns import Columns
from saan.reading.decisions import Decision, decisions_in
from saan.reading.reader import open_labelled
from saan.review.scan import Scan
from saan.review.scored_posts import ScoredPost

_LABELS = ("fake", "real", "debunks", "unsure", None)
# Those that decisions.js reads, apart from the ones that name the post.
_FIELDS = {
    *("label", "decided_at", "seen", "reviewer", "marked_alone", "marked_apart"),
    *("note", "note_by", "noted_at", "note_on"),
}


class WorkDone:
    def __init__(self, scan: Scan, locations: Sequence[Path]) -> None:
        inputs = {origin.source.location for origin in scan.origins}
        self._by_post = defaultdict[tuple, list[Decision]](list)
        self.lines_read = 0
        for decision in decisions_at(locations):
            self.lines_read += 1
            if decision.source_file in inputs:
                self._by_post[decision.post].append(decision.model_copy(update={"pictures": None}))
        self.posts = list(posts_among(scan, self._by_post))

    def is_decided(self, post: ScoredPost) -> bool:
        decisions = [found for found in self._by_post.get(post.identity, ()) if not found.is_only_a_note]
        return bool(decisions and max(decisions, key=lambda decision: decision.precedence).label)

    def lines_on(self, post: ScoredPost) -> list[dict[str, Any]]:
        """Without repeats, since each save holds all of a page's marks again."""
        decisions = self._by_post.get(post.identity, ())
        distinct = {decision.model_dump_json(include=_FIELDS): decision for decision in decisions}
        return [
            decision.model_dump(mode="json", include=_FIELDS, exclude_defaults=True)
            for decision in distinct.values()
        ]


def posts_among(scan: Scan, identities: Collection[tuple]) -> Iterator[ScoredPost]:
    """Each is a `Decision.post`, which starts with its input and its row."""
    rows = map_reduce(identities, itemgetter(0), itemgetter(1))
    wanted = {origin: rows.get(origin.source.location, ()) for origin in scan.origins}
    if any(wanted.values()):
        yield from (post for post in scan.at_rows(wanted) if post.identity in identities)


def decisions_at(locations: Sequence[Path]) -> Iterator[Decision]:
    for location in locations:
        if location.is_dir() and not any(location.iterdir()):
            continue  # As on a team's first night.
        for file in open_labelled(location, Columns()):
            if file.count and not file.holds_decisions:
                raise SaanError(f"{file.file.name} holds no decisions that the review page saved.")
            yield from (_as_the_page_saves_it(decision, file.file.name) for decision in decisions_in(file))


def _as_the_page_saves_it(decision: Decision, file_name: str) -> Decision:
    """A line that was edited may have any label, and a time without a zone or none at all."""
    if decision.label not in _LABELS:
        raise SaanError(f"{file_name} has the label {decision.label!r}, which the review page does not know.")
    return decision if decision.is_only_a_note else decision.model_copy(update={"decided_at": decision.time})
