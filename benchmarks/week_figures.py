"""What the reviews of some weeks reached, what they cost, and whom they harmed."""

from collections import Counter
from collections.abc import Callable, Iterator

from commands import print_row
from week_reviewer import Scored, cards_of, seen_on

# A week is its nights, and a night its scored posts.
Week = list[list[Scored]]

_FORMS = ("photo", "words alone", "repost", "edited photo", "screenshot", "meme", "video")
_HARMLESS = ("true news", "debunking", "ordinary")


def is_covered(post: Scored) -> bool:
    """Whether the output tells a team that it may treat the post as decided fake, with no review."""
    columns = post.columns
    if "decided" in columns:
        return columns["decided"] == "fake"
    # In saan 0.2, only a match with a decision could tell. The ids of decisions are those of posts.
    return not post.is_queued and any(
        columns[f"{kind}_label"] == "fake" and columns[f"{kind}_id"].startswith("post-")
        for kind in ("match", "claim_match")
    )


def is_reached(post: Scored) -> bool:
    return post.is_queued or is_covered(post)


def print_figures(weeks_of: dict[str, list[Week]]) -> None:
    """`weeks_of` has each program's results on the same weeks."""
    posts_of = [[post for week in weeks for night in week for post in night] for weeks in weeks_of.values()]

    def share(
        test: Callable[[Scored], bool], truths: tuple[str, ...], forms: tuple[str, ...]
    ) -> Iterator[str]:
        for posts in posts_of:
            chosen = [post for post in posts if post.post.truth in truths and post.post.form in forms]
            count = sum(map(test, chosen))
            yield f"{count} of {len(chosen)} ({count / max(len(chosen), 1):.0%})"

    halves = {"known": ("known",), "new": ("new",), "all": ("known", "new")}
    print_row("Fake posts reached", *(f"{name}, {half}" for half in halves for name in weeks_of))
    for name, forms in ({form: (form,) for form in _FORMS} | {"all": _FORMS}).items():
        print_row(name, *(cell for truths in halves.values() for cell in share(is_reached, truths, forms)))

    print_row("", *weeks_of)
    print_row("Reached, week by week", *(", ".join(map(_reached_in, weeks)) for weeks in weeks_of.values()))
    print_row("Fake posts covered by an earlier decision", *share(is_covered, halves["all"], _FORMS))
    for truth in _HARMLESS:
        every_form = (*_FORMS, "own words")
        print_row(f"{truth}: queued", *share(lambda post: post.is_queued, (truth,), every_form))
        print_row(f"{truth}: covered by a decision of fake", *share(is_covered, (truth,), every_form))
    counts = [sum(map(_count_reviews, weeks), Counter()) for weeks in weeks_of.values()]
    for name in sorted(set().union(*counts)):
        print_row(name, *(count[name] for count in counts))


def _reached_in(week: Week) -> str:
    fakes = [post for night in week for post in night if post.post.is_fake]
    return f"{sum(map(is_reached, fakes)) / len(fakes):.0%}"


def _count_reviews(week: Week) -> Counter[str]:
    """A review is a repeat if every subject on its card was on an earlier card."""
    counts, reviewed = Counter[str](), set[str]()
    for night in week:
        counts["Stories, or repost groups"] += len({post.card for post in night})
        for card in cards_of(night):
            seen = seen_on(card)
            subjects, has_fake = {post.post.subject for post in seen}, any(post.post.is_fake for post in seen)
            reason = card[0].columns["review_reason"].partition(",")[0]
            counts["Reviews"] += 1
            counts["Reviews that found a fake"] += has_fake
            counts[f"Repeats, of {'fakes' if has_fake else 'harmless posts'}"] += subjects <= reviewed
            counts["Queued fakes whose card showed none"] += (
                0 if has_fake else sum(p.post.is_fake for p in card)
            )
            counts["Unseen harmless posts on a card marked fake"] += has_fake and sum(
                not post.post.is_fake and post not in seen for post in card
            )
            counts[f"{reason}: reviews"] += 1
            counts[f"{reason}: reviews that found a fake"] += has_fake
            reviewed |= subjects
    return counts
