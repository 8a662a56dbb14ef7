"""What speed.py times: a checkout of saan, and the plain scripts."""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import workloads
from commands import SAAN, Run, run, run_for_peaks
from workloads import Row


@dataclass(frozen=True)
class Bench:
    scratch: Path
    cpu_time: bool

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def write(self, rows: Sequence[Row]) -> Path:
        return workloads.write(rows, self.folder() / "posts.parquet")

    def seconds(self, done: Run) -> float:
        return done.cpu_seconds if self.cpu_time else done.seconds


@dataclass(frozen=True)
class Scan:
    seconds: float
    # The peak so far, through the run.
    peaks_gib: list[float]
    output: Path
    cache: Path

    def stage_seconds(self, stage: str) -> float:
        return json.loads(self.output.with_suffix(".run.json").read_text())["seconds"][stage]


@dataclass
class Checkout:
    bench: Bench
    root: Path
    # Given to every scan.
    options: Sequence[object] = ()
    _start_ups: dict[tuple, float] = field(default_factory=dict)

    @property
    def _environment(self) -> dict[str, object]:
        return {"PYTHONPATH": f"{self.root / 'models'}{os.pathsep}{self.root}"}

    def run(self, *arguments: object, cache: Path | None = None) -> float:
        done = run(SAAN, *arguments, **self._environment, SAAN_CACHE_DIR=cache or self.bench.folder())
        return self.bench.seconds(done)

    def scan(
        self, rows: Sequence[Row], *options: object, cache: Path | None = None, **variables: str
    ) -> Scan:
        """From start to finish. The cache is on, as by default, and empty unless it is named."""
        posts, cache = self.bench.write(rows), cache or self.bench.folder()
        output = posts.with_name("scored.parquet")
        arguments = ("score", posts, "-o", output, "--quiet", *self.options, *options)
        done, peaks = run_for_peaks(*arguments, **self._environment, SAAN_CACHE_DIR=cache, **variables)
        return Scan(self.bench.seconds(done), peaks, output, cache)

    def start_up(self, row: Row, *options: object) -> float:
        """The seconds for one post."""
        if options not in self._start_ups:
            self._start_ups[options] = min(self.scan([row], *options).seconds for _ in range(2))
        return self._start_ups[options]

    def milliseconds(self, rows: Sequence[Row], *options: object, scan: Scan | None = None) -> float:
        """For each post after the first, which leaves out start-up."""
        start_up = self.start_up(rows[0], *options)
        return 1000 * ((scan or self.scan(rows, *options)).seconds - start_up) / (len(rows) - 1)


@dataclass
class PlainScripts:
    """Their cost a post is constant, so they get a sample of `count` posts."""

    bench: Bench
    count: int
    start_ups: list[float] = field(default_factory=list)

    def milliseconds(self, script: str, rows: Sequence[Row], *arguments: object, **variables: str) -> float:
        sample = rows[:: max(len(rows) // self.count, 1)][: self.count]
        path = Path(__file__).with_name(script)
        done = run(sys.executable, path, self.bench.write(sample), *arguments, **variables)
        clock, cpu = map(float, done.printed.split()[-2:])
        working = cpu if self.bench.cpu_time else clock
        self.start_ups.append(self.bench.seconds(done) - working)
        return 1000 * working / len(sample)
