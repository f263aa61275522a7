"""From a file to its tables, by format: text, workbook, Parquet or JSON, each also gzipped; or a DataFrame."""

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

import filetype
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from hortcast.config import LEGACY_ENCODINGS, SiteConfig, decode, has_lone_surrogate
from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.ingest.columns.table import Heading, NoMeasurements, NoTable, Origin, Table
from hortcast.ingest.files.delimited import as_text, tables_in
from hortcast.ingest.files.finding import Export, cause_of
from hortcast.ingest.files.layout import distinguished, find_layout
from hortcast.ingest.files.vendors import vendors
from hortcast.ingest.files.workbooks import OLD_WORKBOOK, ZIP, sheets
from hortcast.ingest.text.words import concepts
from hortcast.messages import File, Message, Setting
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{])')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_BINARY = re.compile(rb"^[\x80-\xff]|[\x00-\x08]")
_MAX_NESTING = 4
# Of units, which are no letters.
_SIGNS = re.compile(r"[°º]\s?[CFK]?|(?<=[mt])[²³]|µ(?=[a-zS])|[€£\xa0℃℉㎡㎥]")
_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")
_LOOKED_AT = 200_000  # characters


def load(
    export: Export, config: SiteConfig, log: ReadingLog, rewrite: Callable[[str, Origin], str] | None = None
) -> list[Table]:
    """The tables in a file. Its format is told by its content, since endings are often wrong."""
    origin = Origin(export.path, config.for_file(export.path))
    content = _content(export)
    _refuse_pictures(content, origin)
    if content.startswith(_PARQUET):
        tables = [_parquet(content, origin)]
    elif content.startswith((ZIP, OLD_WORKBOOK)):
        tables = _workbook(content, export.path, config, log)
    else:
        text = _text(content, origin)
        text = rewrite(text, origin) if rewrite else text
        text = _json_as_text(text, origin) if _JSON.match(text) else text
        for vendor in vendors():
            text = vendor.prepare(text)
        tables = tables_in(text, origin, log)
    for vendor in vendors():
        tables = [vendor.adapt(table) for table in vendor.choose(tables)]
    return tables


def pass_over(error: NoTable, log: ReadingLog) -> None:
    """Enter a file or sheet that holds no table. If it names a quantity, that is worth a question."""
    log.passed_over[error.file.path] = error.cause
    if not isinstance(error, NoMeasurements):
        log.unread.append(error.file.path)
        doubt = Message("files.passed_over", cause=error.cause, advice=error.advice)
        log.ask(Question(doubt, ((error.file, ""),)))


def frame_table(frame: pd.DataFrame, origin: Origin) -> Table:
    """A DataFrame as a table, with its index as a column unless that only numbers the rows."""
    limits.check(origin.file, "columns", frame.shape[1], limits.MAX_COLUMNS)
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    named = [(level.name, level.to_series()) for level in levels if level.name or level.dtype.kind != "i"]
    names, cells = [], []
    for name, column in [*named, *frame.items()]:
        parts = name if isinstance(name, tuple) else (name,)
        names.append(" ".join(str(part) for part in parts if part is not None))
        if column.dtype.kind == "m":
            column = column.map(lambda time: _sheet_cell(time) if pd.notna(time) else None)
        cells.append(
            pa.array(column if column.dtype.kind in "fiubM" else column.astype("str"), from_pandas=True)
        )
    if not len(frame):
        raise NoTable(origin.file, Message("files.no_rows"))
    return _typed_table(pa.table(cells, names=names), origin)


def _content(export: Export) -> bytes:
    path, most = export.path, limits.sized(limits.MAX_FILE_BYTES)
    try:
        if isinstance(export.entry, Path):
            limits.check(path, "bytes", export.entry.stat().st_size, most)
        with export.entry.open("rb") as file:
            content = file.read(most + 1) if isinstance(file, zipfile.ZipExtFile) else file.read()
        limits.check(path, "unpacked", len(content), most)
        if content.startswith(_GZIP):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(most + 1)
            limits.check(path, "unpacked", len(content), most)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(Message("files.cannot_open", file=path, cause=cause_of(error))) from error
    return content


