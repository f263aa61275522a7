"""Tables with a row for each day and a column for each time of day, as utilities give half-hourly readings."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from hortcast.ingest.columns.table import Heading, Table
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
    values = np.ravel([table.numbers(column).values for column in times], "F")
    clock = [f"{each // 3600}:{each // 60 % 60:02}" for each in seconds] * len(table.cells[0])
    headings = [table.headings[column] for column in others]
    headings += [Heading("End time" if ends else "Time"), Heading(table.origin.name)]
    cells = [table.cells[column].take(days) for column in others] + [pa.array(clock), pa.array(values)]
    return replace(table, headings=headings, cells=cells, anchor=others.index(table.anchor))
