"""What an engine must do, and the one that runs in this process."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Protocol

from saan.data.posts import Post
from saan.data.reader import PostFile
from saan.errors import SaanError
from saan.model import Model
from saan.scoring.journal import Result
from saan.scoring.options import ScoreOptions
from saan.scoring.worker import Worker


@dataclass(frozen=True)
class Job:
    """Rows of one input that still need scores."""

    number: int
    file: PostFile
    rows: Sequence[range]

    def posts(self) -> Iterator[tuple[int, int, Post]]:
        for row, post in self.file.posts_at(self.rows):
            yield self.number, row, post


@dataclass
class Usage:
    """What the scoring ran on, and the seconds that each stage took."""

    device: str = "none"
    precision: str = "none"
    seconds: dict[str, float] = field(default_factory=dict)


class Engine(Protocol):
    name: str
    usage: Usage

    def run(
        self,
        model: Model,
        options: ScoreOptions,
        jobs: Sequence[Job],
        on_unreadable: Callable[[int, str], None],
    ) -> Iterator[list[Result]]:
        """Results in any order. `on_unreadable` gets the number of a file that breaks off, and why."""


class LocalEngine:
    name = "local"

    def __init__(self) -> None:
        self.usage = Usage()

    def run(
        self,
        model: Model,
        options: ScoreOptions,
        jobs: Sequence[Job],
        on_unreadable: Callable[[int, str], None],
    ) -> Iterator[list[Result]]:
        def posts() -> Iterator[tuple[int, int, Post]]:
            for job in jobs:
                try:
                    yield from job.posts()
                except SaanError as error:
                    on_unreadable(job.number, str(error))

        worker = Worker(model, options)
        yield from worker.results(posts())
        self.usage = usage_of(worker)


def choose_engine(name: str, ray_address: str | None = None) -> Engine:
    if name == "local":
        return LocalEngine()
    if find_spec("ray") is None:
        raise SaanError(
            "--engine ray needs the extra saan[ray]. In saan's checkout, run: pip install '.[ray]'"
        )
    from saan.scoring.ray_engine import RayEngine

    return RayEngine(ray_address)


def usage_of(worker: Worker) -> Usage:
    encoder = worker.scorer.encoder
    return Usage(encoder.runtime.hardware.name, encoder.runtime.hardware.precision, encoder.timer.seconds())
