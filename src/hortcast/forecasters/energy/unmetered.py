"""Heat and electricity in a house without a meter, from its pipe temperatures and lamp hours."""

from dataclasses import dataclass

import pandas as pd

from hortcast.crop.growth import TYPICAL_LAMPS
from hortcast.glossary import PIPE_W_PER_K
from hortcast.messages import Amount, Message
from hortcast.periods import DAY_HOURS, MOST_OF_A_DAY, dates_of
from hortcast.site import Site
from hortcast.targets.days import energy_of

_LIT_HOURS = 4  # of a day, for lamps to show their power
# The standard deviation of the estimate's logarithm, with the sizes from the site file and with typical ones.
_STATED_SD, _TYPICAL_SD = 0.12, 0.35


@dataclass(frozen=True, eq=False)
class Estimate:
    """Daily ``use`` in kWh/m².

    Attributes:
        sizes: Of the pipes or the lamps that it rests on, in W/m² (for each K of a pipe).
        typical: The keys of ``equipment`` for which typical sizes stand in.
    """

    use: pd.Series
    sizes: list[float]
    typical: list[str]

    @property
    def size_sd(self) -> float:
        """The standard deviation of its size, as a share."""
        return _TYPICAL_SD if self.typical else _STATED_SD

    @property
    def note(self) -> Message:
        """What it is."""
        sizes = [Amount(size, "W/m²") for size in self.sizes]
        source = (
            Message("energy.from_pipes", sizes=sizes, degree=Amount(1, "°C", is_change=True))
            if self.use.name == "heat"
            else Message("energy.from_lamps", size=sizes[0])
        )
        advice = Message("energy.typical_size", keys=self.typical) if self.typical else None
        return Message("energy.no_meter", target=self.use.name, source=source, advice=advice)


def estimate(site: Site, target: str) -> Estimate | None:
    """None if the site has a meter for ``target``, or nothing to estimate it from."""
    if target in site.daily and site.daily[target].count():
        return None
    hourly, equipment = site.hourly.dropna(axis=1, how="all"), site.config.equipment
    pipes = [name for name in PIPE_W_PER_K if name in hourly]
    if target == "heat" and pipes and "temp_air" in hourly:
        stated = {"pipe_rail": equipment.rail_pipe_w_per_k, "pipe_grow": equipment.grow_pipe_w_per_k}
        sizes = [stated[name] or PIPE_W_PER_K[name] for name in pipes]
        power = hourly[pipes].sub(hourly["temp_air"], axis=0).clip(lower=0).dot(sizes)
        typical = [f"{name.removeprefix('pipe_')}_pipe_w_per_k" for name in pipes if not stated[name]]
    elif target == "electricity" and "lamps" in hourly:
        sizes = [equipment.lamp_w_per_m2 or TYPICAL_LAMPS]
        power = hourly["lamps"] / 100 * sizes[0]
        typical = [] if equipment.lamp_w_per_m2 else ["lamp_w_per_m2"]
    else:
        return None
    days = power.groupby(dates_of(power.index, site.timezone))
    use = (days.mean() * DAY_HOURS / 1000).where(days.count() >= MOST_OF_A_DAY)
    return Estimate(use.rename(target), sizes, typical)


def lamp_watts(site: Site) -> float | None:
    """The lamps' power in W/m², by the meter on the days when they burnt, or else by the site file."""
    hours = site.daily.get("lamps", pd.Series(dtype=float)) * DAY_HOURS / 100
    watts = (1000 * energy_of(site, "electricity")[0] / hours[hours > _LIT_HOURS]).dropna()
    return float(watts.median()) if watts.any() else site.config.equipment.lamp_w_per_m2
