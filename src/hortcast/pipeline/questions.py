"""``hortcast.what_if`` and ``hortcast.advise``: a bulletin of the climate, and what other plans would make of it."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from hortcast.errors import InputError
from hortcast.evaluation.own_backtests import Fits, replay_recent_climate
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.catalogue import fit
from hortcast.forecasters.climate.pretrained import CalibratedOnDemand
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS
from hortcast.pipeline.bulletin import HOURS, Bulletin, Subject
from hortcast.pipeline.issuing import issue
from hortcast.plan import Plan
from hortcast.site import Site
from hortcast.steering.advice.advise import PATHS, advise_on
from hortcast.steering.advice.result import Advice
from hortcast.steering.effects import Baseline, Effects
from hortcast.steering.scenarios import Scenario
from hortcast.steering.what_if import try_scenarios

TWO_DAYS = Subject(horizon=2 * DAY_HOURS)
QUICK_MODEL = "pretrained"  # which needs no tuning, so that a question is answered in seconds


def what_if(
    site: Site,
    plans: Mapping[str, Scenario],
    weather: pd.DataFrame | Outlook | None = None,
    *,
    prices: pd.Series | None = None,
    hours: int | None = None,
    model: Forecaster | None = None,
    samples: int = 1000,
    seed: int = 0,
    measured_weather: bool = True,
) -> Effects:
    """The effect of each plan on the climate, risks, energy, cost and crop, beside the usual plan.

    A plan that cannot be run or judged is refused with the cause.

    Args:
        plans: By name: hourly settings as ``predict`` takes them, or changes to the usual plan in words.
        prices: For a kWh of power, by time. The site file's prices serve for heat, and for hours without one.
        hours: Whole days to judge. By default as far as the plans go, and a week for those in words.
        model: A climate model of the site, for the chances of risks. One is fitted if none is given.
    """
    outlook = replace(Outlook.of(site, weather, measured_weather=measured_weather), plan=None)
    # Effects have no status, so the past is not replayed for one.
    baseline = baseline_for(site, outlook, pd.Timestamp.now("UTC"), model, samples, seed, is_tested=False)
    return try_scenarios(site, outlook, baseline, plans, prices=prices, hours=hours, seed=seed)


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
    """The cheapest plan that brings down the likely risks, and keeps the crop as well off as the usual one.

    Args:
        prices: For a kWh of power, by time. The site file's prices serve for the rest, and for hours without one.
        usual: What the grower would do. By default, and for what it leaves out, what the records show.
        hours: 24 or 48, from where the climate ends. By default 48 if ``usual`` goes so far.
        now: The time at which it is asked; by default, the clock's. Earlier hours stay as usual, and if the data
            ends long before, there is no advice.
        model: A climate model of the site, for the chances of risks.
    """
    stated = None if usual is None else Plan.of(site, usual)
    outlook = replace(Outlook.of(site, weather, measured_weather=measured_weather), plan=stated)
    asked = pd.Timestamp.now("UTC") if now is None else site.time(now)
    asked = asked if stated is None else max(asked, stated.settings.index[0])
    baseline = baseline_for(site, outlook, asked, model, PATHS, seed, is_tested=False)
    advice = advise_on(site, outlook, baseline, asked, prices=prices, usual=usual, hours=hours, seed=seed)
    # The replay of the past bears only on the status, and takes as long as the advice.
    return replace(
        advice, find_status=lambda: baseline_for(site, outlook, asked, baseline.model, PATHS, seed).status
    )


def baseline_for(
    site: Site,
    outlook: Outlook,
    now: pd.Timestamp,
    model: Forecaster | None = None,
    samples: int = PATHS,
    seed: int = 0,
    is_tested: bool = True,
) -> Baseline:
    """Issue the bulletin that a question starts from."""
    model = model or fit(site, "climate", CalibratedOnDemand)
    if model.target != "climate":
        raise InputError(Message("what_if.not_a_climate_model", target=model.target))
    past = {"climate": replay_recent_climate(site, Fits(CalibratedOnDemand, seed))} if is_tested else {}
    subjects, models = [HOURS, TWO_DAYS], {"climate": model}
    return baseline_in(
        issue(site, outlook, now, subjects, models=models, past=past, samples=samples, seed=seed)
    )


def baseline_in(bulletin: Bulletin) -> Baseline:
    """That of a bulletin which has ``HOURS`` and ``TWO_DAYS``."""
    day = bulletin[HOURS]
    # The papers' networks forecast one day only.
    longer = bulletin.issued.get(TWO_DAYS, day)
    return Baseline(
        bulletin.models["climate"], bulletin.status(), day.forecast, longer.forecast, day.risks, day.faults
    )
