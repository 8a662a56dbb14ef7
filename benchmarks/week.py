"""A team's week: five nightly scans with a bank and a budget of 5%, and each morning's decisions banked.

docs/week.md describes the posts and the reviewer. Choose settings with `--split tuning` only.
"""

import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import click
import pyarrow as pa
import pyarrow.parquet as pq

from commands import SAAN, run
from week_feed import MONDAY, NIGHTS, Feed, WeekPost
from week_figures import Week, print_figures
from week_reviewer import Scored, cards_of, decisions_on

BUDGET = 0.05


@dataclass(frozen=True)
class Program:
    """A saan, with a folder for its banks and outputs. `place` is an executable, or a checkout."""

    place: Path
    folder: Path

    def __call__(self, *arguments: object) -> None:
        if self.place.is_dir():
            run(SAAN, *arguments, PYTHONPATH=f"{self.place / 'models'}{os.pathsep}{self.place}")
        else:
            run(self.place, *arguments)


def write_rows(rows: list[dict], path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def write_night(posts: list[WeekPost], night: int, folder: Path) -> Path:
    rows = [
        {"id": f"post-{night + 1}-{row}", "time": post.time, "text": post.text, "image": post.image}
        for row, post in enumerate(posts)
    ]
    return write_rows(rows, folder / f"incoming/night-{night + 1}.parquet")


def new_bank(saan: Program, feed: Feed, checks: list[dict], folder: Path) -> Path:
    """The checks that all weeks share are added once."""
    if not (shared := saan.folder / "other-checks").exists():
        saan("bank", "add", shared, write_rows(feed.other_checks(), saan.folder / "other-checks.parquet"))
    bank = shutil.copytree(shared, folder / "bank")
    saan("bank", "add", bank, write_rows(checks, folder / "checks.parquet"))
    return bank


def work_week(saan: Program, feed: Feed, seed: int) -> Week:
    """A week that has been finished in this folder is only read."""
    (posts, checks), folder = feed.week(seed), saan.folder / f"week-{seed}"
    nights = [[post for post in posts if post.night == night] for night in range(NIGHTS)]
    if not (folder / f"decisions/night-{NIGHTS}.jsonl").exists():
        shutil.rmtree(folder, ignore_errors=True)
        bank = new_bank(saan, feed, checks, folder)
        sources = [write_night(tonight, night, folder) for night, tonight in enumerate(nights)]
        for night, (source, tonight) in enumerate(zip(sources, nights, strict=True)):
            budget = int(BUDGET * len(tonight))
            saan("score", source, "-o", f"{folder}/scored/", "--bank", bank, "--review-budget", budget)
            decisions = review(read_night(tonight, night, folder), night, source, folder)
            if night + 1 < NIGHTS:
                saan("bank", "add", bank, decisions)
    return [read_night(tonight, night, folder) for night, tonight in enumerate(nights)]


def read_night(posts: list[WeekPost], night: int, folder: Path) -> list[Scored]:
    rows = pq.read_table(folder / f"scored/night-{night + 1}.scored.parquet").to_pylist()
    return [Scored(post, row, columns) for row, (post, columns) in enumerate(zip(posts, rows, strict=True))]


def review(scored: list[Scored], night: int, source: Path, folder: Path) -> Path:
    morning, path = MONDAY + timedelta(days=night + 1, hours=9), folder / f"decisions/night-{night + 1}.jsonl"
    lines = (line for card in cards_of(scored) for line in decisions_on(card, source, morning))
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@click.command(help=__doc__)
@click.option("--data", type=Path, required=True)
@click.option("--peer", type=click.Path(exists=True, path_type=Path), help="Another checkout or executable.")
@click.option("--split", type=click.Choice(["tuning", "test"]), default="test")
@click.option("--weeks", default=3, help="Each has other rumours among the same harmless posts.")
@click.option("--keep", type=Path, help="A folder in which to keep the weeks, and to find finished ones.")
def main(data: Path, peer: Path | None, split: str, weeks: int, keep: Path | None) -> None:
    feed, places = Feed(data, split), {"saan": Path(SAAN)} | ({"peer": peer} if peer else {})
    with tempfile.TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch)).absolute() / split
        programs = {name: Program(place.absolute(), folder / name) for name, place in places.items()}
        print_figures(
            {name: [work_week(saan, feed, seed) for seed in range(weeks)] for name, saan in programs.items()}
        )


if __name__ == "__main__":
    main()
