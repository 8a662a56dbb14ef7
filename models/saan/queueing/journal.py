"""A run's scores so far, on disk, so that a rerun goes on from them and the last pass needs no memory."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from saan.errors import SaanError
from saan.queueing.results import Result

# For the queue's tables WITHOUT ROWID.
_OLDEST_SQLITE = (3, 8, 2)


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            oldest = ".".join(map(str, _OLDEST_SQLITE))
            raise SaanError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and saan needs {oldest} or later."
            )
        self.database = database
        database.executescript(f"""
            CREATE TABLE IF NOT EXISTS files (file INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE);
            CREATE TABLE IF NOT EXISTS results ({", ".join(Result._fields)}, PRIMARY KEY (file, row));
        """)

    def begin(self, keys: Sequence[str]) -> list[int]:
        """The number of each input. Drops other inputs' results, and failures that deserve another try."""
        with self.database as database:
            database.executemany("INSERT OR IGNORE INTO files (key) VALUES (?)", [(key,) for key in keys])
            database.execute("DELETE FROM results WHERE retryable")
        numbers = dict(self.database.execute("SELECT key, file FROM files"))
        self.forget(numbers[key] for key in numbers.keys() - keys)
        return [numbers[key] for key in keys]

    def forget(self, files: Iterable[int]) -> None:
        with self.database as database:
            for file in files:
                database.execute("DELETE FROM results WHERE file = ?", (file,))
                database.execute("DELETE FROM files WHERE file = ?", (file,))

    def missing(self, file: int, wanted: Iterable[range]) -> list[range]:
        """Those of the wanted rows that have no result yet."""
        gaps = []
        query = "SELECT row FROM results WHERE file = ? AND row >= ? AND row < ? ORDER BY row"
        for span in wanted:
            start = span.start
            for (row,) in chain(self.database.execute(query, (file, start, span.stop)), [(span.stop,)]):
                if row > start:
                    gaps.append(range(start, row))
                start = row + 1
        return gaps

    def add(self, results: Iterable[Result]) -> None:
        with self.database as database:
            database.executemany(
                f"INSERT OR REPLACE INTO results VALUES ({', '.join('?' * len(Result._fields))})", results
            )

    def retryable_failures(self, file: int) -> Counter[str]:
        """The failures that a later try may mend, by reason."""
        errors = self.database.execute("SELECT error FROM results WHERE file = ? AND retryable", (file,))
        return Counter(error.partition(":")[0] for (error,) in errors)


@contextmanager
def open_journal(work: Path) -> Iterator[Journal]:
    path = work / "journal.sqlite"
    try:
        if path.exists() and not _is_sound(path):
            path.unlink()
        with closing(sqlite3.connect(path)) as database:
            yield Journal(database)
    except sqlite3.OperationalError as error:
        raise SaanError(f"Cannot keep the run's progress in {work}: {error}.") from error


def _is_sound(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as database:
        try:
            columns = [column[1] for column in database.execute("PRAGMA table_info(results)")]
            return columns == list(Result._fields) and database.execute("PRAGMA quick_check").fetchone() == (
                "ok",
            )
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            return False
