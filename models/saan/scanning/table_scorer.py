"""Scoring an Arrow table in memory, with the code that `saan score` uses."""

import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa

from saan.errors import RowError, SaanError
from saan.inference.model import Model
from saan.inference.options import ScoreOptions
from saan.queueing.journal import Journal
from saan.queueing.queue import ReviewQueue
from saan.reading.formats.parquet import passed_through, table_rows
from saan.reading.posts import Post
from saan.reading.roles import find_roles
from saan.scanning.data_frames import to_frame, to_table
from saan.scanning.jobs import for_scoring
from saan.scanning.output.tables import OutputLayout
from saan.scanning.row_scorer import RowScorer
from saan.scanning.story_fields import picture_tower
from saan.stories.night import Past


class TableScorer:
    """Loads the encoders once, and then scores any number of tables. Use it from one thread at a time."""

    def __init__(self, model: Model, options: ScoreOptions | None = None) -> None:
        self._model, self._options = model, options or ScoreOptions()
        self._rows = RowScorer(model, self._options)
        self._rows.classifier.encoder.load()

    def score(self, table: Any, base: str | Path = ".") -> Any:
        """The table without picture bytes and with the score columns. Relative paths start at `base`.

        A pandas DataFrame gives one with the same index. Any other table that Arrow takes gives a `pa.Table`.
        """
        if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
            return to_frame(self._score(to_table(table), base), table)
        try:
            table = pa.table(table)
        except (TypeError, ValueError) as error:
            raise SaanError(f"A {type(table).__name__} cannot be scored as a table: {error}") from error
        return self._score(table, base)

    def _score(self, table: pa.Table, base: str | Path) -> pa.Table:
        roles = find_roles(
            table.schema, lambda names: table_rows(table.select(names)), self._options.columns, "The table"
        )
        rows = table_rows(table.select(roles.columns(table.column_names)))
        posts = (
            Post(error=row) if isinstance(row, RowError) else for_scoring(roles.post(row, str(base)))
            for row in rows
        )
        columns = passed_through(table, roles.picture_columns(table.column_names))
        layout = OutputLayout([pa.schema({name: array.type for name, array in columns.items()})])
        with closing(sqlite3.connect(":memory:")) as database:
            journal = Journal(database)
            [number] = journal.begin(["table"])
            for results in self._rows.results((number, row, post) for row, post in enumerate(posts)):
                journal.add(results)
            queue = ReviewQueue(
                journal, self._model, self._rows.options, Past(time.time(), picture_tower(self._model))
            )
            [scored] = layout.tables([(table.num_rows, columns)], queue.rows(number))
        return scored
