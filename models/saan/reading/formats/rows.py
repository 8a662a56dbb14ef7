"""What every format gives the reader."""

from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

import pyarrow as pa

from saan.reading.formats.records import Record


class Rows(Protocol):
    """A file that can be streamed any number of times. `pictures` are the columns that lose their bytes."""

    # Until it is surveyed whole, these and the schema are of the first rows alone.
    count: int
    names: list[str]
    ends_mid_row: bool
    is_surveyed: bool

    def survey(self) -> None: ...

    def rows(self, names: Sequence[str], start: int) -> Iterator[Record]:
        """The rows from `start` on, with at least these columns."""

    def schema(self, pictures: Collection[str]) -> pa.Schema: ...

    def columns(self, pictures: Collection[str]) -> Iterator[tuple[int, dict[str, pa.Array]]]:
        """Batches of all columns, each with its number of rows."""
