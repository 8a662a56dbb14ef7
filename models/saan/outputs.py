"""Writing outputs so that a crash leaves the old one or the new one, and only one run writes at a time."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from saan.errors import OutputBusyError, SaanError


@contextmanager
def holding(output: Path, advice: str = "", *, wait: bool = False) -> Iterator[Path]:
    """Locks the output and gives a work folder beside it, which outlasts only an unfinished run.

    `advice` ends the message if the place cannot be written.
    """
    output = output.resolve()
    lock = filelock.FileLock(output.with_name(f".{output.name}.saan-lock"))
    work = output.with_name(f".{output.name}.saan-work")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=wait)
        work.mkdir(exist_ok=True, mode=0o700)
    except filelock.Timeout as error:
        raise OutputBusyError(f"Another run is writing {output}.") from error
    except OSError as error:
        lock.release()
        raise SaanError(f"Cannot write in {output.parent}: {error.strerror}. {advice}".strip()) from error
    try:
        yield work
        shutil.rmtree(work)
    finally:
        if work.is_dir() and not any(work.iterdir()):
            work.rmdir()
        lock.release()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which becomes `path` once the block has ended and the bytes are on disk."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    if path.is_char_device() or path.is_fifo():  # Such as /dev/stdout, which must not be replaced.
        path.write_bytes(data)
        return
    with replacing(path) as partial:
        partial.write_bytes(data)
