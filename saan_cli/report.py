"""`saan report`"""

from pathlib import Path
from typing import Any

import click

from saan_cli import options
from saan_cli.display import say


@click.command()
@click.argument("scored", type=click.Path(path_type=Path))
@click.option("--output", "-o", type=options.FILE, required=True, help="The HTML page to write.")
@click.option("--groups", type=click.IntRange(1), default=1000, help="Show this many groups, by priority.")
@click.option("--explain", type=click.IntRange(0), default=10, help="Explain the scores of this many groups.")
@click.option("--model", type=options.FOLDER, help="The model that gave the scores, if it has moved.")
@click.option("--bank", type=options.FOLDER, help="The bank that gave the matches, if it has moved.")
@options.pictures
@options.device
@options.quiet
def report(scored: Path, output: Path, groups: int, explain: int, quiet: bool, **given: Any) -> None:
    """Write one offline page for reviewing a scored file, or a folder of parts.

    \b
    Example:
      saan report posts.scored.parquet -o review.html
    """
    from saan.review.report import Report
    from saan.review.scan import Scan

    scan = Scan(scored)
    options.refuse_overwriting(output, *scan.files, *(origin.source.location for origin in scan.origins))
    page = Report(scan, options.score_options(given), given["model"])
    shown = page.write(output, groups, explain)
    for note in page.notes:
        say(note, error=True)
    if not quiet:
        say(f"Wrote {output} with {shown:,} groups.")
