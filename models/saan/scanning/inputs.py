"""Which of a run's inputs have rows to score, and which file each one's rows go to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from saan.reading.columns import Columns
from saan.reading.files import InputFile
from saan.scanning import retries
from saan.scanning.jobs import Job
from saan.scanning.output.destination import Provenance, trial_part
from saan.scanning.output.memory import OutputFile
from saan.scanning.output.parts import OutputPart, find_parts, input_state


@dataclass
class Inputs:
    """`folder` is the output, if that is a folder of parts."""

    folder: Path | None
    is_trial: bool
    parts: dict[InputFile, OutputPart] = field(default_factory=dict)
    # The finished parts of which only the failed rows are scored.
    retried: dict[InputFile, Provenance] = field(default_factory=dict)
    digests: dict[InputFile, str] = field(default_factory=dict)
    unchanged: int = 0

    def due(self, files: Sequence[InputFile], columns: Columns, *, rescore: bool) -> dict[InputFile, Columns]:
        """Those that have rows to score, and the columns to read from each."""
        if not self.folder:
            return dict.fromkeys(files, columns)
        self.parts, due = find_parts(files, self.folder), {}
        for file, part in self.parts.items():
            if rescore or not part.finished:
                due[file] = columns
            elif part.has_rows_to_retry and not self.is_trial:
                self.retried[file] = part.finished
                due[file] = part.finished.sources[0].columns  # Tonight's options may name others.
        self.unchanged = len(files) - len(due)
        return due

    def key(self, file: InputFile, count: int) -> str:
        """Under another key, an interrupted run's results are of no use."""
        tries = self.retried[file].failed_tries if file in self.retried else 0
        return f"{file.name} {input_state(file)} {count} {tries}"

    def wanted_rows(self, file: InputFile, all_rows: range) -> list[range]:
        if file in self.retried:
            return retries.rows_to_retry(self.parts[file].path, self.retried[file])
        return [all_rows]

    def has_stayed(self, file: InputFile) -> bool:
        """Whether the input is still what was scored. If so, a new part's digest is taken of it."""
        if file.has_changed():
            return False
        if self.folder and not (self.is_trial or file in self.retried):
            self.digests[file] = file.digest()
        return not file.has_changed()

    def part_of(self, job: Job) -> OutputFile:
        path = self.parts[job.file.file].path
        return OutputFile(trial_part(path) if self.is_trial else path, [job], job.file.file in self.retried)
