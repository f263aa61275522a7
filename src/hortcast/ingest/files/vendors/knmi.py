"""Station files of the Dutch weather service, hourly and daily. Units are from the files' own legend.

Times are UT, and hour ``HH`` (1 to 24) is the hour that ends then. Wind, radiation and rain are of that
hour; temperature, humidity and pressure are read at its end. ``RH`` is rain; humidity is ``U``.
"""

import re
from dataclasses import replace

import pyarrow as pa

from hortcast.errors import InputError
from hortcast.ingest.columns.table import Table
from hortcast.ingest.files.vendors import Vendor, listed, register
from hortcast.ingest.text.cells import numbers
from hortcast.messages import Message

_HEADER = re.compile(r"^#? *(?=STN[,;] *YYYYMMDD)", re.MULTILINE)
_OF_THE_HOUR = frozenset({"DD", "FH", "FX", "SQ", "Q", "DR", "RH", "M", "R", "S", "O", "Y"})


def _uncommented(text: str) -> str:
    """A station file from its header on, without the header's comment sign; any other text as it is."""
    header = _HEADER.search(text[:30_000])
    return text[header.end() :] if header else text


def _adapt(table: Table) -> Table:
    """A station's table with its meanings; any other table as it is."""
    names = [heading.name for heading in table.headings]
    if names[:2] != ["STN", "YYYYMMDD"]:
        return table
    stations = sorted(filter(str.isdigit, table.texts(0)))
    if len(stations) > 1:
        raise InputError(Message("files.several_stations", file=table.origin.file, stations=stations))
    hourly = "HH" in names or "H" in names
    cells = list(table.cells)
    for name in {"RH", "DR", "DD"} & set(names):
        values = numbers(cells[names.index(name)], ".", [], (table.origin.file, name)).values.copy()
        if name == "DD":
            values[(values == 0) | (values == 990)] = float("nan")  # calm, and variable
        else:
            values = values.clip(0) / (1 if name == "RH" else 10 if hourly else 240)  # -1 is a trace
        cells[names.index(name)] = pa.array(values)
    known = {name: listed("knmi", name) for name in names}
    headings = [replace(heading, name="HH") if heading.name == "H" else heading for heading in table.headings]
    preceding = _OF_THE_HOUR if hourly else frozenset()
    return replace(table, headings=headings, cells=cells, zone="UTC", known=known, preceding=preceding)


register(Vendor(_adapt, _uncommented))
