"""What to do in the next day or two."""

from dataclasses import replace

import pandas as pd

from hortcast.errors import InputError
from hortcast.evaluation.status import by_age, status_of
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.plan import Plan
from hortcast.site import Site
from hortcast.steering.advice.choice import Choice, choose
from hortcast.steering.advice.levers import Levers
from hortcast.steering.advice.result import SCENARIO, Advice
from hortcast.steering.advice.risks import Risks
from hortcast.steering.costs import Costs
from hortcast.steering.prices import read_prices
from hortcast.steering.record import past_changes
from hortcast.steering.what_if import climate_under, effects_of, on_weather
from hortcast.targets.climate import forecast_start

HOURS = (DAY_HOURS, 2 * DAY_HOURS)
_PATHS = 1000
_TESTED_DAYS = 14


def advise(
    site: Site,
    weather: pd.DataFrame | Outlook | None = None,
    *,
    prices: pd.Series | None = None,
    usual: pd.DataFrame | None = None,
    hours: int | None = None,
    now: pd.Timestamp | str | None = None,
    model: Forecaster | None = None,
    seed: int = 0,
    measured_weather: bool = True,
) -> Advice:
    """The plan with the lowest expected cost that keeps the crop as well off as the usual one.

    Args:
        prices: For a kWh of power, by time. The site file's prices serve for the rest, and for hours without one.
        usual: What the grower would do. By default, and for what it leaves out, what the records show.
        hours: 24 or 48, from where the climate ends. By default 48 if ``usual`` goes so far.
        now: The time at which it is asked; by default, when ``usual`` begins. Earlier hours stay as usual, and if
            the data ends long before, there is no advice.
        model: A climate model of the site, for the chances of risks.
    """
    outlook = replace(Outlook.of(site, weather, measured_weather=measured_weather), plan=None)
    stated, start = None if usual is None else Plan.of(site, usual), forecast_start(site)
    rollout = Rollout.of(site, outlook, _span(site, stated, start, hours), [None], stated)
    shown = rollout.frame(0) if stated is None else _on_clock_of(usual, stated.settings)
    asked = max(site.time(now) if now else start, shown.index[0])
    predict = climate_under(site, rollout, outlook, model, _PATHS, seed)
    forecast = predict(rollout.settings[0])
    if not forecast.plan:
        raise InputError("Advice needs a climate model that goes by a plan, such as the default one.")
    costs = Costs.of(site, rollout, outlook, read_prices(site, prices), _PATHS, seed)
    tested = status_of(site, forecast, past_changes(site, _TESTED_DAYS).evidence)
    status = by_age("climate", start.tz_convert(site.timezone), asked) & tested

    if status.needs_attention:
        choice = Choice(rollout.settings[0], f"No advice. {status.reasons[0]}")
    else:
        is_free = rollout.times.isin(shown.index) & (rollout.times + HOUR / 2 >= asked)
        levers = Levers.of(site, rollout, list(shown.columns), is_free, costs.has_price("electricity"))
        risks = Risks(site, rollout, forecast, predict)
        choice = choose(site, rollout, levers, costs, risks, seed)
    planned = rollout.under(choice.plan[None])
    effects = effects_of(site, planned, [SCENARIO], forecast, costs, seed)
    changed = pd.DataFrame(choice.plan.round(3), rollout.times, PLAN).where(
        choice.plan != rollout.settings[0]
    )
    notes = [
        *choice.notes,
        *effects.cautions[SCENARIO] * bool(choice.steps),
        *forecast.notes,
        *on_weather(rollout),
    ]
    return Advice(
        status=status,
        headline=choice.headline,
        steps=choice.steps,
        plan=changed.reindex(index=shown.index, columns=shown.columns).fillna(shown),
        usual=shown,
        saving=choice.saving,
        effects=effects,
        forecast=predict(choice.plan) if choice.steps else forecast,
        use=costs.whole_days(planned),
        is_given=not status.needs_attention,
        notes=tuple(dict.fromkeys(notes)),
        curve=choice.curve,
    )


def _on_clock_of(given: pd.DataFrame, settings: pd.DataFrame) -> pd.DataFrame:
    zone = getattr(given.index, "tz", None)
    settings = settings.tz_convert(zone) if zone else settings
    return settings.set_axis(given.index) if settings.index.equals(given.index) else settings


def _span(site: Site, stated: Plan | None, start: pd.Timestamp, hours: int | None) -> int:
    if hours not in (None, *HOURS):
        raise InputError(f"Advice covers {HOURS[0]} or {HOURS[1]} hours, not {hours}.")
    if stated is None:
        return hours or HOURS[0]
    if (reach := (stated.settings.index[-1] + HOUR - start) / HOUR) <= 0:
        local = start.tz_convert(site.timezone)
        raise InputError(f"The usual plan ends before {local:%Y-%m-%d %H:%M}, where the site's climate does.")
    return hours or HOURS[reach >= HOURS[1]]
