"""Tables from delimited text. Workbooks and JSON are turned into such text, so all share one layout reader."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice, zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.csv

from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.table import Heading, NoTable, Origin, Table
from hortcast.ingest.files.aligned import tab_separated
from hortcast.ingest.files.layout import Layout, Row, find_layout, names_time
from hortcast.ingest.text.cells import MISSING, decimal_mark, is_value, open_mark
from hortcast.ingest.text.written_dates import moment
from hortcast.messages import Message
from hortcast.quality.log import ReadingLog

_DELIMITERS = ("\t", ";", ",", "|")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEAD_LINES = (60, 1000)  # the second is for a file with a long preamble
_MAX_LINE = 500_000  # characters
_PLAIN_NUMBER = re.compile(r"-?[\d.,]*")


def tables_in(text: str, origin: Origin, log: ReadingLog) -> list[Table]:
    """The tables in a text: one, unless a different header starts another further down."""
    tables: list[Table] = []
    while text:
        try:
            table, text = _first_table(text, origin)
        except NoTable as error:
            if not tables:
                raise
            log.passed_over[Message("files.after_last_table", file=origin.file)] = error.cause
            break
        except (csv.Error, pa.ArrowInvalid) as error:
            raise InputError(Message("files.cannot_split", file=origin.file, cause=str(error))) from error
        tables.append(table)
        limits.check(origin.file, "tables", len(tables), limits.MAX_COLUMNS)
    return tables


def as_text(rows: Iterable[Iterable[Any]], delimiter: str = ",") -> str:
    """Rows as delimited text."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _first_table(text: str, origin: Origin) -> tuple[Table, str]:
    """The first table, and the text after it."""
    for count in _HEAD_LINES:
        lines = [match[0] for match in islice(_LINE.finditer(text), count)]
        limits.check(origin.file, "line", max(map(len, lines)), _MAX_LINE)
        found = _delimiter(lines)
        if found is None and any("\t" not in line and " " in line.strip() for line in lines):
            return _first_table(tab_separated(text), origin)
        delimiter = found or ","
        rows, ends = _head(lines, delimiter)
        limits.check(origin.file, "columns", max(map(len, rows)), limits.MAX_COLUMNS)
        if turned := _turned(rows, text, delimiter):
            return _first_table(turned, origin)
        try:
            layout = find_layout(rows, origin)
            break
        except NoTable:
            if len(lines) < count or count == _HEAD_LINES[-1]:
                raise
    body, rest = _up_to_next_header(text[ends[layout.start] :], rows, layout, delimiter)
    data = [row for row in rows[layout.start :] if any(row)]
    decimal = origin.settings.decimal or _decimal(data, layout.headings, delimiter, origin)
    table = Table(origin, layout.headings, [], layout.anchor, layout.title, decimal)
    table.cells = _columns(body, delimiter, table, data[0])
    return table, rest


def _decimal(data: list[Row], headings: list[Heading], delimiter: str, origin: Origin) -> str | None:
    """The decimal mark that the first rows show. Without one, 1.250 is a decimal unless it is a house's total."""
    columns = [column for column, heading in enumerate(headings) if not names_time(heading.name)]
    cells = ((headings[column], row[column]) for row in data for column in columns if column < len(row))
    marked = list(islice(((heading, cell) for heading, cell in cells if "," in cell or "." in cell), 100))
    if mark := decimal_mark([cell for _, cell in marked]) or ("." if delimiter == "," else None):
        return mark
    for heading, cell in marked:
        unit = meaning_of(heading).unit
        total = unit and unit.dimension in ("mass", "energy", "volume") and unit.per != "area"
        if total and is_value(cell) and "," not in cell:
            raise open_mark((origin.file, heading.label), cell)
    return None


def _turned(rows: list[Row], text: str, delimiter: str) -> str | None:
    """A table that has its dates across the top, with rows and columns exchanged; None for any other."""
    tops = (
        number for number, row in enumerate(rows[:8]) if len(row) > 2 and moment(row[1]) and moment(row[2])
    )
    top = next(tops, None)
    if top is None or any(moment(cell) for row in rows[top + 1 : top + 4] for cell in row[:3]):
        return None
    if moment(rows[top][0]) or not all(moment(cell) or not is_value(cell) for cell in rows[top]):
        return None
    every = list(_split((match[0] for match in _LINE.finditer(text)), delimiter))
    corner, *dates = every[top]
    columns = zip_longest(["Date", *dates], *filter(any, every[top + 1 :]), fillvalue="")
    return as_text([*every[:top], [corner], [], *columns], "\t")


