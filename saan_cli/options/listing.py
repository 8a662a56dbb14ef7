"""Lists for other programs to read."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from saan_cli.options.basics import FILE, Decorator

STANDARD_OUTPUT = Path("-")


def _refuse_parquet(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() == ".parquet":
        raise click.BadParameter("It writes JSON, and would replace a scored file.")
    return path


def json_option(explanation: str) -> Decorator:
    return click.option("--json", "json_file", type=FILE, callback=_refuse_parquet, help=explanation)


json_lines = json_option("Write JSON Lines here, or - for standard output.")


def write_json_lines(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    from saan.outputs import write_whole

    lines = (json.dumps(row) + "\n" for row in rows)
    if path == STANDARD_OUTPUT:
        sys.stdout.writelines(lines)
    else:
        write_whole(path, "".join(lines))
