"""The one reader of users' files, for scoring, training and evaluation."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from saan.errors import RowError, UnreadableFileError
from saan.file_kinds import UNPACKING_ERRORS
from saan.reading.cells import as_stripped
from saan.reading.columns import Columns, Roles
from saan.reading.fields import dotted_types, value_at
from saan.reading.files import InputFile, find_files
from saan.reading.opening import open_rows
from saan.reading.platforms.catalogue import platform_of
from saan.reading.posts import Post
from saan.reading.roles import Purpose, find_roles

_DECISION_FIELDS = {"source_file", "source_row", "picture_hash", "label"}


class PostFile:
    """One input file, which can be streamed as posts, and again as the columns that the output keeps.

    A platform's dump is surveyed only when its count or schema is asked for, so its first posts come at once.
    """

    def __init__(
        self, file: InputFile, columns: Columns, *, purpose: Purpose = "scoring", limit: int | None = None
    ) -> None:
        def is_enough(schema: pa.Schema) -> bool:
            names = dict(dotted_types(schema))
            chosen = {
                name for role in ("id", "text", "image", "reach", "time") for name in columns.named(role)
            }
            is_known = chosen <= {*names, "none"} and platform_of(names, columns.platform) is not None
            return is_known and purpose == "scoring" and limit is None

        self.file = file
        with self._reading():
            rows, platform = open_rows(replace(file, encoding=columns.encoding), columns, limit, is_enough)
            self._rows, self.encoding = rows, columns.encoding
            self._partitions = {k: v for k, v in file.partitions.items() if k not in rows.names}
            # The report page's saved decisions point to their pictures, and so have no picture column.
            self.holds_decisions = (
                purpose != "scoring" and set(rows.names) >= _DECISION_FIELDS and "image" not in rows.names
            )
            self.roles = Roles()
            if rows.count and rows.names and not self.holds_decisions:
                self.roles = find_roles(
                    rows.schema(()),
                    lambda names: islice(rows.rows(names, 0), rows.count),
                    replace(columns, platform=platform or columns.platform),
                    f"The first row of {file.name}" if file.format in ("csv", "workbook") else file.name,
                    purpose=purpose,
                    partitions=self._partitions,
                )
        # Lists of hashes are shared to name harmful pictures, and come without labels.
        self._is_hash_list = "pdq" in self.roles.names and "label" not in self.roles.names

    def survey(self) -> None:
        with self._reading():
            self._rows.survey()

    @property
    def is_surveyed(self) -> bool:
        return self._rows.is_surveyed

    @property
    def count(self) -> int:
        self.survey()
        return self._rows.count

    @property
    def ends_mid_row(self) -> bool:
        self.survey()
        return self._rows.ends_mid_row

    @property
    def schema(self) -> pa.Schema:
        self.survey()
        partitions = (pa.field(key, pa.string()) for key in self._partitions)
        return pa.schema([*self._rows.schema(self.roles.picture_columns(self._rows.names)), *partitions])

    @property
    def all_rows(self) -> range:
        """Until the file is surveyed, this reaches past its end."""
        return range(self._rows.count if self.is_surveyed else sys.maxsize)

    def posts(self) -> Iterator[Post]:
        return (post for _, post in self.posts_at([self.all_rows]))

    def posts_at(self, wanted: Sequence[range]) -> Iterator[tuple[int, Post]]:
        """The posts in these ascending ranges of rows, each with its row."""
        base, position = self.file.folder, wanted[0].start
        rows = self._values(self.roles, position)
        for span in wanted:
            for index, row in enumerate(
                islice(rows, span.start - position, span.stop - position), span.start
            ):
                post = Post(error=row) if isinstance(row, RowError) else self.roles.post(row, base)
                yield index, replace(post, label="fake") if self._is_hash_list else post
            position = span.stop

    def records(self) -> Iterator[dict[str, Any] | RowError]:
        with self._reading():
            yield from self._rows.rows(self._rows.names, 0)

    def labels(self) -> Iterator[str | None]:
        """The labels alone, which spares reading the pictures."""
        roles = Roles({"label": self.roles.names.get("label", ("label",))})
        return (roles.post(row).label for row in self._values(roles) if not isinstance(row, RowError))

    def unread_values(self) -> Counter[str]:
        """By column, how many cells should hold a reach or a time, and hold something else."""
        named = {role: names for role in ("reach", "time") if (names := self.roles.names.get(role))}
        roles = Roles(named, day_first=self.roles.day_first)
        unread = Counter[str]()
        for row in self._values(roles) if roles.names else ():
            if not isinstance(row, RowError):
                post = roles.post(row)
                empty = (names[0] for role, names in roles.names.items() if getattr(post, role) is None)
                unread.update(name for name in empty if as_stripped(value_at(row, name)))
        return unread

    def columns(self) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        """Batches of the input's columns without picture bytes, each with its number of rows."""
        self.survey()
        with self._reading():
            for count, arrays in self._rows.columns(self.roles.picture_columns(self._rows.names)):
                constant = {k: pa.array([v] * count, pa.string()) for k, v in self._partitions.items()}
                yield count, arrays | constant

    def _values(self, roles: Roles, start: int = 0) -> Iterator[dict[str, Any] | RowError]:
        with self._reading():
            for row in self._rows.rows(roles.columns(self._rows.names), start):
                yield row if isinstance(row, RowError) else row | self._partitions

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
