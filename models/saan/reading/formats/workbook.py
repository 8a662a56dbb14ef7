"""Excel and OpenDocument workbooks as records. Every value becomes the text that a CSV would hold."""

import io
import zipfile
from datetime import date, time
from typing import TYPE_CHECKING, Any

from saan.errors import SaanError, UnreadableFileError
from saan.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from saan.reading.cells import as_text
from saan.reading.files import InputFile, open_unpacked
from saan.reading.formats.records import Record
from saan.reading.formats.tables import (
    TOP_ROWS,
    column_names,
    has_usual_name,
    header_place,
    is_blank,
    table_record,
)

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_Sheet = list[list[str]]


def read_workbook(file: InputFile) -> list[Record]:
    """The first sheet that names a usual column, or else the first; and every sheet with the same header."""
    sheets = [sheet[header_place(sheet[:TOP_ROWS]) :] for sheet in _visible_sheets(file) if sheet]
    if not sheets:
        return []
    header = next((sheet[0] for sheet in sheets if has_usual_name(sheet[0])), sheets[0][0])
    names = column_names(header, file.name)
    rows = (row for sheet in sheets if sheet[0] == header for row in sheet[1:] if not is_blank(row))
    return [table_record(names, row, line) for line, row in enumerate(rows, 2)]


def _visible_sheets(file: InputFile) -> list[_Sheet]:
    import python_calamine as calamine

    with open_unpacked(file.location) as stream:
        content = io.BytesIO(stream.read(MAX_WORKBOOK_BYTES + 1))
    try:
        if _unpacked_size(content) > MAX_WORKBOOK_BYTES:
            raise SaanError(
                f"{file.name} holds over {MAX_WORKBOOK_BYTES // 2**20} MiB of cells. Save it as CSV."
            )
        content.seek(0)
        workbook = calamine.load_workbook(content)
        shown = (
            sheet for sheet in workbook.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible
        )
        sheets = (
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in shown
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        )
        return [_cells(sheet, file) for sheet in sheets]
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise UnreadableFileError(f"Cannot read {file.name} as a workbook: {error}") from error


def _cells(sheet: "CalamineSheet", file: InputFile) -> _Sheet:
    if sheet.height * sheet.width > MAX_SHEET_CELLS:
        raise SaanError(f"A sheet of {file.name} spans over {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
    return [list(map(_cell_text, row)) for row in sheet.to_python()]


def _unpacked_size(content: io.BytesIO) -> int:
    if not zipfile.is_zipfile(content):
        return content.getbuffer().nbytes
    with zipfile.ZipFile(content) as archive:
        return sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".bin")))


def _cell_text(value: Any) -> str:
    return value.isoformat() if isinstance(value, date | time) else as_text(value) or ""
