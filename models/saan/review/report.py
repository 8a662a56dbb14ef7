"""The review page for a scan."""

import base64
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saan.review.findings import Findings
from saan.review.gallery import Gallery
from saan.review.inquiry import Inquiry, ReviewOptions
from saan.review.rendering import evidence, write_page
from saan.review.scan import Group, Origin, Scan, ScoredPost
from saan.review.wording import points, reason_in_words


@dataclass(frozen=True)
class Report:
    groups: int
    queued_groups: int
    # What the page lacks, and why.
    notes: list[str]


def write_report(scan: Scan, page: Path, group_count: int, explained: int, options: ReviewOptions) -> Report:
    totals, groups = scan.totals(), scan.top_groups(group_count)
    inquiry = Inquiry(groups, explained, options)
    if left_out := totals.queued - sum(bool(post.reasons) for group in groups for post in group.posts):
        inquiry.notes.append(
            f"This page leaves out {left_out:,} of the {totals.queued:,} queued posts, since it holds only "
            f"the most urgent groups. Raise --groups from {group_count:,} to include them."
        )
    numbers = {origin: number for number, origin in enumerate(scan.origins)}
    cards = [
        _card(group, findings, numbers, inquiry.gallery)
        for group, findings in zip(groups, inquiry.findings, strict=True)
    ]
    data = {
        "page": _short_hash([post[0] for card in cards for post in card["posts"]]),
        "origins": [_origin(origin, options) for origin in scan.origins],
        "groups": cards,
    }
    reasons = {reason: reason_in_words(reason) for group in groups for reason in group.reasons}
    models = sorted({origin.provenance.model_id for origin in scan.origins})
    values = {"title": scan.name, "totals": totals, "models": models, "reasons": reasons}
    write_page(page, "report.html.jinja", inquiry, data | {"reasons": reasons}, **values)
    return Report(len(groups), sum(bool(group.reasons) for group in groups), inquiry.notes)


def _origin(origin: Origin, options: ReviewOptions) -> dict[str, Any]:
    """The fields that every decision on this input's posts has."""
    return {
        "source_file": origin.source.location,
        "image_column": origin.source.roles.get("image"),
        **origin.source.model_dump(include={"platform", "encoding"}, exclude_none=True),
        "image_root": options.pictures.root or origin.provenance.image_root,
        "model_id": origin.provenance.model_id,
    }


def _card(group: Group, findings: Findings, origins: dict[Origin, int], gallery: Gallery) -> dict[str, Any]:
    lead = group.posts[0]
    # Lists, which groups.js names, since a page may hold 100,000. 0 stands for what the first post has.
    posts = [
        [
            _key(post),
            origins[post.origin],
            post.row,
            post.id,
            post.scores.predicted_label,
            None if post.scores.p_fake is None else points(post.scores.p_fake),
            0 if post is not lead and post.text == lead.text else post.text,
            0 if post is not lead and post.pictures == lead.pictures else post.pictures,
            gallery.stand_in(post, group),
        ]
        for post in group.posts
    ]
    return {
        "name": group.name,
        "reasons": group.reasons,
        "evidence": evidence(findings, gallery),
        "posts": posts,
    }


def _key(post: ScoredPost) -> str:
    """A browser keeps marks under this. Another night's post has another, whatever its file is called."""
    return _short_hash([post.origin.source.location, post.row, post.id, post.text, post.scores.picture_hash])


def _short_hash(values: list) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(json.dumps(values).encode()).digest()[:9]).decode()
