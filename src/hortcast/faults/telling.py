"""An episode in a grower's words: what is seen, what that may mean, what to check, and what it costs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hortcast.crop import growth
from hortcast.faults.episodes import Episode
from hortcast.faults.fault import Cost, Fault
from hortcast.faults.witness import SHOWN_BEFORE
from hortcast.glossary import unit
from hortcast.messages import Amount, Message
from hortcast.periods import DAY, DAY_HOURS, HOUR, WEEK, date_of
from hortcast.site import Site

_UNITS = {"heat": "W/m²", "vents": "%", "electricity": "kW/m²"}
_DECIMALS = {"temp_air": 1, "electricity": 3}
_WASTING_HEAT = ("heating_high", "vents_open", "screen_idle", "lamps_idle", "other", "heat_use")
_COLD_PIPES = 8.0  # W/m²
_LEAST_HEAT, _LEAST_GROWTH = 0.05, 0.01  # kWh/m² and a share, a day: less is lost in the errors
_KWH_A_DAY = DAY_HOURS / 1000  # for each W
_RATE_HOURS = 6  # the last in which a sudden fault was seen
_YIELD_SPAN = 3 * WEEK


def told(site: Site, episode: Episode, time_of: Callable[[int], pd.Timestamp], end: pd.Timestamp) -> Fault:
    """``time_of`` gives the local start of an hour by its number, and ``end`` is where the data ends."""
    telling, witness = _Telling(site, episode, time_of, end), episode.witness
    columns = dict(zip(("measured", "expected", "low", "high"), witness.rows, strict=True))
    hours = pd.date_range(time_of(episode.shown_from), periods=witness.rows.shape[1], freq="h", name="time")
    evidence = pd.DataFrame(
        columns | ({} if witness.setpoint is None else {"setpoint": witness.setpoint}), hours
    )
    return Fault(
        kind=episode.kind,
        sign=episode.sign,
        start=time_of(episode.onset),
        known_at=time_of(episode.noticed + 1),
        last_seen=time_of(episode.last_seen + 1),
        end=None if episode.cleared is None else time_of(episode.cleared + 1),
        label=Message(f"faults.label_{'heat_use' if episode.sign == 'heat_use' else episode.kind}"),
        statement=telling.statement(),
        check=Message(f"faults.check_{telling.cause}"),
        cost=telling.cost(),
        variable=witness.variable,
        unit=telling.unit,
        evidence=evidence.loc[time_of(episode.onset) - SHOWN_BEFORE * HOUR :],
    )


@dataclass(frozen=True, eq=False)
class _Telling:
    site: Site
    episode: Episode
    time_of: Callable[[int], pd.Timestamp]
    end: pd.Timestamp

    @property
    def unit(self) -> str:
        return _UNITS.get(self.episode.witness.variable) or unit(self.episode.witness.variable)

    @cached_property
    def cause(self) -> str:
        """What may be wrong, by the way in which the reading strayed when it was noticed."""
        episode, kind = self.episode, self.episode.kind
        if episode.sign != "sudden":
            return f"{episode.sign}_{kind}" if episode.sign == "drift" else episode.sign
        is_high = self._way > 0
        if kind in ("heating", "co2"):
            return f"{kind}_{'high' if is_high else 'low'}"
        if kind in ("screen", "lamps"):
            return f"{kind}_{'idle' if episode.witness.is_on else 'stuck'}"
        if kind == "vents":
            return (
                "vents_open" if is_high == (episode.witness.variable in ("heat", "vents")) else "vents_shut"
            )
        return kind

    def statement(self) -> Message:
        episode, witness, zone = self.episode, self.episode.witness, self.site.timezone
        start, last_seen = self.time_of(episode.onset), self.time_of(episode.last_seen + 1)
        is_slow, gaps = episode.sign != "sudden", np.nan_to_num(self._way * self._seen(witness.gap))
        is_now = episode.cleared is None and (is_slow or last_seen >= self.end)
        is_peak = not is_slow and not (is_now and gaps[-1] > 0)
        hour = int(gaps.argmax()) if is_peak else -1
        size = self._way * self._lately(witness.gap) if is_slow else gaps[hour]
        seen = Message(
            f"faults.seen_{self._subject if size > 0 or episode.sign == 'unmoved' else 'together'}",
            tense="is" if is_now else "was",
            amount=Amount(
                float(size), self.unit, is_change=True, decimals=_DECIMALS.get(witness.variable, 0)
            ),
            is_peak=is_peak,
            is_high=self._way > 0,
            of_setpoint=witness.setpoint is not None,
            level=Amount(self._lately(witness.rows[0]), self.unit, decimals=0),
            share=size / max(self._lately(witness.rows[1]), 1e-6),
        )
        return Message(
            "faults.statement",
            start=start,
            until=None if is_now else last_seen,
            is_slow=is_slow,
            is_today=is_now and date_of(start, zone) == date_of(self.end - HOUR, zone),
            seen=seen,
            pipes=self._on_pipes(hour, is_now),
            meaning=Message(f"faults.means_{self.cause}"),
            is_hidden=episode.cleared is None and not is_now,
        )

    def _on_pipes(self, hour: int, is_now: bool) -> Message | None:
        heat = self.episode.witness.heat
        if self.cause != "heating_low" or heat is None or np.isnan(given := self._seen(heat)[hour]):
            return None
        has_pipes = any(name.startswith("pipe_") for name in self.site.hourly)
        return Message(
            "faults.pipes" if has_pipes else "faults.meter", is_cold=given < _COLD_PIPES, is_now=is_now
        )

    def cost(self) -> Cost:
        episode, config = self.episode, self.site.config
        heat, share = None, self._growth_lost()
        is_of_sensor = episode.kind.endswith("sensor") or self.cause == "drift_co2"
        if episode.witness.extra_heat is not None and self.cause in _WASTING_HEAT:
            heat = round(self._lately(episode.witness.extra_heat) * _KWH_A_DAY * self._share_of_day(), 3)
            heat = heat if heat >= _LEAST_HEAT else None
        lost = round(share, 3) if share >= _LEAST_GROWTH else None
        picks = self.site.harvests
        last = date_of(self.time_of(episode.noticed), self.site.timezone)
        picked = picks["harvest"][picks["date"].between(last - _YIELD_SPAN, last - DAY)]
        kilos = picked.sum() / max(picks["cultivar"].nunique(), 1) / _YIELD_SPAN.days
        amounts = [
            (heat or 0) * (config.heat_price or 0),
            (lost or 0) * kilos * (config.prices.crop_per_kg or 0),
        ]
        money = float(sum(amounts) * (config.floor_m2 or 1)) or None
        currency = config.prices.currency + ("" if config.floor_m2 else "/m²")
        message = Message(
            "faults.cost",
            heat=heat and Amount(heat, "kWh/m²", figures=2),
            growth=lost,
            money=money and Amount(money, currency, precision=(2, money)),
            of_heat=bool(amounts[0]),
            of_crop=bool(amounts[1]),
            is_of_sensor=is_of_sensor,
        )
        return Cost(heat, lost, money, message)

    @property
    def _subject(self) -> str:
        sign, variable = self.episode.sign, self.episode.witness.variable
        if sign in ("unmoved", "heat_use") or not self.episode.witness.is_plain:
            return "together" if sign == "sudden" else sign
        return variable if variable in ("temp_air", "relative_humidity", "co2", "heat", "vents") else "light"

    @cached_property
    def _way(self) -> int:
        """1 if the reading was too high, and −1 if too low."""
        gap = self.episode.witness.gap
        return 1 if (gap[SHOWN_BEFORE] if self.episode.sign == "sudden" else self._lately(gap)) > 0 else -1

    def _lately(self, series: np.ndarray) -> float:
        """A witness's mean over the last hours that showed the fault; NaN if none is known."""
        known = self._seen(series)[~np.isnan(self._seen(series))]
        hours = _RATE_HOURS if self.episode.sign == "sudden" else DAY_HOURS
        return float(known[-hours:].mean()) if len(known) else np.nan

    def _seen(self, series: np.ndarray) -> np.ndarray:
        """A witness's hours from the onset to the last that showed the fault."""
        episode = self.episode
        return series[max(episode.onset - episode.shown_from, 0) : episode.last_seen - episode.shown_from + 1]

    def _last_day(self, name: str) -> pd.Series:
        last = self.time_of(self.episode.last_seen).tz_convert("UTC")
        return self.site.hourly.loc[last - DAY + HOUR : last].reindex(columns=[name])[name]

    def _share_of_day(self) -> float:
        """In which a screen or the lamps are called on, and so can fail."""
        column = {"screen_idle": "screen_energy", "lamps_idle": "lamps"}.get(self.cause)
        return float((self._last_day(column) > 50).mean()) if column else 1.0

    def _growth_lost(self) -> float:
        """As a share, by the rules of ``crop.growth``."""
        witness, config = self.episode.witness, self.site.config
        traits = growth.traits_of(config.crop)
        measured = self._lately(witness.rows[0])
        wanted = measured - self._lately(witness.gap)
        if self.cause == "co2_low":
            return float(1 - growth.by_co2(measured) / growth.by_co2(wanted))
        if self.cause == "lamps_idle":
            lamps = (
                self._last_day("lamps").mean()
                / 100
                * (config.equipment.lamp_w_per_m2 or growth.TYPICAL_LAMPS)
            )
            lamps *= config.equipment.lamp_umol_per_joule or growth.LAMPS[config.equipment.lamp_kind]
            return float(
                np.mean(traits.light)
                * lamps
                / (lamps + growth.SUN_AT_CROP * self._last_day("radiation").mean())
            )
        if self.episode.kind in ("heating", "vents") and witness.variable == "temp_air":
            # Development goes with the degrees above the crop's base.
            return float(np.clip((wanted - measured) / max(wanted - traits.base_temperature, 1), 0, 1))
        return 0.0
