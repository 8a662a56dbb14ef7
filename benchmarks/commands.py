"""Running a command as a user would, and measuring it."""

import json
import os
import re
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
# For Linux. getrusage would count the parent's memory too.
_WATCHED_SAAN = """
import threading, time
from saan_cli.main import main

peaks = []

def note_peak():
    with open("/proc/self/status") as status:
        peaks.extend(line for line in status if line.startswith("VmHWM"))

def watch():
    while True:
        time.sleep(1)
        note_peak()

threading.Thread(target=watch, daemon=True).start()
main(standalone_mode=False)
note_peak()
print(*peaks)
"""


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


def run_for_peaks(*arguments: object, **environment: object) -> tuple[Run, list[float]]:
    """Runs saan, with its process's peak GiB after each second and at its end."""
    done = run(sys.executable, "-P", "-c", _WATCHED_SAAN, *arguments, **environment)
    return done, [int(kib) / 2**20 for kib in re.findall(r"VmHWM:\s*(\d+)", done.printed)]


def run_for_peak(*arguments: object, **environment: object) -> tuple[Run, float]:
    done, peaks = run_for_peaks(*arguments, **environment)
    return done, peaks[-1]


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
