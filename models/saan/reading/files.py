"""Finding input files on a local disk or in an object store, and accounting for the files beside them."""

import hashlib
import io
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from pyarrow import fs

from saan import file_kinds
from saan.errors import SaanError
from saan.file_kinds import Format
from saan.uris import is_uri, resolve, without_query, without_secrets

SCORED_SUFFIX = ".scored.parquet"
# In an output folder, a table without rows that has every part's columns. Its name sorts before theirs.
COLUMNS_FILE = "!columns"
# For this long after its last change, a file that looks cut off is taken to be unfinished, not broken.
PATIENCE_SECONDS = 3600

_READ = "Parquet, JSON, JSON Lines, CSV or TSV"
_MARKER = re.compile(
    rf"(.*\.(crc|done|ok|ready|lock|md5|sha\d+)|.*\$folder\$|success|thumbs\.db|desktop\.ini|{COLUMNS_FILE})",
    re.IGNORECASE,
)
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|notice)(\.\w+)?|.*\.(md|rst|pdf|html?|css|py|sh|sql|ya?ml|toml|ini"
    r"|mp[34]|m4[av]|mov|webm|mkv|avi|og[gv]|opus|wav|tgs|vcard)",
    re.IGNORECASE,
)
_BEING_COPIED = ("tmp", "temp", "part", "partial", "filepart", "crdownload", "inprogress", "_copying_")
# These keep removed files beside the live ones. Each pattern finds the table's folder in a path.
_TABLE_FORMATS = {
    "a Delta Lake": re.compile(r"(.*/|)_delta_log/"),
    "an Iceberg": re.compile(r"(.*/|)metadata/[^/]*\.metadata\.json"),
    "a Hudi": re.compile(r"(.*/|)\.hoodie/"),
}


@dataclass(frozen=True)
class InputFile:
    location: str
    # Its path below the folder in which it was found, or its name.
    relative: str
    size: int
    modified_ns: int
    found_in_folder: bool
    format: Format
    # Of a text file that is not Unicode.
    encoding: str | None = None

    @property
    def name(self) -> str:
        return without_secrets(self.location)

    @property
    def folder(self) -> str:
        if not is_uri(self.location):
            return str(Path(self.location).parent)
        path, mark, query = self.location.partition("?")
        return path.rpartition("/")[0] + mark + query

    @property
    def partitions(self) -> dict[str, str | None]:
        """The columns that a partitioned dataset keeps in folder names such as `day=2027-01-01`."""
        pairs = (part.split("=", 1) for part in PurePosixPath(self.relative).parent.parts if "=" in part)
        return {
            unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, value in pairs
        }

    def has_changed(self) -> bool:
        filesystem, path = resolve(self.location)
        info = filesystem.get_file_info(path)
        # A store may list milliseconds, and give whole seconds for one object.
        least_change = 10**9 if is_uri(self.location) else 1
        return info.size != self.size or abs((info.mtime_ns or 0) - self.modified_ns) >= least_change

    def digest(self) -> str:
        filesystem, path = resolve(self.location)
        with filesystem.open_input_stream(path, compression=None) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Skipped:
    """A file in an input folder that is not read. If it `may_hold_posts`, the run is not complete."""

    name: str
    reason: str
    may_hold_posts: bool

    def __str__(self) -> str:
        return f"{self.name} {self.reason}."


