"""`saan check-device`"""

from pathlib import Path

import click

from saan_cli.display import show_table
from saan_cli.options import basics, running


@click.command("check-device")
@click.option("--device", default="cuda", help="The device to check: cuda, cuda:N or cpu.")
@running.precision
@basics.model
def check_device(device: str, precision: str, model: Path | None) -> None:
    """Check that a device agrees with the CPU at fp32, in scoring and in training with each preset.

    \b
    Example:
      saan check-device --device cuda
    """
    from saan.evaluation.device_check import compare_with_cpu
    from saan.inference.model import load_model

    name, checks = compare_with_cpu(load_model(model), device, precision)
    rows = [(check.name, f"{check.difference:.5f}", f"{check.limit:g}", check.passed) for check in checks]
    show_table(f"{name} against the CPU at fp32", ("", "Difference", "Limit", "Agrees"), rows)
    if not all(check.passed for check in checks):
        raise click.ClickException(f"{name} does not agree with the CPU.")
