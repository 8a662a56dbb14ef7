"""Files on a local disk or in an object store. Python finds the local ones, as pyarrow needs UTF-8 names."""

import os
import re
import stat
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
from pyarrow import fs

from saan.uris import is_uri, resolve

# Each read of an object is a request, and a text reader asks for 8 KiB at a time.
_READ_BYTES = 4 * 2**20
_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")


class Stored(NamedTuple):
    kind: Literal["file", "folder", "other", "missing"]
    size: int = 0
    modified_ns: int = 0


def look_up(location: str) -> Stored:
    if is_uri(location):
        filesystem, path = resolve(location)
        return _from_info(filesystem.get_file_info(path))
    try:
        status = Path(location).stat()
    except (FileNotFoundError, NotADirectoryError):
        return Stored("missing")
    if stat.S_ISREG(status.st_mode):
        return Stored("file", status.st_size, status.st_mtime_ns)
    return Stored("folder" if stat.S_ISDIR(status.st_mode) else "other")


def files_below(folder: str) -> dict[str, Stored]:
    """Everything but folders, by its path below this one."""
    if is_uri(folder):
        filesystem, path = resolve(folder)
        infos = filesystem.get_file_info(fs.FileSelector(path, recursive=True))
        found = {info.path.removeprefix(path.rstrip("/")).lstrip("/"): _from_info(info) for info in infos}
        return {relative: stored for relative, stored in found.items() if stored.kind != "folder"}
    walk = os.walk(folder, onerror=_raise, followlinks=True)
    paths = (Path(parent, name) for parent, _, names in walk for name in names)
    return {path.relative_to(folder).as_posix(): look_up(str(path)) for path in paths}


def open_stream(location: str) -> pa.NativeFile:
    if not is_uri(location):
        return open_seekable(location)
    filesystem, path = resolve(location)
    return filesystem.open_input_stream(path, compression=None, buffer_size=_READ_BYTES)


def open_seekable(location: str) -> pa.NativeFile:
    if not is_uri(location):
        return pa.OSFile(os.fsencode(location))
    filesystem, path = resolve(location)
    return filesystem.open_input_file(path)


def escaped(path: str) -> str:
    """With the bytes that are not UTF-8 spelt out, so that records and outputs can hold it."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def unescaped(path: str) -> str:
    """The local path that a record means."""
    if "\\x" not in path or Path(path).exists():
        return path
    return _ESCAPED_BYTE.sub(lambda byte: os.fsdecode(bytes.fromhex(byte[1])), path)


def _from_info(info: fs.FileInfo) -> Stored:
    if info.type == fs.FileType.File:
        return Stored("file", info.size, info.mtime_ns or 0)
    if info.type == fs.FileType.Directory:
        return Stored("folder")
    return Stored("missing" if info.type == fs.FileType.NotFound else "other")


def _raise(error: OSError) -> None:
    raise error
