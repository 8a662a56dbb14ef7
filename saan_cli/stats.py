"""`saan stats`"""

from pathlib import Path

import click

from saan_cli.display import say, show_table
from saan_cli.options import basics
from saan_cli.options.listing import STANDARD_OUTPUT, json_option, write_json_lines
from saan_cli.options.reviewing import open_scan, scored


@click.command()
@scored
@click.option(
    "--decisions",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="A file that the review page saved, or a folder of them.",
)
@click.option("--bank", type=basics.FOLDER, help="The bank that gave the matches, if it has moved.")
@json_option("Write the figures here as JSON, or - for standard output.")
@click.option("--output", "-o", type=basics.FILE, help="Write them as an offline HTML page.")
@basics.quiet
def stats(
    scored: Path,
    decisions: tuple[Path, ...],
    bank: Path | None,
    json_file: Path | None,
    output: Path | None,
    quiet: bool,
) -> None:
    """Say what the reviews found, which reasons and fact checks paid off, and how many fakes were missed.

    \b
    Example:
      saan stats scored/ --decisions decisions/ -o stats.html
    """
    from saan.review.stats import wording
    from saan.review.stats.figures import team_figures
    from saan.review.stats.page import write_stats_page

    if output and json_file and output.resolve() == json_file.resolve():
        raise click.UsageError("-o and --json name the same file.")
    saved = [file for location in decisions for file in (location, *location.rglob("*.jsonl"))]
    for written in (output, json_file):
        basics.refuse_overwriting(written, *saved)
    scan = open_scan(scored, output, json_file)
    figures = team_figures(scan, decisions, bank)
    if output:
        write_stats_page(figures, scan.name, output)
    if json_file:
        write_json_lines(json_file, [figures])
    if quiet or json_file == STANDARD_OUTPUT:
        return
    for table in wording.tables(figures).values():
        show_table(table.title, table.header, table.rows, table.texts)
    for sentence in (*wording.summary(figures), *wording.missed_sentences(figures)):
        say(sentence)
