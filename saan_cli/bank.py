"""`saan bank`"""

import json
from pathlib import Path
from typing import Any

import click

from saan_cli import options
from saan_cli.display import say

_bank_argument = click.argument("folder", metavar="BANK", type=options.FOLDER)


@click.group()
def bank() -> None:
    """Keep a bank of known pictures for `saan score --bank`.

    \b
    Example:
      saan bank add known decisions.jsonl
    """


@bank.command()
@_bank_argument
@click.argument("file", type=click.Path())
@options.model
@options.labels
@options.reading
@options.running
@options.quiet
def add(folder: Path, file: str, quiet: bool, **given: Any) -> None:
    """Store labelled posts, or a report page's decisions. BANK is made if need be.

    \b
    Example:
      saan bank add known debunked.parquet
    """
    posts = options.read_labelled(file, given)

    from saan.model import load_model
    from saan.review.banking import add_to_bank
    from saan.scoring.worker import runtime_for

    runtime = runtime_for(options.score_options(given), training=True, show_progress=not quiet)
    added = add_to_bank(folder, posts, load_model(given["model"]), runtime)
    left_out = "".join(f" Left out, {reason}: {count:,}." for reason, count in added.skipped.most_common())
    if added.skipped and not added.entries:
        raise click.ClickException(f"No post could be stored.{left_out}")
    if not quiet:
        say(f"Stored in {folder}: posts {added.entries:,}, new pictures {added.pictures:,}.{left_out}")


@bank.command("list")
@_bank_argument
def list_entries(folder: Path) -> None:
    """Print the entries as JSON Lines.

    \b
    Example:
      saan bank list known
    """
    from saan.review.bank import open_bank

    with open_bank(folder) as opened:
        for entry in opened.entries():
            shown = {"id": entry.id, "label": entry.label, "text": entry.text, "picture_hash": entry.picture}
            click.echo(json.dumps(shown))


@bank.command()
@_bank_argument
@click.argument("ids", nargs=-1, required=True)
def remove(folder: Path, ids: tuple[str, ...]) -> None:
    """Remove entries by id, and the pictures that only they used.

    \b
    Example:
      saan bank remove known 1042 1077
    """
    from saan.review.bank import open_bank

    with open_bank(folder) as opened:
        say(f"Removed {opened.remove(ids):,} entries.")
