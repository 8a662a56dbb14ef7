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

from saan import file_kinds
from saan.errors import SaanError
from saan.file_kinds import Format
from saan.reading.storage import Stored, escaped, files_below, look_up, open_stream, unescaped
from saan.uris import is_uri, resolve, without_query, without_secrets

SCORED_SUFFIX = ".scored.parquet"
# Standard input or output, in place of a file's name.
STANDARD_STREAM = "-"
# In an output folder, a table without rows that has every part's columns. Its name sorts before theirs.
COLUMNS_FILE = "!columns"
# For this long after its last change, a file that looks cut off is taken to be unfinished, not broken.
PATIENCE_SECONDS = 3600

_READ = "Parquet, JSON, JSON Lines, CSV, TSV or Excel"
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
    # `location` is then a temporary copy.
    is_piped: bool = False

    @property
    def name(self) -> str:
        return STANDARD_STREAM if self.is_piped else _shown(self.location)

    @property
    def folder(self) -> str:
        if self.is_piped:
            return str(Path.cwd())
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
        now = look_up(self.location)
        # A store may list milliseconds, and give whole seconds for one object.
        least_change = 10**9 if is_uri(self.location) else 1
        return now.size != self.size or abs(now.modified_ns - self.modified_ns) >= least_change

    def digest(self) -> str:
        with open_stream(self.location) as file:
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
    with open_stream(location) as file:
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
        # Resolving links would move the pictures' base.
        location = unescaped(os.path.abspath(location))  # noqa: PTH100
    stored = look_up(location)
    if stored.kind == "missing":
        raise SaanError(f"{_shown(location)} does not exist.")
    if stored.kind != "folder":
        listing.files.append(_named_file(location, stored))
        return
    entries = files_below(location)
    tables = _tables(list(entries))
    for folder, kind in tables.items():
        reason = f"is {kind} table, whose folder also holds removed rows. Export its current rows as Parquet"
        if not folder:
            raise SaanError(f"{_shown(location)} {reason}.")
        listing.skipped.append(Skipped(_shown(_child(location, folder)), reason, True))
    for relative in sorted(entries, key=_natural_order):
        if not (relative.startswith(tuple(tables)) or _is_passed_over(relative)):
            _add_entry(listing, _child(location, relative), escaped(relative), entries[relative])


def _named_file(location: str, stored: Stored) -> InputFile:
    name = escaped(PurePosixPath(resolve(location)[1]).name)
    if stored.kind == "file":
        kind = file_kinds.format_by_name(name) or file_kinds.format_by_start(_start(location))
        if not kind and file_kinds.suffix(name) in ("txt", ""):
            kind = "csv"
        if kind:
            return InputFile(location, name, stored.size, stored.modified_ns, False, kind)
    raise SaanError(f"{_shown(location)} is not a {_READ} file.")


def _add_entry(listing: Listing, location: str, relative: str, stored: Stored) -> None:
    name = relative.rpartition("/")[2]
    if not (skipped := _skipped_by_name(_shown(location), name, stored)):
        kind, start = file_kinds.format_by_name(name), b""
        if not kind and not file_kinds.suffix(name):
            kind = file_kinds.format_by_start(start := _start(location))
        if kind:
            listing.files.append(InputFile(location, relative, stored.size, stored.modified_ns, True, kind))
        is_media = file_kinds.PICTURE_START.match(start) or file_kinds.VIDEO_START.match(start)
        if kind or not stored.size or is_media:
            return
        reason = f"is not read, as it is not named as {_READ}. Convert it, rename it or move it away"
        skipped = Skipped(_shown(location), reason, True)
    listing.skipped.append(skipped)


def _skipped_by_name(shown: str, name: str, stored: Stored) -> Skipped | None:
    if stored.kind != "file":
        return Skipped(shown, "is a broken link, or not a regular file", True)
    if name.lower().endswith((SCORED_SUFFIX, ".scored.jsonl", ".run.json")):
        return Skipped(shown, "was written by saan", False)
    if _NOT_DATA.fullmatch(name) and not file_kinds.format_by_name(name):
        return Skipped(shown, "is not a file of posts", False)
    if file_kinds.suffix(name) in _BEING_COPIED:
        is_abandoned = time.time() - stored.modified_ns / 1e9 > PATIENCE_SECONDS
        return Skipped(shown, "is named as an unfinished copy", is_abandoned)
    return None


def _shown(location: str) -> str:
    return without_secrets(escaped(location))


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


def _natural_order(path: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path) + path
