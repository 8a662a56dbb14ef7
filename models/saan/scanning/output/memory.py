"""A run's use of its history: what it recalls, and what it leaves there."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from pathlib import Path

import numpy as np

from saan.config import Backbone
from saan.queueing.journal import Journal
from saan.reading.storage import escaped
from saan.scanning.jobs import Job
from saan.scanning.output.parts import input_state
from saan.scanning.output.publishing import Publication
from saan.stories.history import About, History, Segment
from saan.stories.night import Night, Past
from saan.stories.remembering import write_segment


@dataclass(frozen=True)
class OutputFile:
    """A file that a run writes, and the inputs whose rows go there."""

    path: Path
    jobs: Sequence[Job]
    # Only its failed rows are scored.
    is_retried: bool = False
    # It is copied to a pipe, and does not stay.
    is_piped: bool = False

    @property
    def starts(self) -> dict[int, int]:
        """By an input's number, its first row in the file."""
        counts = accumulate((job.file.count for job in self.jobs), initial=0)
        return dict(zip((job.number for job in self.jobs), counts, strict=False))


@dataclass(frozen=True)
class Memory:
    # None for a run without a history.
    folder: Path | None
    started: datetime
    clip: Backbone | None
    # Whether the output is a folder, in which a part that is written again holds the same input.
    has_parts: bool

    @property
    def run(self) -> str:
        return f"{self.started:%Y%m%dT%H%M%S.%fZ}"

    @cached_property
    def _segments(self) -> list[Segment]:
        return History(self.folder).segments() if self.folder else []

    def past(self, outputs: Sequence[OutputFile]) -> Past:
        replaced = [segment for output in outputs for segment in self._replaced_by(output)]
        kept = [segment for segment in self._segments if segment not in replaced]
        return Past(self.started.timestamp(), self.clip, kept, replaced)

    def remember(self, output: OutputFile, night: Night, journal: Journal, publication: Publication) -> None:
        if not self.folder:
            return
        part = None if output.is_piped else os.path.relpath(output.path.resolve(), self.folder.resolve())
        about = About(
            run=self.run,
            started=self.started,
            part=part and escaped(part),
            inputs=_inputs(output),
            clip=self.clip,
        )
        tag = hashlib.sha256(os.fsencode(part or self.run)).hexdigest()[:12]
        # Named after its part, so that what a killed run left is written over.
        shutil.rmtree(staged := self.folder / f".{tag}", ignore_errors=True)
        query = "SELECT {} FROM members JOIN results USING (file, row) WHERE file = ? ORDER BY row"

        def rows(columns: str) -> Iterator[tuple]:
            return (
                row
                for job in output.jobs
                for row in journal.database.execute(query.format(columns), (job.number,))
            )

        starts = output.starts
        facts = ((starts[file] + row, *others) for file, row, *others in rows("file, row, post_id, reach"))
        write_segment(staged, about, night, np.fromiter((post for (post,) in rows("post")), int), facts)
        replaced = [segment.folder for segment in self._replaced_by(output)]
        publication.segment(staged, self.folder / f"{self.run}-{tag}", replaced)

    def _replaced_by(self, output: OutputFile) -> list[Segment]:
        """One file may be written over with each night's new posts, and its past nights still count."""
        if output.is_retried:
            return []
        inputs, path = _inputs(output), output.path.resolve()
        return [
            segment
            for segment in self._segments
            if segment.about.inputs == inputs or (self.has_parts and segment.part == path)
        ]


def _inputs(output: OutputFile) -> str | None:
    states = [(job.file.file.name, input_state(job.file.file)) for job in output.jobs]
    return (
        None if output.is_retried else hashlib.sha256(repr(states).encode(errors="replace")).hexdigest()[:16]
    )
