"""Filling a page's template: one HTML file that holds its data, pictures and script."""

import secrets
from dataclasses import asdict
from pathlib import Path
from typing import Any

from saan.content.legible import as_displayed
from saan.review.findings import Findings, Known, Likeness
from saan.review.gallery import Gallery
from saan.review.inquiry import Inquiry
from saan.review.known import MOST_SHOWN
from saan.review.templates import write_html
from saan.review.wording import earlier_use_opening, guess, known_heading, score_sentences, strength


def write_page(page: Path, template: str, inquiry: Inquiry, data: dict[str, Any], **values: Any) -> None:
    """The script gets `data`, and the template `values`."""
    videos = {name: list(frames.items()) for name, frames in inquiry.gallery.videos.items()}
    values |= {"notes": inquiry.notes, "pictures": inquiry.gallery.copies, "nonce": secrets.token_hex(16)}
    write_html(page, template, data=data | {"videos": videos}, **values)


def evidence(findings: Findings, gallery: Gallery) -> dict[str, Any]:
    """What evidence.js draws of a story."""
    post, influence = findings.post, findings.influence
    _, scored_frame = findings.scored_frame or (None, None)
    matched = (
        _matched_picture(likeness, gallery)
        for known in findings.known
        for likeness in known.likenesses
        if likeness.post is post
    )
    return {
        "guess": guess(post),
        "sentences": score_sentences(findings),
        "known": [_known(known, gallery) for known in findings.known[:MOST_SHOWN]],
        "otherEntries": [known.id for known in findings.known[MOST_SHOWN:]],
        "earlierUses": [
            {"opening": earlier_use_opening(use), "isFound": use.is_found, "words": displayed(use.text)}
            for use in findings.earlier_uses
        ],
        "problem": post.scores.error
        or (post.scores.picture_error and f"picture {post.scores.picture_error}"),
        "influence": influence and asdict(influence),
        "scoredPicture": scored_frame or post.picture_at(post.scores.scored_picture),
        "matchedPicture": next(filter(None, matched), None),
        "pictureText": post.scores.picture_text,
    }


def displayed(text: str | None) -> str | None:
    return text and as_displayed(text)


def _known(known: Known, gallery: Gallery) -> dict[str, Any]:
    return {
        **{name: getattr(known, name) for name in ("id", "label", "link", "repeats", "picture", "credit")},
        "words": displayed(known.text),
        "headings": [known_heading(known, likeness) for likeness in known.likenesses],
        "isClaim": known.likenesses[0].part.endswith("text"),
        "strength": strength(known),
        "posts": len(known.posts),
        "matchedPicture": _matched_picture(known.likenesses[0], gallery),
    }


def _matched_picture(likeness: Likeness, gallery: Gallery) -> str | None:
    if likeness.place or likeness.part == "picture":
        return gallery.still(likeness.post.picture_at(likeness.place), likeness.seconds)
    return None
