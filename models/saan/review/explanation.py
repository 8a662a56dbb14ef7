"""Why one post got its verdict, as sentences or as a page."""

from itertools import islice
from pathlib import Path

from saan.errors import SaanError
from saan.review.inquiry import Inquiry, ReviewOptions
from saan.review.rendering import displayed, evidence, write_page
from saan.review.scan import Scan
from saan.review.stories import story_of
from saan.review.wording import (
    earlier_use_sentences,
    introduction,
    match_sentences,
    picture_text_sentences,
    queue_sentence,
    score_sentences,
)

# Ids may repeat, and each explanation takes a second or two.
_MOST_POSTS = 5


class Explanation:
    """Of the post with this id, or at this row of its input."""

    def __init__(self, scan: Scan, wanted: str | int, options: ReviewOptions) -> None:
        self._name = f"row {wanted}" if isinstance(wanted, int) else f"id {wanted}"
        found = iter(scan.at_row(wanted) if isinstance(wanted, int) else scan.with_id(wanted))
        stories = [story_of([post]) for post in islice(found, _MOST_POSTS)]
        if not stories:
            has_ids = any("id" in origin.source.roles or origin.source.platform for origin in scan.origins)
            advice = "" if has_ids or isinstance(wanted, int) else " Its posts have no ids, so use --row."
            raise SaanError(f"{scan.name} has no post with {self._name}.{advice}")
        self._inquiry = Inquiry(stories, len(stories), options)
        self.notes = self._inquiry.notes
        if (count := len(stories) + sum(1 for _ in found)) > 1:
            self.notes.append(f"{count:,} posts have {self._name}, and {len(stories)} are explained.")

    def paragraphs(self) -> list[list[str]]:
        """The sentences on each post."""
        return [
            [
                introduction(findings.post, self._inquiry.gallery.videos),
                *picture_text_sentences(findings.post),
                *score_sentences(findings),
                *match_sentences(findings),
                *earlier_use_sentences(findings),
                queue_sentence(findings.post),
            ]
            for findings in self._inquiry.findings
        ]

    def write(self, page: Path) -> None:
        posts = [
            {
                "id": findings.post.id,
                "row": findings.post.row,
                "file": findings.post.origin.source.location,
                "words": displayed(findings.post.text),
                "pictures": findings.post.pictures,
                "evidence": evidence(findings, self._inquiry.gallery),
                "closing": [
                    *([] if findings.known else match_sentences(findings)),
                    queue_sentence(findings.post),
                ],
            }
            for findings in self._inquiry.findings
        ]
        write_page(page, "explanation.html.jinja", self._inquiry, {"posts": posts}, title=self._name)
