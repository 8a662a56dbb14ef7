"""From scores to labels and the queue."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from saan.reasons import SIDE_REASONS
from saan_cli.options.basics import FOLDER, OPEN_SHARE, SHARE, group, ocr_model, option
from saan_cli.options.running import running

if TYPE_CHECKING:
    from saan.config import RunOptions
    from saan.inference.options import ScoreOptions


@group(
    option("--claims-only", is_flag=True, help="Take every post to be a claim about the news."),
    option("--prevalence", type=OPEN_SHARE, help="The share of your posts that is fake; rescales p_fake."),
    option(
        "--threshold", type=OPEN_SHARE, help="The p_fake from which a post is fake.  [default: the model's]"
    ),
    option("--review-budget", type=click.IntRange(0), help="Queue at most this many stories."),
    running,
)
def deciding(
    claims_only: bool,
    prevalence: float | None,
    threshold: float | None,
    review_budget: int | None,
    running: "RunOptions",
) -> "ScoreOptions":
    from saan.inference.options import ScoreOptions

    return ScoreOptions(
        **asdict(running),
        claims_only=claims_only,
        prevalence=prevalence,
        threshold=threshold,
        review_budget=review_budget,
    )


@group(
    deciding,
    option("--bank", type=FOLDER, help="A bank of known pictures and claims to match against."),
    option("--match-threshold", type=OPEN_SHARE, help="The match_score from which a picture matches."),
    option("--claim-threshold", type=OPEN_SHARE, help="The claim_match_score from which a claim matches."),
    option(
        "--picture-text/--no-picture-text",
        default=None,
        help="Read the words in pictures.  [default: if the bank holds claims]",
    ),
    ocr_model,
    option(
        "--stories/--no-stories",
        default=True,
        help="Join posts into stories. Without, each repost group is one.",
    ),
    option("--audit-share", type=SHARE, default=0.005, help="The share of other posts queued at random."),
    option("--skip-reason", type=click.Choice(SIDE_REASONS), multiple=True, help="Queue no post for this."),
)
def queueing(
    deciding: "ScoreOptions",
    bank: Path | None,
    match_threshold: float | None,
    claim_threshold: float | None,
    picture_text: bool | None,
    ocr_model: tuple[Path, ...],
    stories: bool,
    audit_share: float,
    skip_reason: tuple[str, ...],
) -> "ScoreOptions":
    return replace(
        deciding,
        bank=bank,
        match_threshold=match_threshold,
        claim_threshold=claim_threshold,
        picture_text=picture_text,
        ocr_models=tuple(path.absolute() for path in ocr_model),
        stories=stories,
        audit_share=audit_share,
        skip_reasons=skip_reason,
    )
