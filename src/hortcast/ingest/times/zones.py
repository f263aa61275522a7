"""From a file's clock to UTC. A time zone comes from the data or from the user, and is never guessed."""

import re

import numpy as np
import pandas as pd

from hortcast.config import offset_zone, zone_name
from hortcast.errors import InputError
from hortcast.ingest.columns.table import Table
from hortcast.ingest.text.words import data_file, fold
from hortcast.ingest.text.written_dates import ABBREVIATIONS
from hortcast.messages import Setting
from hortcast.quality.grids import HOUR_S, seconds_of

A_ZONE = Setting(("timezone",), "Europe/Amsterdam")
_OFFSET = re.compile(r"(?:(?:utc|gmt)(?:[ _]offset[ ,:=]*)?|\()\s*([+-]\s*\d\d?(?::?\d\d)?)(?!\d)")
_REGION = re.compile(r"[a-z]+(?:/[a-z_+-]+){1,2}")
_ZONE_LINE = re.compile(
    r"^\W*(?:time ?zone|tijdzone|zeitzone|tidszone|zona horaria|fuseau horaire|시간대)\W(.*)", re.M
)
# Where a zone is glued to a word: "TimeUTC", "UTCTime", "datetimecet".
_JOINT = re.compile(
    r"(?<=[a-z])(?=[A-Z]{3})|(?<=[A-Z]{3})(?=[A-Z][a-z])"
    r"|(?i:(?<=time|date|hour|tamp|tijd|zeit)(?=[a-z]{3,4}\b)|(?<=utc|gmt|cet|eet)(?=time|date|hour))"
)
# Any other line of a title names the clock only in words that can mean nothing else, as "West" and "est" can.
_IN_TITLE = re.compile(
    r"(?i:(?<![a-z])(?:utc|gmt|[ce]e\(?s?\)?t|mes?z|european \w* ?time)(?![a-z])|(?:europe|america)/)"
    r"|(?:\(|\b(?:in|are) )[A-Z]{2,3}T\b"
)
# The time of the export itself, and an offset that is not written as one, say nothing of the rows' clock.
_BESIDE_THE_POINT = re.compile(
    r"(?i)(?<![\d+-])\d\d?:\d\d[\d:.]*(?: ?[ap]m)? ?\(?[a-z]{3,4}\b\S*|not utc|(?:utc|gmt).offset(?![ ,:=]*[+-])"
)


def stated_zone(table: Table, columns: tuple[int, ...]) -> str | None:
    """The clock that the site file, the format, the time's heading or a title line gives this table."""
    if zone := table.origin.settings.timezone or table.zone:
        return zone
    texts = [table.headings[column].label for column in columns] + _ZONE_LINE.findall(fold(table.title))
    texts += filter(_IN_TITLE.search, _JOINT.sub(" ", _BESIDE_THE_POINT.sub("", table.title)).splitlines())
    return next(filter(None, map(_zone_in, texts)), None)


def to_utc(wall: np.ndarray, zone: str) -> np.ndarray:
    """UTC seconds for wall-clock seconds that stand in the order of logging; NaN in the hour that spring skips.

    A time in autumn's repeated hour is summer time, unless the clock has already shown it or a later one.
    """
    index = pd.DatetimeIndex(wall.astype("datetime64[s]"))
    summer, winter = (
        index.tz_localize(zone, ambiguous=np.full(len(wall), dst), nonexistent="NaT") for dst in (True, False)
    )
    early, late = (pick(seconds_of(summer), seconds_of(winter)) for pick in (np.minimum, np.maximum))
    utc = np.where(summer.isna(), np.nan, early)
    repeated = np.flatnonzero(early != late)
    for change in np.split(repeated, np.flatnonzero(np.abs(np.diff(wall[repeated])) > 2 * HOUR_S) + 1):
        again = change[1:][wall[change[1:]] <= np.maximum.accumulate(wall[change])[:-1]]
        if len(again) and (np.diff(wall[change]) < 0).any():
            # Once the clock has gone back it stays there, and a mere duplicate before that is no change.
            again = change[np.argmax(np.diff(wall[change]) < 0) + 1 :]
        utc[again] = late[again]
    return utc


def to_wall(utc: np.ndarray, zone: str) -> np.ndarray:
    """Wall-clock seconds for UTC seconds."""
    return seconds_of(
        pd.DatetimeIndex(utc.astype("datetime64[s]"), tz="UTC").tz_convert(zone).tz_localize(None)
    )


def region_named(text: str | None) -> str | None:
    """The time zone that a file names, if it is one."""
    try:
        return zone_name(text) if text else None
    except InputError:
        return None


def _zone_in(written: str) -> str | None:
    text = fold(_JOINT.sub(" ", written)).replace("−", "-")
    if region := next(filter(None, map(region_named, _REGION.findall(text))), None):
        return region
    if offset := _OFFSET.search(text):
        return region_named(offset[1].replace(" ", ""))
    for spelling, zone in data_file("zones")["named"].items():
        if re.search(spelling, text.replace("_", " ")):
            return zone
    names = set(re.findall(r"[a-z]{2,}", text)) - (set() if "(WEST)" in written else {"west"})
    hours = {ABBREVIATIONS[name] for name in names & ABBREVIATIONS.keys()}
    return offset_zone(hours.pop() * HOUR_S) if len(hours) == 1 else None
