"""The advice that a site was given, whether it was followed, and what came of it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hortcast.forecast import level_names
from hortcast.glossary import unit
from hortcast.periods import DAY_HOURS, MOST_OF_A_DAY
from hortcast.service.store import schedules, told
from hortcast.service.store.database import Entry, Store
from hortcast.site import Site
from hortcast.steering.advice.result import Advice
from hortcast.steering.effects import LEVELS
from hortcast.storage.files import jsonable
from hortcast.targets.climate import forecast_start
from hortcast.targets.days import energy_of

RECORD_VERSION = 2
_MOSTLY, _HARDLY = 0.8, 0.2  # shares of the changed hours
_DECIMALS = 4
_RANGE = ("low", "middle", "high")


def keep(store: Store, entry: Entry, advice: Advice, now: pd.Timestamp) -> dict[str, Any]:
    """Put advice on record, and give it as JSON. The same as the last is not recorded twice, nor is no advice."""
    forecast, zone = advice.forecast, advice.forecast.timezone
    means = np.quantile(forecast.samples[:, :DAY_HOURS].mean(axis=1), LEVELS, axis=0).T
    predicted = [
        {"quantity": name, "date": None, **dict(zip(level_names(LEVELS), levels.tolist(), strict=True))}
        for name, levels in zip(forecast.variables, means.astype(float).round(_DECIMALS), strict=True)
    ]
    use = advice.use.rename(columns={"target": "quantity"}).round(
        dict.fromkeys(level_names(LEVELS), _DECIMALS)
    )
    predicted += [row | {"date": row["date"].date()} for row in use.to_dict("records")]
    effects = advice.effects.summary()
    record = advice.summary() | {
        "version": RECORD_VERSION,
        "site": entry.name,
        "predicted": jsonable(predicted),
    }
    record |= {key: effects[key] for key in ("origin", "hours", "effects", "as_usual", "not_judged")}
    record |= {"plan": schedules.as_rows(advice.plan, zone), "usual": schedules.as_rows(advice.usual, zone)}
    made = {"issued_at": now.isoformat(timespec="seconds")}
    if not advice.is_given:
        return record | made | {"id": None}
    with store.transaction():
        for last in told.advice(store, entry, 1):
            if last == record | {key: last[key] for key in ("id", "issued_at")}:
                return last
        return (
            record
            | made
            | {"id": told.add_advice(store, entry, forecast.times[0].timestamp(), record | made)}
        )


def with_outcomes(records: list[dict[str, Any]], site: Site) -> list[dict[str, Any]]:
    """Each record, with how far it was ``followed`` and what was ``measured`` beside each prediction."""
    metered = {row["quantity"] for record in records for row in record["predicted"] if row["date"]}
    use = {name: energy_of(site, name)[0] for name in metered}
    return [_with_outcome(record, site, use) for record in records]


def _with_outcome(record: dict[str, Any], site: Site, use: dict[str, pd.Series]) -> dict[str, Any]:
    day = pd.date_range(pd.Timestamp(record["origin"]).tz_convert("UTC"), periods=DAY_HOURS, freq="h")
    predicted = []
    for row in record["predicted"]:
        if row["date"]:
            measured = use[row["quantity"]].get(pd.Timestamp(row["date"]), np.nan)
        else:
            hours = site.hourly.reindex(index=day, columns=[row["quantity"]]).iloc[:, 0]
            measured = (
                hours.mean()
                if hours.count() >= MOST_OF_A_DAY and site.hourly.index[-1] >= day[-1]
                else np.nan
            )
        predicted.append(row | {"unit": unit(row["quantity"]), "measured": round(float(measured), _DECIMALS)})
    return record | jsonable({"followed": _how_followed(record, site), "predicted": predicted})


def _how_followed(record: dict[str, Any], site: Site) -> dict[str, Any]:
    _, is_checked, is_followed = _followed(record, site)
    periods = [period for step in record["steps"] for period in step["periods"]]
    shares = is_followed.sum() / is_checked.sum()
    share = is_followed.sum(axis=None) / is_checked.sum(axis=None) if is_checked.any(axis=None) else np.nan
    return {
        "verdict": _verdict(share) if periods else "nothing to follow",
        "settings": {period["setting"]: _verdict(shares[period["setting"]]) for period in periods},
        "is_over": all(pd.Timestamp(period["end"]) <= forecast_start(site) for period in periods),
        "share": None if np.isnan(share) else share,
        "hours_checked": is_checked.any(axis=1).sum(),
    }


def _verdict(share: float) -> str:
    if np.isnan(share):
        return "not known"
    return "followed" if share >= _MOSTLY else "not followed" if share <= _HARDLY else "partly followed"


def savings(records: list[dict[str, Any]], site: Site) -> dict[str, Any]:
    """Each step's saving, for the share of its hours that were followed. The ``records`` have the latest first.

    An hour counts once, for the latest advice that was followed in it. The ranges add up as they are, since an
    error in what is known of the house would be the same every day.
    """
    totals: dict[str, np.ndarray] = {}
    counted: set[pd.Timestamp] = set()
    for record in (record for record in records if record["saving"]):
        is_changed, _, is_followed = _followed(record, site)
        is_followed.loc[[time in counted for time in is_followed.index]] = False
        counted.update(is_followed.index[is_followed.any(axis=1)])
        for step in (step for step in record["steps"] if step["saving"]):
            names = list({period["setting"] for period in step["periods"]})
            share = is_followed[names].sum(axis=None) / max(is_changed[names].sum(axis=None), 1)
            amounts = share * np.array([step["saving"][key] for key in _RANGE])
            if share:
                totals[step["saving"]["money"]] = totals.get(step["saving"]["money"], 0) + amounts
    total = [dict(zip(_RANGE, sums.tolist(), strict=True), money=money) for money, sums in totals.items()]
    since = min(counted).tz_convert(site.timezone) if counted else None
    return jsonable({"total": total, "hours": len(counted), "since": since})


def stored(
    store: Store, entry: Entry, most: int, number: int | None = None, since: float = 0
) -> list[dict[str, Any]]:
    """As ``told.advice``, each in today's version."""
    return [_upgraded(record) for record in told.advice(store, entry, most, number, since)]


def _upgraded(record: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no risks or standing changes, and its periods lacked their usual values."""
    if record["version"] == RECORD_VERSION:
        return record
    usual = schedules.from_rows(record["usual"])
    for step in record["steps"]:
        step["protects"] = False
        for period in step["periods"]:
            start, end = (pd.Timestamp(period[key]) for key in ("start", "end"))
            period["usual"] = usual.loc[
                (usual.index >= start) & (usual.index < end), period["setting"]
            ].tolist()
    return record | {"version": RECORD_VERSION, "threats": [], "standing": []}


def without_advice(site: Site, records: list[dict[str, Any]]) -> Site:
    """The site with the grower's usual settings in the hours when advice was followed, so that it is no habit."""
    hourly = site.hourly.copy()
    for record in reversed(records):
        usual = schedules.from_rows(record["usual"])
        hourly.update(usual.where(_followed(record, site)[-1]))
    return replace(site, hourly=hourly)


def _followed(record: dict[str, Any], site: Site) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """By hour and setting: whether it was to change, has then been logged, and was then nearer the advice."""
    plan, usual = (schedules.from_rows(record[name]) for name in ("plan", "usual"))
    logged = site.hourly.reindex(index=plan.index, columns=plan.columns)
    is_changed = (plan - usual).abs() > 0
    return (
        is_changed,
        is_changed & logged.notna(),
        is_changed & ((logged - plan).abs() < (logged - usual).abs()),
    )
