"""Standard input and named pipes, kept in a temporary file since a run reads its inputs more than once."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from saan.file_kinds import Format, format_by_start
from saan.reading.files import STANDARD_STREAM, InputFile, Listing, list_inputs


@contextmanager
def listing_with_pipes(locations: Sequence[str]) -> Iterator[Listing]:
    pipes = [location for location in dict.fromkeys(locations) if is_pipe(location)]
    listing = list_inputs([location for location in locations if location not in pipes])
    with TemporaryDirectory(prefix="saan-") if pipes else nullcontext("") as folder:
        listing.files += [_kept(pipe, Path(folder, str(number))) for number, pipe in enumerate(pipes)]
        yield listing


def is_pipe(location: str) -> bool:
    return location in (STANDARD_STREAM, "/dev/stdin") or ("://" not in location and Path(location).is_fifo())


def _kept(pipe: str, path: Path) -> InputFile:
    source = nullcontext(sys.stdin.buffer) if pipe == STANDARD_STREAM else Path(pipe).open("rb")  # noqa: SIM115
    with source as stream, path.open("w+b") as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        start = copy.read(256)
    status = path.stat()
    file = InputFile(str(path), "", status.st_size, status.st_mtime_ns, False, _format(start), is_piped=True)
    # In an output folder, each night's stream gets a part of its own.
    return replace(file, relative=f"piped-{file.digest()[:12]}")


def _format(start: bytes) -> Format:
    is_blank = not start.strip(b"\xef\xbb\xbf \t\r\n[]")
    return format_by_start(start) or ("json" if is_blank or start.lstrip().startswith(b"{") else "csv")
