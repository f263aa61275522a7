"""Open-Meteo's replies, as JSON or CSV.

A reply carries one offset from UTC for all its rows, whatever the clocks did meanwhile. Radiation is the
mean of the preceding interval and precipitation its sum; the other variables are instants.
"""

import re
from dataclasses import replace
from typing import Any

import pyarrow as pa

from hortcast.config import offset_zone
from hortcast.errors import InputError
from hortcast.ingest.columns.table import Origin, Table
from hortcast.ingest.files.vendors import Vendor, listed, register
from hortcast.messages import Message

_STAND_INS = {"rain": "precipitation", "shortwave_radiation_instant": "shortwave_radiation"}
_PRECEDING = re.compile(
    r"\w+_radiation|precipitation|rain|showers|snowfall|sunshine_duration|\w*evapotranspiration"
)
_ABOUT = ("latitude", "longitude", "utc_offset_seconds", "timezone")


def _rows_of(reply: Any, origin: Origin) -> list[list[Any]] | None:
    """A JSON reply in the shape of the CSV one; None for any other JSON."""
    if isinstance(reply, dict) and reply.get("error") is True and "reason" in reply:
        raise InputError(Message("files.error_reply", file=origin.file, reason=str(reply["reason"])))
    if not isinstance(reply, dict) or "utc_offset_seconds" not in reply:
        return None
    for block in ("hourly", "minutely_15", "daily"):
        columns, units = reply.get(block), reply.get(f"{block}_units")
        if isinstance(columns, dict) and all(isinstance(column, list) for column in columns.values()):
            if len(set(map(len, columns.values()))) != 1 or not isinstance(units, dict):
                raise InputError(Message("files.uneven_reply", file=origin.file, block=block))
            names = [name if name == "time" else f"{name} ({units.get(name, '')})" for name in columns]
            rows = map(list, zip(*columns.values(), strict=True))
            return [list(_ABOUT), [reply.get(name) for name in _ABOUT], [], names, *rows]
    return None


def _longest_block(tables: list[Table]) -> list[Table]:
    """A reply's longest block with its meanings and its clock; any other tables as they are."""
    title = [line.split(",") for line in tables[0].title.splitlines()]
    about = dict(zip(*title[:2], strict=False)) if len(title) >= 2 else {}
    if not re.fullmatch(r"-?\d+", about.get("utc_offset_seconds", "")):
        return tables
    table = max(tables, key=lambda block: len(block.cells[0]))
    if table.headings[0].name == "location_id" and len(table.texts(0)) > 1:
        raise InputError(Message("files.several_locations", file=table.origin.file))
    variables = {heading.label: heading.name.partition(" ")[0] for heading in table.headings}
    plain = {label: re.sub(r"_(mean|sum|dominant)$", "", name) for label, name in variables.items()}
    known = {label: listed("open_meteo", name) for label, name in plain.items()}
    for label, name in plain.items():
        if name in _STAND_INS and _STAND_INS[name] not in plain.values():
            known[label] = listed("open_meteo", _STAND_INS[name])
    by_day = any(name != plain[label] for label, name in variables.items())
    preceding = frozenset(
        label for label, name in variables.items() if _PRECEDING.fullmatch(name) and not by_day
    )
    # The interval before the first time is no part of the period that was asked for.
    cells = [
        pa.concat_arrays([pa.nulls(1, column.type), column[1:]]) if heading.label in preceding else column
        for heading, column in zip(table.headings, table.cells, strict=True)
    ]
    zone, region = offset_zone(int(about["utc_offset_seconds"])), about.get("timezone")
    return [replace(table, cells=cells, zone=zone, region=region, known=known, preceding=preceding)]


register(Vendor(rows_of=_rows_of, choose=_longest_block))
