"""A story that was decided takes no new place, unless it has a new claim or a new picture."""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from saan.bank.entries import Entry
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
    # It calls something false, or its picture was found real.
    may_be_sound: bool
    has_failed: bool


class _Decided(NamedTuple):
    story: str
    decision: Entry
    # Whether a reviewer met this very story. If not, nobody has seen what it held on earlier nights.
    was_reviewed: bool


def mark_decided(database: sqlite3.Connection, night: Night, bank: Bank) -> None:
    for story, decision, was_reviewed in _decided_stories(database, bank):
        is_fake = decision.label == "fake"
        inherited = json.dumps(match_record(Match("story", decision, _INHERITED_SCORE, "story")))
        members = _members(database, story)
        wordings = _matching_wordings(members, night) + (
            _past_wordings(members, night) if was_reviewed else []
        )
        for member in members:
            # A verdict covers no post that has evidence of the opposite.
            if member.has_failed or (member.may_be_sound if is_fake else member.has_doubt):
                continue
            has_no_new_picture = member.pictures_decided or (
                was_reviewed and all(night.past_uses(member.post))
            )
            if has_no_new_picture and _has_no_new_claim(member, wordings, night):
                database.execute(
                    "UPDATE members SET covered_as = ?, inherited = ? WHERE post = ?",
                    (decision.label, inherited if is_fake and not member.has_doubt else None, member.post),
                )


def _decided_stories(database: sqlite3.Connection, bank: Bank) -> Iterator[_Decided]:
    """By the story's id in a decision, or else by a strong match with a decision that says fake."""
    matched = dict(
        database.execute("""SELECT story, min(decided_fake) FROM members JOIN results USING (file, row)
        WHERE decided_fake IS NOT NULL GROUP BY story""")
    )
    for story in bank.decided_stories():
        if database.execute("SELECT 1 FROM members WHERE story = ?", (story,)).fetchone():
            matched.pop(story, None)
            yield _Decided(story, verdict_on_story(bank.entries_of_story(story)), was_reviewed=True)
    for story, name in matched.items():
        if decision := bank.entry(name):
            yield _Decided(story, decision, was_reviewed=False)


def _members(database: sqlite3.Connection, story: str) -> list[_Member]:
    rows = database.execute(
        """SELECT post, words_decided, pictures_decided, picture_strength + claim_strength > 0,
            denies OR (reuses_picture AND picture_strength = 0), claim IS NULL
        FROM members JOIN results USING (file, row) WHERE story = ? AND NOT (cleared OR is_reopened)""",
        (story,),
    )
    return list(map(_Member._make, rows))


def _matching_wordings(members: list[_Member], night: Night) -> list[np.ndarray]:
    """Tonight's that match a decision."""
    posts = [member.post for member in members if member.words_decided][:_MOST_REFERENCES]
    return [wording for wording in map(night.wording, posts) if wording is not None]


def _past_wordings(members: list[_Member], night: Night) -> list[np.ndarray]:
    """The story's mean wordings on earlier nights."""
    past = (centre for member in members[:_MOST_REFERENCES] for centre in night.past_centres(member.post))
    return [np.frombuffer(centre, np.int8)[None] for centre in dict.fromkeys(past)]


def _has_no_new_claim(member: _Member, decided: list[np.ndarray], night: Night) -> bool:
    if member.words_decided or (wording := night.wording(member.post)) is None:
        return True
    return bool(decided) and meaning_similarity(wording, np.vstack(decided)).max() >= SAME_SUBJECT
