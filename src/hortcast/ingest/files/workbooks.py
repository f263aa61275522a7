"""The sheets of a workbook, once it is known that they fit in memory.

The library holds a sheet as a full rectangle, and ends the process if it cannot. So the filled cells are found
first: the size that a sheet declares may be absent, too small or far too large.
"""

import io
import math
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import olefile
import python_calamine

from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.messages import Message

ZIP, OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
Cells = Iterator[tuple[object, int, int, int]]  # a sheet, a run's last row and column from 1, and its cells
_TAG = rb"<(?:\w+:)?(%s)(?=[\s/>])([^<>]*)>"
_XLSX_TAG, _ODS_TAG = _TAG % b"row|c" + rb"(\s*</)?", _TAG % rb"table|table-row|(?:covered-)?table-cell"
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,18})""")
_REPEATS = re.compile(rb"""number-\w+-repeated\s*=\s*["'](\d{1,18})""")
# Record types, from Microsoft's [MS-XLS] and [MS-XLSB].
_XLS_SHEET, _XLS_RUN, _XLS_CELLS = 0x809, 0xBD, {0x6, 0xBD, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
_XLSB_ROW, _XLSB_CELLS = 0, range(2, 12)
_XLSB_HEAD = re.compile(rb"([\x80-\xff]?.)([\x80-\xff]{0,3}.)", re.DOTALL)  # type and length, 7 bits a byte
_DAMAGE = (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error, struct.error)
_BAD_CONTAINER = (OSError, EOFError, ValueError, RuntimeError)  # as olefile and zipfile report one


def sheets(content: bytes, path: Path) -> Iterator[tuple[str, Iterator[list[Any]]]]:
    """The name and the rows of each sheet."""
    try:
        _check_size(_zipped_cells(content, path) if content.startswith(ZIP) else _xls_cells(content), path)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.typ == python_calamine.SheetTypeEnum.WorkSheet:
                rows = book.get_sheet_by_name(about.name, load_merged_cells=False).to_python()
                yield about.name, (row if row.count("") < len(row) else [] for row in rows)
    except InputError:
        raise
    except (*_DAMAGE, *_BAD_CONTAINER) as error:
        raise InputError(Message("files.bad_workbook", file=path, cause=str(error))) from error


def _check_size(cells: Cells, path: Path) -> None:
    corners: dict[object, tuple[int, int]] = {}
    filled = 0
    for sheet, row, column, count in cells:
        height, width = corners.get(sheet, (0, 0))
        corners[sheet], filled = (max(height, row), max(width, column)), filled + count
    row, column = max(corners.values(), key=math.prod, default=(0, 0))
    room = limits.sized(limits.MAX_SPARE_CELLS) + limits.SPARSEST * filled
    if sum(map(math.prod, corners.values())) > room:
        what = Message("files.limit_of_sheet")
        raise InputError(Message("files.stray_cell", file=path, row=row, column=column, what=what))
    limits.check(path, "sheet", row * column, limits.sized(limits.MAX_SHEET_CELLS))


def _zipped_cells(content: bytes, path: Path) -> Cells:
    archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(member.file_size for member in archive.infolist())
    limits.check(path, "unpacked", size, 2 * limits.sized(limits.MAX_FILE_BYTES))
    for name in archive.namelist():
        if name == "content.xml":
            yield from _ods_cells(archive.read(name))
        elif "sheet" in name.lower() and "binaryIndex" not in name:
            yield from (_xlsb_cells if name.endswith(".bin") else _xlsx_cells)(archive.read(name), name)


def _xlsx_cells(xml: bytes, sheet: str) -> Cells:
    row = column = 0
    for tag in re.finditer(_XLSX_TAG, xml):
        place = _REFERENCE.search(tag[2])  # without which it follows the one before
        if tag[1] == b"row":
            row, column = int(place[2]) if place else row + 1, 0
            continue
        column = 0 if place else column + 1
        for letter in place[1].upper() if place else b"":
            column = 26 * column + letter - ord("A") + 1
        if not tag[3] and not tag[2].endswith(b"/"):  # or it is only formatted
            yield sheet, int(place[2]) if place else row, column, 1


def _ods_cells(xml: bytes) -> Cells:
    sheet = row = rows = column = 0
    for tag in re.finditer(_ODS_TAG, xml):
        repeats = int(found[1]) if (found := _REPEATS.search(tag[2])) else 1
        if tag[1] == b"table":
            sheet, row = sheet + 1, 0
        elif tag[1] == b"table-row":
            row, rows, column = row + repeats, repeats, 0
        else:
            column += repeats
            if b"value" in tag[2] or b"formula" in tag[2]:
                yield sheet, row, column, rows * repeats


def _xlsb_cells(records: bytes, sheet: str) -> Cells:
    row = position = 0
    while head := _XLSB_HEAD.match(records, position):
        kind, length = (sum(byte % 128 << 7 * n for n, byte in enumerate(part)) for part in head.groups())
        position, number = head.end() + length, int.from_bytes(records[head.end() : head.end() + 4], "little")
        if kind == _XLSB_ROW:
            row = number + 1
        elif kind in _XLSB_CELLS:
            yield sheet, row, number + 1, 1


def _xls_cells(content: bytes) -> Cells:
    container = olefile.OleFileIO(io.BytesIO(content))
    for stream in filter(container.exists, ("Workbook", "Book")):
        records, sheet, position = container.openstream(stream).read(), 0, 0
        while position + 8 <= len(records):
            kind, length, row, column = struct.unpack_from("<4H", records, position)
            sheet, position = sheet + (kind == _XLS_SHEET), position + 4 + length
            if kind in _XLS_CELLS:
                count = length // 6 - 1 if kind == _XLS_RUN else 1
                yield sheet, row + 1, column + count, count
