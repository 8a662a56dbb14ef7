"""The share of reviews that found a fake, by their reasons and by the strength of their match."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from more_itertools import map_reduce

from saan.reasons import REASONS
from saan.review.stats.intervals import share_interval
from saan.review.stats.reviews import Review, SuspectMatch

NOT_QUEUED = "not_queued"
_OUTCOMES = ("fake", "real", "debunks", "unsure")
# Each with its least score.
_BANDS = {"0.9 or more": 0.9, "0.7 to 0.9": 0.7, "under 0.7": 0.0}
_MATCHES = [
    *((part, band) for part in ("picture", "claim") for band in _BANDS),
    ("misleading", None),
    ("none", None),
]


def outcomes(reviews: Sequence[Review]) -> dict[str, Any]:
    """An unsure review counts against the share: nobody could have acted on it."""
    counts = Counter(review.outcome for review in reviews)
    return {
        "reviews": len(reviews),
        **{outcome: counts[outcome] for outcome in _OUTCOMES},
        "share_fake": counts["fake"] / len(reviews) if reviews else None,
        "interval": list(share_interval(counts["fake"], len(reviews))) if reviews else None,
    }


def by_reason(reviews: Sequence[Review]) -> list[dict[str, Any]]:
    """A review with several reasons counts under each."""
    pairs = ((reason, review) for review in reviews for reason in review.reasons or [NOT_QUEUED])
    found = map_reduce(pairs, lambda pair: pair[0], lambda pair: pair[1])
    ordered = dict.fromkeys([*REASONS, *sorted(found)])
    return [{"reason": reason} | outcomes(found[reason]) for reason in ordered if reason in found]


def by_match(reviews: Sequence[Review]) -> list[dict[str, Any]]:
    """Each review once, by the strongest match among its posts."""
    found = map_reduce(reviews, lambda review: _band_of(review.strongest))
    return [
        {"match": match, "score": band} | outcomes(found[match, band])
        for match, band in _MATCHES
        if (match, band) in found
    ]


def _band_of(hit: SuspectMatch | None) -> tuple[str, str | None]:
    if not (hit and hit.is_fake):
        return "misleading" if hit else "none", None
    band = next(band for band, least in _BANDS.items() if hit.score >= least)
    return "picture" if hit.is_picture else "claim", band
