"""Options that several commands share."""

import math
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from saan.data.datasets import Dataset
    from saan.data.labelled import LabelledPosts
    from saan.scoring.options import ScoreOptions

Decorator = Callable[[Any], Any]


class Number(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


SHARE = Number(0, 1)
OPEN_SHARE = Number(0, 1, min_open=True, max_open=True)
FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)


def option(name: str, *other_names: str, **settings: Any) -> Decorator:
    """An option that can also come from the environment: --batch-size from SAAN_BATCH_SIZE."""
    return click.option(
        name, *other_names, envvar="SAAN" + name[1:].partition("/")[0].replace("-", "_").upper(), **settings
    )


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _column(role: str) -> Decorator:
    return option(f"--{role}-column", metavar="NAME", help=f"The {role} column, if it has another name.")


model = option("--model", type=FOLDER, help="A model folder.  [default: the starter model]")
quiet = option("--quiet", "-q", is_flag=True, help="Print nothing on success.")
device = option("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
precision = option(
    "--precision",
    type=click.Choice(["auto", "fp32", "bf16", "fp16", "int8"]),
    default="auto",
    help="auto is what the hardware is fast at; fp32 is the reference.",
)
running = _together(
    device,
    precision,
    option("--batch-size", type=click.IntRange(1), help="Pictures encoded at once.  [default: by device]"),
    option("--cache/--no-cache", default=True, help="Reuse embeddings between runs."),
    option("--cache-gib", type=Number(0), default=10.0, help="The most disk space for embeddings."),
)
pictures = _together(
    option("--image-root", metavar="DIR", help="Start picture paths here, and read none outside it."),
    option("--fetch-urls", is_flag=True, help="Download pictures that are given as URLs."),
    option("--allow-private-urls", is_flag=True, help="Also fetch from private and loopback addresses."),
    option("--fetch-seconds", type=Number(0, min_open=True), default=30.0, help="The deadline for each URL."),
)
reading = _together(
    *map(_column, ("id", "text", "image")),
    pictures,
    option("--limit", type=click.IntRange(1), help="Read only this many rows, for a trial run."),
)
labels = _together(
    *map(_column, ("label", "event")),
    option("--fake-value", metavar="VALUE", help="The label that means fake, for labels such as 0 and 1."),
)
labelled_input = _together(
    click.argument("file", required=False, type=click.Path()),
    click.option(
        "--dataset", type=click.Choice(["twitter", "twitter-2016", "weibo"]), help="Instead of FILE."
    ),
    option("--data-dir", type=FOLDER, help="Your copy of the dataset.  [default: download it]"),
    labels,
)
deciding = _together(
    option("--prevalence", type=OPEN_SHARE, help="The share of your posts that is fake; adjusts p_fake."),
    option("--threshold", type=OPEN_SHARE, help="The p_fake from which a post is fake.  [default: 0.5]"),
)


def score_options(given: dict[str, Any]) -> "ScoreOptions":
    """The library's options from whichever of the options above a command has."""
    from saan.data.columns import Columns
    from saan.data.picture_sources import PictureAccess
    from saan.data.storage import is_uri
    from saan.scoring.options import ScoreOptions

    root = given["image_root"]
    if root and not is_uri(root):
        if not Path(root).is_dir():
            raise click.BadParameter(f"{root} is not a folder.", param_hint="--image-root")
        root = str(Path(root).absolute())
    values = {field.name: given[field.name] for field in fields(ScoreOptions) if field.name in given}
    values |= {
        "columns": Columns(**{field.name: given.get(f"{field.name}_column") for field in fields(Columns)}),
        "pictures": PictureAccess(
            root, given["fetch_urls"], given["allow_private_urls"], given["fetch_seconds"]
        ),
    }
    if not given.get("cache"):
        values["cache_gib"] = 0
    return ScoreOptions(**values)


def read_labelled(location: str, given: dict[str, Any]) -> "LabelledPosts":
    from saan.data import labelled

    chosen = score_options(given)
    return labelled.read_labelled(
        location, chosen.columns, chosen.pictures, given["fake_value"], given["limit"]
    )


def chosen_dataset(given: dict[str, Any]) -> "Dataset | None":
    """None where FILE was given instead."""
    if (given["file"] is None) == (given["dataset"] is None):
        raise click.UsageError("Give either FILE or --dataset.")
    if given["file"] is not None:
        return None
    from saan.data.datasets import load_dataset

    return load_dataset(given["dataset"], given["data_dir"], given["limit"])


def refuse_overwriting(output: Path | None, *inputs: str | Path | None) -> None:
    if output and output.resolve() in {Path(path).resolve() for path in inputs if path}:
        raise click.UsageError(f"{output} is an input of this command, and would be overwritten.")
