"""A bank's index: for each signal and side, one shard for each run of items. It can always be made again."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from saan.bank.file import reporting_full_disk
from saan.bank.store import Bank
from saan.bank.writer import SHARD_ITEMS
from saan.index.shards import Shard, write_shard
from saan.locations import cache_dir

if TYPE_CHECKING:  # Signals bring in torch, which removing an entry does not need.
    from saan.bank.signals.signal import Signal

_FOLDER = "index"


def shards_of(bank: Bank, signal: "Signal", side: str) -> list[Shard]:
    """Those that hold items. One that is missing, as after a kill, is written now."""
    shards = []
    for name, place in _shard_names(bank, "signal = ? AND side = ?", signal.name, side).items():
        shard = Shard(bank.folder / _FOLDER / name)
        if not shard.is_whole and not os.access(bank.folder, os.W_OK):
            shard = Shard(cache_dir() / "banks" / name)
        shards.append(shard if shard.is_whole else _write(bank, signal, side, place, shard.folder))
    return [shard for shard in shards if len(shard)]


def delete_old_shards(bank: Bank) -> None:
    """Nobody may be reading."""
    current = _shard_names(bank, "1")
    for folder in (bank.folder / _FOLDER).glob("*"):
        if folder.name not in current:
            shutil.rmtree(folder, ignore_errors=True)


def _shard_names(bank: Bank, condition: str, *values: object) -> dict[str, int]:
    """With the place of each."""
    rows = bank.database.execute(
        f"""SELECT signal, side, place, token, max(since) FROM shards WHERE {condition} AND since <= ?
        GROUP BY signal, side, place ORDER BY place""",
        (*values, bank.revision),
    )
    return {f"{signal}-{side}-{place}-{token}": place for signal, side, place, token, _ in rows}


def _write(bank: Bank, signal: "Signal", side: str, place: int, folder: Path) -> Shard:
    # The plus sign keeps SQLite on the range of numbers, which is in order.
    rows = bank.database.execute(
        f"""SELECT number, indexed FROM items WHERE number >= ? AND number < ? AND +signal = ?
        AND {bank.has_entry_on(side)} ORDER BY number""",
        (place * SHARD_ITEMS, (place + 1) * SHARD_ITEMS, signal.name),
    ).fetchall()
    numbers = np.array([number for number, _ in rows], np.int64)
    with reporting_full_disk(folder):
        return write_shard(folder, numbers, signal.index([indexed for _, indexed in rows]) if rows else {})
