"""What a site has been given: its imports, and all its readings as one file."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.ingest.series import own_export
from hortcast.messages import Message
from hortcast.service.store.database import Entry
from hortcast.service.store.imports import Import
from hortcast.service.store.readings import ALL_DAYS, Readings
from hortcast.storage.files import as_csv

_DAYS_AT_ONCE = 16  # of an export, which bounds its memory
_EPOCH = date(1970, 1, 1)


def summary_of(made: Import, entry: Entry, readings: Readings) -> dict[str, Any]:
    """An import as ``routes/schemas.py`` describes it. Its columns have the meaning that they have now."""
    received, first, last = (
        pd.Timestamp(time, unit="s", tz=entry.timezone or "UTC")
        for time in (made.received_at, made.first, made.last)
    )
    columns = [
        readings.columns[it] for it in (made.layout.series if made.layout else ()) if it in readings.columns
    ]
    return {
        "id": made.number,
        "kind": "removal" if not made.layout else "post" if made.filename else "earlier_release",
        "received_at": received,
        "filename": made.filename if made.is_named else None,
        "connection": made.connection or None,
        "from": first,
        "to": last,
        "new": made.new,
        "corrected": made.changed if made.layout else 0,
        "removed": 0 if made.layout else made.changed,
        "columns": {column.heading.label: column.meaning(entry.config).quantity for column in columns},
    }


def as_csv_parts(entry: Entry, readings: Readings, start: date | None, end: date | None) -> Iterator[str]:
    """The text of ``own_export``'s file, some days at a time."""
    first, stop = (
        ALL_DAYS[side] if day is None else (day - _EPOCH).days for side, day in enumerate((start, end))
    )
    held = {
        series: [day for day in days if first <= day < stop] for series, days in readings.days_held().items()
    }
    columns = {series: column for series, column in readings.columns.items() if held.get(series)}
    if not columns:
        raise NotEnoughData(Message("service.no_readings_then" if held else "service.no_readings"))
    config, zone = entry.config.model_copy(update={"timezone": entry.timezone}), entry.timezone or "UTC"
    # Wherever it is read back, its times mark what they mark here.
    described = [
        replace(it, marks=it.marks or config.for_file(it.path, it.sheet).time_marks)
        for it in columns.values()
    ]

    def parts() -> Iterator[str]:
        blocks = sorted({day - day % _DAYS_AT_ONCE for days in held.values() for day in days})
        for block in blocks:
            days = max(block, first), min(block + _DAYS_AT_ONCE, stop) - 1
            rows = own_export.rows_of(readings.batches(days, columns), zone)
            if block == blocks[0]:
                rows.iloc[0, -1] = own_export.description_of(described, config)
            yield as_csv(rows, figures=None, has_header=block == blocks[0])

    return parts()
