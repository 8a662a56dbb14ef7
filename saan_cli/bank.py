"""`saan bank`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from saan_cli.display import say
from saan_cli.fact_checks import show_choice
from saan_cli.options import basics
from saan_cli.options.listing import STANDARD_OUTPUT, write_json_lines
from saan_cli.options.reading import labelled
from saan_cli.options.running import running

if TYPE_CHECKING:
    from saan.config import RunOptions
    from saan.reading.options import ReadOptions

_bank_argument = click.argument("folder", metavar="BANK", type=basics.FOLDER)


@click.group()
def bank() -> None:
    """Keep a bank of known pictures and checked claims for `saan score --bank`.

    \b
    Example:
      saan bank add known decisions.jsonl
    """


@bank.command()
@_bank_argument
@click.argument("file", metavar="FILE|URL", type=click.Path())
@basics.option(
    "--publisher",
    "sites",
    metavar="SITE",
    multiple=True,
    help="Take only this site's checks. Can be repeated.",
)
@basics.model
@basics.ocr_model
@labelled
@running
@basics.quiet
def add(
    folder: Path,
    file: str,
    sites: tuple[str, ...],
    model: Path | None,
    ocr_model: tuple[Path, ...],
    labelled: "ReadOptions",
    running: "RunOptions",
    quiet: bool,
) -> None:
    """Store labelled posts, checked claims, a ClaimReview feed or a page's decisions.

    A row without a picture is a claim. BANK is made if need be.

    \b
    Examples:
      saan bank add known debunked.parquet
      saan bank add known https://example.com/claimreview.json --publisher example.com
    """
    from saan.reading.fact_checks import read_checked
    from saan.reading.publishers import PublisherChoice

    choice = PublisherChoice(read_checked(file, labelled), sites)
    for site in choice.sites_without_checks:
        say(f"No check is from {site}.", error=True)

    from saan.bank.adding import add_to_bank
    from saan.encoders.runtime import make_runtime
    from saan.inference.model import load_model

    runtime = make_runtime(running, labelled.pictures, show_progress=not quiet)
    added = add_to_bank(folder, choice.chosen, load_model(model), runtime, ocr_model)
    left_out = "".join(f" Left out, {reason}: {count:,}." for reason, count in added.skipped.most_common())
    if added.has_failed:
        raise click.ClickException(f"No post could be stored.{left_out}")
    if quiet:
        return
    counts = f"posts {added.entries:,}" + "".join(
        f", new {kind}s {count:,}" for kind, count in sorted(added.new_items.items(), reverse=True)
    )
    say(f"Stored in {folder}: {counts}.{left_out}")
    if added.withdrawn:
        say(f"Removed, since they are no longer labelled fake or real: {added.withdrawn:,}.")
    if added.renamed:
        say(f"Renamed, since other entries have their ids, as in {added.renamed[0]}: {len(added.renamed):,}.")
    show_choice(choice)
    if not (choice.chosen.count or choice.passed_over):
        say("There was nothing to add.")


@bank.command("list")
@_bank_argument
def list_entries(folder: Path) -> None:
    """Print the entries as JSON Lines.

    \b
    Example:
      saan bank list known
    """
    from saan.bank.export import listed
    from saan.bank.opening import open_bank

    with open_bank(folder) as opened:
        write_json_lines(STANDARD_OUTPUT, map(listed, opened.entries()))


@bank.command()
@_bank_argument
@click.option(
    "--output",
    "-o",
    type=basics.FILE,
    default="-",
    help="A .jsonl, .csv or .parquet file, or - for JSON Lines on standard output.",
)
def export(folder: Path, output: Path) -> None:
    """Write the entries, with their pictures' PDQ hashes, for other teams and tools.

    \b
    Example:
      saan bank export known -o known.jsonl
    """
    from saan.bank.export import export_bank, exported_rows
    from saan.bank.opening import open_bank

    with open_bank(folder) as opened:
        if output == STANDARD_OUTPUT:
            write_json_lines(STANDARD_OUTPUT, exported_rows(opened))
        else:
            export_bank(opened, output)


@bank.command()
@_bank_argument
@click.argument("ids", nargs=-1, required=True)
def remove(folder: Path, ids: tuple[str, ...]) -> None:
    """Remove entries by the id that `list` prints, and the pictures that only they used.

    \b
    Example:
      saan bank remove known 1042 1077
    """
    from saan.bank.opening import open_for_change

    with open_for_change(folder) as opened:
        say(f"Removed {opened.remove(ids):,} entries.")
