"""Checking the frames that a caller builds a site from, and bringing them to the site's shape."""

from contextlib import suppress

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES
from hortcast.messages import Message
from hortcast.periods import step_starts
from hortcast.quality import grids
from hortcast.quality.grids import DAY_S, FINE_S, HOUR_S
from hortcast.quality.log import ReadingLog
from hortcast.quality.screening import screen, within_range

ONLY_CULTIVAR = "all"  # the cultivar of a harvest log that names none
# The largest share of a log's rows that can be picks of unknown weight: in a row for each pick, or each day.
_UNWEIGHED_PICKS, _UNWEIGHED_DAYS = 0.25, 0.1
_NO_HARVESTS = pd.DataFrame(
    {
        "date": pd.Series(dtype="datetime64[us]"),
        "cultivar": pd.Series(dtype="str"),
        "harvest": pd.Series(dtype=float),
    }
)


def screened_hours(
    frame: pd.DataFrame | None, timezone: str, log: ReadingLog
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Screened hourly values on a full UTC grid, and five-minute ones if the frame was finer."""
    if frame is None or not len(frame):
        columns = [] if frame is None else [str(name) for name in frame.columns]
        return pd.DataFrame(index=grids.utc_grid(0, 0, HOUR_S), columns=columns, dtype=float), None
    seconds = _utc_seconds(frame.index, timezone)
    names, values = numbers(frame, "hourly", log)
    steps = np.diff(seconds)
    if (steps < 0).any():
        order = np.argsort(seconds, kind="stable")
        seconds, values = seconds[order], values[:, order]
        steps = np.diff(seconds)
    grids.check_span(seconds[0], seconds[-1], "hourly")
    log.flag("time", Message("quality.repeated_time"), np.count_nonzero(steps == 0))
    for row, name in enumerate(names):
        values[row] = screen(name, seconds, values[row], log)
    phase = grids.hour_phase(timezone, [seconds])
    if seconds[0] % HOUR_S == phase and (steps == HOUR_S).all():
        return pd.DataFrame(
            values.T, grids.utc_grid(seconds[0], len(seconds), HOUR_S), names, copy=False
        ), None
    finer = (steps > 0).any() and np.median(steps[steps > 0]) < 0.75 * HOUR_S
    fine = _on_grid(seconds, names, values, FINE_S, 0) if finer else None
    return _on_grid(seconds, names, values, HOUR_S, phase), fine


def screened_days(frame: pd.DataFrame | None, timezone: str, log: ReadingLog) -> pd.DataFrame | None:
    """The caller's daily values by naive date. Energy and harvest are judged later, when fitting."""
    if frame is None or not len(frame):
        return None
    if "date" in frame.columns:
        frame = frame.set_index("date")
    dates = local_dates(frame.index, timezone, "daily")
    if dates.has_duplicates:
        raise InputError(Message("quality.repeated_date", date=dates[dates.duplicated()][0]))
    names, values = numbers(frame, "daily", log)
    values[np.isinf(values)] = np.nan
    for row, name in enumerate(names):
        if name in QUANTITIES and QUANTITIES[name].role not in ("resource", "crop"):
            values[row] = within_range(name, values[row], log)
    return pd.DataFrame(values.T, dates, names, copy=False).sort_index()


def by_time(frame: pd.DataFrame, timezone: str, what: str) -> pd.DataFrame:
    """The frame on a time index: its own, or a column ``time`` or ``date``. Text must be ISO 8601."""
    column = next((name for name in ("time", "date") if name in frame.columns), None)
    frame = frame.set_index(column) if column and not isinstance(frame.index, pd.DatetimeIndex) else frame
    index = frame.index
    if not isinstance(index, pd.DatetimeIndex) and not pd.api.types.is_numeric_dtype(index):
        with suppress(TypeError, ValueError, AttributeError):
            is_aware = pd.to_datetime(index[0], format="ISO8601").tz is not None
            index = pd.to_datetime(index, format="ISO8601", utc=is_aware)
            index = index.tz_convert(timezone) if is_aware else index
    if not isinstance(index, pd.DatetimeIndex) or index.hasnans:
        raise InputError(Message("quality.needs_times", what=what))
    return frame if index is frame.index else frame.set_axis(index)


def hours_ahead(frame: pd.DataFrame, timezone: str, what: str, step: str = "h") -> pd.DataFrame:
    """Means by the hour or a finer ``step``, on a UTC index, of a caller's rows. See ``by_time`` for their times."""
    frame = by_time(frame, timezone, what)
    times = pd.DatetimeIndex(frame.index)
    if len(times) > 1 and times.is_normalized:
        raise InputError(Message("quality.whole_days", what=what))
    if times.tz is None:  # of an hour that a clock change doubles, the first row is the first hour
        times = times.tz_localize(timezone, ambiguous=~times.duplicated(), nonexistent="NaT")
    names, values = numbers(frame, what, ReadingLog())
    if unread := [str(name) for name in frame.columns if str(name) not in names]:
        raise InputError(Message("quality.needs_numbers", what=what, columns=unread))
    if np.isinf(values).any():
        column = names[np.isinf(values).any(axis=1).argmax()]
        raise InputError(Message("quality.infinite", what=what, column=column))
    table = pd.DataFrame(values.T, times.tz_convert("UTC"), names)[times.notna()]
    if table.index.has_duplicates and (differ := table.groupby(level=0).nunique().gt(1).any(axis=1)).any():
        when = differ.idxmax().tz_convert(timezone)
        raise InputError(Message("quality.rows_disagree", what=what, time=when))
    starts = step_starts(table.index, timezone, step)
    return table.set_axis(starts).sort_index() if starts.is_unique else table.groupby(starts).mean()


def picks(frame: pd.DataFrame | None, timezone: str) -> pd.DataFrame:
    """One row for each date and cultivar, in date order. A pick of unknown weight is NaN."""
    if frame is None or not len(frame):
        return _NO_HARVESTS.copy()
    if "harvest" not in frame.columns:
        raise InputError(Message("quality.no_harvest_column"))
    dates = local_dates(
        pd.Index(frame["date"]) if "date" in frame.columns else frame.index, timezone, "harvests"
    )
    weights = numbers(frame[["harvest"]], "harvests", ReadingLog())[1][0]
    named = "cultivar" in frame.columns
    cultivar = frame["cultivar"].astype("str").fillna(ONLY_CULTIVAR).to_numpy() if named else ONLY_CULTIVAR
    table = pd.DataFrame({"date": dates, "cultivar": cultivar, "harvest": weights})
    table = table.assign(harvest=table["harvest"].where(np.isfinite(weights)))
    return table.groupby(["date", "cultivar"], as_index=False).sum(skipna=False)


def unknown_picks(seconds: np.ndarray, weights: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    """Which of the ``doubtful`` rows of a harvest log, those without a weight, are picks that nobody weighed.

    Where many are, as in a table with a row for every day, that is how the log says "not picked".
    """
    begun = np.maximum.accumulate(~np.isnan(weights))
    begun |= np.count_nonzero(~begun) == 1  # more rows before the first weight are the weeks before picking
    found, dates = doubtful & begun, np.unique(seconds // DAY_S)
    every_day = len(dates) > 1 and np.median(np.diff(dates)) == 1
    most = _UNWEIGHED_DAYS * begun.sum() if every_day else max(2, _UNWEIGHED_PICKS * begun.sum())
    return found & (found.sum() <= most)


def with_unknown_picks(frame: pd.DataFrame | None, timezone: str) -> pd.DataFrame | None:
    """A caller's picks, without the rows whose missing weight only says that nothing was picked."""
    if frame is None or not len(frame):
        return None
    kept = []
    for _, rows in picks(frame, timezone).groupby("cultivar"):
        weights = rows["harvest"].to_numpy()
        unknown = unknown_picks(grids.seconds_of(pd.DatetimeIndex(rows["date"])), weights, np.isnan(weights))
        kept.append(rows[unknown | ~np.isnan(weights)])
    return pd.concat(kept)


def with_days_of(hourly: pd.DataFrame, given: pd.DataFrame | None, timezone: str) -> pd.DataFrame:
    """A row for every local date: the given values, and elsewhere the means and totals of the hours."""
    names = list(hourly.columns)
    start = int(hourly.index[0].timestamp()) if len(hourly) else 0
    days, values = grids.by_day(start, names, hourly.to_numpy().T, timezone)
    daily = pd.DataFrame(values.T, grids.dates_of(days), names, copy=False)
    if given is None or not len(given):
        return daily
    days = np.concatenate([days, grids.seconds_of(pd.DatetimeIndex(given.index)) // DAY_S])
    grids.check_span(days.min() * DAY_S, days.max() * DAY_S, "daily")
    dates = grids.dates_of(np.arange(days.min(), days.max() + 1))
    columns = list(dict.fromkeys([*given.columns, *names]))
    stated, derived = (part.reindex(index=dates, columns=columns).to_numpy(float) for part in (given, daily))
    return pd.DataFrame(np.where(np.isnan(stated), derived, stated), dates, columns, copy=False)


def with_rain(frame: pd.DataFrame, hours: int) -> pd.DataFrame:
    """The frame with the share of time that it rained, estimated where only millimetres are known."""
    if "precipitation" not in frame.columns:
        return frame
    estimate = pd.Series(grids.rain_share(frame["precipitation"].to_numpy(), hours), frame.index)
    return frame.assign(rain=frame["rain"].fillna(estimate) if "rain" in frame.columns else estimate)


def _on_grid(
    seconds: np.ndarray, names: list[str], values: np.ndarray, step: int, phase: int
) -> pd.DataFrame:
    moments, moment = np.unique(seconds - phase, return_inverse=True)
    bins = moments // step - moments[0] // step
    count = int(bins[-1]) + 1
    columns = {
        # Repeats of one moment are averaged first, so that a total does not count them twice.
        name: grids.binned(name, bins, grids.binned("", moment, row, len(moments)), count)
        for name, row in zip(names, values, strict=True)
    }
    return pd.DataFrame(columns, grids.utc_grid(moments[0] // step * step + phase, count, step))


def _utc_seconds(index: pd.Index, timezone: str) -> np.ndarray:
    if not isinstance(index, pd.DatetimeIndex) or index.hasnans:
        raise InputError(Message("quality.no_time_index"))
    if index.tz is None:
        try:
            index = index.tz_localize(timezone, ambiguous="infer")
        except ValueError as error:
            raise InputError(
                Message("quality.misses_clock_change", zone=timezone, cause=str(error))
            ) from error
    return grids.seconds_of(index)


def local_dates(index: pd.Index, timezone: str, what: str) -> pd.DatetimeIndex:
    """The date that each entry names, as a naive midnight."""
    if not isinstance(index, pd.DatetimeIndex):
        numeric = pd.api.types.is_numeric_dtype(index)
        index = (
            pd.DatetimeIndex([pd.NaT])
            if numeric
            else pd.to_datetime(index, format="ISO8601", errors="coerce")
        )
    if index.hasnans:
        raise InputError(Message("quality.needs_dates", what=what))
    if index.tz is not None:
        # Midnights name their dates in any zone; other moments fall on the site's own date.
        index = (index if index.is_normalized else index.tz_convert(timezone)).tz_localize(None)
    return grids.dates_of(grids.seconds_of(index) // DAY_S)


def numbers(frame: pd.DataFrame, what: str, log: ReadingLog) -> tuple[list[str], np.ndarray]:
    """The names of the numeric columns, and a new array (column, row) of their values."""
    if frame.columns.has_duplicates:
        repeated = str(frame.columns[frame.columns.duplicated()][0])
        raise InputError(Message("quality.repeated_column", what=what, column=repeated))
    for name in [name for name, dtype in frame.dtypes.items() if dtype.kind not in "fiub"]:
        try:
            frame = frame.copy(deep=False)
            frame[name] = frame[name].astype(float)
        except (ValueError, TypeError) as error:
            if name in QUANTITIES:
                raise InputError(
                    Message("quality.text_in_column", what=what, column=name, cause=str(error))
                ) from error
            log.note(Message("quality.text_left_out", column=str(name)))
            frame = frame.drop(columns=name)
    values = np.array(frame.to_numpy(float, na_value=np.nan).T, order="C")
    return [str(name) for name in frame.columns.tolist()], values
