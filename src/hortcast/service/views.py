"""The live climate in other steps, or by sensor. These are made on request, and are not put on record."""

from dataclasses import replace
from typing import Any

import pandas as pd

from hortcast.crop.risk import with_moist_air
from hortcast.errors import InputError
from hortcast.forecast import Forecast
from hortcast.periods import DAY, QUARTER
from hortcast.pipeline.run import outlook_for
from hortcast.service.store import schedules
from hortcast.service.work.issuing import as_of, of_working_sensors, table_of
from hortcast.service.work.live import Live, NoForecast
from hortcast.storage.files import jsonable
from hortcast.targets.quarters import quarter_start

_SHARED = ("status", "version", "site", "target", "timezone", "model")
_WHOSE_STATUS = (
    "Its status tells how the hourly forecasts have fared: this one is not checked as it comes true."
)


def by_sensor(live: Live, name: str) -> dict[str, Any]:
    """Each probe along the paths of the hourly forecast."""
    issued = live.current(name, "climate")
    if issued.probes is None:
        raise NoForecast("The site has no probes side by side that have a day of recent readings.")
    return as_of(_answer(issued.answer, issued.probes, issued.answer["data_ends"]), live.clock())


def in_steps(live: Live, name: str, step: pd.Timedelta, horizon: int | None) -> dict[str, Any]:
    """By the quarter-hour or the day, as JSON."""
    hourly, made = live.current(name, "climate").answer, forecast_in_steps(live, name, step, horizon)
    if step == DAY:
        return as_of(_answer(hourly, made, hourly["data_ends"]), live.clock())
    return as_of(
        _answer(hourly, with_moist_air(made), made.times[0].tz_convert(made.timezone)), live.clock(), step
    )


def forecast_in_steps(live: Live, name: str, step: pd.Timedelta, horizon: int | None = None) -> Forecast:
    """With the site's model, weather and plan. A quarter that is still coming in is forecast, not read."""
    issued = live.current(name, "climate")
    if step != DAY:
        return _made(live, name, issued.forecast.times[0], step, horizon)
    if horizon not in issued.weeks:
        issued.weeks[horizon] = _made(live, name, issued.forecast.times[0], step, horizon)
    return issued.weeks[horizon]


def _made(live: Live, name: str, start: pd.Timestamp, step: pd.Timedelta, horizon: int | None) -> Forecast:
    entry, now = live.store.entry(name), live.clock()
    site = live.site(entry)
    outlook = outlook_for(site)[0]
    plan = schedules.plan_of(live.store, entry, start)
    model = live.models.of(entry, site.before(start))
    try:
        known = site.before(min(quarter_start(site), now.floor(QUARTER)) if step == QUARTER else start)
        made = model.predict(known, replace(outlook, plan=plan), step=step, horizon=horizon)
        return of_working_sensors(made, known) if step == QUARTER else made
    except InputError as reason:
        raise NoForecast(str(reason)) from reason


def _answer(hourly: dict[str, Any], made: Forecast, data_ends: Any) -> dict[str, Any]:
    own = {
        "origin": made.times[0].tz_convert(made.timezone),
        "data_ends": data_ends,
        "step_minutes": made.step // pd.Timedelta(minutes=1),
        "had_weather": bool(made.weather),
        "plan": made.plan,
        "notes": [*made.notes, _WHOSE_STATUS],
    }
    return {key: hourly[key] for key in _SHARED} | jsonable(own) | table_of(made)
