"""The one reader of users' files, for scoring, training and evaluation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from saan.errors import RowError, UnreadableFileError
from saan.file_kinds import UNPACKING_ERRORS
from saan.reading.columns import Columns, make_post
from saan.reading.fields import columns_read, top_column
from saan.reading.files import InputFile, find_files
from saan.reading.formats.rows import open_rows
from saan.reading.posts import Post
from saan.reading.roles import Purpose, find_roles

_DECISION_FIELDS = {"source_file", "source_row", "picture_hash", "label"}


class PostFile:
    """One input file, which can be streamed as posts, and again as the columns that the output keeps."""

    def __init__(
        self, file: InputFile, columns: Columns, *, purpose: Purpose = "scoring", limit: int | None = None
    ) -> None:
        self.file = file
        with self._reading():
            self._rows = rows = open_rows(file, limit)
            self.count, self.ends_mid_row = rows.count, rows.ends_mid_row
            self._partitions = {k: v for k, v in file.partitions.items() if k not in rows.names}
            # The report page's saved decisions point to their pictures, and so have no picture column.
            self.holds_decisions = (
                purpose != "scoring" and set(rows.names) >= _DECISION_FIELDS and "image" not in rows.names
            )
            self.roles: dict[str, str] = {}
            if rows.count and rows.names and not self.holds_decisions:
                self.roles = find_roles(
                    rows.schema(None),
                    lambda names: rows.rows(names, 0),
                    columns,
                    f"The first row of {file.name}" if file.format == "csv" else file.name,
                    purpose=purpose,
                    partitions=self._partitions,
                )
        # Lists of hashes are shared to name harmful pictures, and come without labels.
        self._is_hash_list = "pdq" in self.roles and "label" not in self.roles
        self._picture = top_column(self.roles.get("image", columns.image or "image"), rows.names)
        self.schema = pa.schema(
            [*rows.schema(self._picture), *(pa.field(key, pa.string()) for key in self._partitions)]
        )

    def posts(self) -> Iterator[Post]:
        return (post for _, post in self.posts_at([range(self.count)]))

    def posts_at(self, wanted: Sequence[range]) -> Iterator[tuple[int, Post]]:
        """The posts in these ascending ranges of rows, each with its row."""
        names = columns_read(self.roles, self._rows.names)
        base, position = self.file.folder, wanted[0].start
        with self._reading():
            rows = self._rows.rows(names, position)
            for span in wanted:
                for index, row in zip(
                    span, islice(rows, span.start - position, span.stop - position), strict=False
                ):
                    if isinstance(row, RowError):
                        yield index, Post(error=row)
                    else:
                        post = make_post(row | self._partitions, self.roles, base)
                        yield index, replace(post, label="fake") if self._is_hash_list else post
                position = span.stop

    def records(self) -> Iterator[dict[str, Any] | RowError]:
        with self._reading():
            yield from self._rows.rows(self._rows.names, 0)

    def labels(self) -> Iterator[str | None]:
        """The labels alone, which spares reading the pictures."""
        role = {"label": self.roles.get("label", "label")}
        with self._reading():
            for row in self._rows.rows(columns_read(role, self._rows.names), 0):
                if not isinstance(row, RowError):
                    yield make_post(row | self._partitions, role, "").label

    def columns(self) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        """Batches of the input's columns without picture bytes, each with its number of rows."""
        with self._reading():
            for count, arrays in self._rows.columns(self._picture):
                constant = {k: pa.array([v] * count, pa.string()) for k, v in self._partitions.items()}
                yield count, arrays | constant

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError, *UNPACKING_ERRORS) as error:
            raise UnreadableFileError(f"Cannot read {self.file.name}: {error}") from error


def open_labelled(
    location: str | Path, columns: Columns, limit: int | None = None, *, purpose: Purpose = "training"
) -> list[PostFile]:
    """`limit` counts the rows of all of a folder's files together."""
    opened: list[PostFile] = []
    for file in find_files([location]):
        opened.append(PostFile(file, columns, purpose=purpose, limit=limit))
        if limit is not None and not (limit := limit - opened[-1].count):
            break
    return opened
