"""How posts and their pictures are read."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from saan.choices import PLATFORM_NAMES
from saan_cli.options.basics import Decorator, Number, group, option

if TYPE_CHECKING:
    from saan.content.pictures.access import PictureAccess
    from saan.reading.options import ReadOptions


class _ColumnName(click.types.StringParamType):
    def split_envvar_value(self, rv: str) -> list[str]:
        """A name may hold spaces, at which click would split it."""
        return [rv]


def _column(role: str, *, multiple: bool = False) -> Decorator:
    explanation = f"The {role} column, or a dotted path to it.{' Can be repeated.' if multiple else ''}"
    return option(f"--{role}-column", metavar="NAME", type=_ColumnName(), multiple=multiple, help=explanation)


def _known_encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, UnicodeError) as error:
        raise click.BadParameter(f"{name} is not a text encoding that Python knows.") from error
    return name


@group(
    option("--image-root", metavar="DIR", help="Start picture paths here, and read none outside it."),
    option("--fetch-urls", is_flag=True, help="Download pictures that are given as URLs."),
    option("--allow-private-urls", is_flag=True, help="Also fetch from private and loopback addresses."),
    option("--fetch-seconds", type=Number(0, min_open=True), default=30.0, help="The deadline for each URL."),
    option("--user-agent", metavar="TEXT", help="How downloads name themselves.  [default: saan/VERSION]"),
)
def pictures(
    image_root: str | None,
    fetch_urls: bool,
    allow_private_urls: bool,
    fetch_seconds: float,
    user_agent: str | None,
) -> "PictureAccess":
    from saan.content.pictures.access import PictureAccess
    from saan.uris import is_uri

    if image_root and not is_uri(image_root):
        if not Path(image_root).is_dir():
            raise click.BadParameter(f"{image_root} is not a folder.", param_hint="--image-root")
        image_root = str(Path(image_root).absolute())
    return PictureAccess(image_root, fetch_urls, allow_private_urls, fetch_seconds, user_agent)


@group(
    option(
        "--platform",
        type=click.Choice([*PLATFORM_NAMES, "none"], case_sensitive=False),
        help="Whose export it is.  [default: by its fields]",
    ),
    _column("id"),
    _column("text", multiple=True),
    _column("image", multiple=True),
    _column("time"),
    option(
        "--encoding",
        metavar="NAME",
        callback=_known_encoding,
        help="Of a text file that is not Unicode, such as cp1252.",
    ),
    pictures,
    option("--limit", type=click.IntRange(1), help="Read only this many rows, for a trial run."),
)
def reading(
    platform: str | None,
    id_column: str | None,
    text_column: tuple[str, ...],
    image_column: tuple[str, ...],
    time_column: str | None,
    encoding: str | None,
    pictures: "PictureAccess",
    limit: int | None,
) -> "ReadOptions":
    from saan.reading.columns import Columns
    from saan.reading.options import ReadOptions

    columns = Columns(
        id_column,
        text_column or None,
        image_column or None,
        time=time_column,
        platform=platform,
        encoding=encoding,
    )
    return ReadOptions(columns, pictures, limit)


@group(
    *map(_column, ("label", "event", "url")),
    option("--fake-value", metavar="VALUE", multiple=True, help="A label that means fake, such as 1."),
    option("--real-value", metavar="VALUE", multiple=True, help="A label that means real."),
    option("--skip-value", metavar="VALUE", multiple=True, help="A label whose posts are left out."),
    reading,
)
def labelled(
    label_column: str | None,
    event_column: str | None,
    url_column: str | None,
    fake_value: tuple[str, ...],
    real_value: tuple[str, ...],
    skip_value: tuple[str, ...],
    reading: "ReadOptions",
) -> "ReadOptions":
    from saan.reading.options import LabelValues

    columns = replace(reading.columns, label=label_column, event=event_column, url=url_column)
    return replace(reading, columns=columns, labels=LabelValues(fake_value, real_value, skip_value))
