"""An explanation in a grower's words, or the reason why none can be given."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.explanation.result import Breakdown, Explanation
from hortcast.glossary import QUANTITIES, label, unit

CAVEAT = "These are the model's associations, not proven causes."
NO_SKILL = (
    "On this site's past, the model has not beaten a simple rule, so its reasons are not worth telling."
)
UNTESTED = "The records are too short to test the model, so take these reasons lightly."
_NOTABLE = 0.05  # of the width of the 90 % band
_RIVAL = 0.75  # the least share of its own largest part that the second method must give the leader
_CHANGES = {
    "temp_out": ("it is {} °C colder outside", "it is {} °C warmer outside"),
    "wind_speed": ("the wind is {} m/s weaker", "the wind is {} m/s stronger"),
    "radiation": ("there is {} W/m² less sun", "there is {} W/m² more sun"),
    "relative_humidity_out": (
        "the air outside is {} points drier",
        "the air outside is {} points more humid",
    ),
    "rain": ("it rains less", "it rains more"),
}


@dataclass(frozen=True, eq=False)
class Story:
    """One figure of a forecast: where it starts from, and each group of inputs' part, largest first.

    Attributes:
        sound: Whether there is a difference worth telling, and both methods agree on its main reason.
    """

    subject: str
    unit: str
    baseline: float
    parts: pd.Series
    sentence: str
    sound: bool


def stories(explanation: Explanation) -> list[Story]:
    """For each variable, the step that differs most from the reference; for climate, tonight's spread too."""
    told = [_centre(explanation, variable) for variable in range(len(explanation.variables))]
    night = np.flatnonzero((explanation.times.hour >= 20) | (explanation.times.hour < 6))[:10]
    if explanation.target == "climate" and len(night):
        told += [_spread(explanation, variable, night) for variable in range(len(explanation.variables))]
    return told


def sentences(explanation: Explanation, beats_baseline: bool | None) -> list[str]:
    """What to tell a grower, given how the model fared in its backtest (None if it had none)."""
    if beats_baseline is False:
        return [NO_SKILL]
    caveats = [CAVEAT] if beats_baseline else [CAVEAT, UNTESTED]
    return [*(story.sentence for story in stories(explanation)), *caveats]


def _centre(explanation: Explanation, variable: int) -> Story:
    centre, name = explanation.centre, _name(explanation, variable)
    step = int(np.abs(centre.prediction - centre.baseline)[:, variable].argmax())
    time = explanation.times[step]
    when = {"climate": f"on {time:%A} at {time:%H:%M}", "harvest": f"in the week from {time.day} {time:%B}"}
    subject = f"{name} {when.get(explanation.target, f'on {time:%A}')}"
    return _tell(explanation, centre, np.array([step]), variable, subject, ("below", "above"))


def _spread(explanation: Explanation, variable: int, night: np.ndarray) -> Story:
    subject = f"Tonight's range of {_lower(_name(explanation, variable))}"
    return _tell(explanation, explanation.spread, night, variable, subject, ("narrower than", "wider than"))


def _tell(
    explanation: Explanation,
    figure: Breakdown,
    steps: np.ndarray,
    variable: int,
    subject: str,
    sides: tuple[str, str],
) -> Story:
    measure = unit(explanation.variables[variable] if explanation.target == "climate" else explanation.target)
    groups = explanation.members
    member = np.array([[name in group for name in explanation.inputs] for group in groups], float)
    parts, second = (
        member @ one[:, steps, variable].mean(axis=1) for one in (figure.attributions, figure.occlusion)
    )
    difference, width = parts.sum(), explanation.spread.prediction[steps, variable].mean()
    toward = np.sign(difference)
    leader, rival = int((toward * parts).argmax()), int((toward * second).argmax())
    notable = abs(difference) > max(_NOTABLE * width, 0.005)
    agreed = toward * second[leader] >= _RIVAL * toward * second[rival] > 0
    names = [_group(explanation, group) for group in groups]

    fact = (
        f"{subject} is {_number(difference)} {measure} {sides[int(difference > 0)]} {explanation.reference}"
    )
    if not notable:
        sentence = f"{subject} is close to {explanation.reference}."
    elif not agreed:
        sentence = f"{fact}. Two ways of explaining it disagree, so no reason is given."
    else:
        share = "mostly" if parts[leader] / difference > 0.5 else "partly"
        sentence = (
            f"{fact}, {share} because {_reason(explanation, figure, groups[leader], steps, names[leader])}."
        )
    ordered = pd.Series(parts, names).sort_values(key=abs, ascending=False)
    return Story(
        subject, measure, figure.baseline[steps, variable].mean(), ordered, sentence, bool(notable and agreed)
    )


def _reason(
    explanation: Explanation, figure: Breakdown, group: list[str], steps: np.ndarray, name: str
) -> str:
    if len(group) > 1:
        return f"of {_lower(name)}, which move together"
    change = explanation.changes[explanation.inputs.index(group[0]), steps].mean()
    if group[0] not in _CHANGES or not abs(change) > 0 or figure is explanation.spread:
        return f"of {_lower(name)}"
    phrase = _CHANGES[group[0]][int(change > 0)].format(_number(change))
    return f"{phrase} while the fruit grows" if explanation.target == "harvest" else phrase


def _group(explanation: Explanation, group: list[str]) -> str:
    def one(name: str) -> str:
        if name == explanation.target:
            return "The crop's recent level" if name == "harvest" else "The recent level of use"
        if (explanation.target, name) == ("harvest", "electricity"):
            return "Lamp light"
        is_forecast = explanation.target == "climate" and name in explanation.variables
        return f"The last day's {_lower(label(name))}" if is_forecast else label(name)

    first, *others = map(one, group)
    if len(others) > 1:
        return f"{first} and {len(others)} related inputs"
    return " and ".join([first, *map(_lower, others)])


def _name(explanation: Explanation, variable: int) -> str:
    name = explanation.variables[variable]
    return label(name) if explanation.target != "harvest" or name == "harvest" else f"The harvest of {name}"


def _lower(text: str) -> str:
    """For the middle of a sentence. Abbreviations and the user's own column names keep their capitals."""
    ours = ("The ", "Lamp light", *(quantity.label for quantity in QUANTITIES.values()))
    return text[0].lower() + text[1:] if text.startswith(ours) and text[1].islower() else text


def _number(value: float) -> str:
    return np.format_float_positional(abs(value), 2, fractional=False, trim="-")