@dataclass
class Listing:
    """Every file at some locations, apart from pictures, hidden files and markers."""

    files: list[InputFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


@contextmanager
def open_unpacked(location: str) -> Iterator[io.BufferedReader]:
    filesystem, path = resolve(location)
    with filesystem.open_input_stream(path, compression=None) as file:
        yield file_kinds.unpacked(file, without_query(location))


def find_files(locations: Sequence[str | Path]) -> list[InputFile]:
    """The named files, and the files of posts in the named folders. Other data there is refused."""
    listing = list_inputs(locations)
    for skipped in listing.skipped:
        if skipped.may_hold_posts:
            raise SaanError(str(skipped))
    return listing.files


def list_inputs(locations: Sequence[str | Path]) -> Listing:
    listing = Listing()
    for location in locations:
        _add_location(listing, str(location))
    files = {file.location: file for file in listing.files}
    names = {file.name for file in listing.files}
    return Listing(list(files.values()), [s for s in dict.fromkeys(listing.skipped) if s.name not in names])


def _add_location(listing: Listing, location: str) -> None:
    if location.startswith("file://"):
        location = resolve(location)[1]
    if not is_uri(location):
        location = os.path.abspath(location)  # noqa: PTH100 - resolving links would move the pictures' base
    filesystem, path = resolve(location)
    info = filesystem.get_file_info(path)
    if info.type == fs.FileType.NotFound:
        raise SaanError(f"{without_secrets(location)} does not exist.")
    if info.type != fs.FileType.Directory:
        listing.files.append(_named_file(location, info))
        return
    found = sorted(filesystem.get_file_info(fs.FileSelector(path, recursive=True)), key=_natural_order)
    entries = {
        entry.path.removeprefix(info.path).lstrip("/"): entry
        for entry in found
        if entry.type != fs.FileType.Directory
    }
    tables = _tables(list(entries))
    for folder, kind in tables.items():
        reason = f"is {kind} table, whose folder also holds removed rows. Export its current rows as Parquet"
        if not folder:
            raise SaanError(f"{without_secrets(location)} {reason}.")
        listing.skipped.append(Skipped(without_secrets(_child(location, folder)), reason, True))
    for relative, entry in entries.items():
        if not (relative.startswith(tuple(tables)) or _is_passed_over(relative)):
            _add_entry(listing, _child(location, relative), relative, entry)


def _named_file(location: str, info: fs.FileInfo) -> InputFile:
    if info.type == fs.FileType.File:
        kind = file_kinds.format_by_name(info.base_name) or file_kinds.format_by_start(_start(location))
        if not kind and file_kinds.suffix(info.base_name) in ("txt", ""):
            kind = "csv"
        if kind:
            return InputFile(location, info.base_name, info.size, info.mtime_ns or 0, False, kind)
    raise SaanError(f"{without_secrets(location)} is not a {_READ} file.")


def _add_entry(listing: Listing, location: str, relative: str, entry: fs.FileInfo) -> None:
    if not (skipped := _skipped_by_name(without_secrets(location), entry)):
        kind, start = file_kinds.format_by_name(entry.base_name), b""
        if not kind and not file_kinds.suffix(entry.base_name):
            kind = file_kinds.format_by_start(start := _start(location))
        if kind:
            listing.files.append(InputFile(location, relative, entry.size, entry.mtime_ns or 0, True, kind))
        if (
            kind
            or not entry.size
            or file_kinds.PICTURE_START.match(start)
            or file_kinds.VIDEO_START.match(start)
        ):
            return
        reason = f"is not read, as it is not named as {_READ}. Convert it, rename it or move it away"
        skipped = Skipped(without_secrets(location), reason, True)
    listing.skipped.append(skipped)


def _skipped_by_name(name: str, entry: fs.FileInfo) -> Skipped | None:
    if entry.type != fs.FileType.File:
        return Skipped(name, "is a broken link, or not a regular file", True)
    if entry.base_name.lower().endswith((SCORED_SUFFIX, ".run.json")):
        return Skipped(name, "was written by saan", False)
    if _NOT_DATA.fullmatch(entry.base_name) and not file_kinds.format_by_name(entry.base_name):
        return Skipped(name, "is not a file of posts", False)
    if file_kinds.suffix(entry.base_name) in _BEING_COPIED:
        is_abandoned = time.time() - (entry.mtime_ns or 0) / 1e9 > PATIENCE_SECONDS
        return Skipped(name, "is named as an unfinished copy", is_abandoned)
    return None


def _tables(paths: Sequence[str]) -> dict[str, str]:
    found = ((pattern.match(path), kind) for kind, pattern in _TABLE_FORMATS.items() for path in paths)
    return {table[1]: kind for table, kind in found if table and not _is_passed_over(table[1])}


def _is_passed_over(relative: str) -> bool:
    parts = relative.split("/")
    is_hidden = any(part.startswith((".", "_", "~$")) and "=" not in part for part in parts)
    return is_hidden or bool(file_kinds.PICTURE_NAME.search(relative) or _MARKER.fullmatch(parts[-1]))


def _start(location: str) -> bytes:
    with suppress(OSError, *file_kinds.UNPACKING_ERRORS), open_unpacked(location) as stream:
        return stream.read(256)
    return b""


def _child(folder: str, relative: str) -> str:
    if not is_uri(folder):
        return f"{folder.rstrip('/')}/{relative}"
    root, mark, query = folder.partition("?")
    return f"{root.rstrip('/')}/{quote(relative, safe='/=')}{mark}{query}"


def _natural_order(entry: fs.FileInfo) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry.path) + entry.path
