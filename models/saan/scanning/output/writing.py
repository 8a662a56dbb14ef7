"""The last step of a run: scored files, each with a note of where its rows came from."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from saan.inference.decision_rule import decision_rule
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.queueing.journal import Journal
from saan.queueing.queue import ReviewQueue
from saan.reading.storage import escaped
from saan.scanning import retries
from saan.scanning.jobs import Job
from saan.scanning.output.destination import METADATA_KEY, Provenance, Retry, Scoring, Source, is_json_lines
from saan.scanning.output.json_lines import write_json_lines
from saan.scanning.output.memory import Memory, OutputFile
from saan.scanning.output.parts import MAX_TRIES, input_state
from saan.scanning.output.publishing import Publication
from saan.scanning.output.record import RunTally
from saan.scanning.output.tables import OutputLayout, row_groups
from saan.uris import without_secrets


def layout_for(jobs: Sequence[Job], earlier: Sequence[pa.Schema] = ()) -> OutputLayout:
    textual = {
        name
        for job in jobs
        for role in ("text", "image")
        for name in job.file.roles.names.get(role) or (role,)
    }
    return OutputLayout([job.file.schema for job in jobs], earlier, textual)


class Writer:
    """Writes the journal's results, and counts them in `tally`. A `trial` has read only the first rows."""

    def __init__(
        self,
        journal: Journal,
        model: Model,
        options: ScoreOptions,
        outputs: Sequence[OutputFile],
        memory: Memory,
        work: Path,
        *,
        trial: bool,
    ) -> None:
        self._journal, self._model, self._options, self._trial = journal, model, options, trial
        self._outputs, self._memory, self._rule = outputs, memory, decision_rule(model, options)
        self.queue = ReviewQueue(journal, model, options, memory.past(outputs), work)
        self.tally, self.publication = RunTally(self._rule), Publication(work)

    def remember(self) -> None:
        if self.queue.night and not self._trial:
            for output in self._outputs:
                self._memory.remember(output, self.queue.night, self._journal, self.publication)

    def write_file(self, path: Path, jobs: Sequence[Job]) -> None:
        layout = layout_for(jobs)
        if is_json_lines(path):
            with self.publication.file(path) as partial:
                write_json_lines(partial, self._tables(jobs, layout))
        else:
            self._write(path, layout.schema, self._provenance(jobs, layout), self._tables(jobs, layout))

    def write_part(self, path: Path, job: Job, layout: OutputLayout, digest: str | None) -> None:
        state: dict[str, Any] = {}
        if not self._trial:
            state = {"input_state": input_state(job.file.file), "input_digest": digest} | self._failures(
                job, 0
            )
        provenance = self._provenance([job], layout).model_copy(update=state)
        self._write(path, layout.schema, provenance, self._tables([job], layout))

    def patch_part(self, path: Path, job: Job, earlier: Provenance) -> None:
        """Changes the rows that were tried again, and no other."""
        schema = retries.patched_schema(path)
        spans = [(span.start, span.stop) for span in retries.rows_to_retry(path, earlier)]
        retry = Retry(spans=spans, scoring=self._scoring())
        changes = self._failures(job, earlier.failed_tries) | {"retries": [*earlier.retries, retry]}
        provenance = earlier.model_copy(update=changes)
        self._write(path, schema, provenance, retries.patched(path, schema, self._rows(job.number)))
        self.tally.add_retried(self._rows(job.number), job.file.count)

    def _rows(self, file: int) -> Iterator[dict[str, Any]]:
        for row in self.queue.rows(file):
            if (use := row["earlier_use"]) and "file" in use:
                output = next(output for output in self._outputs if use["file"] in output.starts)
                part = None if output.is_piped else escaped(str(output.path.resolve()))
                use |= {"part": part, "row": output.starts[use["file"]] + use["row"]}
            yield row

    def _failures(self, job: Job, earlier_tries: int) -> dict[str, Any]:
        retryable = self._journal.retryable_failures(job.number)
        tries = earlier_tries + 1 if retryable else 0
        self.tally.to_retry += retryable.total() if tries < MAX_TRIES else 0
        return {"failed_tries": tries, "passing_reasons": sorted(retryable)}

    def _tables(self, jobs: Sequence[Job], layout: OutputLayout) -> Iterator[pa.Table]:
        for job in jobs:
            self.tally.unread_values += job.file.unread_values()
            for table in layout.tables(job.file.columns(), self._rows(job.number)):
                self.tally.add(table)
                yield table

    def _write(
        self, path: Path, schema: pa.Schema, provenance: Provenance, tables: Iterable[pa.Table]
    ) -> None:
        schema = schema.with_metadata({METADATA_KEY: provenance.model_dump_json()})
        with (
            self.publication.file(path) as partial,
            partial.open("wb") as file,
            pq.ParquetWriter(file, schema, compression="zstd") as writer,
        ):
            for table in row_groups(tables):
                writer.write_table(table)

    def _provenance(self, jobs: Sequence[Job], layout: OutputLayout) -> Provenance:
        return Provenance(
            sources=[Source.of(job.file) for job in jobs],
            renamed={name: renamed for name, renamed in layout.names.items() if name != renamed},
            trial=self._trial,
            run=self._memory.run,
            stories_left_out=self.queue.left_out,
            history=escaped(str(self._memory.folder.absolute())) if self._memory.folder else None,
            **self._scoring().model_dump(),
        )

    def _scoring(self) -> Scoring:
        root, bank = self._options.pictures.root, self._options.bank
        return Scoring(
            model_id=self._model.id,
            model_folder=str(self._model.folder) if self._model.folder else None,
            threshold=self._rule.threshold,
            prevalence=self._rule.prevalence,
            claims_only=self._options.claims_only,
            image_root=root and without_secrets(root),
            bank=str(bank.absolute()) if bank else None,
        )
