"""An explanation in a grower's words. It gives only reasons that they could act on or check."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.explanation.forecasts.result import Breakdown, Explanation
from hortcast.glossary import CLIMATE, QUANTITIES, label, quantity_of, unit
from hortcast.periods import DAY, HOUR, WEEK
from hortcast.targets import target_named

CAVEAT = "These are the model's associations, not proven causes."
NO_SKILL = (
    "On this site's past, the model has not beaten a simple rule, so its reasons are not worth telling."
)
UNTESTED = "The records are too short to test the model, so take these reasons lightly."
NO_REASON = "No change in the weather or the settings stands out as a reason for this forecast."
OWN_COURSE = "Its own recent course"
_NOTABLE = 0.05  # of the width of the 90 % band
_NOTHING = 0.005  # in the variable's unit: what rounds to zero
_A_CHANGE = 0.25  # of an input's usual variation; a grower would not notice less
_LEAST_SHARE = 0.3  # of a difference, for the input that is named as its reason
_RIVAL = 0.75  # the least share of its own largest part that the second method must give that input
_WHEN = {HOUR: "on {0:%A} at {0:%H:%M}", DAY: "on {0:%A}", WEEK: "in the week from {0.day} {0:%B}"}
_CHANGES = {
    "temp_out": ("it {verb} {size} °C colder outside", "it {verb} {size} °C warmer outside"),
    "wind_speed": ("the wind {verb} {size} m/s weaker", "the wind {verb} {size} m/s stronger"),
    "radiation": ("there {verb} {size} W/m² less sun", "there {verb} {size} W/m² more sun"),
    "relative_humidity_out": (
        "the air outside {verb} {size} points drier",
        "the air outside {verb} {size} points more humid",
    ),
    "rain": ("there {verb} less rain", "there {verb} more rain"),
}
_ANY_CHANGE = ("{name} {verb} {size}{unit} lower", "{name} {verb} {size}{unit} higher")


@dataclass(frozen=True, eq=False)
class Story:
    """One figure of a forecast: its baseline, each input's part (largest first), and the input that is its reason."""

    subject: str
    unit: str
    baseline: float
    parts: pd.Series
    sentence: str
    reason: str
    is_spread: bool


def stories(explanation: Explanation) -> list[Story]:
    """For each variable, the largest departure that has a reason; by the hour, tonight's spread too."""
    step, centre, told = target_named(explanation.target).step, explanation.centre, []
    night = np.flatnonzero((explanation.times.hour >= 20) | (explanation.times.hour < 6))[:10]
    for variable, name in enumerate(explanation.variables):
        if np.abs(centre.prediction[:, variable]).max() < _NOTHING:
            continue
        title = label(name) if quantity_of(explanation.target, name) == name else f"The harvest of {name}"
        sizes = np.abs(centre.prediction - centre.baseline)[:, variable]
        candidates = (
            _tell(explanation, centre, [at], variable, f"{title} {_WHEN[step].format(explanation.times[at])}")
            for at in np.argsort(-sizes, kind="stable")
            if sizes[at] >= sizes.max() / 2
        )
        told.append(next(filter(None, candidates), None))
        if step == HOUR and len(night):
            subject = f"Tonight's range of {_lower(name)}"
            told.append(_tell(explanation, explanation.spread, list(night), variable, subject))
    # A reason that has been given need not be given again for the range.
    kept: list[Story] = []
    for story in sorted(filter(None, told), key=lambda story: story.is_spread):
        if not (story.is_spread and story.reason in [other.reason for other in kept]):
            kept.append(story)
    return kept


def sentences(explanation: Explanation, beats_baseline: bool | None) -> list[str]:
    """What to tell a grower, given how the model fared in its backtest (None if it had none)."""
    if beats_baseline is False and explanation.centre.prediction.any():
        return [NO_SKILL]
    if not (told := stories(explanation)):
        return [NO_REASON]
    return [*(story.sentence for story in told), CAVEAT, *[UNTESTED] * (beats_baseline is None)]


def _tell(
    explanation: Explanation, figure: Breakdown, steps: list[int], variable: int, subject: str
) -> Story | None:
    """None unless a change that can be checked makes a notable part, and both methods agree that it leads."""
    inputs, changes = explanation.inputs, explanation.changes[:, steps].mean(axis=1)
    parts, second = (one[:, steps, variable].mean(axis=1) for one in (figure.attributions, figure.occlusion))
    difference, width = parts.sum(), explanation.spread.prediction[steps, variable].mean()
    toward, can_check = (
        np.sign(difference),
        np.abs(changes) >= np.fmax(_A_CHANGE * explanation.variation, _NOTHING),
    )
    leader = int(np.where(can_check, toward * parts, -np.inf).argmax())
    is_notable = min(toward * parts[leader], abs(difference)) > max(_NOTABLE * width, _NOTHING)
    is_agreed = toward * second[leader] >= _RIVAL * (toward * second)[~np.isnan(changes)].max(initial=0) > 0
    if not (can_check[leader] and is_notable and is_agreed and parts[leader] / difference >= _LEAST_SHARE):
        return None
    measure = unit(quantity_of(explanation.target, explanation.variables[variable]))
    sides = ("below", "above") if figure is explanation.centre else ("narrower than", "wider than")
    share = "mostly" if parts[leader] / difference > 0.5 else "partly"
    fact = f"{subject} is {_number(difference)} {_of_difference(measure)} {sides[int(difference > 0)]}"
    sentence = (
        f"{fact} {explanation.reference}, {share} because {_reason(explanation, leader, changes[leader])}."
    )
    own = CLIMATE if explanation.variables[variable] in CLIMATE else (explanation.target,)
    by_name = pd.Series(parts, [OWN_COURSE if name in own else label(name) for name in inputs])
    ordered = by_name.groupby(level=0).sum().sort_values(key=abs, ascending=False)
    return Story(
        subject,
        measure,
        figure.baseline[steps, variable].mean(),
        ordered,
        sentence,
        inputs[leader],
        figure is explanation.spread,
    )


def _reason(explanation: Explanation, leader: int, change: float) -> str:
    name, when = explanation.inputs[leader], explanation.when[leader]
    phrase = _CHANGES.get(name, _ANY_CHANGE)[int(change > 0)].format(
        name=f"the {_lower(name)}" if name in QUANTITIES else name,
        verb=("were" if when else "are")
        if label(name).endswith(("Lamps", "vents"))
        else "was"
        if when
        else "is",
        size=_number(change),
        unit=f" {_of_difference(unit(name))}".rstrip(),
    )
    companions = next(group for group in explanation.members if name in group)
    others = [_lower(other) for other in companions if other != name and other not in explanation.variables]
    return f"{phrase} {when}".strip() + f" ({', '.join(others)} moved with it)" * bool(others)


def _lower(name: str) -> str:
    """An input for the middle of a sentence. Abbreviations and the user's own column names keep their capitals."""
    text = label(name)
    return text[0].lower() + text[1:] if name in QUANTITIES and text[1].islower() else text


def _of_difference(measure: str) -> str:
    return "points" if measure == "%" else measure


def _number(value: float) -> str:
    return np.format_float_positional(abs(value), 2, fractional=False, trim="-")
