"""One scoring run: lock, find what is left to do, score it, then write the output and the record."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from saan.errors import SaanError, WorkerLostError
from saan.hardware import choose_hardware
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.outputs import holding
from saan.progress import StageTimer, progress_bar
from saan.queueing.journal import Journal, open_journal
from saan.queueing.results import Result
from saan.reading.files import Listing
from saan.reading.pipes import listing_with_pipes
from saan.scanning.arrivals import Arrivals
from saan.scanning.banks import one_state_of_the_bank
from saan.scanning.inputs import Inputs
from saan.scanning.jobs import Job, JobRunner
from saan.scanning.output import destination
from saan.scanning.output.memory import Memory, OutputFile
from saan.scanning.output.parts import part_schemas
from saan.scanning.output.publishing import finish_publishing
from saan.scanning.output.writing import Writer, layout_for
from saan.scanning.story_fields import picture_tower
from saan.stories import history
from saan.uris import without_secrets

_MOST_FRUITLESS_STARTS = 3


@dataclass(frozen=True)
class Request:
    inputs: Sequence[str]
    output: Path
    options: ScoreOptions
    limit: int | None = None
    record: Path | None = None
    show_progress: bool = False
    # Scores an output folder's finished parts again.
    rescore: bool = False
    # An output folder has its own, unless another is named.
    history: Path | None = None
    history_days: float = 90
    # The output is copied to a pipe, and does not stay.
    is_piped: bool = False


def score_files(request: Request, model: Model, runner: JobRunner) -> dict[str, Any]:
    """Scores the inputs and returns the run's record."""
    is_local, show_progress = runner.name == "local", request.show_progress
    with one_state_of_the_bank(request.options, is_local=is_local, show_progress=show_progress) as (
        options,
        token,
    ):
        return _Run(replace(request, options=options), model, runner, token).execute()


