"""All of a team's figures, as `saan stats --json` writes them."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from saan.bank.opening import open_bank
from saan.review.past_posts import PastPosts, latest_bank
from saan.review.scan import Scan
from saan.review.stats import precision
from saan.review.stats.fact_checks import FactCheckYields
from saan.review.stats.missed import fakes_missed
from saan.review.stats.reviews import Reviews
from saan.review.stats.tally import Tally
from saan.review.story_list import list_stories

_FORMAT_VERSION = 1
_STORIES_LISTED, _WEEK = 5, 7


def team_figures(scan: Scan, decisions: Sequence[Path], bank: Path | None = None) -> dict[str, Any]:
    """`bank` is by default that of the latest run, if it is still there."""
    reviews, bank = Reviews(scan, decisions), bank or latest_bank(scan.origins)
    tally = Tally(scan, reviews)
    with open_bank(bank) if bank else nullcontext() as opened:
        checks = FactCheckYields(opened)
        for post in scan.in_stories(reviews.marked_stories | tally.matched_stories):
            label = reviews.label(post)
            checks.add(post, label)
            if label == "fake":
                tally.add_fake(post)
        fact_checks = checks.ranked()
    totals, past = tally.totals, PastPosts(scan.path)

    def stories(*, growing: bool) -> list[dict[str, Any]]:
        listed = list_stories(past, _STORIES_LISTED, days=_WEEK, growing=growing, bank=bank)
        decided = {name: {"verdict": f"decided {label}"} for name, label in reviews.verdicts.items()}
        return [story | decided.get(story["story"], {}) for story in listed]

    return {
        "format_version": _FORMAT_VERSION,
        "totals": asdict(totals),
        "nights": [{"night": night} | asdict(counts) for night, counts in tally.nights.items()],
        "reviews": precision.outcomes(reviews.all),
        "by_reason": precision.by_reason(reviews.all),
        "by_match": precision.by_match(reviews.all),
        "missed": fakes_missed(tally.samples(), totals.fake_posts)
        | {"chances_assumed": not all(passing.has_chances for passing in tally.passings.values())},
        "fact_checks": fact_checks,
        "largest_stories": stories(growing=False),
        "growing_stories": stories(growing=True),
        "decisions": {"posts": reviews.decided_posts, "unmatched": reviews.unmatched_posts},
    }
