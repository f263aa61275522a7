"""What a grower is told of the risks: which are likely, what a plan makes of them, and what is left to do by hand."""

import numpy as np

from hortcast.crop import air, risk
from hortcast.crop.limits import WATCHED
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Amount, Message
from hortcast.periods import HOUR
from hortcast.steering.advice.result import SCENARIO, Threat
from hortcast.steering.advice.risks import GOAL, Paths, Risks, Watch
from hortcast.steering.climate import POINTS
from hortcast.steering.effects import LEVELS, Effects

_LOWERED, _SHORTENED = 0.05, 1.0  # the chance, and the hours, by which a plan must ease a risk to be said to
_WARMINGS = np.arange(1, 25) / 2  # K
_POSSIBLE = 0.2  # the chance from which a risk that is not likely is named
_RISE_WORTH_NAMING, _MISSED = 5, 0.02  # % points; and the chance by which a grower's own limit must be missed


def threats_under(risks: Risks, planned: Rollout, has_settings: bool) -> tuple[Threat, ...]:
    """Under the first plan of a rollout. A house that ``has_settings`` logs some that advice may move."""
    return tuple(_threat(risks, watch, planned, has_settings) for watch in risks.threats)


def _threat(risks: Risks, watch: Watch, planned: Rollout, has_settings: bool) -> Threat:
    paths, times = risks.paths(planned, watch.day), planned.experience.times[watch.hours]
    margin, excess = watch.severity(paths)
    chance = float((margin[1] > 0).mean()) if (margin[1] != margin[0]).any() else watch.usual
    hours = (excess > 0).sum(axis=-1).mean(axis=-1)
    alike = [
        other.limit.label
        for other in risks.watches
        if (other.day, other.limit.harm) == (watch.day, watch.limit.harm)
        and other.name not in ("", watch.name)
        and other.goal is None
        and watch.usual > risk.LIKELY
        and other.usual > risk.LIKELY
    ]
    statement = Message(
        "advice.threat",
        label=watch.limit.label,
        is_likely=watch.usual > risk.LIKELY,
        is_later=watch.day > 0,
        statement=_as_risk(risks, watch, planned).statement,
        alike=alike,
    )
    outcome = remedy = None
    if watch.usual - chance >= _LOWERED:
        outcome = Message("advice.brought_down", label=watch.limit.label, chance=risk.chance(chance))
    elif hours[0] - hours[1] >= _SHORTENED:
        outcome = Message("advice.shortened", before=round(hours[0]), after=round(hours[1]))
    elif has_settings:
        outcome = Message("advice.only_a_warning" if watch.is_mild else "advice.beyond_settings")
    if chance > risk.LIKELY:
        own = {name: values[1] for name, values in paths.items()}
        likely = times[_likely_hours(margin[1], excess[1])]
        span = len(likely) and Message(
            "advice.period", start=likely[0], end=likely[-1] + HOUR, names_day=True
        )
        is_cold = any((other.day, other.limit.harm) == (watch.day, "cold") for other in risks.threats)
        remedy = _remedy(watch, own, span or None, is_cold)
    if watch.limit.accept is not None and chance > watch.limit.accept + _MISSED:
        outcome = Message.joined(outcome, Message("advice.limit_missed", allowed=watch.limit.accept))
    return Threat(
        watch.name, watch.limit.label, watch.day + 1, watch.usual, chance, statement, outcome, remedy
    )


def _as_risk(risks: Risks, watch: Watch, rollout: Rollout) -> risk.Risk:
    """The forecast's own, where it has one."""
    for known in risks.baseline.risks:
        if (known.name, 0) == (watch.name, watch.day):
            return known
    severity = watch.severity(risk.paths_of(risks.forecast_of(watch.day)))
    likely = rollout.experience.times[watch.hours][_likely_hours(*severity)]
    return risk.Risk(watch.name, watch.limit, watch.usual, likely[0] if len(likely) else None, False, np.nan)


def _likely_hours(margin: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """The first long stretch that is beyond the threshold in most of the paths that break the limit."""
    is_likely = 2 * (excess[margin > 0] > 0).sum(axis=0) > (margin > 0).sum()
    stretch = np.cumsum(~is_likely)
    lengths = np.bincount(stretch, is_likely)
    return is_likely & (stretch == (lengths >= lengths.max() / 3).argmax())


def _remedy(watch: Watch, paths: Paths, hours: Message | None, is_cold: bool) -> Message:
    limit = watch.limit
    values = risk.watched(limit, paths)[:, watch.hours]
    extreme = np.median(values.max(axis=1) if limit.below is None else values.min(axis=1))
    warming = _warming_for(watch, paths) if limit.harm in ("damp", "cold") else None
    return Message(
        f"advice.by_hand_{limit.harm}",
        hours=hours,
        is_cold=is_cold,
        extreme=Amount(float(extreme), WATCHED[limit.variable].unit, decimals=0),
        warming=warming and Amount(warming, "°C", is_change=True),
    )


def _warming_for(watch: Watch, paths: Paths) -> float | None:
    """The K that would bring the chance to the goal, if the air kept its water."""
    for warming in _WARMINGS if "temp_air" in paths else ():
        warmer = dict(paths, temp_air=paths["temp_air"] + warming)
        if "relative_humidity" in paths:
            share = air.saturation_pressure(paths["temp_air"]) / air.saturation_pressure(warmer["temp_air"])
            warmer["relative_humidity"] = paths["relative_humidity"] * share
        if (watch.severity(warmer)[0] > 0).mean() <= GOAL:
            return float(warming)
    return None


def on_other_risks(risks: Risks, rollout: Rollout, effects: Effects) -> list[Message]:
    """Those that are possible but not likely, those that the plan may make likelier, and those not judged."""
    possible: dict[str, Message] = {}
    for watch in risks.watches:
        least = risk.WORTH_NAMING if watch.name == "frost" else _POSSIBLE
        if watch.by_chance and watch.goal is None and least <= watch.usual <= risk.LIKELY:
            statement = _as_risk(risks, watch, rollout).statement
            message = Message(
                "advice.possible", label=watch.limit.label, is_later=watch.day > 0, statement=statement
            )
            possible.setdefault(watch.limit.harm, message)
    notes, plan = list(possible.values()), list(effects.plans).index(SCENARIO)
    for effect in effects.quantities.values():
        if effect.unit == POINTS:
            _, middle, high = np.quantile(effect.samples[plan], LEVELS).round().astype(int).tolist()
            if high >= _RISE_WORTH_NAMING:
                label = effect.label.values["label"]
                notes.append(Message("advice.may_rise", label=label, middle=middle, high=high))
    unjudged = [why.values["label"] for name, why in effects.not_judged.items() if name.startswith("risk_")]
    labels = [title.values["label"] for title in unjudged]
    return [*notes, Message("advice.risks_not_judged", labels=labels)] if labels else notes
