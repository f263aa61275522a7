"""Heat and electricity in a house without a meter, from its pipe temperatures and lamp hours."""

from dataclasses import dataclass

import pandas as pd

from hortcast.periods import DAY_HOURS, MOST_OF_A_DAY, dates_of
from hortcast.site import Site
from hortcast.targets.days import energy_of

# W/m² for each K above the air: what the organisers of the Autonomous Greenhouse Challenge reckon for its 51 mm
# rail pipes and its grow pipes.
_PIPES = {"pipe_rail": 2.1, "pipe_grow": 0.62}
TYPICAL_LAMPS = 80.0  # W/m², between the 50 and the 130 that lit houses mostly have
_LIT_HOURS = 4  # of a day, for lamps to show their power
# The standard deviation of the estimate's logarithm, with the sizes from the site file and with typical ones.
_STATED_SD, _TYPICAL_SD = 0.12, 0.35


@dataclass(frozen=True, eq=False)
class Estimate:
    """Daily ``use`` in kWh/m², the standard deviation of its size as a share, and a ``note`` that says what it is."""

    use: pd.Series
    size_sd: float
    note: str


def estimate(site: Site, target: str) -> Estimate | None:
    """None if the site has a meter for ``target``, or nothing to estimate it from."""
    if target in site.daily and site.daily[target].count():
        return None
    hourly, equipment = site.hourly.dropna(axis=1, how="all"), site.config.equipment
    pipes = [name for name in _PIPES if name in hourly]
    if target == "heat" and pipes and "temp_air" in hourly:
        stated = {"pipe_rail": equipment.rail_pipe_w_per_k, "pipe_grow": equipment.grow_pipe_w_per_k}
        sizes = pd.Series({name: stated[name] or _PIPES[name] for name in pipes})
        power = hourly[pipes].sub(hourly["temp_air"], axis=0).clip(lower=0).dot(sizes)
        each = " and ".join(f"{size:g}" for size in sizes)
        source = f"the pipe temperatures, at {each} W/m² for each °C above the air"
        lacking = [f"{name.removeprefix('pipe_')}_pipe_w_per_k" for name in pipes if not stated[name]]
    elif target == "electricity" and "lamps" in hourly:
        watts = equipment.lamp_w_per_m2 or TYPICAL_LAMPS
        power, source = (
            hourly["lamps"] / 100 * watts,
            f"the lamp hours, at {watts:g} W/m², and leaves out all else",
        )
        lacking = [] if equipment.lamp_w_per_m2 else ["lamp_w_per_m2"]
    else:
        return None
    days = power.groupby(dates_of(power.index, site.timezone))
    use = (days.mean() * DAY_HOURS / 1000).where(days.count() >= MOST_OF_A_DAY)
    note = f"There is no meter for {target}, so it is estimated from {source}."
    if lacking:
        note += (
            f" That size is a typical one: give {' and '.join(lacking)} under [equipment] in the site file."
        )
    return Estimate(use.rename(target), _TYPICAL_SD if lacking else _STATED_SD, note)


def lamp_watts(site: Site) -> float | None:
    """The lamps' power in W/m², by the meter on the days when they burnt, or else by the site file."""
    hours = site.daily.get("lamps", pd.Series(dtype=float)) * DAY_HOURS / 100
    watts = (1000 * energy_of(site, "electricity")[0] / hours[hours > _LIT_HOURS]).dropna()
    return float(watts.median()) if watts.any() else site.config.equipment.lamp_w_per_m2
