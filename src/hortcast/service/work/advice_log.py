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
from hortcast.targets.days import energy_of

RECORD_VERSION = 1
_MOSTLY, _HARDLY = 0.8, 0.2  # shares of the changed hours
_DECIMALS = 4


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
    is_changed, is_followed = _followed(record, site)
    share = is_followed.sum(axis=None) / is_changed.sum(axis=None) if is_changed.any(axis=None) else None
    if share is None:
        verdict = "not known" if record["steps"] else "nothing to follow"
    else:
        verdict = (
            "followed" if share >= _MOSTLY else "not followed" if share <= _HARDLY else "partly followed"
        )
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
    followed = {"verdict": verdict, "share": share, "hours_checked": is_changed.any(axis=1).sum()}
    return record | jsonable({"followed": followed, "predicted": predicted})


def without_advice(site: Site, records: list[dict[str, Any]]) -> Site:
    """The site with the grower's usual settings in the hours when advice was followed, so that it is no habit."""
    hourly = site.hourly.copy()
    for record in reversed(records):
        usual = schedules.from_rows(record["usual"])
        hourly.update(usual.where(_followed(record, site)[1]))
    return replace(site, hourly=hourly)


def _followed(record: dict[str, Any], site: Site) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By hour and setting: whether it was to change and has been logged, and whether it was then nearer the advice."""
    plan, usual = (schedules.from_rows(record[name]) for name in ("plan", "usual"))
    logged = site.hourly.reindex(index=plan.index, columns=plan.columns)
    is_changed = ((plan - usual).abs() > 0) & logged.notna()
    return is_changed, is_changed & ((logged - plan).abs() < (logged - usual).abs())
