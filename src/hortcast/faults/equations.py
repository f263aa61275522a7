"""What each hour should have been: regressions of one house's readings on each other, its weather and its settings.

Each is Bayesian and robust (Student's t, by reweighting), and is fitted on differences so that errors which last do
not bend it (Cochrane and Orcutt, 1949). Since each reading is explained by the others, they hold the covariance.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hortcast.faults.signals import Signals, earlier
from hortcast.periods import DAY_HOURS

_PERSISTENCE = 0.6  # of an error into the next hour, as the fit takes it
_TAILS = 4  # degrees of freedom
_REWEIGHTINGS = 2
_LEAST_HOURS = 60
_HALF_LIFE, _HABIT_HALF_LIFE = 12 * DAY_HOURS, 3 * DAY_HOURS  # of an hour's weight, since the crop grows
_SPELL = 4  # hours
_EXTREME = 0.02  # share of the past hours
_CLOCK = "sine_1 cosine_1 sine_2 cosine_2 sine_3 cosine_3"
# What makes an hour harder to tell.
_UNREST = "one daylight ajar sun~ lamps~ screen~ heating_line~ dosing~ dosing lamps"
_UNREST_WITHOUT_SUN = "sine_1 cosine_1"


@dataclass(frozen=True)
class Equation:
    """A signal as a sum of terms, each a product of signals. A term of what a house does not log is left out.

    A name that ends in ' is of the hour before, and one that ends in ~ is the size of its change since then.

    Attributes:
        needs: Signals without which it would say nothing.
        noise: The least error that is believed of it.
        freedom: The standard deviation of each coefficient before any reading is seen.
        prior: Coefficients that physics gives. The others start at zero.
    """

    response: str
    terms: str
    noise: float
    freedom: float = 0.5
    needs: tuple[str, ...] = ()
    prior: tuple[tuple[str, float], ...] = ()


_LOSSES = "{0} {0}*screen {0}*blackout {0}*screen*blackout {0}*wind "
_LOSSES += "{0}*vent {0}*ajar {0}*vent*wind {0}*ajar*sealed {0}*rain"
_GAINS = "sun sun' sun*screen daylight lamps lamps'"
_DRYING = "outside outside_vapour dry_outside*vent dry_outside*ajar dry_outside*ajar*wind dry_outside*ajar*sealed ajar"
EQUATIONS = {
    # The heat that it takes to hold this temperature. A single cover loses about 6 W/m²/K, and a screen saves a third.
    "heat_balance": Equation(
        "heat",
        f"one air {_LOSSES.format('lead')} {_GAINS} warming warming' stored heat' "
        "outside_vapour vapour_lead*ajar",
        noise=0.02,
        freedom=0.2,
        prior=(
            ("lead", 0.6),
            ("lead*screen", -0.2),
            ("lead*blackout", -0.15),
            ("lead*vent", 0.3),
            ("lamps", -0.4),
            ("sun", -0.5),
            ("warming", 0.1),
        ),
    ),
    "warming": Equation(
        "warming",
        f"one air' {_LOSSES.format('earlier_lead')} {_GAINS} heat heat' stored' warming' {_CLOCK}",
        noise=0.04,
    ),
    "temperature": Equation(
        "air",
        f"one heating_line heating_line' vent_line outside outside*sun sun*sun {_GAINS} screen blackout wind "
        f"minimum_vent minimum_heat {_CLOCK}",
        noise=0.02,
    ),
    "heating": Equation(
        "heat",
        f"one outside demand demand' demand*screen demand*blackout demand*wind demand*ajar demand*daylight "
        f"minimum_heat screen blackout ajar {_GAINS} {_CLOCK}",
        noise=0.02,
        freedom=0.2,
    ),
    "venting": Equation(
        "ajar",
        "one too_warm over_vent_line over_vent_line*outside minimum_vent too_damp air outside wind rain "
        f"sun daylight lamps sealed heat {_CLOCK}",
        noise=0.03,
    ),
    "vapour": Equation(
        "vapour",
        f"one saturation saturation' {_DRYING} screen blackout sealed sealed' sealed*lead heat {_GAINS} wind {_CLOCK}",
        noise=0.02,
    ),
    "humidity": Equation(
        "dryness",
        f"one air air' warming' {_DRYING} vent ajar' screen sealed heat heat' {_GAINS} co2 {_CLOCK}",
        noise=0.03,
    ),
    "co2": Equation(
        "co2",
        "one dosing dosing' dosing*ajar dosing*vent dosing*sun ajar ajar' vent ajar*wind wind sealed screen "
        f"sun daylight lamps lamps' lamps*dosing {_CLOCK}",
        noise=0.03,
    ),
    # CO₂ traces the air that leaves the house.
    "co2_balance": Equation(
        "co2",
        "one co2' co2'*ajar co2'*vent co2'*ajar*wind co2'*wind co2'*sealed co2'*ajar*sealed co2_asked co2_asked*ajar "
        f"dosing dosing' dosing*ajar ajar sun daylight lamps {_CLOCK}",
        noise=0.03,
        prior=(("co2'", 0.7),),
    ),
    "dosing": Equation(
        "co2_lack",
        "one dosing dosing~ dosing*dosing dosing*ajar dosing*vent dosing*ajar*wind dosing*ajar*sealed dosing*sun "
        "dosing*lamps dosing*vent*dosing",
        noise=0.06,
    ),
    "light": Equation(
        "light", "one lamps sun sun*screen sun*blackout daylight", noise=0.02, freedom=2, needs=("lamps",)
    ),
}


class Factors(dict[str, np.ndarray]):
    """Signals, and any term of them by its name. Each is worked out once, for all equations."""

    def __missing__(self, term: str) -> np.ndarray:
        if "*" in term:
            first, _, last = term.rpartition("*")
            value = self[first] * self[last]
        elif term.endswith("'"):
            value = earlier(self[term[:-1]])
        elif term.endswith("~"):
            value = np.abs(self[term[:-1]] - self[f"{term[:-1]}'"])
        else:
            raise KeyError(term)
        self[term] = value
        return value

    def among(self, terms: str) -> list[str]:
        """Those that this house's log allows."""
        return [term for term in terms.split() if all(name.rstrip("'~") in self for name in term.split("*"))]

    def table(self, terms: list[str]) -> np.ndarray:
        """Array (..., term, hour)."""
        return np.stack([self[term] for term in terms], axis=-2)


