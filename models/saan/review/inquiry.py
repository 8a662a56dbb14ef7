"""Gathering the findings on groups of posts from their inputs, their bank and their model."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from saan.bank.opening import open_bank
from saan.bank.store import Bank
from saan.config import RunOptions
from saan.content.pictures.access import PictureAccess
from saan.content.video.frames import frames_of
from saan.errors import SaanError
from saan.review.findings import Findings, Known
from saan.review.gallery import Gallery
from saan.review.scan import Group, ScoredPost

_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)


@dataclass(frozen=True)
class ReviewOptions:
    running: RunOptions = field(default_factory=RunOptions)
    pictures: PictureAccess = field(default_factory=PictureAccess)
    # Where these are now, if not where the scored file says.
    model: Path | None = None
    bank: Path | None = None


class Inquiry:
    """`findings` are on each group's first post. What cannot be found is left out, with a line in `notes`."""

    def __init__(self, groups: Sequence[Group], explained: int, options: ReviewOptions) -> None:
        self.groups, self._options = groups, options
        self.notes: list[str] = []
        self.findings = [Findings(group.posts[0]) for group in groups]
        scored = [
            findings for findings in self.findings[:explained] if findings.post.scores.p_fake is not None
        ]
        self.gallery = Gallery(options.pictures, self.notes)
        self.gallery.add_groups(groups, {_scored_picture(findings.post) for findings in scored})
        self._look_up_matches()
        self._ask_models(scored)

    def _look_up_matches(self) -> None:
        by_bank = defaultdict[Path, list[Findings]](list)
        for findings in self.findings:
            findings.known = _matches(findings.post)
            if findings.known and (folder := self._options.bank or findings.post.scoring.bank):
                by_bank[Path(folder)].append(findings)
        for folder, matched in by_bank.items():
            try:
                with open_bank(folder) as bank:
                    for findings in matched:
                        findings.known = [self._completed(known, bank) for known in findings.known]
            except SaanError as error:
                self.notes.append(f"Known pictures and claims are not shown. {error}")

    def _completed(self, known: Known, bank: Bank) -> Known:
        if (entry := bank.entry(known.id)) is None:
            return known
        pictures = filter(None, (known.entry_picture, *entry.pictures))
        jpeg = next(filter(None, map(bank.jpeg, pictures)), None)
        credit = (
            entry.publisher,
            f"{entry.date:%Y-%m-%d}" if entry.date else None,
            entry.rating and f'rated "{entry.rating}"',
        )
        return replace(
            known,
            text=entry.text,
            picture=self.gallery.add_known(jpeg) if jpeg else None,
            link=known.link or _link(entry.url),
            credit=", ".join(filter(None, credit)) or None,
        )

    def _ask_models(self, scored: Sequence[Findings]) -> None:
        by_model = defaultdict[str, list[Findings]](list)
        for findings in scored:
            by_model[findings.post.scores.model_id].append(findings)
        for model_id, of_model in by_model.items():
            try:
                self._ask_model(model_id, of_model)
            except SaanError as error:
                self.notes.append(f"Scores are not explained. {error}")

    def _ask_model(self, model_id: str, scored: Sequence[Findings]) -> None:
        # These bring in torch, which a page without explanations does not need.
        from saan.encoders.runtime import make_runtime
        from saan.inference.decision_rule import DecisionRule
        from saan.inference.model import load_model
        from saan.inference.post_classifier import PostClassifier
        from saan.review.influence import measure_influence, most_suspect_frame

        model = load_model(self._options.model or scored[0].post.scoring.model_folder)
        if model.id != model_id:
            raise SaanError(f"Name model {model_id}, which gave the scores, with --model.")
        scorer = PostClassifier(model, make_runtime(self._options.running, self._options.pictures))

        def rule_for(post: ScoredPost) -> DecisionRule:
            scoring = post.scoring
            return DecisionRule(model.calibration(claims_only=scoring.claims_only), scoring.prevalence)

        for findings in self.findings:
            scores = findings.post.scores
            if scores.model_id == model_id and scores.p_claim:
                findings.p_false = rule_for(findings.post).unshown(scores.p_fake) / scores.p_claim
        for findings in scored:
            post = findings.post
            scorer.claims_only = post.scoring.claims_only
            picture = self.gallery.originals.get(_scored_picture(post) or "")
            if picture and _scored_picture(post) in self.gallery.videos:
                seconds, picture = most_suspect_frame(scorer, post.text, frames_of(picture))
                findings.scored_frame = seconds, self.gallery.add_known(picture)
            if picture or not post.pictures:
                findings.influence = measure_influence(scorer, rule_for(post), post.text, picture)


def _scored_picture(post: ScoredPost) -> str | None:
    return post.picture_at(post.scores.scored_picture)


def _matches(post: ScoredPost) -> list[Known]:
    """Files from before the `matches` column have only the columns that are derived from it."""
    scores, known = post.scores, []
    if scores.match_id:
        match = next((match for match in scores.matches or () if match["part"] == "picture"), {})
        found = Known(
            "picture", scores.match_id, scores.match_label, entry_picture=match.get("entry_picture")
        )
        known.append(replace(found, place=scores.match_picture, seconds=match.get("seconds")))
    if scores.claim_match_id:
        match = next((match for match in scores.matches or () if match["part"] != "picture"), {})
        link = _link(scores.claim_match_url)
        found = Known(match.get("part", "text"), scores.claim_match_id, scores.claim_match_label, link)
        known.append(replace(found, place=match.get("picture"), seconds=match.get("seconds")))
    return known


def _link(url: str | None) -> str | None:
    address = _WEB_ADDRESS.fullmatch((url or "").strip())
    return address[0] if address else None
