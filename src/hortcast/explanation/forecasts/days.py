"""Explaining energy and harvest: the days ahead, against the days that were measured before."""

import numpy as np
import pandas as pd

from hortcast.explanation.forecasts.result import Breakdown, Explanation, ranking, shares_of
from hortcast.explanation.forecasts.shapley import Shares, divide
from hortcast.forecasters.daily import Response
from hortcast.messages import Message
from hortcast.periods import DAY, WEEK
from hortcast.site import Site

_BUDGET, _STRETCHES = 160, 4
# By the step: the days that a forecast is set against, and what they are called.
_REFERENCES = {DAY: (7, "explain.reference_last_week"), WEEK: (21, "explain.reference_three_weeks")}


def explain_days(response: Response, site: Site, seed: int) -> Explanation:
    """Divide the step from what was lately recorded to what is forecast.

    The inputs take the part that their change accounts for. The rest is what the model reads from the
    target's own record: that the level has since moved, or that the last days were out of line.
    """
    forecast, days = response.forecast, len(response.ahead)
    span, reference = _REFERENCES[forecast.step]
    recorded_days = response.recorded.dropna(how="all").index
    lately = recorded_days[recorded_days.isin(response.past.index[-span:])]
    is_comparable = len(lately) > span / 2
    lately = lately if is_comparable else recorded_days[-span:]
    usual = np.tile(response.past.loc[lately].to_numpy().mean(axis=0), (days, 1))
    shares = _divide(response, [usual], seed)
    recorded = response.by_step(np.tile(response.recorded.ffill().loc[lately].mean(), (days, 1)))

    names = [name for name, _ in response.ahead.columns]
    inputs = [*dict.fromkeys(names), forecast.target]
    by_name = np.array([[name == column for column in names] for name in inputs], float)
    own = np.eye(len(inputs))[-1]

    def breakdown(figure: int, baseline: np.ndarray) -> Breakdown:
        rest = own[:, None, None] * (shares.baselines[0, figure] - baseline)
        parts = (
            np.tensordot(by_name, method[0, :, figure], 1) + rest
            for method in (shares.shapley, shares.occlusion)
        )
        return Breakdown(shares.prediction[figure], baseline, *parts)

    parts, levels = _over_the_weeks(response, seed)
    parts = np.einsum("ic,rcsv->risv", by_name, parts) + own[:, None, None] * levels[:, None, None]
    history = response.past.set_axis(names, axis=1).loc[:, lambda frame: ~frame.columns.duplicated()]
    changes, when = _changes(response, usual, np.abs(shares.shapley[0, :, 0]).sum(axis=(1, 2)), inputs)
    return Explanation(
        target=forecast.target,
        times=forecast.times,
        variables=forecast.variables,
        inputs=inputs,
        centre=breakdown(0, recorded),
        spread=breakdown(1, shares.baselines[0, 1]),
        reference=Message(reference if is_comparable else "explain.reference_last_records"),
        changes=changes if is_comparable else np.full_like(changes, np.nan),
        when=when,
        **ranking(parts, inputs, history.tail(56), site.daily.columns),
    )


def _changes(
    response: Response, usual: np.ndarray, weight: np.ndarray, inputs: list[str]
) -> tuple[np.ndarray, list[Message | None]]:
    """``Explanation.changes`` and ``when``, each input at the delay at which it has the most ``weight``."""
    steps = len(response.forecast.times)
    changes, delays = np.full((len(inputs), steps), np.nan), {}
    for column in np.argsort(weight):
        name, delay = response.ahead.columns[column]
        is_known = response.given.reindex(columns=[name])[name].notna().shift(delay, fill_value=True)
        change = (response.ahead.iloc[:, column] - usual[:, column]).where(is_known).to_numpy()
        changes[inputs.index(name)] = change.reshape(steps, -1).mean(axis=1)
        delays[name] = int(delay)
    if response.forecast.step == WEEK:
        when = dict.fromkeys(delays, Message("explain.while_fruit_grew"))
    else:
        when = {name: Message("explain.days_before", days=delay) for name, delay in delays.items() if delay}
    return changes, [when.get(name) for name in inputs]


def days_of_delay(response: Response, name: str) -> pd.Series:
    """An input's importance by how many days it takes to act."""
    columns = {delay: position for position, (one, delay) in enumerate(response.ahead.columns) if one == name}
    return shares_of(_over_the_weeks(response, 0)[0][:, list(columns.values())], list(columns))


def _over_the_weeks(response: Response, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Against several earlier stretches: the median's Shapley values, and the change of level since each."""
    days, known = len(response.ahead), response.recorded.dropna(how="all").index
    recorded = response.recorded.ffill().bfill()
    stretches = [np.resize(known[:end][-days:], days) for end in range(len(known), 0, -7)[:_STRETCHES]]
    shares = _divide(response, [response.past.loc[dates].to_numpy() for dates in stretches], seed)
    measured = np.array([response.by_step(recorded.loc[dates].to_numpy()) for dates in stretches])
    return shares.shapley[:, :, 0], (shares.baselines[:, 0] - measured).mean(axis=1)


def _divide(response: Response, references: list[np.ndarray], seed: int) -> Shares:
    ahead = response.ahead.to_numpy()

    def figures(values: np.ndarray) -> np.ndarray:
        low, middle, high = np.quantile(response.respond(values), [0.05, 0.5, 0.95], axis=0)
        return np.stack([middle, high - low])

    def play(reference: int, real: np.ndarray) -> np.ndarray:
        return np.array([figures(np.where(kept, ahead, references[reference])) for kept in real])

    return divide(play, ahead.shape[1], len(references), _BUDGET, seed)
