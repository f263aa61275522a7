"""How well a house's own past changes of plan were predicted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from hortcast.forecasters.climate.pretrained import shipped_network
from hortcast.forecasters.climate.windows import replay, usable_rows
from hortcast.glossary import CLIMATE, PLAN
from hortcast.networks.pretrained.context import CONTEXT_HOURS
from hortcast.networks.pretrained.copula import KNOTS
from hortcast.networks.pretrained.settings import RECORDS
from hortcast.periods import DAY_HOURS, WEEK_DAYS
from hortcast.site import Site
from hortcast.targets.climate import climate_end

_DAYS, _LEARNING_DAYS = 90, WEEK_DAYS
# By how much a setting must differ from the usual one to count as changed, and for how many hours of a day.
_CHANGED = {
    "setpoint_heating": 1,
    "setpoint_vent": 1.5,
    "setpoint_co2": 100,
    "setpoint_humidity": 3,
    "setpoint_deficit": 0.8,
    "setpoint_pipe_rail": 10,
    "setpoint_pipe_grow": 10,
    "setpoint_vent_min": 5,
    "lamps": 50,
    "screen_energy": 50,
    "screen_blackout": 50,
}
_LEAST_HOURS = 4
# The variable that shows a change best; the rest act on the temperature.
_SHOWS = {"setpoint_co2": "co2"} | dict.fromkeys(
    ("setpoint_humidity", "setpoint_deficit", "setpoint_vent_min"), "relative_humidity"
)


@dataclass(frozen=True, eq=False)
class PastChanges:
    """The days on which the settings in force were not the usual ones.

    Attributes:
        rows: One for each day and setting: ``start``, ``setting``, ``hours``, its mean ``change``, and in those
            hours the ``predicted`` and the ``measured`` departure of a ``variable`` from the forecast under the usual
            plan. Both forecasts were given the measured weather, and knew nothing else of that day.
    """

    rows: pd.DataFrame

    def skill(self) -> pd.DataFrame:
        """By variable: the ``days``, and the share of the squared departures that was ``explained``."""
        rows = self.rows.assign(
            missed=(self.rows["measured"] - self.rows["predicted"]) ** 2, all=self.rows["measured"] ** 2
        )
        sums = rows.groupby("variable").agg(
            days=("start", "nunique"), missed=("missed", "sum"), all=("all", "sum")
        )
        return pd.DataFrame({"days": sums["days"], "explained": 1 - sums["missed"] / sums["all"]})


@torch.inference_mode()
def past_changes(site: Site) -> PastChanges:
    """Replay the last three months, a day at a time, with the shipped network, which has not learnt from the site."""
    end, found = climate_end(site), []
    rows = usable_rows(
        site, max(end - _DAYS * DAY_HOURS, _LEARNING_DAYS * DAY_HOURS), end - DAY_HOURS + 1, DAY_HOURS
    )
    if len(rows):
        windows, measured = replay(site, rows, RECORDS, CONTEXT_HOURS, DAY_HOURS, as_set=True)
        history, ahead, plans = (torch.tensor(x) for x in (windows.history, windows.ahead, windows.plan))
        network = shipped_network()
        _, settings, usual, planned, _ = network.respond(history, ahead, plans[:, None])
        both = torch.stack([torch.full_like(plans, torch.nan), plans], 1)
        quantiles = network.under_plans(history, ahead, torch.zeros(len(rows)), both)[0].quantiles.numpy()
        departures = {
            "predicted": (planned.climate - usual.climate)[:, 0].numpy(),
            "measured": measured - quantiles[:, 0, ..., len(KNOTS) // 2],
        }
        changes = (settings[:, 1] - settings[:, 0]).numpy() * ~plans.isnan().numpy()
        for name, change in zip(PLAN, np.moveaxis(changes, -1, 0), strict=True):
            variable = _SHOWS.get(name, "temp_air")
            column = CLIMATE.index(variable)
            # Only the hours that went the day's main way: the others would cancel them.
            counted = (change * np.sign(change.sum(axis=1, keepdims=True)) >= _CHANGED[name]) & ~np.isnan(
                measured[..., column]
            )
            for day in np.flatnonzero(counted.sum(axis=1) >= _LEAST_HOURS):
                hours = counted[day]
                means = [float(x[day, hours, column].mean()) for x in departures.values()]
                start = windows.starts[day].tz_convert(site.timezone)
                found.append(
                    (start, name, int(hours.sum()), float(change[day, hours].mean()), variable, *means)
                )
    columns = ["start", "setting", "hours", "change", "variable", "predicted", "measured"]
    return PastChanges(pd.DataFrame(found, columns=columns).sort_values("start", ignore_index=True))
