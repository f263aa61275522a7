"""The two protocols: ``paper``, our reading of the paper's, which sees the future; and ``honest``, which does not."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from hortcast.periods import DAY, DAY_HOURS, HOUR, dates_of, midnights
from hortcast.quality.filling import fill
from hortcast.site import Site
from hortcast.studies.yield_energy.examples import (
    Examples,
    Parts,
    mostly_measured,
    require_enough,
    require_variation,
)
from hortcast.studies.yield_energy.table import Target, daily_use, hourly_inputs, season_table
from hortcast.targets.days import seasons_of
from hortcast.training.selection import informative, is_outside, select_inputs

_PAPER_HOURS = (3, 6, 12, 24)
# By task: the days that a forecast covers, the hours in a window's step, and the window lengths in steps.
_HONEST = {"energy": (1, 1, (48, 72, 120, 168)), "yield": (7, 6, (28, 56, 84, 112))}


def paper_examples(
    site: Site, target: Target, count: int, inside: int = 12, outside: int = 8, seed: int = 0
) -> Examples:
    """``count`` overlapping windows, shuffled and split 70/15/15, each labelled with its last row's target.

    The paper gives no split, so the shuffling is our reading. Selection and scaling use all the data,
    and gaps are filled from both sides.
    """
    table, targets = season_table(site)
    measured, step = targets[target], table.index[1] - table.index[0]
    lengths = tuple(int(hours * HOUR / step) for hours in _PAPER_HOURS)
    ends = np.flatnonzero(measured.notna() & mostly_measured(table, np.arange(len(table)), lengths[-1]))
    require_enough(_shuffled(min(count, len(ends)), seed))
    require_variation(measured.iloc[ends], list(table))
    # By the day: row by row, any value that holds all day names its day, and so tells all about the target.
    dates = dates_of(table.index[ends], site.timezone)
    by_day = measured.iloc[ends].groupby(dates).mean().to_numpy()
    ranking = select_inputs(table.iloc[ends].groupby(dates).mean(), by_day, inside, outside)
    inputs = table[ranking.index[ranking["selected"]]].interpolate(limit_direction="both")
    ends = np.sort(np.random.default_rng(seed).permutation(ends)[:count])
    times = pd.DatetimeIndex(table.index[ends]).tz_convert(site.timezone)
    cases = pd.DataFrame({"time": times, "end": ends, "measured": measured.to_numpy()[ends]})
    cases["anchor"] = cases["measured"].mean()
    parts = _shuffled(len(cases), seed)
    return Examples(
        protocol="paper",
        target=target,
        inputs=inputs,
        centre=inputs.mean(),
        spread=inputs.std(),
        ranking=ranking,
        stride=1,
        lengths=lengths,
        cases=cases,
        scale=float(measured.std()),
        parts=parts,
        baselines=_clock_baselines(cases.iloc[parts["training"]], cases.iloc[parts["test"]]),
    )


def honest_examples(
    site: Site, target: Target, count: int, inside: int = 12, outside: int = 8, fixed: Sequence[str] = ()
) -> Examples:
    """A forecast from each of the last ``count`` midnights, split 55/15/30 in time order.

    The target is that day's energy, or what is picked in the next seven days. Networks learn its departure
    from a naive forecast. No inside channel is seen past midnight, so no pipe or lamp gives the answer away.
    For energy the outside channels run 24 hours ahead: measured weather stands in for a weather forecast.
    Selection and scaling use the training part alone. ``fixed`` inputs take the place of those selected.
    """
    days, stride, lengths = _HONEST[target.task]
    hourly = hourly_inputs(site)
    filled = fill(hourly)[0].rolling(stride, min_periods=1).mean()
    if target.task == "energy":
        weather = [name for name in hourly if is_outside(str(name))]
        filled[weather] = filled[weather].shift(-DAY_HOURS)
    cases = _daily_energy(site, target) if target.task == "energy" else _weekly_harvest(site, target)
    cases = _with_windows(cases, site, hourly).tail(count)
    parts = _in_time_order(cases.index, days)
    require_enough(parts)

    training, ends = cases.iloc[parts["training"]], cases["end"].to_numpy()
    past = slice(max(ends[0] + 1 - DAY_HOURS * days, 0), training["end"].max() + 1)
    candidates = informative(filled.iloc[past].where(hourly.iloc[past].notna()))
    require_variation(training["measured"], candidates)
    level = filled.rolling(DAY_HOURS * days, min_periods=1).mean()
    ranking = select_inputs(
        level[candidates].iloc[training["end"]], training["measured"].to_numpy(), inside, outside
    )
    selected = pd.Index(fixed) if fixed else ranking.index[ranking["selected"]]
    usable = mostly_measured(hourly[selected], ends, DAY_HOURS)
    parts = {part: rows[usable[rows]] for part, rows in parts.items()}
    require_enough(parts)

    inputs, departure = filled[selected], (cases["measured"] - cases["anchor"]).to_numpy()
    centre, spread = inputs.iloc[past].mean(), inputs.iloc[past].std()
    change = (level[selected].diff(DAY_HOURS * days) / spread.where(spread > 0)).fillna(0).to_numpy()[ends]
    ridge = RidgeCV(np.logspace(-1, 3, 9)).fit(change[parts["training"]], departure[parts["training"]])
    test = cases.iloc[parts["test"]]
    baselines = {
        name: test[name].to_numpy() for name in cases.columns.drop(["time", "end", "measured", "anchor"])
    }
    baselines["Ridge regression"] = (test["anchor"].to_numpy() + ridge.predict(change[parts["test"]])).clip(0)
    return Examples(
        protocol="honest",
        target=target,
        inputs=inputs,
        centre=centre,
        spread=spread,
        ranking=ranking,
        stride=stride,
        lengths=lengths,
        cases=cases[["time", "end", "measured", "anchor"]],
        scale=float(np.sqrt(np.mean(departure[parts["training"]] ** 2)) or training["measured"].std()),
        parts=parts,
        baselines=baselines,
    )


def _shuffled(count: int, seed: int) -> Parts:
    pieces = np.split(np.random.default_rng(seed).permutation(count), [count * 70 // 100, count * 85 // 100])
    return dict(zip(("training", "validation", "test"), map(np.sort, pieces), strict=True))


def _in_time_order(dates: pd.Index, days: int) -> Parts:
    """An example stays only if its outcome was known before the next part's first forecast."""
    rows = np.arange(len(dates))
    training, validation, test = np.split(rows, [len(rows) * 55 // 100, len(rows) * 70 // 100])

    def known_before(part: np.ndarray, later: np.ndarray) -> np.ndarray:
        return part[dates[part] + days * DAY <= dates[later].min()]

    return {
        "training": known_before(training, validation),
        "validation": known_before(validation, test),
        "test": test,
    }


def _clock_baselines(training: pd.DataFrame, test: pd.DataFrame) -> dict[str, np.ndarray]:
    """Methods that see no sensor, only the time: what they score, a shuffled split gives for free."""
    nearest = pd.merge_asof(test[["end"]], training, on="end", direction="nearest")
    line = np.polyfit(training["end"], training["measured"], 1)
    return {
        "Straight line in time": np.polyval(line, test["end"].to_numpy()),
        "Nearest training time": nearest["measured"].to_numpy(),
    }


def _daily_energy(site: Site, target: Target) -> pd.DataFrame:
    used = daily_use(site, target)
    yesterday = used.shift(1)
    week = yesterday.rolling(7, min_periods=1).mean()
    return pd.DataFrame(
        {"measured": used, "anchor": yesterday, "Yesterday": yesterday, "Last week's mean": week}
    )


def _weekly_harvest(site: Site, target: Target) -> pd.DataFrame:
    """Real picks alone. A week holds one pick or several, so the dates of its picks count as planned."""
    picks = seasons_of(site)[0][target.cultivar]
    daily = picks.mask(picks.isna().any(axis=1), axis=0).asfreq("D", fill_value=0.0)
    ahead = daily.rolling(7).sum().shift(-6)  # NaN for a week that holds a faulty pick

    def at_the_rate_of(days: int) -> pd.Series:
        recent = daily.rolling(days, min_periods=1).sum().shift(1)
        return (recent["harvest"] / recent["days"].where(recent["days"] > 0.5)).ffill() * ahead["days"]

    naive = {"Last three weeks' rate": at_the_rate_of(21), "Last week's rate": at_the_rate_of(7)}
    cases = pd.DataFrame({"measured": ahead["harvest"], "anchor": at_the_rate_of(21), **naive})
    return cases[ahead["days"] > 0.5]


def _with_windows(cases: pd.DataFrame, site: Site, hourly: pd.DataFrame) -> pd.DataFrame:
    """The days that the telemetry reaches, each with the last hour that had ended by its midnight."""
    cases = cases.dropna()
    times = midnights(pd.DatetimeIndex(cases.index), site.timezone)
    ends = np.asarray((times - hourly.index[0]) // HOUR) - 1
    cases = cases.assign(time=times, end=ends)
    return cases[(ends >= 23) & (ends < len(hourly))]
