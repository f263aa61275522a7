"""An explanation in a grower's words. It gives only reasons that they could act on or check."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.explanation.forecasts.result import Breakdown, Explanation
from hortcast.glossary import CLIMATE, QUANTITIES, quantity_of, unit
from hortcast.messages import Amount, Message
from hortcast.periods import DAY, HOUR, WEEK
from hortcast.targets import target_named

_NOTABLE = 0.05  # of the width of the 90 % band
_NOTHING = 0.005  # in the variable's unit: what rounds to zero
_A_CHANGE = 0.25  # of an input's usual variation; a grower would not notice less
_LEAST_SHARE = 0.3  # of a difference, for the input that is named as its reason
_RIVAL = 0.75  # the least share of its own largest part that the second method must give that input
_SUBJECTS = {HOUR: "explain.subject_hour", DAY: "explain.subject_day", WEEK: "explain.subject_week"}
_WEATHER_IN_OWN_WORDS = ("temp_out", "wind_speed", "radiation", "relative_humidity_out", "rain")
_PLURALS = ("lamps", "vent_lee", "vent_wind")


@dataclass(frozen=True, eq=False)
class Story:
    """One figure of a forecast: its baseline, each input's part (largest first), and the input that is its reason.

    The index of ``parts`` holds messages, and ``unit`` is the glossary's.
    """

    subject: Message
    unit: str
    baseline: float
    parts: pd.Series
    sentence: Message
    reason: str
    is_spread: bool


def stories(explanation: Explanation) -> list[Story]:
    """For each variable, the largest departure that has a reason; by the hour, tonight's spread too."""
    step, centre, told = target_named(explanation.target).step, explanation.centre, []
    night = np.flatnonzero((explanation.times.hour >= 20) | (explanation.times.hour < 6))[:10]
    for variable in range(len(explanation.variables)):
        if np.abs(centre.prediction[:, variable]).max() < _NOTHING:
            continue
        sizes = np.abs(centre.prediction - centre.baseline)[:, variable]
        candidates = (
            _tell(explanation, centre, [at], variable)
            for at in np.argsort(-sizes, kind="stable")
            if sizes[at] >= sizes.max() / 2
        )
        told.append(next(filter(None, candidates), None))
        if step == HOUR and len(night):
            told.append(_tell(explanation, explanation.spread, list(night), variable))
    # A reason that has been given need not be given again for the range.
    kept: list[Story] = []
    for story in sorted(filter(None, told), key=lambda story: story.is_spread):
        if not (story.is_spread and story.reason in [other.reason for other in kept]):
            kept.append(story)
    return kept


def sentences(explanation: Explanation, beats_baseline: bool | None) -> list[Message]:
    """What to tell a grower, given how the model fared in its backtest (None if it had none)."""
    if beats_baseline is False and explanation.centre.prediction.any():
        return [Message("explain.no_skill")]
    if not (told := stories(explanation)):
        return [Message("explain.no_reason")]
    said = [*(story.sentence for story in told), Message("explain.caveat")]
    return [*said, Message("explain.untested")] if beats_baseline is None else said


def _tell(explanation: Explanation, figure: Breakdown, steps: list[int], variable: int) -> Story | None:
    """None unless a change that can be checked makes a notable part, and both methods agree that it leads."""
    inputs, changes = explanation.inputs, explanation.changes[:, steps].mean(axis=1)
    parts, second = (one[:, steps, variable].mean(axis=1) for one in (figure.attributions, figure.occlusion))
    difference, width = parts.sum(), explanation.spread.prediction[steps, variable].mean()
    toward = np.sign(difference)
    can_check = np.abs(changes) >= np.fmax(_A_CHANGE * explanation.variation, _NOTHING)
    leader = int(np.where(can_check, toward * parts, -np.inf).argmax())
    is_notable = min(toward * parts[leader], abs(difference)) > max(_NOTABLE * width, _NOTHING)
    is_agreed = toward * second[leader] >= _RIVAL * (toward * second)[~np.isnan(changes)].max(initial=0) > 0
    if not (can_check[leader] and is_notable and is_agreed and parts[leader] / difference >= _LEAST_SHARE):
        return None
    name, is_spread = explanation.variables[variable], figure is explanation.spread
    quantity = quantity_of(explanation.target, name)
    subject = Message(
        "explain.subject_range" if is_spread else _SUBJECTS[target_named(explanation.target).step],
        variable=name,
        title=Message("explain.quantity" if quantity == name else "explain.cultivar", name=name),
        time=explanation.times[steps[0]],
    )
    sentence = Message(
        "explain.story",
        subject=subject,
        size=_size(difference, quantity),
        is_spread=is_spread,
        is_more=bool(difference > 0),
        reference=explanation.reference,
        is_mostly=bool(parts[leader] / difference > 0.5),
        reason=_reason(explanation, leader, changes[leader]),
    )
    named = _named(pd.Series(parts, inputs), CLIMATE if name in CLIMATE else (explanation.target,))
    baseline = figure.baseline[steps, variable].mean()
    return Story(subject, unit(quantity), baseline, named, sentence, inputs[leader], is_spread)


def _named(parts: pd.Series, own: tuple[str, ...]) -> pd.Series:
    """Largest first, with those of the variable's ``own`` record as one."""
    is_own = parts.index.isin(own)
    names = [Message("explain.quantity", name=name) for name in parts.index[~is_own]]
    # As objects, or pandas would keep only their English.
    index = pd.Index([*names, Message("explain.own_course")], dtype=object)
    return pd.Series([*parts[~is_own], parts[is_own].sum()], index).sort_values(key=abs, ascending=False)


def _reason(explanation: Explanation, leader: int, change: float) -> Message:
    name, when = explanation.inputs[leader], explanation.when[leader]
    what = Message(
        f"explain.change_of_{name}" if name in _WEATHER_IN_OWN_WORDS else "explain.change",
        name=name,
        is_own_column=name not in QUANTITIES,
        verb=Message("explain.were" if name in _PLURALS else "explain.was", is_past=when is not None),
        size=_size(change, name),
        is_more=bool(change > 0),
    )
    companions = next(group for group in explanation.members if name in group)
    others = [other for other in companions if other != name and other not in explanation.variables]
    return Message("explain.reason", change=what, when=when, others=others)


def _size(difference: float, quantity: str) -> Message:
    return Message(
        "explain.size", amount=Amount(float(f"{abs(difference):.2g}"), unit(quantity), is_change=True)
    )
