"""Filling a page's template: one HTML file that holds its data, pictures and script."""

import secrets
from dataclasses import asdict
from pathlib import Path
from typing import Any

import jinja2

from saan.outputs import write_whole
from saan.review.findings import Findings
from saan.review.gallery import Gallery
from saan.review.inquiry import Inquiry
from saan.review.wording import guess, known_heading, score_sentences


def write_page(page: Path, template: str, inquiry: Inquiry, data: dict[str, Any], **values: Any) -> None:
    """The script gets `data`, and the template `values`."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader("saan.review", "page"), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    videos = {name: list(frames.items()) for name, frames in inquiry.gallery.videos.items()}
    data = data | {"videos": videos}
    html = templates.get_template(template).render(
        data=data, notes=inquiry.notes, pictures=inquiry.gallery.copies, nonce=secrets.token_hex(16), **values
    )
    write_whole(page, html.encode(errors="replace"))


def evidence(findings: Findings, gallery: Gallery) -> dict[str, Any]:
    """What evidence.js draws of a post."""
    post, influence = findings.post, findings.influence
    _, scored_frame = findings.scored_frame or (None, None)
    matched = (
        gallery.still(post.picture_at(known.place), known.seconds)
        for known in findings.known
        if known.place or known.part == "picture"
    )
    return {
        "guess": guess(post),
        "sentences": score_sentences(findings),
        "known": [asdict(known) | {"heading": known_heading(known)} for known in findings.known],
        "problem": post.scores.error
        or (post.scores.picture_error and f"picture {post.scores.picture_error}"),
        "influence": influence and asdict(influence),
        "scoredPicture": scored_frame or post.picture_at(post.scores.scored_picture),
        "matchedPicture": next(matched, None),
        "pictureText": post.scores.picture_text,
    }
