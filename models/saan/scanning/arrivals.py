"""Opening a run's inputs, some of which may still be arriving."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from saan.errors import ColumnError, SaanError, UnreadableFileError
from saan.reading.columns import Columns
from saan.reading.files import PATIENCE_SECONDS, InputFile
from saan.reading.reader import PostFile

# A file in a folder must stay as it is for this long.
SETTLE_SECONDS = 3.0


@dataclass
class Arrivals:
    """With `forgiving`, a broken file is noted and the others are scored; without, it stops the run."""

    forgiving: bool
    ready: list[PostFile] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)

    def open(self, files: Mapping[InputFile, Columns], limit: int | None) -> None:
        watched = [file for file in files if file.found_in_folder and _age(file) < SETTLE_SECONDS]
        waits = (min(SETTLE_SECONDS - _age(file), SETTLE_SECONDS) for file in watched)
        time.sleep(max([0, *waits]))
        for file, columns in files.items():
            if limit is not None and limit <= 0:
                break
            if opened := self._open(file, columns, limit):
                self.ready.append(opened)
                limit = limit and limit - opened.count

    def _open(self, file: InputFile, columns: Columns, limit: int | None) -> PostFile | None:
        recent = file.found_in_folder and _age(file) < PATIENCE_SECONDS
        try:
            if not (recent and (file.has_changed() or not file.size)):
                opened = PostFile(file, columns, limit=limit)
                if not (recent and opened.ends_mid_row):
                    return opened
        except SaanError as error:
            # Folders hold JSON files and sheets of many kinds, and one of another kind stops no run.
            if (
                isinstance(error, ColumnError)
                and file.found_in_folder
                and file.format in ("json", "csv", "workbook")
            ):
                self.broken.append(str(error))
                return None
            if not (recent and isinstance(error, UnreadableFileError)):
                self.note_broken(str(error))
                return None
        self.unfinished.append(file.name)
        return None

    def note_broken(self, reason: str) -> None:
        if not self.forgiving:
            raise SaanError(reason)
        self.broken.append(reason)


def _age(file: InputFile) -> float:
    return time.time() - file.modified_ns / 1e9
