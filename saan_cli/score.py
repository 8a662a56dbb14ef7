"""`saan score`"""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import click

from saan_cli.display import say, show_table
from saan_cli.options import basics
from saan_cli.options.basics import FILE, SHARE, option
from saan_cli.options.deciding import queueing
from saan_cli.options.reading import reading

if TYPE_CHECKING:
    from saan.inference.options import ScoreOptions
    from saan.reading.options import ReadOptions

_FILES_SHOWN = 20


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=click.Path(readable=False))
@option(
    "--output",
    "-o",
    type=click.Path(path_type=str),
    help="A .parquet or .jsonl file, - for JSON Lines on standard output, or a folder that gets a part "
    "for each new input.  [default: INPUT.scored.parquet]",
)
@basics.model
@queueing
@option("--reach-column", metavar="NAME", help="A column such as views, by which the queue also orders.")
@reading
@option("--rescore", is_flag=True, help="Score an output folder's finished parts again, and replace them.")
@option("--history", type=basics.FOLDER, help="Where stories are remembered.  [default: in an output folder]")
@option(
    "--history-days",
    type=basics.Number(0, 36_500, min_open=True),
    default=90,
    help="How long a run is remembered.",
)
@option("--engine", type=click.Choice(["local", "ray"]), default="local", help="Where the scoring runs.")
@option("--ray-address", metavar="HOST:PORT", help="The Ray cluster to join.  [default: start one here]")
@option("--max-failed", type=SHARE, default=0.1, help="Exit with 3 if a larger share of rows fails.")
@option(
    "--record", "record_file", type=FILE, help="Where the run's JSON record goes.  [default: by the output]"
)
@basics.quiet
def score(
    inputs: tuple[str, ...],
    output: str | None,
    model: Path | None,
    queueing: "ScoreOptions",
    reach_column: str | None,
    reading: "ReadOptions",
    rescore: bool,
    history: Path | None,
    history_days: float,
    engine: str,
    ray_address: str | None,
    max_failed: float,
    record_file: Path | None,
    quiet: bool,
) -> None:
    """Label the posts in Parquet, JSON, CSV or Excel files, folders, object-store URIs, or - for a pipe.

    \b
    Examples:
      saan score posts.parquet
      saan score tweets.jsonl --fetch-urls
      saan score incoming/ -o scored/ --prevalence 0.02 --quiet
      saan score - -o - < posts.jsonl
    """
    if output is None and len(inputs) > 1:
        raise click.UsageError("Several inputs need -o, to name a .parquet file or a folder.")
    if output and "://" in output:
        raise click.UsageError("-o must be a local path. Copy the output to an object store afterwards.")

    from saan.inference.model import load_model
    from saan.reading.pipes import is_pipe
    from saan.scanning.output.destination import default_output
    from saan.scanning.output.record import problems
    from saan.scanning.run import Request, score_files
    from saan.scanning.runners import choose_runner

    to_stdout = output in ("-", "/dev/stdout") or (output is None and is_pipe(inputs[0]))
    options = replace(
        queueing, columns=replace(reading.columns, reach=reach_column), pictures=reading.pictures
    )
    with (
        _standard_output() if to_stdout else nullcontext(Path(output or default_output(inputs[0]))) as target
    ):
        request = Request(
            inputs,
            target,
            options,
            reading.limit,
            record_file,
            not quiet,
            rescore,
            history,
            history_days,
            to_stdout,
        )
        record = score_files(request, load_model(model), choose_runner(engine, ray_address))
    if not (quiet or to_stdout):
        _show_summary(record, target)
    found = problems(record, max_failed)
    for problem in found:
        say(f"Error: {problem}", error=True)
    if found:
        raise SystemExit(3 if record["outputs"] or record["files_unchanged"] or record["files_unread"] else 1)


@contextmanager
def _standard_output() -> Iterator[Path]:
    """A file that is then copied out. Groups and the budget need every post, so no row is ready sooner."""
    with TemporaryDirectory(prefix="saan-") as folder:
        yield (path := Path(folder, "scored.jsonl"))
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _show_summary(record: dict[str, Any], output: Path) -> None:
    always = [
        ("Posts", record["rows"]),
        ("Labelled fake", record["flagged"]),
        ("Stories", record["stories"]),
        ("To review", f"{record['stories_queued']:,} stories of {record['needs_review']:,} posts"),
    ]
    if_any = [
        ("Suspect stories that the budget left out", record["stories_left_out"]),
        ("Text only", record["status"]["text_only"]),
        ("Picture only", record["status"]["image_only"]),
        ("Skipped, with nothing to score", record["status"].get("skipped")),
        *((f"Failed: {reason}", count) for reason, count in record["errors"].items()),
        *((f"Not understood in {name}", count) for name, count in record["values_unread"].items()),
        ("Tried again", record["rows_retried"]),
        ("Failures that the next run will retry", record["rows_to_retry"]),
        ("Kept from an interrupted run", record["rows_resumed"]),
        ("Files already scored", record["files_unchanged"]),
        *_some("Still being written", record["files_unfinished"]),
        *_some("Not read", record["files_broken"] + record["files_unread"]),
        *_some("Passed over", record["files_ignored"]),
    ]
    run = [
        ("Model", record["model_id"]),
        ("Device", record["device"]),
        ("Precision", record["precision"]),
        ("Time", f"{record['seconds']['total']:.1f} s"),
        ("Output", record["outputs"][0] if len(record["outputs"]) == 1 else output),
        ("Record", record["record"]),
    ]
    show_table("Scored", None, [*always, *(row for row in if_any if row[1]), *run])


def _some(title: str, files: list[str]) -> list[tuple[str, str]]:
    rest = [f"{len(files) - _FILES_SHOWN:,} more, named in the record"] if len(files) > _FILES_SHOWN else []
    return [(title, file) for file in files[:_FILES_SHOWN] + rest]
