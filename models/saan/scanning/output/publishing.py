"""A run's files appear together: its parts, what the history keeps of them, and its record.

Each is first written aside. Once all are, a list of the moves is written, and from then on the run counts as
done: if it is killed, the next one finishes the moves. So a night spends one budget, and has one record.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from saan.outputs import replacing, write_whole
from saan.scanning.output.parts import update_columns_file
from saan.stories import history

_PLAN = "publishing.json"


class Publication:
    def __init__(self, work: Path) -> None:
        self._work = work
        self._moves: list[tuple[Path, Path]] = []
        self._replaced_segments: list[Path] = []

    @contextmanager
    def file(self, path: Path) -> Iterator[Path]:
        """Gives the path to write to."""
        staged = self._work / f"output-{len(self._moves)}"
        with replacing(staged) as partial:
            yield partial
        if path.exists():
            shutil.copymode(path, staged)
        self._moves.append((staged, path))

    def segment(self, staged: Path, path: Path, replaced: list[Path]) -> None:
        self._moves.append((staged, path))
        self._replaced_segments += replaced

    def publish(self, record: dict[str, Any], record_path: Path, folder: Path | None) -> None:
        """`folder` is that of the parts, if the output is one."""

        def relative(path: Path) -> str:
            # The output may be moved before the next run. A device such as /dev/stdout is not resolved.
            return str(path) if path.is_relative_to("/dev") else os.path.relpath(path.resolve(), self._work)

        plan = {
            "moves": [list(map(relative, move)) for move in self._moves],
            "replaced_segments": list(map(relative, self._replaced_segments)),
            "folder": folder and relative(folder),
            "record": record,
            "record_path": relative(record_path),
        }
        write_whole(self._work / _PLAN, json.dumps(plan))
        finish_publishing(self._work)


def finish_publishing(work: Path) -> dict[str, Any] | None:
    """The record of the run whose files were waiting, if any were. Any step may have been taken before."""
    if not (work / _PLAN).exists():
        return None
    plan = json.loads((work / _PLAN).read_bytes())

    def place(relative: str) -> Path:
        return Path(os.path.normpath(work / relative))

    for staged, path in (map(place, move) for move in plan["moves"]):
        if staged.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(path)
    for segment in plan["replaced_segments"]:
        history.delete(place(segment))
    if plan["folder"]:
        update_columns_file(place(plan["folder"]))
    try:
        write_whole(place(plan["record_path"]), json.dumps(plan["record"], indent=2) + "\n")
    except OSError:
        (work / _PLAN).unlink()  # Else a --record that cannot be written would stop every later run.
        raise
    (work / _PLAN).unlink()
    return plan["record"] | {"record": str(place(plan["record_path"]))}
