"""Making one live forecast: from the stored readings, calibrated on live errors, and put on record."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from hortcast.crop.risk import Risk, site_limits, with_moist_air
from hortcast.errors import Damaged, NotEnoughData
from hortcast.evaluation.status import Status, by_age, status_of
from hortcast.evaluation.track_record import MEMORY, Errors, pack_bands, stretched
from hortcast.forecast import REPORTED_LEVELS, Forecast, level_names
from hortcast.forecasters.catalogue import fit
from hortcast.forecasters.sensors import risks_and_probes
from hortcast.periods import HOUR
from hortcast.pipeline.run import outlook_for
from hortcast.plan import in_words
from hortcast.quality.sensors import silent_sensors
from hortcast.service.store import schedules
from hortcast.service.store.database import Conflict, Entry, Store, pack_answer
from hortcast.service.work.models import Models
from hortcast.site import Site
from hortcast.storage.files import jsonable
from hortcast.targets import data_ends

ANSWER_VERSION = 1
_DECIMALS = 4
_UNKNOWN = Status("untested", ("No status was recorded with this forecast.",))


@dataclass(frozen=True, eq=False)
class Issued:
    """A forecast as it was put on record.

    Attributes:
        answer: Its JSON.
        probes: The same paths by sensor.
        weeks: The forecasts by the day that have since been asked for, by horizon. They rest on the same data.
    """

    forecast: Forecast
    risks: list[Risk]
    answer: dict[str, Any]
    probes: Forecast | None = None
    weeks: dict[int | None, Forecast] = field(default_factory=dict)


def issue(store: Store, models: Models, entry: Entry, site: Site, target: str, now: pd.Timestamp) -> Issued:
    """Forecast from where the site's data ends. The same forecast as the last is not recorded twice."""
    if site.log.problems:
        raise Conflict(" ".join(site.log.problems))
    if question := site.log.withheld.get(target):
        raise Conflict(question)
    ends = data_ends(site)
    if target not in ends:
        raise NotEnoughData(f"The site has no readings of {target} yet. Post some.")
    outlook, source = outlook_for(site)
    site, is_climate = site.before(min(now, max(ends.values()))), target == "climate"
    model = models.of(entry, site) if is_climate else fit(site, target)
    plan = schedules.plan_of(store, entry, ends.get("climate", now))
    own = model.predict(site, replace(outlook, plan=plan))
    own = of_working_sensors(own, site) if is_climate else own

    origin, had_weather = own.times[0], bool(own.weather)
    source = source if had_weather or not outlook.weather else None
    since = int((origin - MEMORY * len(own.times) * own.step).timestamp())
    errors = Errors.of(
        site, own, store.first_issued(entry, target, since, "origin, had_weather, variables, bands")
    )
    stretch = {variable: round(errors[variable].stretch(had_weather), 3) for variable in own.variables}
    forecast = stretched(own, list(stretch.values()))
    risks, probes = risks_and_probes(site, forecast, outlook) if is_climate else ([], None)
    evidence = {variable: found.evidence(target) for variable, found in errors.items()}
    under_plan = f"This is under the site's plan for {in_words(list(own.plan))}." if own.plan else None
    answer = {
        "status": status_of(site, forecast, evidence).to_dict(),
        "version": ANSWER_VERSION,
        "site": entry.name,
        "target": target,
        "timezone": site.timezone,
        "origin": origin.tz_convert(site.timezone),
        "data_ends": min(origin, ends[target]).tz_convert(site.timezone),
        "model": model.description,
        "had_weather": had_weather,
        "plan": list(own.plan),
        "notes": [*filter(None, [source, under_plan]), *forecast.notes, *site.log.notes],
        "stretch": stretch,
        "score": {variable: found.score() for variable, found in errors.items()},
    }
    if is_climate:
        answer["risks"] = [risk.summary() for risk in risks]
        answer["not_judged"] = list(site_limits(site, forecast)[1])
    answer = jsonable(answer) | table_of(with_moist_air(forecast) if is_climate else forecast)

    last = None
    with suppress(Damaged):
        last = store.latest_answer(entry, target)
    if last and last == answer | {"issued_at": last["issued_at"]}:
        return Issued(forecast, risks, last, probes)
    issued_at = now.isoformat(timespec="seconds")
    row = entry.id, target, int(origin.timestamp()), issued_at, had_weather, json.dumps(own.variables)
    store.rows(
        "INSERT INTO forecasts VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, crc(?7))",
        *row,
        pack_bands(own, forecast),
        pack_answer(answer),
    )
    return Issued(forecast, risks, answer | {"issued_at": issued_at}, probes)


def as_of(answer: dict[str, Any], now: pd.Timestamp, step: pd.Timedelta | None = None) -> dict[str, Any]:
    """The answer with the age of its data, which leads its status and its notes if it is too old."""
    end = pd.Timestamp(answer["data_ends"])
    age = by_age(answer["target"], end, now, step)
    # A record of the first release has none.
    status = Status.from_dict(answer.get("status") or _UNKNOWN.to_dict())
    head = {"status": None, "stale": not age.is_current, "data_age_hours": round((now - end) / HOUR, 2)}
    return head | answer | {"status": (age & status).to_dict(), "notes": [*age.reasons, *answer["notes"]]}


def of_working_sensors(forecast: Forecast, site: Site) -> Forecast:
    """Without the variables whose own sensor is silent, so that no program acts on them."""
    silent = silent_sensors(site.hourly, forecast.times[0])
    if set(forecast.variables) <= set(silent):
        raise NotEnoughData(" ".join(forecast.notes))
    return forecast.without(silent)


def table_of(forecast: Forecast) -> dict[str, Any]:
    """An answer's ``units`` and rows."""
    levels = level_names(REPORTED_LEVELS)
    quantiles = forecast.quantiles(REPORTED_LEVELS).astype(float).round(_DECIMALS).tolist()
    return {
        "units": {name: forecast.unit(name) for name in forecast.variables},
        "forecast": [
            {"time": time.isoformat(), "variable": name} | dict(zip(levels, values, strict=True))
            for time, step in zip(forecast.times.tz_convert(forecast.timezone), quantiles, strict=True)
            for name, values in zip(forecast.variables, step, strict=True)
        ],
    }