class _Run:
    def __init__(self, request: Request, model: Model, runner: JobRunner, bank_token: str) -> None:
        self.request, self.model, self.runner = request, model, runner
        self.output, self.options = request.output, request.options
        self.one_file, self.is_trial = destination.is_one_file(self.output), request.limit is not None
        if self.one_file and self.is_trial:
            self.output = destination.trial_file(self.output)
        self.arrivals = Arrivals(forgiving=not self.one_file)
        self.timer, self.started = StageTimer(), datetime.now(UTC)
        self.inputs = Inputs(None if self.one_file else self.output, self.is_trial)
        self.resumed = 0
        # What can change a row, and so ends an interrupted run. Batch size and the cache cannot.
        deciding = replace(self.options, device="auto", batch_size=None, cache_gib=0)
        self.settings = hashlib.sha256(repr((model.id, deciding, bank_token)).encode()).hexdigest()[:16]

    def execute(self) -> dict[str, Any]:
        if self.request.history and not self.options.stories:
            raise SaanError("A history holds stories. Drop --history or --no-stories.")
        if self.runner.name == "local":
            choose_hardware(self.options.device, self.options.precision)  # Refuses a missing device early.
        start = time.perf_counter()
        with listing_with_pipes(self.request.inputs) as listing:
            return self._score_listed(listing, start)

    def _score_listed(self, listing: Listing, start: float) -> dict[str, Any]:
        record_path = self._record_path()
        listing = destination.without_own_files(listing, self.request.output, record_path)
        # A folder's lock and work lie inside it, since its parent may not be writable.
        held = self.output if self.one_file else self.output / "run"
        with holding(held, advice="Choose another place with -o.") as work:
            interrupted = finish_publishing(work)
            with self.timer("open"):
                due = self.inputs.due(listing.files, self.options.columns, rescore=self.request.rescore)
                self.arrivals.open(due, self.request.limit)
            if self.one_file and not self.arrivals.ready:
                raise SaanError(self._why_nothing_is_ready(listing))
            if interrupted and not self.arrivals.ready:
                return interrupted
            with open_journal(work) as journal:
                jobs = self._score(journal)
                with self._holding_history() as memory:
                    outputs = self._outputs(jobs)
                    with self.timer("queue"):
                        writer = Writer(
                            journal, self.model, self.options, outputs, memory, work, trial=self.is_trial
                        )
                    with self.timer("write"):
                        self._write(writer, outputs)
                    record = self._record(listing, writer, outputs, time.perf_counter() - start)
                    writer.publication.publish(record, record_path, self.inputs.folder)
        return record | {"record": str(record_path)}

    @contextmanager
    def _holding_history(self) -> Iterator[Memory]:
        """Runs that share a history take turns in their last pass."""
        folder = self.request.history or (None if self.one_file else self.output / history.FOLDER)
        folder = folder if self.options.stories else None
        with holding(folder / "turn", wait=True) if folder else nullcontext():
            if folder:
                history.History(folder).forget(self.request.history_days)
            yield Memory(folder, self.started, picture_tower(self.model), has_parts=not self.one_file)

    def _record_path(self) -> Path:
        if self.request.record:
            return self.request.record
        if self.one_file:
            return self.output.with_suffix(".run.json")
        # Parquet readers pass over names that start with an underscore.
        return self.output / "_runs" / f"{self.started:%Y%m%dT%H%M%S.%fZ}.json"

    def _why_nothing_is_ready(self, listing: Listing) -> str:
        reasons = [
            *self.arrivals.broken,
            *(
                f"{name} is still being written, and nothing else is ready."
                for name in self.arrivals.unfinished
            ),
            *(str(skipped) for skipped in listing.skipped if skipped.may_hold_posts),
            f"{without_secrets(self.request.inputs[0])} holds no files of posts.",
        ]
        return reasons[0]

    def _score(self, journal: Journal) -> list[Job]:
        """The jobs that were done whole."""
        ready = self.arrivals.ready
        keys = [f"{self.inputs.key(file.file, len(file.all_rows))} {self.settings}" for file in ready]
        whole = [
            Job(number, file, self.inputs.wanted_rows(file.file, file.all_rows))
            for number, file in zip(journal.begin(keys), ready, strict=True)
        ]
        jobs = {job.number: replace(job, rows=journal.missing(job.number, job.rows)) for job in whole}
        left = sum(len(rows) for job in jobs.values() for rows in job.rows)
        self.resumed = sum(len(rows) for job in whole for rows in job.rows) - left

        def on_unreadable(number: int, reason: str) -> None:
            if jobs.pop(number, None):
                self.arrivals.note_broken(reason)

        total = left if all(file.is_surveyed for file in ready) else None
        with progress_bar("Scoring", total, "posts", show=self.request.show_progress) as bar:
            for results in self._results(journal, jobs, on_unreadable):
                journal.add(results)
                bar.update(len(results))
        for job in list(jobs.values()):
            try:
                job.file.survey()
            except SaanError as error:
                on_unreadable(job.number, str(error))
        for job in [job for job in jobs.values() if not self.inputs.has_stayed(job.file.file)]:
            if self.one_file:
                raise SaanError(f"{job.file.file.name} changed while it was being scored. Run again.")
            self.arrivals.unfinished.append(jobs.pop(job.number).file.file.name)
        journal.forget({job.number for job in whole} - jobs.keys())
        return list(jobs.values())

    def _results(
        self, journal: Journal, jobs: dict[int, Job], on_unreadable: Callable[[int, str], None]
    ) -> Iterator[list[Result]]:
        """Starts the runner again after it loses a worker, for as long as that makes progress."""
        fruitless = 0
        while pending := [job for job in jobs.values() if job.rows]:
            try:
                for results in self.runner.run(self.model, self.options, pending, on_unreadable):
                    fruitless = 0
                    yield results
                return
            except WorkerLostError:
                if (fruitless := fruitless + 1) == _MOST_FRUITLESS_STARTS:
                    raise
                jobs.update({n: replace(job, rows=journal.missing(n, job.rows)) for n, job in jobs.items()})

    def _outputs(self, jobs: Sequence[Job]) -> list[OutputFile]:
        if self.one_file:
            return [OutputFile(self.output, jobs, is_piped=self.request.is_piped)]
        return list(map(self.inputs.part_of, jobs))

    def _write(self, writer: Writer, outputs: Sequence[OutputFile]) -> None:
        if self.one_file:
            writer.write_file(self.output, outputs[0].jobs)
        else:
            new = [output.jobs[0] for output in outputs if not output.is_retried]
            layout = layout_for(
                new, part_schemas(self.output, [self.inputs.parts[job.file.file].path for job in new])
            )
            for output in outputs:
                [job] = output.jobs
                if output.is_retried:
                    writer.patch_part(output.path, job, self.inputs.retried[job.file.file])
                else:
                    writer.write_part(output.path, job, layout, self.inputs.digests.get(job.file.file))
        writer.remember()

    def _record(
        self, listing: Listing, writer: Writer, outputs: Sequence[OutputFile], seconds: float
    ) -> dict[str, Any]:
        return {
            "format_version": 1,
            "saan": version("saan"),
            "started": self.started.isoformat(timespec="seconds"),
            "inputs": [without_secrets(location) for location in self.request.inputs],
            "outputs": [str(output.path) for output in outputs],
            "files_unchanged": self.inputs.unchanged,
            "files_unfinished": self.arrivals.unfinished,
            "files_broken": self.arrivals.broken,
            "files_unread": [str(skipped) for skipped in listing.skipped if skipped.may_hold_posts],
            "files_ignored": [str(skipped) for skipped in listing.skipped if not skipped.may_hold_posts],
            "model_id": self.model.id,
            "engine": self.runner.name,
            "device": self.runner.usage.device,
            "precision": self.runner.usage.precision,
            **writer.tally.summary(),
            "stories": writer.queue.stories,
            "stories_queued": writer.queue.queued,
            "stories_left_out": writer.queue.left_out,
            "rows_resumed": self.resumed,
            "seconds": {"total": round(seconds, 3), **self.runner.usage.seconds, **self.timer.seconds()},
        }
