"""Opening a bank of any format: to read it, to scan with it, or to change it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from saan.bank import file
from saan.bank.shards import delete_old_shards
from saan.bank.store import Bank
from saan.bank.upgrade import UPGRADED, upgraded_copy
from saan.bank.writer import BankWriter
from saan.config import Backbone
from saan.outputs import holding

if TYPE_CHECKING:
    from saan.encoders.runtime import Runtime

# A step of an `add` must fit, or SQLite spills it to the file and locks scans out until the step ends.
_WRITING_CACHE_KIB = 128 * 1024


@contextmanager
def open_bank(folder: Path, revision: int | None = None) -> Iterator[Bank]:
    """As it is now, or at a revision that another reader holds. Changes meanwhile are allowed, and unseen."""
    with file.reporting_errors(folder):
        path = _current_file(folder)
        with file.reading_lock(path.parent), file.connect(path) as database:
            (latest,) = database.execute("SELECT revision FROM about").fetchone()
            yield Bank(path.parent, database, latest if revision is None else revision)


@contextmanager
def open_for_scan(folder: Path, runtime: "Runtime", revision: int | None = None) -> Iterator[Bank]:
    """With every entry described by today's signals, and indexed."""
    from saan.bank.describing import Describer
    from saan.bank.signals.signal import all_signals

    with open_bank(folder) as bank:
        signals = all_signals(bank, runtime.hardware)
        is_current = all(bank.signal_state(signal.name) == (signal.version, None) for signal in signals)
    if not is_current:
        # Ray's workers, or two scans, may all find it so.
        with (
            file.reporting_errors(folder),
            holding(bank.folder / "add", wait=True),
            _writing(_current_file(folder)) as writer,
        ):
            describer = Describer(writer, runtime)
            describer.catch_up()
            describer.write_shards()
    with open_bank(folder, revision) as bank:
        yield bank


@contextmanager
def open_for_change(folder: Path, clip_if_new: Backbone | None = None) -> Iterator[BankWriter]:
    """The first change of an old bank replaces its file, in one step."""
    with file.reporting_errors(folder):
        if not clip_if_new:
            file.format_of(folder)
        with holding(folder / "add"):
            if clip_if_new and not (folder / file.FILE).exists():
                with (
                    file.reporting_full_disk(folder),
                    file.creating(folder / file.FILE, clip_if_new.model_dump_json()),
                ):
                    pass
            if (path := _current_file(folder)).name == UPGRADED:
                path.replace(folder / file.FILE)
            with _writing(folder / file.FILE) as bank:
                yield bank
                with file.without_readers(folder) as is_alone:
                    if is_alone:
                        bank.purge()
                        delete_old_shards(bank)


def _current_file(folder: Path) -> Path:
    version = file.format_of(folder)
    return folder / file.FILE if version == file.FORMAT_VERSION else upgraded_copy(folder, version)


@contextmanager
def _writing(path: Path) -> Iterator[BankWriter]:
    with file.connect(path) as database:
        database.execute(f"PRAGMA cache_size = -{_WRITING_CACHE_KIB}")
        yield BankWriter(path.parent, database, database.execute("SELECT revision FROM about").fetchone()[0])
