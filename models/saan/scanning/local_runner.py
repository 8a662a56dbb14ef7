"""Scoring jobs in this process."""

from collections.abc import Callable, Iterator, Sequence

from saan.errors import SaanError
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.queueing.results import Result
from saan.reading.posts import Post
from saan.scanning.jobs import Job, Usage
from saan.scanning.row_scorer import RowScorer


class LocalRunner:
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

        scorer = RowScorer(model, options)
        yield from scorer.results(posts())
        self.usage = scorer.usage()
