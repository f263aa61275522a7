"""Cells that hold a reading of each probe, as ``0:617 1:620``. TrolMaster writes them so, in whole tenths."""

import re
from dataclasses import replace

import pyarrow.compute as pc

from hortcast.ingest import limits
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.files.vendors import Vendor, register

_PACKED = re.compile(r"(?:\d\d?[:=][^\s;|:=]*(?:[\s;|]+|$))+")
_SCALED = ("temperature", "share", "humidity")
_IN_TENTHS = re.compile(r"[:=](?:1[5-9]|[2-9]\d|10\d)\d\b")  # from 150: more than any °F or % can be


def _unpacked(table: Table) -> Table:
    packed = {column: texts for column in table.text_columns if (texts := _packed(table, column))}
    whole = {
        column: meaning_of(table.headings[column]).unit for column in packed if "." not in packed[column]
    }
    scaled = {column: unit.text for column, unit in whole.items() if unit and unit.dimension in _SCALED}
    in_tenths = any(_IN_TENTHS.search(packed[column]) for column in scaled)
    headings, cells = list(table.headings), list(table.cells)
    for column, texts in packed.items():
        heading = table.headings[column]
        spelt = f"0.1 {scaled[column]}" if in_tenths and column in scaled else heading.unit
        probes = sorted(set(re.findall(r"(\d+)[:=]", texts)))
        limits.check(table.origin.file, "columns", len(cells) + len(probes), limits.MAX_COLUMNS)
        for probe in probes:
            pattern = rf"(?:^|[\s;|]){probe}[:=](?P<reading>[^\s;|]*)"
            # The first probe takes the column's place, so that the others keep theirs.
            place = slice(column, column + 1) if probe == probes[0] else slice(len(cells), None)
            cells[place] = [pc.struct_field(pc.extract_regex(table.cells[column], pattern), "reading")]
            headings[place] = [Heading(heading.name, (*heading.qualifiers, f"sensor {probe}"), spelt)]
    return replace(table, headings=headings, cells=cells) if packed else table


def _packed(table: Table, column: int) -> str:
    """The different cells of such a column, as one text; empty for any other. Lamps may burn for ``12:30``."""
    texts = table.texts(column) if meaning_of(table.headings[column]).role in ("inside", "outside") else []
    own = [text for text in texts if _PACKED.fullmatch(text)]
    return " ".join(own) if 2 * len(own) >= len(texts) else ""


register(Vendor(_unpacked))
