"""The fake posts that the queue passed over and nobody has found, estimated from the audits."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from saan.review.stats.intervals import WeightedCount, gamma_interval

# The audits are enough once the interval is within this factor of the estimate, or below this share of the
# posts that were passed over.
_FACTOR, _FEW = 2, 0.01
_MOST_AUDITS = 10**7


class PassedOver(NamedTuple):
    """A story that one run did not queue, unless as an audit."""

    posts: int
    chance: float


@dataclass
class Sample:
    """Stories of one run, and the audits that were drawn from them."""

    stories: Counter[PassedOver] = field(default_factory=Counter)
    # Each audit that was decided, with its number of fake posts.
    audits: list[tuple[PassedOver, int]] = field(default_factory=list)
    undecided_audits: int = 0
    # The fake posts of the other stories, which a review on another night has found.
    found_otherwise: int = 0

    @property
    def posts(self) -> int:
        return sum(story.posts * count for story, count in self.stories.items())

    def others_like(self, story: PassedOver, fake_posts: int) -> WeightedCount:
        """The unaudited fake posts that these stand for, given how many audits were in fact decided."""
        expected = sum(other.chance * count for other, count in self.stories.items())
        chance = min(story.chance * len(self.audits) / expected, 1)
        weight = fake_posts / chance
        return WeightedCount(weight * (1 - chance), weight**2 * (1 - chance))

    def heaviest(self) -> WeightedCount:
        weights = (self.others_like(story, story.posts) for story in self.stories if story.chance)
        return max(weights, key=lambda weight: weight.variance)


def fakes_missed(samples: Iterable[Sample], found: int) -> dict[str, Any]:
    """Horvitz and Thompson's estimate. `found` is the number of fake posts that decisions cover."""
    samples = list(samples)
    covered = [sample for sample in samples if sample.audits]
    audits = [fake_posts for sample in covered for _, fake_posts in sample.audits]
    posts = sum(sample.posts for sample in covered)
    figures: dict[str, Any] = {
        "audits": len(audits),
        "audits_fake": sum(map(bool, audits)),
        "audits_undecided": sum(sample.undecided_audits for sample in samples),
        "posts_covered": posts,
        "posts_not_covered": sum(sample.posts for sample in samples) - posts,
        **dict.fromkeys(("estimate", "interval", "share_found", "share_found_interval")),
    }
    stories = sum(sample.stories.total() for sample in samples)
    if not covered:
        # As if one audit of one post had found no fake.
        needed = min(_audits_needed(1, WeightedCount(), WeightedCount(1, 1), 1), stories)
        return figures | {"enough_audits": not needed, "audits_needed": needed}

    unaudited = sum(
        (sample.others_like(*audit) for sample in covered for audit in sample.audits), WeightedCount()
    )
    heaviest = max((sample.heaviest() for sample in covered), key=lambda weight: weight.variance)
    known = sum(sample.found_otherwise for sample in covered)
    unknown = posts - known - sum(story.posts for sample in covered for story, _ in sample.audits)
    low, high = gamma_interval(unaudited, heaviest)
    # However many were found otherwise, the audits show no more than audits without any fake would.
    least_high = gamma_interval(WeightedCount(), heaviest)[1]
    ends = unaudited.mean - known, low - known, max(high - known, least_high)
    estimate, low, high = (round(min(max(end, 0), unknown)) for end in ends)
    needed = min(_audits_needed(len(audits), unaudited, heaviest, posts), stories)
    figures |= {"estimate": estimate, "interval": [low, high]}
    if found and not figures["posts_not_covered"]:
        figures["share_found"] = found / (found + estimate)
        figures["share_found_interval"] = [found / (found + high), found / (found + low)]
    return figures | {"enough_audits": needed <= len(audits), "audits_needed": needed}


def _audits_needed(audits: int, unaudited: WeightedCount, heaviest: WeightedCount, posts: int) -> int:
    """In all, and no fewer than there are, if further ones find fakes as often as these did."""

    def are_enough(count: int) -> bool:
        shrink = audits / count
        low, high = gamma_interval(
            WeightedCount(unaudited.mean, unaudited.variance * shrink),
            WeightedCount(heaviest.mean * shrink, heaviest.variance * shrink**2),
        )
        return high <= _FEW * posts or (high <= _FACTOR * unaudited.mean <= _FACTOR**2 * low)

    return bisect_left(range(_MOST_AUDITS), True, lo=audits, key=are_enough)
