"""Searching past nights for a claim, a picture or a bank's entries."""

from collections.abc import Sequence
from heapq import nlargest
from operator import itemgetter
from pathlib import Path
from typing import Any

from more_itertools import chunked

from saan.bank.matcher import Matcher
from saan.bank.opening import open_for_scan
from saan.bank.store import Bank
from saan.bank.verdicts import Match
from saan.encoders.pipeline import PostEncoder
from saan.encoders.runtime import Runtime
from saan.reading.posts import Post
from saan.review.past_posts import scored_posts
from saan.review.shared_links import by_links
from saan.stories.history import Segment
from saan.stories.pictures import ONE_PHOTO
from saan.stories.queries import bank_query, hash_query, picture_query, text_query
from saan.stories.search import by_hashes, by_pictures, by_words

Found = dict[str, Any]

# A person reads what one claim or picture finds, so these let more through than a story does.
_LEAST_FOR_A_TEXT = 0.28
_LEAST_FOR_A_PICTURE = 0.85
# The bank's own matching reads these, so they can be looser still.
_LEAST_FOR_A_CLAIM = 0.2
# For each post that is wanted, so many go on to that matching, in at most so many different wordings.
_CANDIDATES, _WORDINGS_READ = 10, 2
_POSTS_AT_ONCE = 256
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
        worded = by_words(segments, query, _LEAST_FOR_A_CLAIM, _CANDIDATES * count)
        confirmed = _confirmed(_with_words(worded, "words", of_wordings), bank, runtime, count)
        shown = _with_words(by_pictures(segments, query, ONE_PHOTO, count), "picture", of_pictures)
        hashes, of_hashes = hash_query(bank)
        hashed = _with_words(by_hashes(segments, hashes, count), "pdq", of_hashes)
        linked = _with_words(nlargest(count, by_links(segments, bank), itemgetter("time")), "link")
        best: dict[tuple, Found] = {}
        for post in sorted([*confirmed, *shown, *hashed, *linked], key=lambda post: -post["score"]):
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
        | {name: post[name] for name in ("part", "row", "entry") if name in post}
        | ({"entry": entries[post["query"]]} if entries else {})
        for post, scored in zip(found, scored_posts(found), strict=True)
    ]


def _confirmed(found: Sequence[Found], bank: Bank, runtime: Runtime, count: int) -> list[Found]:
    """With the entry and the score that a scan would give their words. It stops once it has enough."""
    matcher = Matcher(bank, runtime.hardware)
    encoder = PostEncoder(matcher.wanted, runtime)
    doubts: dict[str | None, Match | None] = {}
    confirmed: list[Found] = []
    for candidates in chunked(found, _POSTS_AT_ONCE):
        wordings = dict.fromkeys(post[name] for post in candidates for name in ("text", "picture_text"))
        for chunk in encoder.encode(Post(words) for words in wordings if words and words not in doubts):
            for post, verdict in zip(chunk, matcher.match(chunk), strict=True):
                doubts[post.post.text] = next(
                    (match for match in verdict.matches[:1] if match.strength), None
                )
        for candidate in candidates:
            has_words = candidate["text"] or candidate["picture_text"]
            if match := doubts.get(candidate["text"]) or doubts.get(candidate["picture_text"]):
                confirmed.append(candidate | {"entry": match.entry.name, "score": match.score})
            elif not has_words and candidate["score"] >= _LEAST_UNCONFIRMED:
                confirmed.append(candidate)
        if len(confirmed) >= count or len(doubts) > _WORDINGS_READ * count:
            break
    return confirmed
