"""Searching past nights for a claim, a picture or a bank's entries."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from saan.bank.matcher import Matcher
from saan.bank.opening import open_for_scan
from saan.bank.store import Bank
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.reading.posts import Post
from saan.review.past_posts import scored_posts
from saan.stories.history import Segment
from saan.stories.pictures import ONE_PHOTO
from saan.stories.queries import bank_query, picture_query, text_query
from saan.stories.search import by_pictures, by_words

Found = dict[str, Any]

# A person reads what one claim or picture finds, so these let more through than a story does.
_LEAST_FOR_A_TEXT = 0.28
_LEAST_FOR_A_PICTURE = 0.85
# So many posts for each that is wanted go on to the bank's own matching.
_CANDIDATES = 2
# For one whose words are gone, and so cannot.
_LEAST_UNCONFIRMED = 0.5


def find_text(segments: Sequence[Segment], text: str, count: int, runtime: Runtime) -> list[Found]:
    return _with_words(by_words(segments, text_query(text, runtime), _LEAST_FOR_A_TEXT, count), "words")


def find_picture(segments: Sequence[Segment], picture: str, count: int, runtime: Runtime) -> list[Found]:
    clip = next((segment.about.clip for segment in reversed(segments) if segment.about.clip), None)
    return _with_words(
        by_pictures(segments, picture_query(picture, clip, runtime), _LEAST_FOR_A_PICTURE, count), "picture"
    )


def find_entries(segments: Sequence[Segment], folder: Path, count: int, runtime: Runtime) -> list[Found]:
    """Each post once, with the fake or misleading entry that it matches best."""
    with open_for_scan(folder, runtime) as bank:
        query, of_wordings, of_pictures = bank_query(bank)
        worded = _with_words(
            by_words(segments, query, _LEAST_FOR_A_TEXT, _CANDIDATES * count), "words", of_wordings
        )
        shown = _with_words(by_pictures(segments, query, ONE_PHOTO, count), "picture", of_pictures)
        best: dict[tuple, Found] = {}
        for post in sorted([*_confirmed(worded, bank, runtime), *shown], key=lambda post: -post["score"]):
            # The post that a decision was made on is no find.
            if (entry := bank.entry(post["entry"])) and (entry.origin, entry.id) != ("decision", post["id"]):
                place = tuple(post[name] for name in ("part", "row", "time", "id"))
                best.setdefault(place, post | {"label": entry.label, "url": entry.url})
    return list(best.values())[:count]


def _with_words(found: Sequence[Found], by: str, entries: Sequence[str] = ()) -> list[Found]:
    return [
        {name: post[name] for name in ("id", "score", "story")}
        | {"time": post["time"].isoformat(), "by": by}
        | {"text": scored and scored.text, "picture_text": scored and scored.scores.picture_text}
        | {name: post[name] for name in ("part", "row")}
        | ({"entry": entries[post["query"]]} if entries else {})
        for post, scored in zip(found, scored_posts(found), strict=True)
    ]


def _confirmed(found: Sequence[Found], bank: Bank, runtime: Runtime) -> list[Found]:
    """With the entry and the score that a scan would give their words."""
    wordings = list(
        dict.fromkeys(filter(None, (post[name] for post in found for name in ("text", "picture_text"))))
    )
    matcher, doubts = Matcher(bank, runtime.hardware), {}
    for chunk in PostEncoder(matcher.wanted, runtime).encode(map(Post, wordings)):
        for post, verdict in zip(chunk, matcher.match(chunk), strict=True):
            if verdict.matches and verdict.matches[0].strength:
                doubts[post.post.text] = verdict.matches[0]
    confirmed = []
    for candidate in found:
        if match := doubts.get(candidate["text"]) or doubts.get(candidate["picture_text"]):
            confirmed.append(candidate | {"entry": match.entry.name, "score": match.score})
        elif (
            not (candidate["text"] or candidate["picture_text"]) and candidate["score"] >= _LEAST_UNCONFIRMED
        ):
            confirmed.append(candidate)
    return confirmed
