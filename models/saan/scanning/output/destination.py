"""Where scored rows go, and what a scored file records about where they came from."""

import re
from bisect import bisect_right
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from more_itertools import always_iterable
from pydantic import BaseModel, ValidationError

from saan.errors import SaanError
from saan.file_kinds import format_by_name, stem
from saan.reading.columns import ROLES, Columns, Roles
from saan.reading.files import SCORED_SUFFIX, InputFile, Listing
from saan.reading.reader import PostFile
from saan.reading.storage import escaped, open_seekable
from saan.uris import is_uri, without_query, without_secrets

METADATA_KEY = b"saan"


class Source(BaseModel):
    location: str
    rows: int
    # The input's columns, or dotted names, for each role. The platform, if any, filled the other roles.
    roles: dict[str, str | tuple[str, ...]]
    platform: str | None = None
    encoding: str | None = None

    @classmethod
    def of(cls, file: PostFile) -> "Source":
        roles = {role: names[0] if len(names) == 1 else names for role, names in file.roles.names.items()}
        return cls(
            location=file.file.name,
            rows=file.count,
            roles=roles,
            platform=file.roles.platform,
            encoding=file.encoding,
        )

    @property
    def post_roles(self) -> Roles:
        return Roles(
            {role: tuple(always_iterable(names)) for role, names in self.roles.items()}, self.platform
        )

    @property
    def columns(self) -> Columns:
        """The choices that read the input again as it was scored."""
        unnamed = None if self.platform else "none"
        named: dict[str, Any] = {role: self.roles.get(role, unnamed) for role in ROLES}
        named |= {role: "none" for role, names in named.items() if names == ()}
        return Columns(**named, platform=self.platform or "none", encoding=self.encoding)


class Scoring(BaseModel):
    """The settings that gave some rows their scores and matches."""

    model_id: str
    model_folder: str | None
    threshold: float
    prevalence: float
    claims_only: bool = False
    image_root: str | None
    bank: str | None


class Retry(BaseModel):
    # The start and the stop of each range of rows.
    spans: list[tuple[int, int]]
    scoring: Scoring


class Provenance(Scoring):
    """Kept in a scored file's metadata. Its rows are those of `sources`, in order."""

    format_version: int = 1
    sources: list[Source]
    # The output's name for each input column that had to be renamed.
    renamed: dict[str, str]
    # It holds only the first rows of its inputs.
    trial: bool = False
    # The same for all files of one run.
    run: str | None = None
    # The suspect stories that this run's budget left out.
    stories_left_out: int = 0
    history: str | None = None
    # For a part: the input's name, size and time, and its SHA-256, when it was scored whole.
    input_state: str | None = None
    input_digest: str | None = None
    # How many runs have left temporary failures in it.
    failed_tries: int = 0
    # The reasons of those failures. Where they are not known, every failed row is tried again.
    passing_reasons: list[str] | None = None
    # For a part: the rows that later runs scored again, the oldest run first.
    retries: list[Retry] = []

    def scoring_of(self, row: int) -> Scoring:
        for retry in reversed(self.retries):
            begun = bisect_right(retry.spans, row, key=itemgetter(0))
            if begun and row < retry.spans[begun - 1][1]:
                return retry.scoring
        return self


def read_provenance(path: Path) -> Provenance | None:
    try:
        with open_seekable(str(path)) as file:
            return Provenance.model_validate_json((pq.read_schema(file).metadata or {})[METADATA_KEY])
    except (OSError, KeyError, pa.ArrowException, ValidationError):
        return None


def default_output(location: str) -> Path:
    """Beside a local input; in the current folder for a URI."""
    path = Path(without_query(without_secrets(location)).rpartition("://")[2])
    folder = Path() if is_uri(location) and not location.startswith("file://") else path.parent
    if path.name in ("", ".."):
        folder, path = path.resolve().parent, path.resolve()
    return folder / (stem(escaped(path.name)) + SCORED_SUFFIX)


def is_json_lines(output: Path) -> bool:
    return output.suffix.lower() in (".jsonl", ".ndjson")


def is_one_file(output: Path) -> bool:
    if output.suffix.lower() == ".parquet" or is_json_lines(output):
        if output.exists() and not output.is_file():
            raise SaanError(f"{output} ends in {output.suffix} but is not a regular file. Choose another -o.")
        return True
    if not output.is_dir() and (output.exists() or format_by_name(output.name)):
        raise SaanError(f"-o must end in .parquet or .jsonl, or name a folder, and {output} does neither.")
    return False


def trial_file(output: Path) -> Path:
    """Where a run with a limit writes: beside the output, if that may be complete."""
    if not _is_complete(output):
        return output
    suffix = ".scored.jsonl" if is_json_lines(output) else SCORED_SUFFIX
    return output.with_name(f"{stem(output.name).removesuffix('.scored')}.trial{suffix}")


def trial_part(part: Path) -> Path:
    # Parquet readers pass over folders that start with an underscore.
    return part.parent / "_trial" / part.name if _is_complete(part) else part


def _is_complete(path: Path) -> bool:
    earlier = read_provenance(path)
    return path.exists() and not (earlier and earlier.trial)


def without_own_files(listing: Listing, output: Path, record: Path) -> Listing:
    """Leaves out an earlier output and record in an input folder. No other input is ever written over."""
    if record.resolve() == output.resolve():
        raise SaanError(f"{record} is the output. Choose another --record.")
    files = []
    for file in listing.files:
        if _is_at(file, output):
            if not (file.found_in_folder and (read_provenance(output) or _holds_scored_lines(output))):
                raise SaanError(f"{output} is one of the inputs. Choose another -o.")
        elif _is_at(file, record):
            if not (file.found_in_folder and _is_record(record)):
                raise SaanError(f"{record} is one of the inputs. Choose another --record.")
        else:
            files.append(file)
    written = {output.absolute(), record.absolute()}
    skipped = [
        other for other in listing.skipped if other.may_hold_posts or written.isdisjoint(_places(other.name))
    ]
    return Listing(files, skipped)


def _places(name: str) -> tuple[Path, Path]:
    return Path(name), Path(name).parent


def _is_at(file: InputFile, path: Path) -> bool:
    return not is_uri(file.location) and path.exists() and path.samefile(file.location)


def _holds_scored_lines(path: Path) -> bool:
    with path.open("rb") as file:
        line = file.readline(2**24)
    return b'"p_fake": ' in line and b'"repost_group": ' in line


def _is_record(path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(rb'\{\s*"format_version": \d+,\s*"saan":', file.read(64)) is not None