def _delimiter(lines: list[str]) -> str | None:
    """The delimiter that sets a date apart and stands on most lines."""
    filled = [line for line in lines if line.strip(" \t\r\n,;|")]
    sample = filled[-2:] + filled[len(filled) // 2 :][:2]
    present = [mark for mark in _DELIMITERS if any(mark in line for line in sample)]
    if len(present) < 2:
        return present[0] if present else None

    # A mark that stands only in a cell of text, such as a remark, is absent from most lines.
    merit = {
        mark: (_finds_date(sample, mark), sum(mark in line for line in filled) >= 0.8 * len(filled))
        for mark in present
    }
    # Between equals the comma comes last, since it is also a decimal mark.
    return max(present, key=merit.__getitem__)


def _finds_date(lines: list[str], mark: str) -> bool:
    return any(moment(cell.strip()) for row in _split(lines, mark) if row[1:] for cell in row[:3] + row[-2:])


def _split(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _head(lines: list[str], delimiter: str) -> tuple[list[Row], list[int]]:
    """The first rows, and the position in the text at which each starts."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    offsets = [0, *accumulate(map(len, lines))]
    rows, starts = [], [0]
    for row in reader:
        rows.append(list(map(str.strip, row)) or [""])
        starts.append(offsets[reader.line_num])
    return rows, starts


def _up_to_next_header(body: str, rows: list[Row], layout: Layout, delimiter: str) -> tuple[str, str]:
    """Split the text where the header returns with other columns, as when exports are pasted together."""
    header = [] if layout.names is None else rows[layout.names]
    name = header[layout.anchor] if layout.anchor < len(header) else ""
    position = body.find(name) if names_time(name) and name[0] in body else -1
    while position >= 0:
        start = max(body.rfind(end, max(0, position - _MAX_LINE), position) for end in "\r\n") + 1
        line = next(_LINE.finditer(body, start))[0]
        row = [cell.strip() for cell in next(_split([line], delimiter))]
        is_header = start and name in row and sum(map(bool, row)) > 1 and not any(map(moment, row))
        if is_header and list(filter(None, row)) != list(filter(None, header)):
            return body[:start], body[start:]
        position = body.find(name, start + len(line))
    return body, ""


def _columns(body: str, delimiter: str, table: Table, first: Row) -> list[pa.Array]:
    """The columns: floats where every cell is a plain number, else text."""
    names = [str(position) for position in range(len(table.headings))]
    # Weights stay text, since an "n/a" in a harvest log says more than an empty cell.
    numeric = [
        (bool(_PLAIN_NUMBER.fullmatch(cell)) or cell in MISSING) and not _is_weight(heading)
        for cell, heading in zip(first, table.headings, strict=False)
    ]
    text = {name: pa.string() for name, plain in zip(names, numeric, strict=False) if not plain}

    def read(content: str, types: dict[str, pa.DataType]) -> pa.Table:
        encoded = content.encode()
        return pyarrow.csv.read_csv(
            pa.BufferReader(encoded),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(encoded) + 1),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values='"' in content),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=list(MISSING),
                decimal_point=table.decimal or ".",
                check_utf8=False,
            ),
        )

    all_text = dict.fromkeys(names, pa.string())
    try:
        cells = read(body, dict.fromkeys(names, pa.float64()) | text | {str(table.anchor): pa.string()})
    except pa.ArrowInvalid:
        try:
            cells = read(body, all_text)
        except pa.ArrowInvalid:
            cells = read(as_text(_evened(body, delimiter, table), delimiter), all_text)
    if '"' in body and cells.num_rows < 0.9 * len(re.findall(r"\n[^\n]*\d[:/.-]\d", body)):
        raise InputError(Message("files.unclosed_quote", file=table.origin.file))
    return [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in cells.columns
    ]


def _is_weight(heading: Heading) -> bool:
    meaning = meaning_of(heading)
    return meaning.dimension == "mass" or bool(meaning.concepts & {"harvest", "weight", "class"})


def _evened(body: str, delimiter: str, table: Table) -> Iterator[Row]:
    """The rows at the header's width. A row with numbers beyond it has shifted, and cannot be trusted."""
    width, rows, shifted, example, last = len(table.headings), 0, 0, "", None
    complete = True
    for row in _split((match[0] for match in _LINE.finditer(body)), delimiter):
        rows += 1
        if last is not None:
            complete &= len(last) >= width or len(last) < 2
            yield (last + [""] * width)[:width]
        last = row
        if len(row) > width and is_value(row[width].strip()):
            shifted, example, last = shifted + 1, delimiter.join(row)[:100], None
    cut_short = last is not None and 1 < len(last) < width and complete and not body.endswith(("\n", "\r"))
    if last is not None and not (cut_short and rows > 1):
        yield (last + [""] * width)[:width]
    table.dropped[Message("files.cut_short_row")] = int(cut_short and rows > 1)
    table.dropped[Message("files.shifted_row")] = shifted
    if shifted > 0.02 * rows:
        file = table.origin.file
        raise InputError(
            Message("files.shifted_rows", file=file, count=shifted, width=width, example=example)
        )
