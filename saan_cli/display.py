"""Tables on the terminal. Whatever comes from users' files is shown as plain text."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_WIDTH = 200


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot drive the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(text: str, *, error: bool = False) -> None:
    click.echo(_encodable(printable(text)), err=error)


def cell(value: Any) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}"
        case [low, high]:
            return f"{cell(low)} to {cell(high)}"
    return _encodable(printable(str(value)))


def show_table(
    title: str, header: Sequence[str] | None, rows: Iterable[Sequence[Any]], texts: int = 0
) -> None:
    """The last `texts` columns hold words, and are set to the left as the first is."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SQUARE, show_header=header is not None)
    for index, name in enumerate(header or ("", "")):
        table.add_column(
            name, justify="right" if header and 0 < index < len(header) - texts else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(cell(value)) for value in row))
    console = Console(width=None if sys.stdout.isatty() else _LOG_WIDTH)
    console.print(Text(cell(title), "bold"), table, sep="\n")


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
