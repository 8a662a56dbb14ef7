"""`saan bank`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from saan_cli.display import say
from saan_cli.options import basics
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
@click.argument("file", type=click.Path())
@basics.model
@labelled
@running
@basics.quiet
def add(
    folder: Path, file: str, model: Path | None, labelled: "ReadOptions", running: "RunOptions", quiet: bool
) -> None:
    """Store labelled posts, checked claims, ClaimReview JSON or a page's decisions.

    A row without a picture is a claim. BANK is made if need be.

    \b
    Example:
      saan bank add known debunked.parquet
    """
    from saan.reading.fact_checks import read_checked

    posts = read_checked(file, labelled)

    from saan.bank.adding import add_to_bank
    from saan.encoders.runtime import make_runtime
    from saan.inference.model import load_model

    runtime = make_runtime(running, labelled.pictures, show_progress=not quiet)
    added = add_to_bank(folder, posts, load_model(model), runtime)
    left_out = "".join(f" Left out, {reason}: {count:,}." for reason, count in added.skipped.most_common())
    if added.has_failed:
        raise click.ClickException(f"No post could be stored.{left_out}")
    if quiet:
        return
    counts = f"posts {added.entries:,}, new pictures {added.pictures:,}, new claims {added.claims:,}"
    say(f"Stored in {folder}: {counts}.{left_out}")
    if added.withdrawn:
        say(f"Removed, since they are no longer labelled fake or real: {added.withdrawn:,}.")
    if added.renamed:
        say(f"Renamed, since other entries have their ids, as in {added.renamed[0]}: {len(added.renamed):,}.")


@bank.command("list")
@_bank_argument
def list_entries(folder: Path) -> None:
    """Print the entries as JSON Lines.

    \b
    Example:
      saan bank list known
    """
    from saan.bank.store import open_bank

    with open_bank(folder) as opened:
        for entry in opened.entries():
            shown = {
                "id": entry.name,
                "label": entry.label,
                "text": entry.text,
                "url": entry.url,
                "source": entry.source,
                "picture_hash": next(iter(entry.pictures), None),
                "picture_hashes": entry.pictures,
            }
            click.echo(json.dumps(shown))


@bank.command()
@_bank_argument
@click.argument("ids", nargs=-1, required=True)
def remove(folder: Path, ids: tuple[str, ...]) -> None:
    """Remove entries by the id that `list` prints, and the pictures that only they used.

    \b
    Example:
      saan bank remove known 1042 1077
    """
    from saan.bank.store import open_bank

    with open_bank(folder, writing=True) as opened:
        say(f"Removed {opened.remove(ids):,} entries.")
