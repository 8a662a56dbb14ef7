"""Choosing the reader of a file's rows."""

from collections.abc import Callable, Iterable

import pyarrow as pa

from saan.reading.columns import Columns
from saan.reading.files import InputFile
from saan.reading.formats.delimited import open_delimited
from saan.reading.formats.json_document import JsonDocument, is_document
from saan.reading.formats.jsonl import JsonLines
from saan.reading.formats.parquet import ParquetRows
from saan.reading.formats.records import Record, RecordRows, open_text
from saan.reading.formats.rows import Rows
from saan.reading.formats.workbook import read_workbook
from saan.reading.platforms.pages import PostsInPages, platform_of_pages

# A page's `includes` come after its posts.
_SNIFFED_CHARACTERS = 2**22


def open_rows(
    file: InputFile, columns: Columns, limit: int | None, is_enough: Callable[[pa.Schema], bool]
) -> tuple[Rows, str | None]:
    """The rows, and their platform if they come from its pages. See `RecordRows` for `is_enough`."""
    if file.size and file.format == "parquet":
        return ParquetRows(file, limit), None
    records: Iterable[Record] = []
    platform = None
    if file.size and file.format == "csv":
        records = open_delimited(file, limit)
    elif file.size and file.format == "workbook":
        records = read_workbook(file)
    elif file.size:
        with open_text(file) as text:
            start = text.read(_SNIFFED_CHARACTERS)
        platform = None if _names_part_of_a_page(columns) else platform_of_pages(start, columns.platform)
        records = JsonDocument(file, unwraps=not platform) if is_document(file, start) else JsonLines(file)
        if platform:
            records = PostsInPages(records, platform)
    return RecordRows(file, records, limit, is_enough), platform


def _names_part_of_a_page(columns: Columns) -> bool:
    return any(
        name.startswith(("data.", "includes.", "posts.", "feed."))
        for name in columns.named("text") + columns.named("image")
    )
