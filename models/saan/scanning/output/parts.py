"""An output folder: each input's part, whether that is finished, and the columns that the parts share."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from saan.file_kinds import stem
from saan.outputs import replacing
from saan.reading.files import COLUMNS_FILE, SCORED_SUFFIX, InputFile
from saan.scanning.output.destination import Provenance, read_provenance
from saan.scanning.output.tables import shared_schema
from saan.uris import is_uri, without_query

# Temporary failures are tried by this many runs, and then left as they are.
MAX_TRIES = 3


@dataclass(frozen=True)
class OutputPart:
    path: Path
    # Set if the part holds every row of its input as that is now, whatever the model and options were.
    finished: Provenance | None

    @property
    def has_rows_to_retry(self) -> bool:
        return self.finished is not None and 0 < self.finished.failed_tries < MAX_TRIES


def input_state(file: InputFile) -> str:
    return f"{file.relative} {file.size} {file.modified_ns}"


def find_parts(files: Sequence[InputFile], folder: Path) -> dict[InputFile, OutputPart]:
    """One part for each input. Where two inputs would share a name, the later one's carries a hash."""
    parts, taken = {}, set()
    inputs = {Path(file.location).resolve() for file in files if not is_uri(file.location)}
    names = {without_query(file.name) for file in files}
    for file in files:
        # Flat, since readers take folders such as day=1/ for a column that the part already has.
        name = stem(file.relative).replace("/", "--").lstrip("._")[-180:]
        tag = hashlib.sha256(without_query(file.name).encode()).hexdigest()[:8]
        plain, hashed = (folder / f"{chosen}{SCORED_SUFFIX}" for chosen in (name, f"{name}-{tag}"))
        part = None
        if plain not in taken and plain.resolve() not in inputs and not hashed.exists():
            part = _own_part(plain, file, names)
        parts[file] = part or _own_part(hashed, file, names) or OutputPart(hashed, None)
        taken.add(parts[file].path)
    return parts


def _own_part(path: Path, file: InputFile, inputs: set[str]) -> OutputPart | None:
    """None if the part at this path belongs to another input."""
    if (earlier := read_provenance(path)) is None:
        return OutputPart(path, None)
    locations = [without_query(source.location) for source in earlier.sources]
    if locations == [without_query(file.name)]:
        return OutputPart(path, earlier if _is_unchanged(file, earlier) else None)
    # The same file at another location is a folder that has moved.
    has_moved = inputs.isdisjoint(locations) and _is_unchanged(file, earlier)
    return OutputPart(path, earlier) if has_moved else None


def _is_unchanged(file: InputFile, earlier: Provenance) -> bool:
    if earlier.input_state == input_state(file):
        return True
    # A copy or a restore changes the time alone.
    has_same_size = (earlier.input_state or "").rpartition(" ")[0] == f"{file.relative} {file.size}"
    with suppress(OSError):
        return has_same_size and earlier.input_digest is not None and earlier.input_digest == file.digest()
    return False


def part_schemas(folder: Path, leaving_out: Sequence[Path] = ()) -> list[pa.Schema]:
    """The different schemas that the folder's parts have."""
    schemas = []
    for path in sorted(set(folder.glob(f"*{SCORED_SUFFIX}")) - set(leaving_out)):
        with suppress(OSError, pa.ArrowException):
            schemas.append(pq.read_schema(path).remove_metadata())
    return list(dict.fromkeys(schemas))


def update_columns_file(folder: Path) -> None:
    """Readers take a dataset's columns from its first file. This spares rewriting finished parts."""
    path, schemas = folder / COLUMNS_FILE, part_schemas(folder)
    if len(schemas) < 2:
        path.unlink(missing_ok=True)
        return
    with replacing(path) as partial:
        pq.write_table(shared_schema(schemas).empty_table(), partial)
