"""A bank's entries as rows: to look at, and for others to add to their banks."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.parquet as pq
from more_itertools import chunked

from saan.bank.entries import Entry
from saan.bank.file import reporting_full_disk
from saan.bank.store import Bank
from saan.content.pictures.pdq import usable_pdq
from saan.errors import SaanError
from saan.outputs import replacing

_SCHEMA = pa.schema(
    dict.fromkeys(
        ("id", "label", "text", "url", "link", "pdq", "date", "publisher", "title", "rating"), pa.string()
    )
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def listed(entry: Entry) -> dict[str, Any]:
    return _described(entry) | {
        "source": entry.source,
        "origin": entry.origin,
        "picture_hash": next(iter(entry.pictures), None),
        "picture_hashes": entry.pictures,
        "links": entry.links,
        "pdq": entry.pdq,
    }


def exported_rows(bank: Bank) -> Iterator[dict[str, str | None]]:
    """One row for each hash or link, as other tools take them. Pictures themselves stay in the bank."""
    for entry in bank.entries():
        hashes = dict.fromkeys(
            filter(None, [*entry.pdq, *(_pdq(bank, picture) for picture in entry.pictures)])
        )
        # What the team found real is, to another team, a published verdict, and clears nothing there.
        rating = entry.rating or ("True" if entry.label == "real" else None)
        for number, (pdq, link) in enumerate(list(zip_longest(hashes, entry.links)) or [(None, None)], 1):
            name = entry.name if number == 1 else f"{entry.name}#{number}"
            yield _described(entry) | {"id": name, "link": link, "pdq": pdq, "rating": rating}


def export_bank(bank: Bank, path: Path) -> None:
    rows, kind = exported_rows(bank), path.suffix.lower()
    if kind not in (".jsonl", ".ndjson", ".json", ".csv", ".parquet"):
        raise SaanError(f"-o must end in .jsonl, .csv or .parquet, and {path} does not.")
    with replacing(path) as partial, reporting_full_disk(path.parent):
        if kind == ".parquet":
            with pq.ParquetWriter(partial, _SCHEMA, compression="zstd") as writer:
                for batch in chunked(rows, 2**15):
                    writer.write_table(pa.Table.from_pylist(batch, _SCHEMA))
            return
        with partial.open("w", encoding="utf-8", newline="") as file:
            (_write_csv if kind == ".csv" else _write_lines)(rows, file)


def _write_lines(rows: Iterable[dict[str, Any]], file: TextIO) -> None:
    file.writelines(json.dumps(row) + "\n" for row in rows)


def _write_csv(rows: Iterable[dict[str, Any]], file: TextIO) -> None:
    writer = csv.DictWriter(file, _SCHEMA.names)
    writer.writeheader()
    for row in rows:
        # A spreadsheet would run such a cell as a formula.
        writer.writerow(
            {
                name: f"'{cell}" if cell and cell.startswith(_FORMULA_STARTS) else cell
                for name, cell in row.items()
            }
        )


def _described(entry: Entry) -> dict[str, Any]:
    return {
        "id": entry.name,
        "label": entry.label,
        "text": entry.text,
        "url": entry.url,
        "date": entry.date and entry.date.isoformat(),
        "publisher": entry.publisher,
        "title": entry.title,
        "rating": entry.rating,
    }


def _pdq(bank: Bank, picture: str) -> str:
    if (stored := bank.pdq(picture)) is not None:
        return stored
    from saan.bank.stored_pictures import decoded  # It brings in torch, which listing does not need.

    return usable_pdq(decoded(bank, picture)).hex()
