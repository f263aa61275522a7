"""Physical cross-checks, which catch what parsing cannot: a wrong clock, or columns that contradict each other."""

import re
from functools import cache
from importlib import resources
from pathlib import Path

import numpy as np
import pandas as pd

from hortcast.config import offset_zone
from hortcast.crop import air
from hortcast.ingest.columns.table import column_setting
from hortcast.messages import File, Message, Setting
from hortcast.periods import DAY_HOURS
from hortcast.quality.grids import HOUR_S, seconds_of
from hortcast.quality.questions import Place, Question
from hortcast.site import Site

_WEEK = 168  # hours
_NIGHT_SHARE = 0.25  # of the brightest four hours' light, above which the darkest four are no night
# Hours between the brightest time and solar noon: worth a question, and too many to go on with. A zone's
# main city can lie far from the greenhouse, so without a location there is more room.
_SHIFT_AT_LOCATION = (0.8, 1.5)
_SHIFT_IN_ZONE = (1.3, 3.0)
_POLAR_CIRCLE = 66.5  # degrees of latitude
_HUMIDITY_GAP = 10.0  # percentage points


def cross_check(site: Site) -> None:
    """Enter the findings in the log. A wrong clock forbids every forecast, and a wrong humidity the climate's."""
    if finding := _sun(site):
        grave, question = finding
        if grave:
            site.log.problems.append(question.message)
        else:
            site.log.ask(question)
    for name in ("humidity_deficit", "vpd", "dew_point"):
        if question_on_air := _moisture(site, name):
            site.log.ask(question_on_air)


def _source(site: Site, name: str) -> Place:
    """The first file and the column that a quantity came from."""
    entries = (entry for entry in site.log.columns if (entry.status, entry.name) == ("mapped", name))
    return next(((File(entry.file), entry.column) for entry in entries), (File(""), name))


def _sun(site: Site) -> tuple[bool, Question] | None:
    name = next((name for name in ("radiation", "par_out") if name in site.hourly), None)
    if name is None:
        return None
    profiles, starts = _weekly_profiles(site.hourly[name])
    if not len(profiles):
        return None
    file, column = _source(site, name)
    four_hours = sum(np.roll(profiles, shift, axis=1) for shift in range(4))
    sunless = np.min(four_hours, axis=1) > _NIGHT_SHARE * np.max(four_hours, axis=1)
    polar = site.config.location is not None and abs(site.config.location.latitude) > _POLAR_CIRCLE
    if sunless.any() and not polar:
        doubt = Message(
            "quantities.sunless", count=int(sunless.sum()), weeks=len(sunless), first=starts[sunless][0]
        )
        return bool(sunless.mean() > 0.5), Question(doubt, ((file, column),))
    return _clock_shift(site, profiles, starts, file, column)


