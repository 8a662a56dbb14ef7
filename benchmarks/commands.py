"""Running a command as a user would, and measuring it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

SAAN = str(Path(sys.executable).with_name("saan"))


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gib: float
    printed: str


def run(*command: object, **environment: object) -> Run:
    start, variables = time.perf_counter(), os.environ | {name: str(v) for name, v in environment.items()}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=errors, env=variables)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        errors.seek(0)
        if status:
            raise SystemExit(f"{command} failed:\n{errors.read()}")
        return Run(seconds, usage.ru_maxrss / 2**20, out.read())


def score(posts: Path, *options: object, **environment: object) -> tuple[Run, dict[str, Any]]:
    """The run and its record. The output is `scored.parquet` beside the posts."""
    output = posts.with_name("scored.parquet")
    done = run(SAAN, "score", posts, "-o", output, "--quiet", *options, **environment)
    return done, json.loads(output.with_suffix(".run.json").read_text())


def scored_column(posts: Path, name: str) -> np.ndarray:
    """A column of what `score` last wrote for these posts."""
    return pq.read_table(posts.with_name("scored.parquet"))[name].to_numpy()


def working_seconds(record: dict[str, Any]) -> float:
    """A run's time without start-up: reading, scoring and writing."""
    return record["seconds"]["total"] - record["seconds"]["load"]


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
