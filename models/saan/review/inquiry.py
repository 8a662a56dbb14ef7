"""Gathering the findings on stories from their inputs, their bank and their model."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from more_itertools import map_reduce

from saan.bank.opening import open_bank
from saan.config import RunOptions
from saan.content.pictures.access import PictureAccess
from saan.content.video.frames import frames_of
from saan.errors import SaanError
from saan.review.earlier_uses import earlier_uses
from saan.review.findings import Findings, Known
from saan.review.gallery import Gallery
from saan.review.known import MOST_SHOWN, complete, known_entries
from saan.review.scored_posts import ScoredPost
from saan.review.stories import Story

if TYPE_CHECKING:
    from saan.inference.post_classifier import PostClassifier


@dataclass(frozen=True)
class ReviewOptions:
    running: RunOptions = field(default_factory=RunOptions)
    pictures: PictureAccess = field(default_factory=PictureAccess)
    # Where these are now, if not where the scored file says.
    model: Path | None = None
    bank: Path | None = None


class Inquiry:
    """There are `findings` on each story. What cannot be found is left out, with a line in `notes`."""

    def __init__(self, stories: Sequence[Story], explained: int, options: ReviewOptions) -> None:
        self._options = options
        self.notes: list[str] = []
        self.findings = [
            Findings(story.lead, known_entries(story.posts), uses)
            for story, uses in zip(stories, earlier_uses(stories), strict=True)
        ]
        scored = [
            findings for findings in self.findings[:explained] if findings.post.scores.p_fake is not None
        ]
        self.gallery = Gallery(options.pictures, self.notes)
        by_model = map_reduce(scored, lambda findings: findings.post.scores.model_id)
        with ThreadPoolExecutor(1) as pool:  # The models load while the pictures are copied.
            scorers = [pool.submit(self._scorer_of, of_model[0].post) for of_model in by_model.values()]
            self.gallery.add_stories(stories, {_scored_picture(findings.post) for findings in scored})
            self._look_up_matches()
        for of_model, scorer in zip(by_model.values(), scorers, strict=True):
            try:
                self._explain(of_model, scorer.result())
            except SaanError as error:
                self.notes.append(f"Scores are not explained. {error}")

    def _look_up_matches(self) -> None:
        by_bank = defaultdict[Path, list[Known]](list)
        for known in (known for findings in self.findings for known in findings.known[:MOST_SHOWN]):
            if folder := self._options.bank or known.likenesses[0].post.scoring.bank:
                by_bank[Path(folder)].append(known)
        for folder, entries in by_bank.items():
            try:
                with open_bank(folder) as bank:
                    for known in entries:
                        complete(known, bank, self.gallery)
            except SaanError as error:
                self.notes.append(f"Known pictures and claims are not shown. {error}")

    def _scorer_of(self, post: ScoredPost) -> "PostClassifier":
        # These bring in torch, which a page without explanations does not need.
        from saan.encoders.runtime import make_runtime
        from saan.inference.model import load_model
        from saan.inference.post_classifier import PostClassifier

        model = load_model(self._options.model or post.scoring.model_folder)
        if model.id != post.scores.model_id:
            raise SaanError(f"Name model {post.scores.model_id}, which gave the scores, with --model.")
        scorer = PostClassifier(model, make_runtime(self._options.running, self._options.pictures))
        if post.text and post.pictures:  # Otherwise an encoder may never be needed.
            scorer.encoder.load()
        return scorer

    def _explain(self, scored: Sequence[Findings], scorer: "PostClassifier") -> None:
        from saan.inference.decision_rule import DecisionRule
        from saan.review.influence import Subject, measure_influences, most_suspect_frame

        model = scorer.model

        def rule_for(post: ScoredPost) -> DecisionRule:
            scoring = post.scoring
            return DecisionRule(model.calibration(claims_only=scoring.claims_only), scoring.prevalence)

        for findings in self.findings:
            scores = findings.post.scores
            if scores.model_id == model.id and scores.p_claim:
                findings.p_false = rule_for(findings.post).unshown(scores.p_fake) / scores.p_claim
        for claims_only, alike in map_reduce(scored, lambda each: each.post.scoring.claims_only).items():
            scorer.claims_only, explained, subjects = claims_only, [], []
            for findings in alike:
                post = findings.post
                picture = self.gallery.originals.get(_scored_picture(post) or "")
                if picture and _scored_picture(post) in self.gallery.videos:
                    seconds, picture = most_suspect_frame(scorer, post.text, frames_of(picture))
                    findings.scored_frame = seconds, self.gallery.add_known(picture)
                if picture or not post.pictures:
                    explained.append(findings)
                    subjects.append(Subject(rule_for(post), post.text, picture))
            for findings, influence in zip(explained, measure_influences(scorer, subjects), strict=True):
                findings.influence = influence


def _scored_picture(post: ScoredPost) -> str | None:
    return post.picture_at(post.scores.scored_picture)
