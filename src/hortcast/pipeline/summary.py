"""``summary.json``: a bulletin and its review, for programs."""

from dataclasses import asdict
from typing import Any

import numpy as np

from hortcast import __version__
from hortcast.crop.limits import preset_of
from hortcast.evaluation.backtest import Backtest
from hortcast.evaluation.own_backtests import MODEL, beats_baseline
from hortcast.explanation.wording import sentences
from hortcast.forecast import level_names
from hortcast.forecasters.energy.bill import amounts
from hortcast.messages import Message
from hortcast.periods import HOUR
from hortcast.pipeline.bulletin import HOURS, WEEK_AHEAD, Bulletin, Issued, Subject
from hortcast.pipeline.review import Review
from hortcast.quality.records import rejected_share
from hortcast.report.quality import quality_summary
from hortcast.site import Site
from hortcast.steering.effects import LEVELS
from hortcast.storage.results import SENSORS, WEEK
from hortcast.targets.days import energy_of, seasons_of

SUMMARY_VERSION = 1


def summary_of(site: Site, bulletin: Bulletin, review: Review, source: Message | None) -> dict[str, Any]:
    """The status at its top is the climate's."""
    summary = {
        "version": SUMMARY_VERSION,
        "hortcast": __version__,
        "status": bulletin.status().to_dict(),
        "made": bulletin.now.tz_convert(site.timezone).isoformat(timespec="seconds"),
        "name": site.config.name,
        "timezone": site.timezone,
        "weather_source": source,
        "risks": bulletin.climate and _risks(bulletin, review),
        "faults": bulletin.climate and bulletin.climate.faults.to_dict(),
        "not_forecast": {
            subject.target: error.message
            for subject, error in bulletin.failures.items()
            if subject != WEEK_AHEAD
        },
    }
    for subject, issued in bulletin.issued.items():
        backtest = review.backtests.get(subject)
        start = issued.forecast.times[0].tz_convert(site.timezone).isoformat()
        part = {"start": start, "notes": issued.notes, "backtest": backtest and scores_of(backtest)}
        if backtest and subject.target == "harvest":
            part["backtest"]["known_pick_dates"] = issued.outlook.picks is not None
        if subject == WEEK_AHEAD:
            summary[WEEK] = part | {"variables": issued.forecast.variables}
        else:
            summary[subject.target] = _target(bulletin, review, subject) | part

    if bulletin.climate and (probes := bulletin.climate.probes):
        summary[SENSORS] = {"variables": probes.variables, "notes": probes.notes}
    return summary | {"quality": quality_summary(site)}


def scores_of(backtest: Backtest) -> dict[str, Any]:
    """The hourly climate's by lead, its other steps' by variable, and any other target's as means."""
    own = backtest.replays[MODEL]
    head = {"forecasts": len(own.forecasts), "measured_weather": own.measured_weather}
    if backtest.target.name != "climate":
        by_model = backtest.summary(["model"]).set_index("model")
        means = by_model[["crps", "mae", "coverage_90"]].to_dict("index")
        return head | means.pop(MODEL) | {"baselines": means, "beats_baseline": beats_baseline(backtest)}
    if backtest.target.step != HOUR:
        return head | {"scores": backtest.summary().to_dict("records")}
    origins = [made.times[0].tz_convert(made.timezone) for made in own.forecasts]
    return {
        "origins": len(origins),
        "first": origins[0],
        "last": origins[-1],
        "scores": backtest.summary(joint=True).to_dict("records"),
        "scores_by_lead": backtest.summary(["model", "variable", "lead"], joint=True).to_dict("records"),
    }


def _target(bulletin: Bulletin, review: Review, subject: Subject) -> dict[str, Any]:
    issued, target, has_skill = bulletin[subject], subject.target, review.has_skill(subject.target)
    explanation = review.explanations[target]
    part = {
        "status": bulletin.status(subject).to_dict(),
        "model": bulletin.models[target].name,
        "score": {name: asdict(score) for name, score in issued.scores.items()},
        "drivers": {
            "importance": explanation.importance.to_dict(),
            "sentences": sentences(explanation, has_skill),
        },
    }
    if subject != HOURS:
        return part | _totals(issued)
    return part | {
        "description": issued.model,
        "variables": issued.forecast.variables,
        "weather_forecast": bool(issued.forecast.weather),
        "beats_baseline": has_skill,
    }


def _totals(issued: Issued) -> dict[str, Any]:
    site, forecast = issued.site, issued.forecast
    sums = {name: forecast.paths(name).sum(axis=1) for name in forecast.variables}
    if forecast.target == "harvest":
        totals = {name: _range(samples, forecast.unit(name)) for name, samples in sums.items()}
        flags, more = seasons_of(site)[1], {"rejected_share": rejected_share(site.harvests, site.rejects)}
    else:
        totals = {
            each.name: _range(sums[forecast.target] * each.factor, each.unit)
            for each in amounts(site, forecast.target)
        }
        flags, more = energy_of(site, forecast.target)[1], {}
    return more | {
        "days": len(forecast.times) * forecast.step.days,
        "total": totals,
        "flags": [
            {"name": flag.name, "date": f"{flag.date:%Y-%m-%d}", "cause": flag.cause} for flag in flags
        ],
    }


def _range(samples: np.ndarray, unit: str) -> dict[str, Any]:
    return {"unit": unit} | dict(zip(level_names(LEVELS), np.quantile(samples, LEVELS).tolist(), strict=True))


def _risks(bulletin: Bulletin, review: Review) -> dict[str, Any]:
    climate, records = bulletin[HOURS], review.risk_records
    return {
        "status": bulletin.status().to_dict(),
        "preset": preset_of(climate.site.config.crop),
        "start": climate.data_end.isoformat(),
        "hours": len(climate.forecast.times),
        "backtest_measured_weather": False,  # the chances are scored on the blind replay
        "risks": [
            risk.summary() | {"backtest": records[risk.name].summary() if risk.name in records else None}
            for risk in climate.risks
        ],
        "not_judged": list(climate.not_judged),
    }
