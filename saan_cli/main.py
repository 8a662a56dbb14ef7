"""The entry point: the commands, and how errors end a run."""

import atexit
import gc
import logging
import os
import warnings
from typing import Any

import click

from saan.errors import OutputBusyError, SaanError
from saan_cli import (
    bank,
    check_device,
    evaluate,
    explain,
    fetch,
    report,
    score,
    search,
    stats,
    stories,
    train,
)
from saan_cli.cache import cache
from saan_cli.display import say
from saan_cli.options.basics import option


class _Saan(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        _silence_libraries()
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        _spare_the_collector()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SaanError, OSError) as error:
            say(f"Error: {error}", error=True)
            raise SystemExit(4 if isinstance(error, OutputBusyError) else 1) from error


def _spare_the_collector() -> None:
    """It would spend seconds on torch's and transformers' objects, while importing and at exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _silence_libraries() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if not os.isatty(2):
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


@click.group(cls=_Saan, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="saan")
def main() -> None:
    """Label posts (text and picture) fake or real.

    Options can also come from the environment: SAAN_MODEL for --model, and so on.

    \b
    Example:
      saan score posts.parquet
    """


def _show_warnings(_context: click.Context, _option: click.Parameter, is_wanted: bool) -> None:
    if is_wanted:
        warnings.simplefilter("default")
        logging.disable(logging.NOTSET)
        logging.basicConfig(format="%(levelname)s %(name)s: %(message)s", force=True)


def _add_verbose(command: click.Command) -> None:
    """To every command, so that it can stand before or after the command's name."""
    explanation = "Show the warnings of saan and its libraries."
    option("--verbose", "-v", is_flag=True, expose_value=False, callback=_show_warnings, help=explanation)(
        command
    )
    for inner in getattr(command, "commands", {}).values():
        _add_verbose(inner)


for command in (
    score.score,
    train.train,
    evaluate.evaluate,
    bank.bank,
    report.report,
    explain.explain,
    stories.stories,
    search.search,
    stats.stats,
    fetch.fetch,
    cache,
    check_device.check_device,
):
    main.add_command(command)
_add_verbose(main)