def _weekly_profiles(light: pd.Series) -> tuple[np.ndarray, pd.DatetimeIndex]:
    """The mean light by UTC hour of each week that has two days' worth and some sun, and those weeks' starts."""
    hours = seconds_of(pd.DatetimeIndex(light.index)) // HOUR_S
    known = light.notna().to_numpy()
    weeks = (len(light) - 1) // _WEEK + 1
    cell = (np.arange(len(light)) // _WEEK * DAY_HOURS + hours % DAY_HOURS)[known]
    counts = np.bincount(cell, minlength=DAY_HOURS * weeks).reshape(weeks, DAY_HOURS)
    sums = np.bincount(cell, light.to_numpy()[known], DAY_HOURS * weeks).reshape(weeks, DAY_HOURS)
    profiles = sums / np.maximum(counts, 1)
    usable = (counts.min(axis=1) >= 2) & (profiles.max(axis=1) > 30)
    return profiles[usable], pd.DatetimeIndex(light.index[::_WEEK][usable])


def _clock_shift(
    site: Site, profiles: np.ndarray, starts: pd.DatetimeIndex, file: File, column: str
) -> tuple[bool, Question] | None:
    location = site.config.location
    longitude = location.longitude if location else _zone_longitudes().get(site.timezone)
    if longitude is None:
        return None
    # The equation of time, in hours, to within a minute or so (the common three-term approximation).
    year = 2 * np.pi * (starts.day_of_year.to_numpy() + 3 - 81) / 364
    noon = 12 - longitude / 15 - (9.87 * np.sin(2 * year) - 7.53 * np.cos(year) - 1.5 * np.sin(year)) / 60
    hours = np.arange(DAY_HOURS) + 0.5 + starts[0].minute / 60
    middle = np.angle(profiles @ np.exp(2j * np.pi * hours / DAY_HOURS))
    turns = np.exp(1j * (middle - 2 * np.pi * noon / DAY_HOURS))
    shifts = np.angle(turns / turns.mean()) * 12 / np.pi + np.angle(turns.mean()) * 12 / np.pi
    shift = float(np.median(shifts))
    doubtful, grave = _SHIFT_AT_LOCATION if location else _SHIFT_IN_ZONE
    # Cloud alone can move one week's brightest time by an hour.
    room = 0.5 if len(profiles) < 3 else 0.0
    if abs(shift) <= doubtful + room:
        return None
    offsets = [time.utcoffset().total_seconds() / HOUR_S for time in starts.tz_convert(site.timezone)]
    likely = (round(float(np.median(offsets + shifts))) + 11) % DAY_HOURS - 11
    entries = (entry for entry in site.log.columns if (entry.status, entry.column) == ("mapped", column))
    files = dict.fromkeys(Path(entry.file).name for entry in entries)
    fitting, zone, has_location = offset_zone(likely * HOUR_S), site.timezone, location is not None
    settings = [Setting(("files", name, "timezone"), fitting, assumed=fitting) for name in files]
    peak = Message("quantities.peak_off_noon", hours=shift, zone=zone, has_location=has_location)
    doubt = Message(
        "quantities.clock_shifted", *settings, peak=peak, zone=zone, offset=likely, has_location=has_location
    )
    return abs(shift) > grave + room, Question(doubt, ((file, column),))


def _moisture(site: Site, name: str) -> Question | None:
    """Compare the humidity with the one that the temperature and a deficit or dew point imply."""
    names = ("temp_air", "relative_humidity", name)
    if not set(names) <= set(site.hourly.columns):
        return None
    temperature, humidity, stated = (site.hourly[each].to_numpy() for each in names)
    if name == "dew_point":
        implied = 100 * air.saturation_pressure(stated) / air.saturation_pressure(temperature)
    else:
        saturation = air.saturation_pressure if name == "vpd" else air.saturation_density
        implied = 100 - 100 * stated / saturation(temperature)
    gaps = np.abs(implied - humidity)
    gaps = gaps[~np.isnan(gaps)]
    share = np.mean(gaps > _HUMIDITY_GAP) if len(gaps) >= DAY_HOURS else 0.0
    if share < 0.1:
        return None
    file, column = _source(site, name)
    doubt = Message(
        "quantities.moisture_disagrees",
        column_setting(column, "keep"),
        column=column,
        temperature=_source(site, "temp_air")[1],
        humidity=_source(site, "relative_humidity")[1],
        share=float(share),
        points=_HUMIDITY_GAP,
    )
    return Question(doubt, ((file, ""),), names if share > 0.75 else ())


@cache
def _zone_longitudes() -> dict[str, float]:
    """The longitude of each time zone's main city, from the time-zone database's own table."""
    table = (resources.files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8")
    rows = re.findall(r"^\w\w\t[+-]\d+([+-]\d{3})(\d\d)\d*\t(\S+)", table, re.MULTILINE)
    return {zone: int(degrees) + int(degrees[0] + minutes) / 60 for degrees, minutes, zone in rows}
