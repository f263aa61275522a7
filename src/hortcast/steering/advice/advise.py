"""What to do in the next day or two."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.faults.exclusion import past_mended
from hortcast.forecast import Forecast
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.plan import Plan
from hortcast.site import Site
from hortcast.steering.advice.choice import Choice, choose
from hortcast.steering.advice.levers import levers_of
from hortcast.steering.advice.protection import on_other_risks, threats_under
from hortcast.steering.advice.remarks import on_changes, on_clearing
from hortcast.steering.advice.result import SCENARIO, Advice
from hortcast.steering.advice.risks import Risks
from hortcast.steering.advice.standing import standing_changes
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
    """The cheapest plan that protects the crop, beside the ``baseline``: see ``hortcast.advise``."""
    site, outlook, status = past_mended(site, baseline.faults), replace(outlook, plan=None), baseline.status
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
    # A house that does not act as told would not follow a plan. One that only takes more heat does.
    broken = next((fault for fault in baseline.faults.under_way if fault.sign != "heat_use"), None)
    doubt = status.reasons[0] if status.needs_attention else broken and broken.statement
    doubt = doubt or on_clearing(site, rollout)
    risks, levers = Risks(site, rollout, baseline, seed), {}
    if doubt:
        choice = Choice(rollout.settings[0], Message("advice.withheld", reason=doubt))
    else:
        is_free = rollout.times.isin(shown.index) & (rollout.times + HOUR / 2 >= now)
        levers = levers_of(site, rollout, costs, list(shown.columns), is_free, risks.harms)
        choice = choose(site, rollout, levers, costs, risks, seed)
    planned = rollout.under(choice.plan[None])
    effects = effects_of(site, planned, [SCENARIO], baseline, costs, seed)
    has_settings = not set(levers).isdisjoint(rollout.experience.logged)
    # One silent sensor withholds the plan, but must not hide a risk that the others show.
    is_watched = status.is_current if status.needs_attention or broken else not doubt
    threats = threats_under(risks, planned, has_settings) if is_watched else ()
    headline = choice.verdict
    if threats:  # beside which "change nothing" would read as "all is well"
        headline = Message.joined(threats[0].message, choice.verdict if choice.steps or doubt else None)
    changed = pd.DataFrame(choice.plan.round(3), rollout.times, PLAN).where(
        choice.plan != rollout.settings[0]
    )
    notes = [] if doubt else [*on_changes(rollout), *on_other_risks(risks, rollout, effects)]
    notes += [*choice.notes, *(effects.cautions[SCENARIO] if choice.steps else ())]
    notes += [*map(Message.of, as_usual.notes), *on_weather(rollout), *unnamed_settings(site)]
    power = costs.items["electricity"].price if "electricity" in costs.items else np.nan
    conditions = pd.DataFrame({"price": power, "radiation": rollout.sun}, rollout.times)
    return Advice(
        find_status=lambda: status,
        headline=headline,
        steps=choice.steps,
        plan=changed.reindex(index=shown.index, columns=shown.columns).fillna(shown),
        usual=shown,
        saving=choice.saving,
        effects=effects,
        forecast=predict(choice.plan) if choice.steps else effects.forecast,
        use=costs.whole_days(planned),
        is_given=not doubt,
        notes=tuple(dict.fromkeys(notes)),
        money=costs.money,
        threats=threats,
        standing=() if doubt else standing_changes(site, rollout, costs, seed),
        conditions=conditions.dropna(axis=1, how="all"),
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
