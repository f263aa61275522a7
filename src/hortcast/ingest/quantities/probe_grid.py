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
    quantity = sources[0].name
    rows = {probe: row for row, probe in enumerate(dict.fromkeys(source.probe for source in sources))}
    names = [at_probe(quantity, probe) for probe in rows]
    numbers = [grids.hour_numbers(source.seconds, phase) for source in sources]
    first, last = min(hours[0] for hours in numbers), max(hours[-1] for hours in numbers)
    origin, days = first - first % DAY_HOURS, last // DAY_HOURS - first // DAY_HOURS + 1
    start = origin * HOUR_S + phase

    def on_grid(bins: dict[Source, np.ndarray], step: int) -> np.ndarray:
        table = np.full((len(names), days * DAY_S // step), np.nan)
        for source, own in bins.items():
            row = table[rows[source.probe]]
            np.copyto(row, grids.binned(quantity, own, source.values, len(row)), where=np.isnan(row))
        return table.reshape(len(names), days, -1)

    hours = on_grid({each: own - origin for each, own in zip(sources, numbers, strict=True)}, HOUR_S)
    fine_bins = {each: (each.seconds - start) // FINE_S for each in sources if each.fine}
    finer = on_grid(fine_bins, FINE_S) if fine_bins else None
    probes = Probes(quantity, names)
    house, by_step = np.empty((days, DAY_HOURS)), np.full((days, DAY_S // FINE_S), np.nan)
    times = grids.utc_grid(start, days * DAY_HOURS + 1, HOUR_S)
    for day, end in enumerate(times[DAY_HOURS::DAY_HOURS].tz_convert(timezone)):
        ended = end if origin + (day + 1) * DAY_HOURS <= last + 1 else None
        house[day], steps = probes.day(hours[:, day], None if finer is None else finer[:, day], ended)
        by_step[day] = np.nan if steps is None else steps

    def source(values: np.ndarray, step: int) -> Source:
        known = np.flatnonzero(~np.isnan(values.ravel()))
        return Source(quantity, start + step * known, values.ravel()[known], daily=False, fine=step == FINE_S)

    table = pd.DataFrame(hours.reshape(len(names), -1).T, times[:-1], names)
    fine = None if finer is None else source(by_step, FINE_S)
    return Probed(source(house, HOUR_S), fine, table, probes.faults)
