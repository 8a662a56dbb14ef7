"""The same reading and scoring on Ray Data. The driver keeps the journal and writes the output."""

import logging
import os
import pickle
import secrets
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import ray
from more_itertools import constrained_batches

from saan.errors import SaanError, WorkerLostError
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.queueing.results import Result
from saan.scanning.jobs import Job, Usage
from saan.scanning.row_scorer import RowScorer

# A block is the work that a killed worker loses.
_CPU_BLOCK_ROWS, _GPU_BLOCK_ROWS = 192, 8192
_BLOCK_BYTES = 128 * 2**20
_MOST_CORES_A_WORKER = 8
_SECONDS_TO_NOTICE_A_DEATH = 3


class RayRunner:
    name = "ray"

    def __init__(self, address: str | None) -> None:
        self._address, self.usage = address, Usage()

    def run(
        self,
        model: Model,
        options: ScoreOptions,
        jobs: Sequence[Job],
        on_unreadable: Callable[[int, str], None],
    ) -> Iterator[list[Result]]:
        self._connect()
        try:
            seconds = Counter[str]()
            for block in _scored_blocks(model, options, jobs):
                match block:
                    case SaanError():
                        raise block
                    case (int(number), str(reason)):
                        on_unreadable(number, reason)
                    case (list(results), Usage() as usage):
                        seconds.update(usage.seconds)
                        self.usage = replace(
                            usage, seconds={stage: round(s, 3) for stage, s in seconds.items()}
                        )
                        yield results
        except ray.exceptions.RayError as error:
            time.sleep(_SECONDS_TO_NOTICE_A_DEATH)
            raise WorkerLostError(f"Ray failed: {str(error).strip().splitlines()[-1]}") from error
        finally:
            ray.shutdown()

    def _connect(self) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if not self._address:  # Else Ray would store a token in the user's home folder, and say so.
            os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex())
        # Without an address, Ray would join whichever cluster was last started on this machine.
        where = (
            {"address": self._address} if self._address else {"address": "local", "include_dashboard": False}
        )
        try:
            ray.init(**where, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise SaanError(f"Cannot start or join Ray at {where['address']}: {error}") from error
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        # Each block that a reader yields goes on at once, and is not merged with the next.
        context.target_max_block_size = 1


def _scored_blocks(model: Model, options: ScoreOptions, jobs: Sequence[Job]) -> Iterator[Any]:
    workers, resources = _workers(options.device)
    rows = _GPU_BLOCK_ROWS if "num_gpus" in resources else _CPU_BLOCK_ROWS
    # Ray 2.64 is to drop `max_restarts`, which is why pyproject.toml stops short of it.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    blocks = (
        ray.data.from_arrow([_pack(job) for job in jobs])
        .map_batches(_read, batch_size=None, batch_format="pyarrow", fn_args=(rows,), num_cpus=0)
        .map_batches(
            _Score,
            batch_size=None,
            batch_format="pyarrow",
            fn_constructor_args=(model, options),
            compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=2),
            # A restart would wait for the lost machine to return. The run tries again on those that are left.
            max_restarts=0,
            **resources,
        )
    )
    for table in blocks.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from _unpack(table)


def _workers(device: str) -> tuple[int, dict[str, int]]:
    """How many workers the cluster has room for, and what each one takes."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if device not in ("auto", "cpu", "cuda"):
        raise SaanError("With --engine ray, --device is auto, cpu or cuda: Ray gives each worker its GPU.")
    if device != "cpu" and (gpus := sum(int(node.get("GPU", 0)) for node in nodes)):
        cores = min(int(node.get("CPU", 0) // node["GPU"]) for node in nodes if node.get("GPU"))
        return gpus, {"num_gpus": 1, "num_cpus": cores}
    sizes = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
    if device == "cuda" or not sizes:
        raise SaanError(f"The Ray cluster has no {'GPU' if device == 'cuda' else 'CPU'} to score on.")
    cores = min(*sizes, _MOST_CORES_A_WORKER)
    return sum(size // cores for size in sizes), {"num_cpus": cores}


def _read(table: pa.Table, rows: int) -> Iterator[pa.Table]:
    for job in _unpack(table):
        try:
            blocks = constrained_batches(
                job.posts(), _BLOCK_BYTES, rows, lambda p: p[2].embedded_size, strict=False
            )
            yield from (_pack(list(block)) for block in blocks)
        except SaanError as error:
            yield _pack((job.number, str(error)))


class _Score:
    def __init__(self, model: Model, options: ScoreOptions) -> None:
        self._reported = Counter[str]()
        self._scorer: RowScorer | SaanError
        try:
            self._scorer = RowScorer(model, options)
        except SaanError as error:  # Sent on as data, since Ray would wrap it in a traceback.
            self._scorer = error

    def __call__(self, table: pa.Table) -> Iterator[pa.Table]:
        for block in _unpack(table):
            yield _pack(self._score(block) if isinstance(block, list) else block)

    def _score(self, posts: list) -> tuple[list[Result], Usage] | SaanError:
        if isinstance(self._scorer, SaanError):
            return self._scorer
        try:
            results = [result for chunk in self._scorer.results(posts) for result in chunk]
        except SaanError as error:
            return error
        usage = self._scorer.usage()
        since_last, self._reported = Counter(usage.seconds) - self._reported, Counter(usage.seconds)
        return results, replace(usage, seconds=dict(since_last))


def _pack(value: object) -> pa.Table:
    """Posts hold values of any type, so they travel between our own tasks as one pickled cell."""
    return pa.table({"pickled": pa.array([pickle.dumps(value)], pa.large_binary())})


def _unpack(table: pa.Table) -> Iterator[Any]:
    return map(pickle.loads, table["pickled"].to_pylist() if table.num_rows else ())
