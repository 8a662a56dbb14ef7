"""Which of the bank's fact checks led to fakes."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from saan.bank.store import Bank
from saan.review.known import match_records, web_link
from saan.review.scored_posts import ScoredPost


@dataclass
class _Yield:
    url: str | None = None
    stories: set[str] = field(default_factory=set)
    fake_stories: set[str] = field(default_factory=set)
    posts: int = 0
    fake_posts: int = 0
    # Decided real, or to debunk the claim.
    sound_posts: int = 0
    fake_reach: float | None = None


class FactCheckYields:
    """A post counts for one check: its best match that is no decision of the team's. Only the bank tells."""

    def __init__(self, bank: Bank | None) -> None:
        self._entry = cache(lambda name: bank.entry(name) if bank else None)
        self._yields = defaultdict[str, _Yield](_Yield)

    def add(self, post: ScoredPost, label: str | None) -> None:
        checks = [record for record in match_records(post) if self._is_check_of_a_fake(record)]
        if not checks:
            return
        best = max(checks, key=lambda record: record["score"] or 0)
        tally = self._yields[best["entry"]]
        tally.url = tally.url or best.get("url")
        tally.stories.add(post.story)
        tally.posts += 1
        tally.sound_posts += label in ("real", "debunks")
        if label == "fake":
            tally.fake_stories.add(post.story)
            tally.fake_posts += 1
            if post.reach is not None:
                tally.fake_reach = (tally.fake_reach or 0) + post.reach

    def ranked(self) -> list[dict[str, Any]]:
        """Those with the most fake posts first."""
        rows = [self._row(name, tally) for name, tally in self._yields.items()]
        return sorted(rows, key=lambda row: (-row["fake_posts"], -row["posts"], row["entry"]))

    def _is_check_of_a_fake(self, record: dict[str, Any]) -> bool:
        if record["label"] not in ("fake", "misleading") or record["part"] == "story":
            return False
        entry = self._entry(record["entry"])
        return not entry or entry.origin != "decision"

    def _row(self, name: str, tally: _Yield) -> dict[str, Any]:
        entry = self._entry(name)
        return {
            "entry": name,
            "claim": entry and entry.text,
            "publisher": entry and entry.publisher,
            **vars(tally),
            "url": web_link(tally.url or (entry.url if entry else None)),
            "stories": len(tally.stories),
            "fake_stories": len(tally.fake_stories),
        }
