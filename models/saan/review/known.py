"""The bank's entries that a story's posts match, each once."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from more_itertools import interleave_longest, map_reduce

from saan.bank.store import Bank
from saan.review.findings import Known, Likeness
from saan.review.gallery import Gallery
from saan.review.scored_posts import ScoredPost

MOST_SHOWN = 12
_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)
_LABELS = ("fake", "misleading", "real")
# That a post shares an entry's story is said only where none matches the entry itself.
_PART_ORDER = {"picture": 0, "story": 2}


def known_entries(posts: Iterable[ScoredPost]) -> list[Known]:
    """The strongest come first, from each label in turn, so that many fakes never hide a finding of real."""
    entries: dict[str, Known] = {}
    best: dict[tuple[str, str], Likeness] = {}
    for post in posts:
        for record in match_records(post):
            name, part, score = record["entry"], record["part"], record["score"]
            if name not in entries:
                entries[name] = Known(name, record["label"], web_link(record.get("url")))
            entries[name].posts.add(post)
            if (name, part) not in best or (score or 0) > (best[name, part].score or 0):
                where = map(record.get, ("picture", "seconds", "entry_picture"))
                best[name, part] = Likeness(post, part, None if part == "story" else score, *where)
    for (name, part), likeness in sorted(best.items(), key=lambda pair: _PART_ORDER.get(pair[0][1], 1)):
        if part != "story" or not entries[name].likenesses:
            entries[name].likenesses.append(likeness)
    ranked = _without_repeats(sorted(entries.values(), key=_weight, reverse=True))
    by_label = map_reduce(ranked, lambda known: known.label if known.label in _LABELS else "real")
    return list(interleave_longest(*(by_label.get(label, ()) for label in _LABELS)))


def complete(known: Known, bank: Bank, gallery: Gallery) -> None:
    """Adds what only the bank can say of an entry."""
    if (entry := bank.entry(known.id)) is None:
        return
    pictures = filter(None, (known.likenesses[0].entry_picture, *entry.pictures))
    jpeg = next(filter(None, map(bank.jpeg, pictures)), None)
    credit = (
        entry.publisher or ("your team's decision" if entry.origin == "decision" else None),
        f"{entry.date:%Y-%m-%d}" if entry.date else None,
        entry.rating and f'rated "{entry.rating}"',
    )
    known.text = entry.text
    known.picture = gallery.add_known(jpeg) if jpeg else None
    known.link = known.link or web_link(entry.url)
    known.credit = ", ".join(filter(None, credit)) or None


def match_records(post: ScoredPost) -> Iterator[dict[str, Any]]:
    """Files from before the `matches` column have only the columns that are derived from it."""
    scores = post.scores
    if scores.matches:
        yield from scores.matches
        return
    if scores.match_id:
        found = {"entry": scores.match_id, "label": scores.match_label, "score": scores.match_score}
        yield found | {"part": "picture", "picture": scores.match_picture}
    if scores.claim_match_id:
        found = {"entry": scores.claim_match_id, "label": scores.claim_match_label}
        yield found | {"part": "text", "score": scores.claim_match_score, "url": scores.claim_match_url}


def _weight(known: Known) -> tuple:
    """A published check says more than the team's decision on a repost."""
    score = max(likeness.score or 0 for likeness in known.likenesses)
    return round(score, 1), bool(known.link), score, len(known.posts)


def _without_repeats(ranked: Iterable[Known]) -> list[Known]:
    """A decided story puts its picture into the bank under each wording that was seen."""
    firsts: dict[object, Known] = {}
    for known in ranked:
        picture = known.likenesses[0].entry_picture
        first = firsts.setdefault((picture, known.label) if picture and not known.link else known.id, known)
        if first is not known:
            first.repeats.append(known.id)
            first.posts |= known.posts
    return list(firsts.values())


def web_link(url: str | None) -> str | None:
    address = _WEB_ADDRESS.fullmatch((url or "").strip())
    return address[0] if address else None
