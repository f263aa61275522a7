"""Judging the daily records of energy and harvest. Whatever is set aside is flagged by its date."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hortcast.glossary import QUANTITIES
from hortcast.messages import Amount, Message
from hortcast.quality.log import Flag

SEASON_BREAK = 42  # days without a pick, after which picks belong to a new crop
_ENERGY_GAP = 7  # days
_SPIKE = 6  # times the largest of the neighbouring records


def sound_energy(daily: pd.DataFrame, name: str) -> tuple[pd.Series, list[Flag]]:
    """A column of daily energy with NaN in place of every bad record, and the flags."""
    use = daily[name] if name in daily.columns else pd.Series(np.nan, daily.index, name=name)
    limit = QUANTITIES[name]
    possible = use.where(use.between(0, limit.high))
    faults = {
        Message("quality.negative"): use < 0,
        Message("quality.above_limit", limit=Amount(limit.high, limit.unit)): use > limit.high,
        Message("quality.above_other_days"): _spikes(possible),
    }
    flags = [Flag(name, cause, date=date) for cause, bad in faults.items() for date in use.index[bad]]
    recorded = use.index[use.notna()]
    missing = np.diff(recorded) // np.timedelta64(1, "D") - 1
    for position in np.flatnonzero(missing >= _ENERGY_GAP):
        cause = Message("quality.no_record", days=int(missing[position]))
        flags.append(Flag(name, cause, int(missing[position]), recorded[position] + pd.Timedelta(days=1)))
    return use.mask(np.logical_or.reduce(list(faults.values()))), flags


def sound_picks(
    harvests: pd.DataFrame, known_until: pd.Timestamp | None
) -> tuple[dict[str, pd.DataFrame], list[Flag]]:
    """Each cultivar's latest season, and the flags.

    A season has a row per pick, by date: ``harvest`` (NaN if it cannot be right) and the ``days`` of
    growth that it collects (NaN for the first pick and after a gap). A record of 0 is no pick.

    Args:
        known_until: The last day of the site's other data, if it has any.
    """
    seasons, flags = {}, []
    for cultivar, rows in harvests[harvests["harvest"] != 0].groupby("cultivar"):
        picks, strays = _latest_season(rows.set_index("date")["harvest"], known_until)
        days = picks.index.to_series().diff().dt.days
        gaps = days > max(10, 3 * days.median())
        faults = _faulty_picks(picks)
        is_alone = harvests["cultivar"].nunique() == 1
        name = "harvest" if is_alone else Message("quality.harvest_of", cultivar=cultivar)
        flags += [Flag(name, Message("quality.stray_pick"), date=date) for date in strays]
        flags += [Flag(name, cause, date=date) for cause, bad in faults.items() for date in picks.index[bad]]
        flags += [
            Flag(name, Message("quality.pick_after_gap", days=int(n)), date=date)
            for date, n in days[gaps].items()
        ]
        sound = picks.mask(np.logical_or.reduce(list(faults.values())))
        seasons[str(cultivar)] = pd.DataFrame({"harvest": sound, "days": days.mask(gaps)})
    return seasons, flags


def record_flags(daily: pd.DataFrame, harvests: pd.DataFrame) -> list[Flag]:
    """The flags of all of a site's energy and harvest records."""
    energy = [flag for name in ("heat", "electricity") for flag in sound_energy(daily, name)[1]]
    return energy + sound_picks(harvests, daily.index[-1] if len(daily) else None)[1]


def flag_notes(flags: Sequence[Flag]) -> list[Message]:
    """A sentence for each kind of flag, with its dates."""
    kinds: dict[tuple[str, Message], list[pd.Timestamp | None]] = {}
    for flag in flags:
        kinds.setdefault((flag.name, flag.cause), []).append(flag.date)
    return [
        Message("quality.not_learnt", name=name, dates=dates, cause=cause)
        for (name, cause), dates in kinds.items()
    ]


def _spikes(values: pd.Series) -> np.ndarray:
    """A lone record far above the seven on either side. Among zeros, it is a boiler or lamps starting."""
    known = values.dropna()
    before = known.rolling(7, min_periods=1).max().shift(1)
    after = known[::-1].rolling(7, min_periods=1).max().shift(1)[::-1]
    usual = known.rolling(15, min_periods=5, center=True).median()
    lone = (known > _SPIKE * np.fmax(before, after)) & (known > 2 * known.nlargest(2).min()) & (usual > 0)
    return lone.reindex(values.index, fill_value=False).to_numpy()


def _faulty_picks(picks: pd.Series) -> dict[Message, np.ndarray]:
    # A slip in a running total gives a negative pick, and one next to it that is too large by as much.
    before, after = picks.shift(1).fillna(0), picks.shift(-1).fillna(0)
    falls = picks < 0
    offset = (falls & (before > after) & (before > -picks)).shift(-1, fill_value=False)
    offset |= (falls & (after >= before) & (after > -picks)).shift(1, fill_value=False)
    plain = picks.mask(falls | offset)
    return {
        Message("quality.unweighed_pick"): picks.isna().to_numpy(),
        Message("quality.negative_pick"): falls.to_numpy(),
        Message("quality.offsetting_pick"): offset.to_numpy(),
        Message("quality.above_other_picks"): _spikes(plain)
        | (plain > QUANTITIES["harvest"].high).to_numpy(),
    }


def _latest_season(
    picks: pd.Series, known_until: pd.Timestamp | None
) -> tuple[pd.Series, list[pd.Timestamp]]:
    """The last run of picks, and the dates of lone picks that belong to no run."""
    breaks = picks.index.to_series().diff().dt.days > SEASON_BREAK
    runs = [run for _, run in picks.groupby(breaks.cumsum())]
    longest = max(len(run) for run in runs)
    # A lone last pick opens a new crop only if the site's other data reaches that far.
    opens = known_until is not None and runs[-1].index[0] <= known_until + pd.Timedelta(days=7)
    stray = [len(run) == 1 < longest and not (run is runs[-1] and opens) for run in runs]
    seasons = [run for run, lone in zip(runs, stray, strict=True) if not lone]
    return seasons[-1], [run.index[0] for run, lone in zip(runs, stray, strict=True) if lone]


def rejected_share(harvests: pd.DataFrame, rejects: pd.DataFrame) -> float | None:
    """The rejects' share of all that was picked and weighed; None if the log tells of no rejects."""
    unweighed = pd.concat(picks.loc[picks["harvest"].isna(), "date"] for picks in (harvests, rejects))
    sold, rejected = (
        picks.loc[~picks["date"].isin(unweighed), "harvest"].sum() for picks in (harvests, rejects)
    )
    return float(rejected / (sold + rejected)) if rejected > 0 else None
