"""The CSV in which the service gives out all of a site's readings, and from which they are read back exactly.

It has a column for each series, with its values as they were written. A daily row's time is its local midnight.
One more column holds, in its first cell, what the headings cannot: whose each series is, and how it is read.
"""

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig, config_from
from hortcast.errors import InputError
from hortcast.ingest.columns.table import Origin, Table
from hortcast.ingest.series.batches import Batch, Column
from hortcast.ingest.text.cells import numbers
from hortcast.ingest.text.words import key
from hortcast.ingest.times.clock import Stamps
from hortcast.ingest.times.zones import to_wall
from hortcast.messages import Message

_ABOUT, _FORMAT = "hortcast", "v1_"
_MOST_BYTES = 2**22  # of the description, once unpacked


def headings_of(columns: Sequence[Column]) -> list[str]:
    """Each series' own, with a number where it is not the first to be called so."""
    seen, headings = {"time", _ABOUT, ""}, []
    for number, column in enumerate(columns, 1):
        label = column.heading.label
        headings.append(f"{label} #{number}" if key(label) in seen else label)
        seen.add(key(headings[-1]))
    return headings


def description_of(columns: Sequence[Column], config: SiteConfig) -> str:
    """The first cell of the last column."""
    texts = {key(heading): column.text for heading, column in zip(headings_of(columns), columns, strict=True)}
    about = json.dumps({"columns": texts, "settings": config.of_reading()})
    return _FORMAT + base64.urlsafe_b64encode(zlib.compress(about.encode())).decode()


def rows_of(batches: Sequence[Batch], timezone: str) -> pd.DataFrame:
    """The rows that some batches make, in the order of time."""
    cells = {}
    for heading, batch in zip(headings_of([each.column for each in batches]), batches, strict=True):
        offset = to_wall(batch.seconds, timezone) - batch.seconds
        times = pd.MultiIndex.from_arrays([batch.seconds - offset * batch.column.daily, offset])
        values = pd.Series(batch.values, times)
        cells[heading] = values.astype(object).fillna("n/a") if values.hasnans else values
    table = pd.concat(cells, axis=1).sort_index()
    utc, offsets = (table.index.get_level_values(level).to_numpy() for level in (0, 1))
    minutes = {each: abs(each) // 60 for each in np.unique(offsets)}
    zones = {each: f"{'-' if each < 0 else '+'}{it // 60:02}:{it % 60:02}" for each, it in minutes.items()}
    times = np.char.add(
        (utc + offsets).astype("datetime64[s]").astype(str), [zones[it] for it in offsets] or ""
    )
    return table.set_axis(pd.Index(times, name="time")).reset_index().assign(**{_ABOUT: ""})


def read_back(table: Table, stamps: Stamps) -> tuple[list[Batch], SiteConfig] | None:
    """The batches of such a table, and the settings that it carries. None for any other table."""
    if key(table.headings[-1].name) != _ABOUT:
        return None
    try:
        (cell,) = {text for text in table.texts(-1) if text.startswith(_FORMAT)}
        packed = base64.urlsafe_b64decode(cell.removeprefix(_FORMAT))
        about = json.loads(zlib.decompressobj().decompress(packed, _MOST_BYTES))
        columns = {name: Column.from_text(text) for name, text in about["columns"].items()}
        config = config_from(about["settings"])
    except (ValueError, TypeError, KeyError, AttributeError, zlib.error) as error:
        raise InputError(Message("files.own_export_altered", file=table.origin.file)) from error
    batches = []
    for heading, cells in zip(table.headings, table.cells, strict=True):
        if column := columns.get(key(heading.label)):
            read = numbers(cells, table.decimal or ".", [], (table.origin.file, heading.label))
            times = stamps.wall if column.daily else stamps.wall - stamps.offset
            is_given = ~np.isnan(read.values) | (False if read.unknown is None else read.unknown)
            if np.isnan(times[is_given]).any():
                raise InputError(Message("files.own_export_altered", file=table.origin.file))
            seconds, first = np.unique(times[is_given].astype(np.int64), return_index=True)
            batches += [Batch(column, seconds, read.values[is_given][first])] if len(seconds) else []
    return batches, config


def kept_apart(exports: Sequence[tuple[Origin, list[Batch]]], is_among_others: bool) -> list[Batch]:
    """The batches of some such tables. What one says of its house does not hold beside any other table."""

    def own(column: Column, origin: Origin) -> Column:
        return replace(column, file=f"{origin.stem} - {column.path}", is_vouched_for=False, arrival=0)

    return [
        replace(batch, column=own(batch.column, origin)) if is_among_others else batch
        for origin, batches in exports
        for batch in batches
    ]
