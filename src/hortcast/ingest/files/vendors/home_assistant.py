"""Home Assistant's two downloads, as its front end writes them.

``history.csv`` has states, which are instants. Once those are purged it has hourly statistics in their place,
stamped on the hour: with its end since October 2025, and with its start before that. A device's
attributes follow in columns of their own, where a bare ``temperature`` or ``humidity`` is what it is set to.

The energy dashboard's ``energy.csv`` has a row for each meter, and a column for the start of each period.
"""

import csv
import io
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa

from hortcast.config import ColumnSettings
from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.files.delimited import as_text
from hortcast.ingest.files.vendors import Vendor, register
from hortcast.ingest.text import units
from hortcast.ingest.text.words import data_file, key
from hortcast.periods import HOUR

_STAMPED_AT_THE_END_SINCE = pd.Timestamp("2025-10-01", tz="UTC")
_LEAST_RUN = 3  # rows on successive hours, which no sensor's own states are
_ENERGY_HEADER = ["entity_id", "type", "unit"]
_METERS = {"grid_consumption": "Electricity import", "gas_consumption": "Gas", "water_consumption": "Water"}


def _with_attributes(table: Table) -> Table:
    """The table with what each device's attributes are, by the labels that their series get."""
    columns = {key(units.split(each.name)[0]): column for column, each in enumerate(table.headings)}
    if "entityid" not in columns:
        return table
    entities = table.cells[columns["entityid"]].cast(pa.string()).to_pandas()
    states, known = entities, dict(table.known)
    if "state" in columns:
        states = table.cells[columns["state"]].to_pandas()
        known[table.headings[columns["state"]].label] = ColumnSettings()  # "heat" there names no variable
    for entity, modes in states.groupby(entities).unique().items():
        only_cools = {"cool", "heat"}.intersection(modes) == {"cool"}
        attributes = data_file("vendors")["home_assistant"].get(entity.partition(".")[0], {})
        for name, quantity in attributes.items():
            if key(name) not in columns:
                continue
            heading = replace(table.headings[columns[key(name)]], qualifiers=(entity,))
            meant = "setpoint_vent" if only_cools and name == "temperature" else quantity
            # A device with a strange name may measure any room's air.
            by_name = meaning_of(heading)
            if by_name.quantity != meant and not (by_name.unknown and meant in CLIMATE):
                known[heading.label] = ColumnSettings(quantity=meant)
    return replace(table, known=known)


def _with_statistics_at_their_starts(table: Table) -> Table:
    if [heading.name for heading in table.headings[:3]] != ["entity_id", "state", "last_changed"]:
        return table
    times = pd.to_datetime(table.cells[2].to_pandas(), format="ISO8601", utc=True, errors="coerce")
    if not times.max() >= _STAMPED_AT_THE_END_SINCE:
        return table
    entity = table.cells[0].to_pandas()
    state = pd.Series(table.numbers(1).values)
    on_the_hour = times == times.dt.floor("h")
    run = (~(on_the_hour & (times.groupby(entity).diff() == HOUR))).groupby(entity).cumsum()
    statistic = on_the_hour & (run.groupby([entity, run]).transform("size") >= _LEAST_RUN)
    # A meter's statistic is its state at the end of the hour, which is an instant like any other.
    steps = np.sign(state.groupby(entity).diff())
    is_meter = steps.groupby(entity).transform("sum") > 0.8 * steps.abs().groupby(entity).transform("sum")
    levels = [name for name in entity.dropna().unique() if _is_a_level(name)]
    moved = statistic & (~is_meter | entity.isin(levels))
    cells = list(table.cells)
    written = table.cells[2].to_pandas().mask(moved, (times - HOUR).dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
    cells[2] = pa.array(written.to_numpy(object), pa.string(), from_pandas=True)
    return replace(table, cells=cells) if moved.any() else table


def _is_a_level(entity: str) -> bool:
    quantity = meaning_of(Heading(entity)).quantity
    return quantity is not None and QUANTITIES[quantity].aggregate != "sum"


def _energy_by_row(text: str) -> str:
    """The dashboard's table with its periods down the side. Only the meters of what is bought are named so."""
    if not text[:40].replace('"', "").startswith(",".join(_ENERGY_HEADER)):
        return text
    header, *rows = (row for row in csv.reader(io.StringIO(text)) if len(row) > len(_ENERGY_HEADER))
    kinds = [row[1] for row in rows]
    columns = [["Start time", *header[3:]]]
    for position, (entity, kind, unit, *values) in enumerate(rows):
        # The dashboard adds up the meters of one type, and so do numbered parts.
        number = f" {kinds[: position + 1].count(kind)}" if kinds.count(kind) > 1 else ""
        name = f"{_METERS[kind]}{number} per interval" if kind in _METERS else f"{entity} {kind} as read"
        columns.append([f"{name.strip()} ({unit})" if unit else name.strip(), *values])
    return as_text(zip_longest(*columns, fillvalue=""))


register(Vendor(_with_statistics_at_their_starts, _energy_by_row))
register(Vendor(_with_attributes))