class Errors(NamedTuple):
    """Arrays (..., hour) of how a response differed from its equation.

    Attributes:
        level, level_spread: The error, and its usual size in such an hour.
        news, news_spread: The same for the part that the hour before did not foretell.
    """

    level: np.ndarray
    level_spread: np.ndarray
    news: np.ndarray
    news_spread: np.ndarray


@dataclass(frozen=True, eq=False)
class Fitted:
    """An equation as one house has followed it.

    Attributes:
        habit: Its recent error at each hour of the day.
        extremes: The low and the high of its errors over some hours, in spreads.
    """

    equation: Equation
    terms: list[str]
    coefficients: np.ndarray
    covariance: np.ndarray
    persistence: float
    unrest: list[str]
    spreads: np.ndarray  # (level and news, unrest), for the logarithm
    habit: np.ndarray
    extremes: np.ndarray

    @classmethod
    def to(cls, equation: Equation, factors: Factors) -> Self | None:
        """None if the house does not log enough for it."""
        if not {equation.response, *equation.needs} <= factors.keys():
            return None
        terms = factors.among(equation.terms)
        unrest = factors.among(_UNREST if "sun" in factors else f"{_UNREST} {_UNREST_WITHOUT_SUN}")
        table, causes = factors.table([*terms, equation.response]), factors.table(unrest)[:, 1:]
        now, before = table[:, 1:], table[:, :-1]
        differenced = now - _PERSISTENCE * before
        whole = ~np.isnan(differenced.sum(axis=0) + causes.sum(axis=0))
        if whole.sum() < _LEAST_HOURS:
            return None
        inputs, response = differenced[:-1, whole], differenced[-1, whole]
        prior = np.array([dict(equation.prior).get(term, 0.0) for term in terms])
        stiffness = np.where(np.array(terms) == "one", 1e-2, equation.freedom**-2)
        age = np.arange(len(whole))[::-1][whole]
        coefficients, covariance, weights = _robust_regression(
            inputs, response, 0.5 ** (age / _HALF_LIFE), prior, stiffness, equation.noise
        )
        as_error = np.append(-coefficients, 1)
        level, level_before = (as_error @ now)[whole], (as_error @ before)[whole]
        trusted = weights * level_before
        persistence = float(np.clip(trusted @ level / (trusted @ level_before + 1e-9), 0, 0.95))
        sizes = np.log(np.abs([level, level - persistence * level_before]) + equation.noise / 2)
        causes = causes[:, whole]
        shrinking = np.diag(np.where(np.array(unrest) == "one", 0, 3.0))
        spreads = np.linalg.solve(causes @ causes.T + shrinking, causes @ sizes.T).T
        hour, recency = factors["hour"][1:][whole].astype(int), 0.5 ** (age / _HABIT_HALF_LIFE)
        habit = np.bincount(hour, recency * level, DAY_HOURS) / (np.bincount(hour, recency, DAY_HOURS) + 0.5)
        spells = np.convolve(level / _spread(spreads[0] @ causes), np.ones(_SPELL) / _SPELL, "valid")
        return cls(
            equation,
            terms,
            coefficients,
            covariance,
            persistence,
            unrest,
            spreads,
            habit,
            extremes_of(spells),
        )

    def errors(self, factors: Factors) -> Errors:
        """For any hours. The spreads are wider in circumstances that the house has not shown."""
        inputs = factors.table(self.terms)
        level = factors[self.equation.response] - self.coefficients @ inputs
        usual = _spread(self.spreads @ factors.table(self.unrest))
        moved = inputs - self.persistence * earlier(inputs)
        level_spread, news_spread = (
            np.sqrt(usual[..., row, :] ** 2 + ((self.covariance @ each) * each).sum(axis=-2))
            for row, each in enumerate((inputs, moved))
        )
        return Errors(level, level_spread, level - self.persistence * earlier(level), news_spread)

    def level(self, factors: Factors) -> np.ndarray:
        """The error alone."""
        return factors[self.equation.response] - self.coefficients @ factors.table(self.terms)


