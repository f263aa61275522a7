"""The probes of one quantity on the hourly and five-minute grids, and the house that they make."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.glossary import at_probe
from hortcast.ingest.quantities.choosing import Source
from hortcast.periods import DAY_HOURS
from hortcast.quality import grids
from hortcast.quality.grids import DAY_S, FINE_S, HOUR_S
from hortcast.quality.probes import ProbeFault, Probes


@dataclass(frozen=True, eq=False)
class Probed:
    """The house as a source by the hour, and by five minutes if any probe is that fine; and each probe by the hour."""

    hourly: Source
    fine: Source | None
    sensors: pd.DataFrame
    faults: list[ProbeFault]


def probed(sources: list[Source], phase: int, timezone: str) -> Probed:
    """From the sources that name a ``probe``. Days are counted from 1970, so that they do not depend on the export."""
    quantity, rows = (
        sources[0].name,
        {probe: row for row, probe in enumerate(dict.fromkeys(source.probe for source in sources))},
    )
    names = [at_probe(quantity, probe) for probe in rows]
    numbers = [grids.hour_numbers(source.seconds, phase) for source in sources]
    first, last = min(hours[0] for hours in numbers), max(hours[-1] for hours in numbers)
    origin, days = first - first % DAY_HOURS, last // DAY_HOURS - first // DAY_HOURS + 1
    start = origin * HOUR_S + phase

    def on_grid(bins: list[np.ndarray], step: int, used: list[bool]) -> np.ndarray:
        table = np.full((len(names), days * DAY_S // step), np.nan)
        for index in np.flatnonzero(used):
            row, means = (
                table[rows[sources[index].probe]],
                grids.binned(quantity, bins[index], sources[index].values, table.shape[1]),
            )
            np.copyto(row, means, where=np.isnan(row))
        return table.reshape(len(names), days, -1)

    hours, are_fine = (
        on_grid([each - origin for each in numbers], HOUR_S, [True] * len(sources)),
        [each.fine for each in sources],
    )
    finer = (
        on_grid([(each.seconds - start) // FINE_S for each in sources], FINE_S, are_fine)
        if any(are_fine)
        else None
    )
    probes, house, by_step = (
        Probes(quantity, names),
        np.empty((days, DAY_HOURS)),
        np.full((days, DAY_S // FINE_S), np.nan),
    )
    ends = grids.utc_grid(start, days * DAY_HOURS + 1, HOUR_S)[DAY_HOURS::DAY_HOURS].tz_convert(timezone)
    for day, end in enumerate(ends):
        has_ended = origin + (day + 1) * DAY_HOURS <= last + 1
        house[day], steps = probes.day(
            hours[:, day], None if finer is None else finer[:, day], end if has_ended else None
        )
        by_step[day] = np.nan if steps is None else steps

    def source(values: np.ndarray, step: int) -> Source:
        known = np.flatnonzero(~np.isnan(values.ravel()))
        return Source(quantity, start + step * known, values.ravel()[known], daily=False, fine=step == FINE_S)

    table = pd.DataFrame(
        hours.reshape(len(names), -1).T, grids.utc_grid(start, days * DAY_HOURS, HOUR_S), names
    )
    return Probed(
        source(house, HOUR_S), None if finer is None else source(by_step, FINE_S), table, probes.faults
    )
