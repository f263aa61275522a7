"""A run's work for heat, electricity or harvest: forecast, replay, summary and report."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from hortcast.evaluation.replay import Replay, replay
from hortcast.forecast import Forecast
from hortcast.forecasters.catalogue import MODELS, fit
from hortcast.forecasters.daily import (
    DAY,
    daily_weather,
    energy_of,
    first_day,
    measured_energy,
    midnights,
    seasons_of,
)
from hortcast.forecasters.energy.bill import amounts
from hortcast.forecasters.harvest.base import variables_of, weekly_totals
from hortcast.pipeline.outcome import Outcome
from hortcast.report.energy import energy_section
from hortcast.report.harvest import harvest_section, rejected_share
from hortcast.site import Site
from hortcast.status import by_age, data_ends, evidence_in, status_of

_REPLAY_SAMPLES = 400
# How many past forecasts, and the days between them. Neither step divides a week or a rhythm of picks.
_ORIGINS = {"heat": (25, 2), "electricity": (25, 2), "harvest": (24, 3)}


def plan(
    site: Site,
    target: str,
    weather: pd.DataFrame | None = None,
    picks: Sequence[Any] | None = None,
    seed: int = 0,
    now: pd.Timestamp | None = None,
) -> Outcome:
    """Forecast one target with its default model. Raises ``NotEnoughData`` with the reason in plain words.

    ``weather`` is a weather forecast. The past forecasts get the measured weather for the same days ahead
    and of the same kinds, and the dates of the picks only if ``picks`` is given.
    """
    model = fit(site, target, seed=seed)
    planned = target == "harvest" and picks is not None
    options: dict[str, Any] = {"picks": picks} if planned else {}
    forecast = model.predict(site, weather, seed=seed, measured_weather=False, **options)
    days = len(forecast.times) * (7 if target == "harvest" else 1)
    given = daily_weather(site, weather, pd.date_range(first_day(site), periods=days))
    past = _replay(site, target, given.notna(), planned, seed)

    if target == "harvest":
        section, flags = harvest_section(site, forecast, past, planned), seasons_of(site)[1]
        totals = {name: _range(forecast.paths(name).sum(axis=1), "kg/m²") for name in forecast.variables}
    else:
        section, flags = energy_section(site, forecast, past), energy_of(site, target)[1]
        week = forecast.paths(target).sum(axis=1)
        totals = {
            amount.name: _range(week * amount.factor, amount.unit) for amount in amounts(site.config, target)
        }
    summary = {
        "model": model.name,
        "start": forecast.times[0].isoformat(),
        "days": days,
        "total": totals,
        "notes": list(forecast.notes),
        "flags": [
            {"name": flag.name, "date": f"{flag.date:%Y-%m-%d}", "cause": flag.cause} for flag in flags
        ],
        "backtest": past
        and _track_record(past) | ({"known_pick_dates": planned} if target == "harvest" else {}),
    }
    summary |= {"rejected_share": rejected_share(site)} if target == "harvest" else {}
    backtest, beats_baseline = (past.backtest, past.beats_baseline) if past else (None, None)
    status = by_age(target, data_ends(site)[target], pd.Timestamp.now("UTC") if now is None else now)
    status &= status_of(site, target, forecast, evidence_in(backtest, target))
    return Outcome(model, forecast, backtest, beats_baseline, summary, section, status)


def _replay(site: Site, target: str, covered: pd.DataFrame, planned: bool, seed: int) -> Replay | None:
    """``covered`` says which weather the live forecast has, by day ahead."""
    covered = covered.loc[:, covered.any() & covered.columns.isin(site.daily.columns)]
    seasons = variables_of(site)
    if target == "harvest":
        last = max(season.index[-1] for season in seasons.values())
        picked = [date for season in seasons.values() for date in season.index]
    else:
        use, last = measured_energy(site, target), energy_of(site, target)[0].last_valid_index()

    def forecast(name: str, known: Site, date: pd.Timestamp) -> Forecast:
        dates = pd.date_range(date, periods=len(covered))
        weather = site.daily[covered.columns].reindex(dates).where(covered.to_numpy(bool))
        options: dict[str, Any] = {"picks": picked} if planned else {}
        made = fit(known, target, name, seed).predict(
            known, weather, samples=_REPLAY_SAMPLES, seed=seed, **options
        )
        if made.variables == ["harvest"] and len(seasons) > 1:  # the other cultivars had yet to start
            return replace(made, variables=list(seasons_of(known)[0]))
        return made

    def truth(made: Forecast) -> np.ndarray:
        starts = made.times.tz_localize(None).normalize()
        if target != "harvest":
            return use.reindex(starts).to_numpy()[:, None]
        return np.column_stack([weekly_totals(seasons[name]).reindex(starts) for name in made.variables])

    count, step = _ORIGINS[target]
    origins = midnights(pd.date_range(end=last - 6 * DAY, periods=count, freq=step * DAY), site.timezone)
    baselines = [name for name in MODELS[target] if name != "default"]
    return replay(site, origins, forecast, truth, baselines, measured_weather=bool(covered.shape[1]))


def _range(samples: np.ndarray, unit: str) -> dict[str, Any]:
    return {"unit": unit} | dict(
        zip(("q05", "q50", "q95"), np.quantile(samples, [0.05, 0.5, 0.95]).tolist(), strict=True)
    )


def _track_record(past: Replay) -> dict[str, Any]:
    return {
        "forecasts": len(past.backtest.forecasts),
        "measured_weather": past.backtest.measured_weather,
        **asdict(past.record),
        "baselines": {name: asdict(record) for name, record in past.baselines.items()},
        "beats_baseline": past.beats_baseline,
    }
