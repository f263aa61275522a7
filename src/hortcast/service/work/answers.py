"""A bulletin's forecasts as JSON. ``routes/schemas.py`` describes it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hortcast.crop.risk import with_moist_air
from hortcast.evaluation.status import Status, by_age
from hortcast.evaluation.track_record import Score
from hortcast.forecast import REPORTED_LEVELS, Forecast, level_names
from hortcast.messages import API, Message
from hortcast.periods import DAY, HOUR
from hortcast.pipeline.bulletin import Issued
from hortcast.storage.files import jsonable
from hortcast.targets import target_named

ANSWER_VERSION = 1
_DECIMALS = 4
_MINUTE = HOUR / 60


def answer_of(name: str, issued: Issued) -> dict[str, Any]:
    """A forecast in its target's own steps, as it is put on record: without its age."""
    answer = _about(name, issued, issued.forecast, [*issued.notes, *issued.site.log.notes])
    answer["stretch"] = issued.stretch
    answer["score"] = {name: score_of(issued.scores.get(name)) for name in issued.forecast.variables}
    if issued.forecast.target == "climate":
        answer |= {"risks": [risk.summary() for risk in issued.risks], "not_judged": list(issued.not_judged)}
    return jsonable(answer) | _table(issued.forecast)


def view_of(name: str, issued: Issued, by_sensor: bool = False) -> dict[str, Any]:
    """The climate in other steps, or by sensor."""
    forecast = issued.by_sensor if by_sensor else issued.forecast
    notes = [*forecast.notes, Message("status.of_the_hours")] if by_sensor else list(issued.notes)
    return (
        jsonable(_about(name, issued, forecast, notes))
        | {"step_minutes": forecast.step // _MINUTE}
        | _table(forecast)
    )


def as_of(answer: dict[str, Any], now: pd.Timestamp, inputs: Status) -> dict[str, Any]:
    """An answer with the status of its ``inputs``, and its data's age, which leads its notes if it is too old."""
    end, minutes = pd.Timestamp(answer["data_ends"]), answer.get("step_minutes")
    age = by_age(target_named(answer["target"], minutes and minutes * _MINUTE), end, now)
    unknown = Status("untested", (Message("status.none_recorded"),))  # the first release recorded none
    status = age & (Status.from_dict(answer["status"]) if "status" in answer else unknown) & inputs
    head = {"status": None, "stale": not age.is_current, "data_age_hours": round((now - end) / HOUR, 2)}
    return head | answer | {"status": status.to_dict(), "notes": [*age.reasons, *answer["notes"]]}


def _about(name: str, issued: Issued, forecast: Forecast, notes: Sequence[str]) -> dict[str, Any]:
    return {
        "status": issued.fresh_status.to_dict(),
        "version": ANSWER_VERSION,
        "site": name,
        "target": forecast.target,
        "timezone": forecast.timezone,
        "origin": forecast.times[0].tz_convert(forecast.timezone),
        "data_ends": issued.data_end,
        "model": issued.model,
        "had_weather": bool(forecast.weather),
        "plan": forecast.plan,
        "notes": list(map(API.words, notes)),
    }


def score_of(score: Score | None) -> dict[str, Any] | None:
    """One variable's track record."""
    if score is None:
        return None
    figures = {key: getattr(score, key) for key in ("steps", "mae", "mae_naive", "forecasts", "replayed")}
    return figures | {"coverage_90": score.coverage, "measured_weather": score.knew_weather}


def _table(forecast: Forecast) -> dict[str, Any]:
    forecast = with_moist_air(forecast) if forecast.step < DAY else forecast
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
