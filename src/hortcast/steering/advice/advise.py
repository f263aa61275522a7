"""What to do in the next day or two."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.forecast import Forecast
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.plan import Plan
from hortcast.site import Site
from hortcast.steering.advice.choice import Choice, choose
from hortcast.steering.advice.levers import Levers
from hortcast.steering.advice.result import SCENARIO, Advice
from hortcast.steering.advice.risks import Risks
from hortcast.steering.costs import Costs
from hortcast.steering.effects import Baseline
from hortcast.steering.prices import with_surcharge
from hortcast.steering.unnamed_settings import unnamed_settings
from hortcast.steering.what_if import effects_of, on_weather
from hortcast.targets.climate import forecast_start

HOURS = (DAY_HOURS, 2 * DAY_HOURS)
PATHS = 1000


def advise_on(
    site: Site,
    outlook: Outlook,
    baseline: Baseline,
    now: pd.Timestamp,
    *,
    prices: pd.Series | None = None,
    usual: pd.DataFrame | None = None,
    hours: int | None = None,
    seed: int = 0,
) -> Advice:
    """The cheapest plan that keeps the crop as well off as the ``baseline``: see ``hortcast.advise``."""
    outlook, status = replace(outlook, plan=None), baseline.status
    stated = None if usual is None else Plan.of(site, usual)
    rollout = Rollout.of(site, outlook, _span(site, stated, forecast_start(site), hours), [None], stated)
    shown = rollout.frame(0) if stated is None else _on_clock_of(usual, stated.settings)

    def predict(settings: np.ndarray) -> Forecast:
        """The climate under any settings (hour, ``PLAN``), from the same random draws."""
        plan = Plan(pd.DataFrame(settings, rollout.times, PLAN).filter(rollout.experience.known))
        return baseline.model.predict(
            site, replace(outlook, plan=plan), horizon=len(settings), samples=PATHS, seed=seed
        )

    as_usual = predict(rollout.settings[0])
    if not as_usual.plan:
        raise InputError(Message("advice.needs_planned_model"))
    costs = Costs.of(site, rollout, outlook, with_surcharge(site, prices), PATHS, seed)
    if status.needs_attention:
        choice = Choice(rollout.settings[0], Message("advice.withheld", reason=status.reasons[0]))
    else:
        is_free = rollout.times.isin(shown.index) & (rollout.times + HOUR / 2 >= now)
        levers = Levers.of(site, rollout, list(shown.columns), is_free, costs.has_price("electricity"))
        choice = choose(site, rollout, levers, costs, Risks(site, rollout, as_usual, predict), seed)
    planned = rollout.under(choice.plan[None])
    effects = effects_of(site, planned, [SCENARIO], baseline, costs, seed)
    changed = pd.DataFrame(choice.plan.round(3), rollout.times, PLAN).where(
        choice.plan != rollout.settings[0]
    )
    cautions = effects.cautions[SCENARIO] if choice.steps else ()
    notes = [*choice.notes, *cautions, *map(Message.of, as_usual.notes), *on_weather(rollout)]
    notes += unnamed_settings(site)
    return Advice(
        status=status,
        headline=choice.headline,
        steps=choice.steps,
        plan=changed.reindex(index=shown.index, columns=shown.columns).fillna(shown),
        usual=shown,
        saving=choice.saving,
        effects=effects,
        forecast=predict(choice.plan) if choice.steps else effects.forecast,
        use=costs.whole_days(planned),
        is_given=not status.needs_attention,
        notes=tuple(dict.fromkeys(notes)),
        money=costs.money,
        curve=choice.curve,
    )


def _on_clock_of(given: pd.DataFrame, settings: pd.DataFrame) -> pd.DataFrame:
    zone = getattr(given.index, "tz", None)
    settings = settings.tz_convert(zone) if zone else settings
    return settings.set_axis(given.index) if settings.index.equals(given.index) else settings


def _span(site: Site, stated: Plan | None, start: pd.Timestamp, hours: int | None) -> int:
    if hours not in (None, *HOURS):
        raise InputError(Message("advice.hours", choices=HOURS, hours=hours))
    if stated is None:
        return hours or HOURS[0]
    if (reach := (stated.settings.index[-1] + HOUR - start) / HOUR) <= 0:
        raise InputError(Message("advice.usual_is_past", start=start.tz_convert(site.timezone)))
    return hours or HOURS[reach >= HOURS[1]]
