"""`saan fetch`"""

from pathlib import Path

import click

from saan_cli import options
from saan_cli.display import say


@click.command()
@options.model
@options.quiet
def fetch(model: Path | None, quiet: bool) -> None:
    """Download a model's backbones, so that later runs need no network.

    \b
    Example:
      saan fetch --model my-model
    """
    from saan.encoders.backbones import Backbones
    from saan.hardware import choose_hardware
    from saan.model import load_model

    loaded = load_model(model)
    # Loading them also shows that they are whole.
    Backbones(loaded.settings.config.encoders, choose_hardware("cpu", "fp32"))
    if not quiet:
        say(f"Model {loaded.id} is ready to run offline.")
