"""`saan explain`"""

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
@click.argument("post_id", metavar="ID", required=False)
@click.option("--row", type=click.IntRange(0), help="In place of ID: the post's row in its input, from 0.")
@click.option("--output", "-o", type=basics.FILE, help="Also write the explanation as an HTML page.")
@reviewing
def explain(
    scored: Path, post_id: str | None, row: int | None, output: Path | None, reviewing: "ReviewOptions"
) -> None:
    """Say why one post of a scored file, or of a folder of parts, got its verdict.

    \b
    Example:
      saan explain posts.scored.parquet 1042
    """
    wanted = [given for given in (post_id, row) if given is not None]
    if len(wanted) != 1:
        raise click.UsageError("Name the post by either its ID or its --row.")
    from saan.review.explanation import Explanation

    explanation = Explanation(open_scan(scored, output), wanted[0], reviewing)
    for note in explanation.notes:
        say(note, error=True)
    for number, sentences in enumerate(explanation.paragraphs()):
        for line in ["", *sentences] if number else sentences:
            say(line)
    if output:
        explanation.write(output)
