"""Tables with a row for each day and a column for each time of day, as utilities give half-hourly readings."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.text.cells import numbers
from hortcast.ingest.text.written_dates import time_of_day
from hortcast.periods import DAY_HOURS
from hortcast.quality.grids import DAY_S

_LEAST_TIMES = DAY_HOURS


def with_times_down(table: Table) -> Table:
    """Such a table with a row for each time; any other as it is. Only its file's name says what the values are."""
    times = {
        column: found[0]
        for column, heading in enumerate(table.headings)
        if ":" in heading.name and (found := time_of_day(heading.name))
    }
    if len(times) < _LEAST_TIMES:
        return table
    seconds = list(times.values())
    ends = seconds[0] > 0  # then the last column is the next midnight, however it is written
    seconds[-1] = seconds[-1] or DAY_S
    others = [column for column in range(len(table.cells)) if column not in times]
    days = np.repeat(np.arange(len(table.cells[0])), len(times))
    values = [
        numbers(table.cells[column], table.decimal, [], (table.origin.file, "")).values for column in times
    ]
    clock = [f"{each // 3600}:{each // 60 % 60:02}" for each in seconds] * len(table.cells[0])
    added = [Heading("End time" if ends else "Time"), Heading(table.origin.sheet or table.origin.stem)]
    return replace(
        table,
        headings=[table.headings[column] for column in others] + added,
        cells=[
            *(table.cells[column].take(days) for column in others),
            pa.array(clock),
            pa.array(np.ravel(values, "F")),
        ],
        anchor=others.index(table.anchor),
    )
