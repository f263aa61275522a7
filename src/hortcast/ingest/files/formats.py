"""From a file to its tables, by format: text, workbook, Parquet or JSON, each also gzipped."""

import datetime
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet
import python_calamine

from hortcast.config import SiteConfig, decode
from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.ingest.columns.table import Heading, NoTable, Origin, Table
from hortcast.ingest.files.delimited import as_text, tables_in
from hortcast.ingest.files.layout import distinguished, find_layout
from hortcast.ingest.files.vendors import knmi, open_meteo
from hortcast.quality.log import ReadingLog

_GZIP, _ZIP, _OLD_WORKBOOK, _PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{])')
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_MAX_NESTING = 4


def load(path: Path, config: SiteConfig, log: ReadingLog) -> list[Table]:
    """The tables in a file. Its format is told by its content, since endings are often wrong."""
    origin = Origin(path, config.for_file(path))
    content = _content(path)
    if content.startswith(_PARQUET):
        return [_parquet(content, origin)]
    if content.startswith((_ZIP, _OLD_WORKBOOK)):
        return _workbook(content, path, config, log)
    text = _text(content, origin)
    if _JSON.match(text):
        text = _json_as_text(text, origin)
    tables = tables_in(knmi.uncommented(text), origin, log)
    return open_meteo.adapt([knmi.adapt(table) for table in tables])


def _content(path: Path) -> bytes:
    try:
        limits.check(str(path), "bytes", path.stat().st_size, limits.MAX_FILE_BYTES)
        content = path.read_bytes()
        if content.startswith(_GZIP):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.MAX_FILE_BYTES + 1)
            limits.check(str(path), "bytes once decompressed", len(content), limits.MAX_FILE_BYTES)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be opened ({error}). Copy or export it again.") from error
    return content


def _text(content: bytes, origin: Origin) -> str:
    try:
        text = decode(content, origin.settings.encoding)
    except UnicodeError as error:
        raise InputError(
            f"{origin}: this is not text in {origin.settings.encoding or 'a known encoding'}; it may be a binary "
            'file. Export it as CSV, or name its encoding in the site file, as in encoding = "shift_jis"'
        ) from error
    if len(_CONTROL.findall(text[:4000].replace("\0", ""))) > 0.01 * len(text[:4000]) + 2:
        raise InputError(f"{origin}: this is a binary file, not a table. Export the data as CSV.")
    text = text.replace("\0", "") if "\0" in text else text
    if not text or text.isspace():
        raise NoTable(f"{origin}: the file is empty. Export it again.")
    return text


def _parquet(content: bytes, origin: Origin) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        limits.check(str(origin), "columns", about.num_columns, limits.MAX_COLUMNS)
        limits.check(str(origin), "cells", about.num_columns * about.num_rows, limits.MAX_SHEET_CELLS)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check(str(origin), "bytes once decompressed", size, 2 * limits.MAX_FILE_BYTES)
        table = file.read(use_threads=False)
        cells = [_number_or_text(column.combine_chunks()) for column in table.columns]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{origin}: not a readable Parquet table ({error}). Export it again.") from error
    names = ["" if name.startswith("__index_level") else name for name in table.column_names]
    head = zip(*(column[:20].cast(pa.string()).fill_null("").to_pylist() for column in cells), strict=True)
    anchor = find_layout([names, *([cell.strip() for cell in row] for row in head)], origin).anchor
    headings = distinguished([Heading(name) for name in names])
    region = getattr(table.schema.types[anchor], "tz", None)
    return Table(origin, headings, cells, anchor, decimal=origin.settings.decimal, region=region)


def _number_or_text(column: pa.Array) -> pa.Array:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column
    return pa.nulls(len(column), pa.string()) if pa.types.is_nested(column.type) else column.cast(pa.string())


