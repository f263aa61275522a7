"""Explaining the climate: the latest hours and the weather ahead, against the same hours on earlier days."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hortcast.explanation.forecasts.result import Breakdown, Explanation, ranking, shares_of
from hortcast.explanation.forecasts.shapley import Shares, divide
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.climate.windows import Windows
from hortcast.glossary import CLIMATE, WEATHER
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, HOUR_QUARTERS
from hortcast.site import Site
from hortcast.targets.climate import climate_end, values

# Only the last day is exchanged. The days before it teach a model how the house responds, and
# shuffling those would explain a different house.
_EXCHANGED = DAY_HOURS
_REFERENCES, _BUDGET = 4, 180


@dataclass(frozen=True, eq=False)
class _Case:
    """A forecast's window as a table (hour, name): the last day, then the hours ahead."""

    model: ClimateForecaster
    window: Windows
    names: list[str]
    variables: list[str]
    real: np.ndarray
    references: np.ndarray

    @classmethod
    def of(cls, model: ClimateForecaster, site: Site, outlook: Outlook, hours: int) -> Self:
        window, end = model.window(site, outlook, hours), climate_end(site)
        ahead = pd.DataFrame(window.ahead[0], columns=WEATHER).reindex(columns=model.inputs)
        real = np.r_[window.history[0, -_EXCHANGED:], ahead.to_numpy(np.float32)]
        # Whole days back, and far enough that the hours ahead of each have been measured.
        shifts = DAY_HOURS * (-(-hours // DAY_HOURS) + np.arange(_REFERENCES))
        shifts = shifts[(shifts + _EXCHANGED <= end) | (shifts == shifts[0])]
        earlier = np.array(
            [values(site, model.inputs, end - back - _EXCHANGED, end - back + hours) for back in shifts]
        )
        references = np.where(np.isnan(earlier) | np.isnan(real), real, earlier)
        return cls(model, window, model.inputs, window.live(model.variables), real, references)

    def divide(self, cells: np.ndarray, seed: int) -> Shares:
        """Shapley values of parts of the table; ``cells`` is (part, hour, name)."""
        columns = [CLIMATE.index(name) for name in self.variables]
        forecast = [name for name in WEATHER if name in self.names]

        def play(reference: int, real: np.ndarray) -> np.ndarray:
            tables = np.where(np.tensordot(~real, cells, 1), self.references[reference], self.real)
            history, ahead = (
                part.repeat(len(real), axis=0) for part in (self.window.history, self.window.ahead)
            )
            history[:, -_EXCHANGED:] = tables[:, :_EXCHANGED]
            for name in forecast:
                ahead[..., WEATHER.index(name)] = tables[:, _EXCHANGED:, self.names.index(name)]
            if (quarters := self.window.quarters) is not None:  # which move with their hours
                quarters = quarters.repeat(len(real), axis=0)
                moves = np.nan_to_num((tables - self.real)[:, :_EXCHANGED]).repeat(HOUR_QUARTERS, axis=1)
                quarters[:, -moves.shape[1] :, : moves.shape[2]] += moves
            starts = self.window.starts.repeat(len(real))
            batch = replace(self.window, starts=starts, history=history, ahead=ahead, quarters=quarters)
            low, middle, high = np.moveaxis(self.model.distribution(batch).at([0.05, 0.5, 0.95]), -1, 0)
            return np.stack([middle, high - low], axis=1)[..., columns].astype(float)

        return divide(play, len(cells), len(self.references), _BUDGET, seed)


def explain_hours(
    model: ClimateForecaster, site: Site, outlook: Outlook, hours: int, seed: int
) -> Explanation:
    """Divide the step from a usual forecast for these hours to the present one."""
    case = _Case.of(model, site, outlook, hours)
    read = np.flatnonzero(~np.isnan(case.real).all(axis=0))
    inputs = [case.names[column] for column in read]
    shares = case.divide(np.eye(len(case.names), dtype=bool)[read, None].repeat(len(case.real), axis=1), seed)
    centre, spread = (
        Breakdown(
            shares.prediction[figure],
            shares.baselines[:, figure].mean(axis=0),
            shares.shapley[:, :, figure].mean(axis=0),
            shares.occlusion[:, :, figure].mean(axis=0),
        )
        for figure in (0, 1)
    )
    history = site.hourly[inputs].iloc[: climate_end(site)].tail(model.context_hours)
    moved = pd.DataFrame((case.real - case.references.mean(axis=0))[:, read], columns=inputs)
    ahead, last_day = moved[_EXCHANGED:], moved[:_EXCHANGED].mean()
    is_ahead = ahead.notna().any()
    # Weather is told by the step, and the rest by its last day. A variable's own last day is no reason.
    changes = ahead.fillna(last_day[~is_ahead]).assign(**dict.fromkeys(set(CLIMATE) & set(inputs), np.nan))
    return Explanation(
        target="climate",
        times=case.window.times.tz_convert(site.timezone),
        variables=case.variables,
        inputs=inputs,
        centre=centre,
        spread=spread,
        reference=Message("explain.reference_last_days"),
        changes=changes.to_numpy().T,
        when=[None if given else Message("explain.over_the_last_day") for given in is_ahead],
        **ranking(shares.shapley[:, :, 0], inputs, history, site.hourly.columns),
    )


def hours_of_delay(model: ClimateForecaster, site: Site, name: str, outlook: Outlook) -> pd.Series:
    """An input's importance for the first hour forecast, by how many hours before it the input was measured."""
    case = _Case.of(model, site, outlook, DAY_HOURS)
    delays = np.arange(_EXCHANGED + 1 if name in case.names else 0)
    rows = np.arange(len(case.real)) == _EXCHANGED - delays[:, None]
    shares = case.divide(rows[..., None] & (np.array(case.names) == name), seed=0)
    return shares_of(shares.shapley[:, :, 0, :1], delays.tolist())