def extremes_of(values: np.ndarray) -> np.ndarray:
    """A low and a high that few of them pass."""
    known = np.sort(values[~np.isnan(values)])
    margin = int(_EXTREME * len(known))
    return known[[margin, -1 - margin]] if len(known) else np.full(2, np.nan)


def _spread(mean_logarithm: np.ndarray) -> np.ndarray:
    return 1.6 * np.exp(
        np.minimum(mean_logarithm, 2)
    )  # the geometric mean of a normal error's size is about 0.6 σ


def _robust_regression(
    inputs: np.ndarray,
    response: np.ndarray,
    recency: np.ndarray,
    prior: np.ndarray,
    stiffness: np.ndarray,
    noise: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The coefficients, their covariance, and the weight that each hour had."""
    weights, variance = np.ones(len(response)), max(response.var() / 4, noise**2)
    for _ in range(1 + _REWEIGHTINGS):
        weighted = inputs * (recency * weights / variance)
        covariance = np.linalg.inv(weighted @ inputs.T + np.diag(stiffness))
        coefficients = covariance @ (weighted @ response + stiffness * prior)
        squares = (response - coefficients @ inputs) ** 2
        variance = max(2.2 * np.partition(squares, len(squares) // 2)[len(squares) // 2], noise**2)
        weights = (_TAILS + 1) / (_TAILS + squares / variance)
    return coefficients, covariance, weights


def fit_all(signals: Signals, names: Iterable[str]) -> dict[str, Fitted]:
    """Those of some equations that these hours allow."""
    factors = Factors(signals)
    return {name: fitted for name in names if (fitted := Fitted.to(EQUATIONS[name], factors))}
