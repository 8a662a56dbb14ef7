"""A scripted reviewer, who never errs about what a card shows, and saves decisions as the page does."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from more_itertools import map_reduce

from week_feed import WeekPost

_WORDINGS_ON_A_CARD = 4


@dataclass(frozen=True)
class Scored:
    post: WeekPost
    # Its place in its night's input, and its row of the output.
    row: int
    columns: dict

    @property
    def is_queued(self) -> bool:
        return self.columns["needs_review"]

    @property
    def card(self) -> str:
        """saan 0.2 has no stories, and a card for each repost group."""
        return self.columns.get("story") or self.columns["repost_group"]

    @property
    def label(self) -> str:
        return "fake" if self.post.is_fake else "debunks" if self.post.truth == "debunking" else "real"

    @property
    def suspicion(self) -> tuple:
        labels = self.columns["match_label"], self.columns["claim_match_label"]
        return "fake" in labels, self.columns["p_fake"] or 0


def cards_of(night: list[Scored]) -> list[list[Scored]]:
    """The queued posts of each review, the most urgent first."""
    cards = map_reduce((post for post in night if post.is_queued), lambda post: post.card).values()
    return sorted(cards, key=lambda card: -card[0].columns["review_priority"])


def seen_on(card: list[Scored]) -> list[Scored]:
    """The posts of its most suspect wording, and of the three largest others."""
    ranked = sorted(card, key=lambda post: post.suspicion, reverse=True)
    lead, *others = map_reduce(ranked, lambda post: post.columns["repost_group"]).values()
    wordings = [lead, *sorted(others, key=len, reverse=True)][:_WORDINGS_ON_A_CARD]
    return [post for wording in wordings for post in wording]


def decisions_on(card: list[Scored], source: Path, time: datetime) -> Iterator[dict]:
    """Seen wordings that differ from their story are marked apart. Pictures are left to the input."""
    seen = seen_on(card)
    mark = min((post.label for post in seen), key=("fake", "real", "debunks").index)
    for post in card:
        label = post.label if post in seen else mark
        has_stories, hashes = "story" in post.columns, filter(None, [post.columns["picture_hash"]])
        yield {
            "id": post.columns["id"],
            "text": post.post.text,
            # The page of saan 0.2 has no key for a debunking.
            "label": "real" if label == "debunks" and not has_stories else label,
            "seen": post in seen,
            "reviewer": "script",
            "decided_at": time.isoformat(),
            "marked_alone": False,
            "marked_apart": label != mark,
            "source_file": str(source),
            "source_row": post.row,
            "image_column": "image",
            "model_id": post.columns["model_id"],
            "story": post.card,
            "repost_group": post.columns["repost_group"],
            "picture_hash": post.columns["picture_hash"],
            "pictures": [{"hash": picture} for picture in hashes],
        }
