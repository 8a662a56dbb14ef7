"""A story that was decided takes no new place, unless it has a new claim or a new picture."""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from saan.bank.store import Bank
from saan.bank.verdicts import Match, verdict_on_story
from saan.queueing.match_columns import match_record
from saan.stories.night import Night
from saan.stories.wordings import SAME_SUBJECT, meaning_similarity

_MOST_REFERENCES = 256
# A post that only belongs to a decided story has the weakest of matches.
_INHERITED_SCORE = 0.5


class _Member(NamedTuple):
    post: int
    # Whether it matches a decision in its words, and in all of its pictures.
    words_decided: bool
    pictures_decided: bool
    has_doubt: bool
    has_failed: bool


def mark_decided(database: sqlite3.Connection, night: Night, bank: Bank) -> None:
    for story, label, inherited in _decided_stories(database, bank):
        rows = database.execute(
            """SELECT post, words_decided, pictures_decided, picture_strength + claim_strength > 0,
            claim IS NULL FROM members JOIN results USING (file, row)
            WHERE story = ? AND NOT (cleared OR is_reopened)""",
            (story,),
        )
        members = list(map(_Member._make, rows))
        decided_wordings = _decided_wordings(members, night)
        for member in members:
            # A story that was found real hides no match with a fake.
            if member.has_failed or (label == "real" and member.has_doubt):
                continue
            if _has_no_new_claim(member, decided_wordings, night) and _has_no_new_picture(member, night):
                match = inherited if label == "fake" and not member.has_doubt else None
                database.execute(
                    "UPDATE members SET is_decided = 1, inherited = ? WHERE post = ?", (match, member.post)
                )


def _decided_stories(database: sqlite3.Connection, bank: Bank) -> Iterator[tuple[str, str | None, str]]:
    """By the story's id in a decision, or else by a strong match with a decision that says fake."""
    matched = dict(
        database.execute("""SELECT story, min(decided_fake) FROM members JOIN results USING (file, row)
        WHERE decided_fake IS NOT NULL GROUP BY story""")
    )
    named = [
        story
        for story in bank.decided_stories()
        if database.execute("SELECT 1 FROM members WHERE story = ?", (story,)).fetchone()
    ]
    for story in dict.fromkeys([*matched, *named]):
        if (
            entry := bank.entry(matched[story])
            if story in matched
            else verdict_on_story(bank.entries_of_story(story))
        ):
            yield (
                story,
                entry.label,
                json.dumps(match_record(Match("story", entry, _INHERITED_SCORE, "story"))),
            )


def _decided_wordings(members: list[_Member], night: Night) -> list[np.ndarray]:
    """Tonight's that match a decision, and the story's as it was."""
    posts = [member.post for member in members if member.words_decided][:_MOST_REFERENCES]
    past = [centre for member in members[:_MOST_REFERENCES] for centre in night.past_centres(member.post)]
    found = [wording for wording in map(night.wording, posts) if wording is not None]
    return found + [np.frombuffer(centre, np.int8)[None] for centre in dict.fromkeys(past)]


def _has_no_new_claim(member: _Member, decided: list[np.ndarray], night: Night) -> bool:
    if member.words_decided or (wording := night.wording(member.post)) is None:
        return True
    return bool(decided) and meaning_similarity(wording, np.vstack(decided)).max() >= SAME_SUBJECT


def _has_no_new_picture(member: _Member, night: Night) -> bool:
    return member.pictures_decided or all(night.past_uses(member.post))
