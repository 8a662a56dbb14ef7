"""Running a command as a user would, and measuring it."""

import json
import os
import resource
import subprocess
import sys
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
    printed: str
    # On all cores together. Other work on the machine hardly changes it.
    cpu_seconds: float


def run(*command: object, **environment: object) -> Run:
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    start, cpu_start = time.perf_counter(), cpu_seconds_of_children()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=variables)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return Run(time.perf_counter() - start, done.stdout, cpu_seconds_of_children() - cpu_start)


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_for_peak(*arguments: object, **environment: object) -> tuple[Run, float]:
    """Runs saan, and finds its own process's peak GiB, on Linux. getrusage would count its parent's too."""
    script = (
        "import saan_cli.main as m; m.main(standalone_mode=False); print(open('/proc/self/status').read())"
    )
    done = run(sys.executable, "-c", script, *arguments, **environment)
    return done, int(done.printed.partition("VmHWM:")[2].split()[0]) / 2**20


def score(posts: Path, *options: object, **environment: object) -> tuple[Run, dict[str, Any]]:
    """The run and its record. The output is `scored.parquet` beside the posts."""
    output = posts.with_name("scored.parquet")
    done = run(SAAN, "score", posts, "-o", output, "--quiet", *options, **environment)
    return done, json.loads(output.with_suffix(".run.json").read_text())


def scored_column(posts: Path, name: str) -> np.ndarray:
    """A column of what `score` last wrote for these posts."""
    return pq.read_table(posts.with_name("scored.parquet"))[name].to_numpy()


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )
