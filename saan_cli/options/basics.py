"""Option types, and the means to declare and group options."""

import functools
import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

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


def group(*options: Decorator) -> Callable[[Callable[..., Any]], Decorator]:
    """Turns a function of these options into a decorator for commands.

    The command gets the function's result, as the argument that has the function's name.
    """

    def with_builder(build: Callable[..., Any]) -> Decorator:
        def decorate(command: Callable[..., Any]) -> Any:
            @functools.wraps(command)
            def call(**values: Any) -> Any:
                arguments = {name: values.pop(name) for name in inspect.signature(build).parameters}
                return command(**values, **{build.__name__: build(**arguments)})

            return functools.reduce(lambda inner, decorator: decorator(inner), reversed(options), call)

        return decorate

    return with_builder


model = option("--model", type=FOLDER, help="A model folder.  [default: the starter model]")
ocr_model = option(
    "--ocr-model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="A RapidOCR recognition model (.onnx) for another script in pictures.",
)
quiet = option("--quiet", "-q", is_flag=True, help="Print nothing on success.")


def refuse_overwriting(output: Path | None, *inputs: str | Path | None) -> None:
    if output and output.resolve() in {Path(path).resolve() for path in inputs if path}:
        raise click.UsageError(f"{output} is an input of this command, and would be overwritten.")
