"""A story's posts, by repost group, in the order in which a reviewer should meet them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from more_itertools import map_reduce

from saan.review.scored_posts import ScoredPost


@dataclass(frozen=True)
class Group:
    """Exact reposts, which the page calls a wording. The first post stands for them."""

    name: str
    posts: list[ScoredPost]
    # It has a queued post that nobody has decided.
    is_waiting: bool


@dataclass(frozen=True)
class Story:
    groups: list[Group]

    @property
    def lead(self) -> ScoredPost:
        return self.groups[0].posts[0]

    @property
    def name(self) -> str:
        return self.lead.story

    @cached_property
    def posts(self) -> list[ScoredPost]:
        return [post for group in self.groups for post in group.posts]

    @cached_property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(reason for post in self.posts for reason in post.reasons))


def story_of(
    posts: Sequence[ScoredPost], is_decided: Callable[[ScoredPost], bool] = lambda _: False
) -> Story:
    """The most suspect of the posts that wait for a decision comes first. The other groups follow by size."""

    def is_waiting(post: ScoredPost) -> bool:
        return bool(post.scores.review_reason) and not is_decided(post)

    ranked = sorted(posts, key=lambda post: (is_waiting(post), *_suspicion(post)), reverse=True)
    by_group = map_reduce(ranked, lambda post: post.scores.repost_group)
    first, *others = (Group(name, reposts, is_waiting(reposts[0])) for name, reposts in by_group.items())
    others.sort(key=lambda group: (group.is_waiting, len(group.posts)), reverse=True)
    return Story([first, *others])


def _suspicion(post: ScoredPost) -> tuple:
    scores = post.scores
    return (
        bool(scores.review_reason),
        "fake" in (scores.match_label, scores.claim_match_label),
        "misleading" in (scores.match_label, scores.claim_match_label),
        scores.predicted_label == "fake",
        bool(scores.match_id or scores.claim_match_id),
        scores.p_fake or 0,
    )