def _refuse_pictures(content: bytes, origin: Origin) -> None:
    is_pdf = filetype.guess_extension(content) == "pdf"
    # Some signatures are plain letters: a heading such as BME280 starts as a bitmap does.
    if is_pdf or (filetype.is_image(content) and _BINARY.search(content[:_LOOKED_AT])):
        cause = Message("files.picture", is_pdf=is_pdf)
        raise NoMeasurements(origin.file, cause, Message("files.export_table"))


def _text(content: bytes, origin: Origin) -> str:
    try:
        text, encoding = decode(content, origin.settings.encoding)
    except UnicodeError as error:
        other = Setting(("encoding",), "shift_jis")
        raise InputError(
            Message("files.not_text", other, file=origin.file, encoding=origin.settings.encoding)
        ) from error
    if len(_CONTROL.findall(text[:4000].replace("\0", ""))) > 0.01 * len(text[:4000]) + 2:
        raise InputError(Message("files.binary", file=origin.file))
    text = text.replace("\0", "") if "\0" in text else text
    if not text or text.isspace():
        raise NoTable(origin.file, Message("files.empty_file"), Message("files.export_again"))
    if encoding in LEGACY_ENCODINGS and not origin.settings.encoding:
        _require_known_letters(text, origin)
    return text


def _require_known_letters(text: str, origin: Origin) -> None:
    """Old encodings cannot be told apart in a short header, so their letters must spell a word that we know."""
    accented = [word for word in _WORD.findall(_SIGNS.sub(" ", text[:_LOOKED_AT])) if not word.isascii()]
    if accented and all("unknown" in concepts(word) for word in set(accented)):
        western = Setting(("encoding",), "cp1252")
        raise InputError(Message("files.wrong_letters", western, file=origin.file, word=accented[0][:30]))


def _parquet(content: bytes, origin: Origin) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        _check_shape(origin, about.num_rows, about.num_columns)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check(origin.file, "unpacked", size, 2 * limits.sized(limits.MAX_FILE_BYTES))
        return _typed_table(file.read(use_threads=False), origin)
    except (pa.ArrowException, OSError) as error:
        raise InputError(Message("files.bad_parquet", file=origin.file, cause=str(error))) from error


def _check_shape(origin: Origin, rows: int, columns: int) -> None:
    limits.check(origin.file, "columns", columns, limits.MAX_COLUMNS)
    limits.check(origin.file, "cells", rows * columns, limits.sized(limits.MAX_SHEET_CELLS))


def _typed_table(table: pa.Table, origin: Origin) -> Table:
    cells = [_number_or_text(column.combine_chunks()) for column in table.columns]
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
    for sheet, rows in sheets(content, path):
        origin = Origin(path, config.for_file(path, sheet), sheet)
        if origin.settings.ignore:
            log.passed_over[str(origin)] = Message("reading.by_settings")
            continue
        text = as_text(([_sheet_cell(cell) for cell in row] for row in rows), "\t")
        try:
            if not text.strip():
                raise NoMeasurements(origin.file, Message("files.empty_sheet"), Message("files.export_again"))
            tables += tables_in(text, origin, log)
        except NoTable as error:
            passed_over.append(error)
    if not tables:
        raise passed_over[0] if passed_over else NoMeasurements(File(str(path)), Message("files.no_sheet"))
    for reason in passed_over:
        pass_over(reason, log)
    return tables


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
        is_broken = _SURROGATE_ESCAPE.search(text) and has_lone_surrogate(content)
    except (ValueError, RecursionError) as error:
        raise InputError(Message("files.bad_json", file=origin.file, cause=str(error))) from error
    if is_broken:
        raise InputError(Message("files.broken_character", file=origin.file))
    known = (vendor.rows_of(content, origin) for vendor in vendors())
    rows = next(filter(None, known), None) or _json_rows(content, origin)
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
        raise NoTable(origin.file, Message("files.no_records"), Message("files.export_records"))
    if all(len(record) == 1 and isinstance(next(iter(record.values())), dict) for record in content):
        content = [next(iter(record.values())) for record in content]  # a wrapper, such as "result"
    records = [dict(_flattened(record, "", _MAX_NESTING)) for record in content]
    names = list(dict.fromkeys(name for record in records for name in record))
    _check_shape(origin, len(records), len(names))
    return [names, *([record.get(name) for name in names] for record in records)]


def _flattened(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict) and depth:
            yield from _flattened(value, f"{prefix}{name} ", depth - 1)
        elif not isinstance(value, dict | list):
            yield prefix + name, value
