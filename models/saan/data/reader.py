"""The one reader of users' files, for scoring, training and evaluation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pyarrow as pa

from saan.data.columns import Columns, find_columns, make_post
from saan.data.jsonl import JsonlRows
from saan.data.parquet import ParquetRows
from saan.data.posts import Post
from saan.data.storage import InputFile, find_files
from saan.errors import RowError, SaanError


class PostFile:
    """One input file, which can be streamed as posts, and again as the columns that the output keeps."""

    def __init__(
        self, file: InputFile, columns: Columns, *, labelled: bool = False, limit: int | None = None
    ) -> None:
        self.file = file
        with self._reading():
            self._rows = (ParquetRows if file.is_parquet else JsonlRows)(file, limit)
        self.count = self._rows.count
        self._partitions = {k: v for k, v in file.partitions.items() if k not in self._rows.names}
        names = [*self._rows.names, *self._partitions] if self.count and self._rows.names else []
        self.roles = find_columns(names, columns, file.name, labelled=labelled)
        self._picture = self.roles.get("image", columns.image or "image")
        self.schema = pa.schema(
            [*self._rows.schema(self._picture), *(pa.field(key, pa.string()) for key in self._partitions)]
        )

    def posts(self) -> Iterator[Post]:
        names = [name for name in dict.fromkeys(self.roles.values()) if name not in self._partitions]
        base = self.file.folder
        with self._reading():
            for row in islice(self._rows.rows(names), self.count):
                if isinstance(row, RowError):
                    yield Post(error=row)
                else:
                    yield make_post(row | self._partitions, self.roles, base)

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
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise SaanError(f"Cannot read {self.file.name}: {error}") from error


def open_files(
    files: Sequence[InputFile], columns: Columns, *, labelled: bool = False, limit: int | None = None
) -> list[PostFile]:
    """`limit` counts the rows of all files together."""
    opened: list[PostFile] = []
    for file in files:
        opened.append(PostFile(file, columns, labelled=labelled, limit=limit))
        if limit is not None and not (limit := limit - opened[-1].count):
            break
    return opened


def open_labelled(location: str | Path, columns: Columns, limit: int | None = None) -> list[PostFile]:
    return open_files(find_files([location]), columns, labelled=True, limit=limit)
