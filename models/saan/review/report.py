"""The review page for a scan."""

import base64
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saan.review.gallery import Gallery
from saan.review.growth import growth_of
from saan.review.inquiry import Inquiry, ReviewOptions
from saan.review.rendering import displayed, evidence, write_page
from saan.review.samples import samples_of
from saan.review.scan import Scan
from saan.review.scored_posts import ScoredPost
from saan.review.stories import Group, Story
from saan.review.wording import guess, reason_in_words
from saan.review.work_done import WorkDone


@dataclass(frozen=True)
class Report:
    stories: int
    queued: int
    # Of the queued stories, those with posts left to decide.
    waiting: int
    # What the page lacks, and why.
    notes: list[str]


def write_report(
    scan: Scan,
    page: Path,
    story_count: int,
    explained: int,
    options: ReviewOptions,
    decisions: Sequence[Path] = (),
) -> Report:
    totals, done = scan.totals(), WorkDone(scan, decisions)
    decided = [post for post in done.posts if done.is_decided(post)]
    stories = scan.top_stories(story_count, decided)
    inquiry = Inquiry(stories, explained, options)
    posts = [post for story in stories for post in story.posts]
    covered = {(post.origin, post.row) for post in (*posts, *decided) if post.reasons}
    if left_out := totals.queued - len(covered):
        inquiry.notes.append(
            f"This page leaves out {left_out:,} of the {totals.queued:,} queued posts, since it holds only "
            f"the most urgent stories. Raise --stories from {story_count:,} to include them."
        )
    if done.lines_read and not done.posts:
        inquiry.notes.append(f"None of the {done.lines_read:,} saved decisions is on a post of this scan.")

    packer, growths = _Packer(inquiry.gallery, options), growth_of(stories, inquiry.notes)
    cards: list[dict[str, Any]] = [
        {
            "name": story.name,
            "reasons": story.reasons,
            "traits": _traits(story),
            "evidence": evidence(findings, inquiry.gallery),
            "growth": growths[story.name].for_page(),
            "samples": samples_of(story, inquiry.gallery),
            "wordings": [packer.wording(group) for group in story.groups],
        }
        for story, findings in zip(stories, inquiry.findings, strict=True)
    ]
    reasons = {reason: reason_in_words(reason) for card in cards for reason in card["traits"]}
    data = {
        "page": _short_hash(list(map(_key, posts))),
        "postsInScan": totals.posts,
        "origins": [dict(origin) for origin in packer.origins],
        "guesses": list(packer.guesses),
        "reasons": reasons,
        "stories": cards,
        "workDone": [(number, line) for number, post in enumerate(posts) for line in done.lines_on(post)],
    }
    provenances = [origin.provenance for origin in scan.origins]
    scorings = [*provenances, *(retry.scoring for earlier in provenances for retry in earlier.retries)]
    models = sorted({scoring.model_id for scoring in scorings})
    values = {"title": scan.name, "totals": totals, "models": models, "reasons": reasons}
    write_page(page, "report.html.jinja", inquiry, data, left_out=_left_out_by_budgets(scan), **values)
    queued = [story for story in stories if story.reasons]
    return Report(
        len(stories), len(queued), sum(story.groups[0].is_waiting for story in queued), inquiry.notes
    )


class _Packer:
    """Makes lists of posts, which stories.js names, since a page may hold 100,000."""

    def __init__(self, gallery: Gallery, options: ReviewOptions) -> None:
        self._gallery, self._options = gallery, options
        # What many posts share is written once, and these give its place.
        self.origins: dict[tuple, int] = {}
        self.guesses: dict[str, int] = {}

    def wording(self, group: Group) -> list:
        return [group.name, [self._post(post, group) for post in group.posts]]

    def _post(self, post: ScoredPost, group: Group) -> list:
        """0 stands for what the group's first post has, and for words that are displayed as they are."""
        lead = group.posts[0]
        has_same_text = post is not lead and post.text == lead.text
        words = post.text if has_same_text else displayed(post.text)
        return [
            _key(post),
            self.origins.setdefault(self._origin(post), len(self.origins)),
            post.row,
            post.id,
            int(bool(post.reasons)),
            post.scores.predicted_label,
            self.guesses.setdefault(guess(post), len(self.guesses)),
            0 if has_same_text else post.text,
            0 if words == post.text else words,
            0 if post is not lead and post.pictures == lead.pictures else post.pictures,
            self._gallery.stand_in(post, group),
        ]

    def _origin(self, post: ScoredPost) -> tuple:
        """The fields of a decision that say where and how its post was scored."""
        source = post.origin.source
        reading = {"platform": source.platform, "encoding": source.encoding}
        return (
            ("source_file", source.location),
            ("image_column", source.roles.get("image")),
            *((name, value) for name, value in reading.items() if value),
            ("image_root", self._options.pictures.root or post.scoring.image_root),
            ("model_id", post.scores.model_id),
        )


def _left_out_by_budgets(scan: Scan) -> str | None:
    by_run = {origin.provenance.run: origin.provenance.stories_left_out for origin in scan.origins}
    if not (count := sum(by_run.values())):
        return None
    stories = f"{count:,} suspect {'story' if count == 1 else 'stories'}"
    if len(by_run) == 1:
        return f"The review budget left out {stories}."
    return f"The review budgets of these {len(by_run):,} runs left out {stories}, added up over the runs."


def _traits(story: Story) -> list[str]:
    """Its reasons, and those that it would have had in the queue, as far as its columns show them."""
    scores = [post.scores for post in story.posts]
    shown = {
        "bank_match": any(score.match_id for score in scores),
        "claim_match": any(score.claim_match_id for score in scores),
        "labelled_fake": any(score.predicted_label == "fake" for score in scores),
        "old_picture": any(score.earlier_use for score in scores),
        "failed": any(score.error for score in scores),
    }
    return story.reasons or [reason for reason, holds in shown.items() if holds]


def _key(post: ScoredPost) -> str:
    """A browser keeps marks under this. Another night's post has another, whatever its file is called."""
    return _short_hash([post.origin.source.location, post.row, post.id, post.text, post.scores.picture_hash])


def _short_hash(values: list) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(json.dumps(values).encode()).digest()[:9]).decode()
