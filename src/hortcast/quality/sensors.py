"""Which of the inside sensors had stopped working by the time that a forecast starts."""

import numpy as np
import pandas as pd

from hortcast.glossary import CLIMATE

_SILENT_HOURS = 3
_STUCK_HOURS = 5  # of one value before a gap: screening drops a flat run only from its sixth hour
# A sensor with this small a share of another's readings in the last hours has not come back by a stray one.
_LATELY_HOURS, _LEAST_SHARE = 12, 0.25
_REMEMBERED = pd.Timedelta(days=60)  # after which a sensor counts as taken away


def silent_sensors(hourly: pd.DataFrame, origin: pd.Timestamp) -> dict[str, int]:
    """For each climate variable whose sensor is silent or stuck, the hours since it last worked."""
    rows = slice(*hourly.index.searchsorted([origin - _REMEMBERED, origin]))
    columns = {name: hourly[name].to_numpy()[rows] for name in CLIMATE if name in hourly.columns}
    lately = {name: np.count_nonzero(~np.isnan(values[-_LATELY_HOURS:])) for name, values in columns.items()}
    silent = {}
    for name, values in columns.items():
        seen = np.flatnonzero(~np.isnan(values))
        if not len(seen):
            continue
        hours = int((origin - hourly.index[rows.start + seen[-1]]) / pd.Timedelta(hours=1)) - 1
        last = values[seen[-_STUCK_HOURS:]]
        is_stuck = hours > 0 and len(last) == _STUCK_HOURS and np.ptp(last) < 1e-9
        if is_stuck or hours > _SILENT_HOURS:
            silent[name] = hours + _STUCK_HOURS * is_stuck
        elif lately[name] < _LEAST_SHARE * max(lately.values()):
            silent[name] = _LATELY_HOURS - int(lately[name])
    return silent
