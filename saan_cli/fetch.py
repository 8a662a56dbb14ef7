"""`saan fetch`"""

from pathlib import Path

import click

from saan_cli.display import say
from saan_cli.options import basics


@click.command()
@basics.model
@basics.option("--bank", type=basics.FOLDER, help="Also download what matching against this bank needs.")
@basics.quiet
def fetch(model: Path | None, bank: Path | None, quiet: bool) -> None:
    """Download a model's backbones, so that later runs need no network.

    \b
    Example:
      saan fetch --model my-model
    """
    from saan.inference.model import load_model
    from saan.scanning.fetching import fetch_encoders

    loaded = load_model(model)
    fetch_encoders(loaded, bank)
    if not quiet:
        say(f"Model {loaded.id} is ready to run offline.")