def _workbook(content: bytes, path: Path, config: SiteConfig, log: ReadingLog) -> list[Table]:
    tables: list[Table] = []
    passed_over: list[NoTable] = []
    for sheet, rows in _sheets(content, path):
        origin = Origin(path, config.for_file(path, sheet), sheet)
        if origin.settings.ignore:
            continue
        text = as_text(([_sheet_cell(cell) for cell in row] for row in rows()), "\t")
        try:
            tables += tables_in(text, origin, log) if text.strip() else []
        except NoTable as error:
            passed_over.append(error)
    if not tables:
        raise passed_over[0] if passed_over else NoTable(f"{path}: the workbook is empty. Export it again.")
    for reason in passed_over:
        log.note(f"Passed over {reason}")
    return tables


def _sheets(content: bytes, path: Path) -> Iterator[tuple[str, Callable[[], list[list[Any]]]]]:
    try:
        if content.startswith(_ZIP):
            _check_archive(zipfile.ZipFile(io.BytesIO(content)), path)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.typ == python_calamine.SheetTypeEnum.WorkSheet:
                yield about.name, book.get_sheet_by_name(about.name, load_merged_cells=False).to_python
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path}: not a readable workbook ({error}). If it is a ZIP archive, unpack it; "
            "otherwise save it again as .xlsx, without a password."
        ) from error


def _check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    size = sum(member.file_size for member in archive.infolist())
    limits.check(str(path), "bytes once decompressed", size, 2 * limits.MAX_FILE_BYTES)
    for name in archive.namelist():
        # A sheet is held as a full rectangle, so one stray cell far from the rest would take gigabytes.
        if name.startswith("xl/worksheets/") and (corner := _DIMENSION.search(archive.open(name).read(4000))):
            width = sum(26**place * (letter - 64) for place, letter in enumerate(reversed(corner[1])))
            limits.check(str(path), "cells in a sheet", width * int(corner[2]), limits.MAX_SHEET_CELLS)


def _sheet_cell(cell: Any) -> str:
    if isinstance(cell, float):
        text = f"{cell:.15g}"
        # A fourth decimal keeps 1.234 from passing for thousands beside cells that were typed as text.
        return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(cell, datetime.datetime):
        return (cell + datetime.timedelta(milliseconds=500)).isoformat(" ", "seconds")
    return " ".join(str(cell).split())


def _json_as_text(text: str, origin: Origin) -> str:
    try:
        lines = [line for line in text.splitlines() if line.strip()]
        one_a_line = len(lines) > 1 and all(line.strip()[0] + line.strip()[-1] == "{}" for line in lines)
        content = [json.loads(line) for line in lines] if one_a_line else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin}: not valid JSON ({error}). Export it again.") from error
    rows = open_meteo.rows_of(content, origin) or _json_rows(content, origin)
    return as_text(([_sheet_cell("" if cell is None else cell) for cell in row] for row in rows), "\t")


def _json_rows(content: Any, origin: Origin) -> list[list[Any]]:
    """The header and rows of a list of records, an object of columns, or an object that holds either."""
    for _ in range(_MAX_NESTING):
        if not isinstance(content, dict):
            break
        lists = {name: value for name, value in content.items() if isinstance(value, list)}
        tables = [value for value in lists.values() if value and isinstance(value[0], dict | list)]
        if tables:
            content = [*([content["columns"]] if "columns" in lists else []), *max(tables, key=len)]
        elif len(lists) > 1 and len(set(map(len, lists.values()))) == 1:
            content = [list(lists), *map(list, zip(*lists.values(), strict=True))]
        elif len(content) == 1 and isinstance(inner := next(iter(content.values())), dict):
            content = inner
        else:
            content = [content]
    if content and all(isinstance(row, list) for row in content):
        return content
    if not content or not all(isinstance(record, dict) for record in content):
        raise NoTable(
            f"{origin}: there are no records in this JSON. Give a list of objects, each with a time."
        )
    records = [dict(_flattened(record, "", _MAX_NESTING)) for record in content]
    names = list(dict.fromkeys(name for record in records for name in record))
    limits.check(str(origin), "columns", len(names), limits.MAX_COLUMNS)
    limits.check(str(origin), "cells", len(names) * len(records), limits.MAX_SHEET_CELLS)
    return [names, *([record.get(name) for name in names] for record in records)]


def _flattened(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict) and depth:
            yield from _flattened(value, f"{prefix}{name} ", depth - 1)
        elif not isinstance(value, dict | list):
            yield prefix + name, value
