"""`saan report`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from saan_cli.display import say
from saan_cli.options import basics
from saan_cli.options.reviewing import open_scan, reviewing, scored

if TYPE_CHECKING:
    from saan.review.inquiry import ReviewOptions


@click.command()
@scored
@click.option("--output", "-o", type=basics.FILE, required=True, help="The HTML page to write.")
@click.option(
    "--stories", "--groups", type=click.IntRange(1), default=1000, help="Show this many stories, by priority."
)
@click.option(
    "--decisions",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Start from the marks and notes in this saved file, or folder of them.",
)
@click.option(
    "--explain", type=click.IntRange(0), default=10, help="Explain the scores of this many stories."
)
@reviewing
@basics.quiet
def report(
    scored: Path,
    output: Path,
    stories: int,
    decisions: tuple[Path, ...],
    explain: int,
    reviewing: "ReviewOptions",
    quiet: bool,
) -> None:
    """Write one offline page for reviewing a scored file, or a folder of parts.

    \b
    Example:
      saan report posts.scored.parquet -o review.html
    """
    from saan.review.report import write_report

    basics.refuse_overwriting(output, *decisions)
    written = write_report(open_scan(scored, output), output, stories, explain, reviewing, decisions)
    for note in written.notes:
        say(note, error=True)
    if not quiet:
        left = f", and {written.waiting:,} of those left to decide" if decisions else ""
        say(f"Wrote {output} with {written.stories:,} stories, {written.queued:,} of them queued{left}.")
