"""Dates and times of day as they are written, taken apart but not yet interpreted."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from hortcast.ingest.text.words import data_file, fold, languages

ABBREVIATIONS: dict[str, int] = data_file("zones")["hours_ahead"]
_MERIDIEM = r"[ap]\.? ?m\b\.?|[ap]$|오전|오후"
_TIME = re.compile(
    rf"(?:(?P<before>{_MERIDIEM}) ?)?(?P<hour>\d\d?)"
    rf"(?:(?:[:.h]|시 ?)(?P<minute>\d\d)분?(?:[:.] ?(?P<second>\d\d)(?:[.,]\d+)?)?|(?= ?(?:{_MERIDIEM}))|시|h)"
    rf" ?(?P<after>{_MERIDIEM})?(?: ?(?:uhr|uur|hs?|u)\b)?"
    r" ?(?P<zone>[a-z]{1,4})? ?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?"
    r"(?: ?(?:[(\[].*[)\]]|[a-z]{3,4}))?"
)
_GAP = r"(?:[-/.년월] ?| )"
_NUMERIC = re.compile(rf"(\d{{4}}|\d\d?){_GAP}(\d\d?){_GAP}(\d{{4}}|\d\d?)(?!\d|:)[.일]?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?=[t _-]\d)")
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)", r"(?P<month>[a-z]{3,10})\.?", r"(?P<year>\d{4}|\d\d)(?!\d|:)"
_DAY_MONTH = re.compile(rf"{_DAY}(?:st|nd|rd|th|er)?[-/. ]*(?:de )?{_MONTH}[-/., ]*(?:de )?{_YEAR}")
_MONTH_DAY = re.compile(rf"{_MONTH}[-/ ]*{_DAY}(?:st|nd|rd|th)?[-/, ]+{_YEAR}")
_YEAR_MONTH = re.compile(rf"(?P<year>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}(?!\d|:)")
_WEEK = re.compile(r"(\d{4})-? ?w(\d\d?)")
YEAR_AND_WEEK = re.compile(r"(20\d\d)[-/. ]?(\d\d?)")  # only under a heading that says week
# As power exchanges write their periods.
SPAN = r"^(.{6,} \d\d?:\d\d(?::\d\d)?(?: ?\(\w+\))?) [-–] \d.*:\d\d.*$"
_WEEKDAY = re.compile(r"^[^\W\d]+\.?,? +|\(\w\)")


class Moment(NamedTuple):
    """The three numbers of a date as written, and its time.

    Attributes:
        order: ``ymd`` or ``dmy`` where the spelling settles it, ``week`` for a year and ISO week, else empty.
        seconds: Since midnight, or None where no time is written.
        offset: Seconds ahead of UTC, or None.
    """

    first: int
    second: int
    third: int
    order: str
    seconds: int | None = None
    offset: int | None = None


@lru_cache(maxsize=65536)
def moment(cell: str) -> Moment | None:
    """The date in a cell, with the time of day that stands before or after it. A span gives its start."""
    if not 6 <= len(cell) <= 80:
        return None
    text = " ".join(fold(cell).strip(" \"'").split())
    text = re.sub(SPAN, r"\1", text)
    if week := _WEEK.fullmatch(text):
        return Moment(int(week[1]), int(week[2]), 1, "week")
    start, _, rest = text.partition(" ")
    text = re.sub(r"^(\w{3} \w{3} \d\d?) (\d\d:.+) (\d{4})$", r"\1 \3 \2", text)  # as C's ctime writes it
    for candidate in (text, _WEEKDAY.sub("", text), f"{rest} {start.rstrip(',')}"):
        if found := _date(candidate):
            date, after = found
            after = re.sub(r"^[t_:, -]*(?:(?:at|um|om|kl\.?|a) )?", "", after)
            if not after:
                return date
            if time := time_of_day(after) or _compact_time(after):
                return date._replace(seconds=time[0], offset=time[1])
    return None


@lru_cache(maxsize=131072)
def time_of_day(cell: str) -> tuple[int, int | None] | None:
    """Seconds since midnight (24:00 is a whole day), and the offset from UTC if one is written."""
    match = _TIME.fullmatch(fold(cell).strip(" \"'"))
    if not match:
        return None
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if (meridiem := match["before"] or match["after"]) and hour <= 12:
        hour = hour % 12 + (12 if meridiem.startswith(("p", "오후")) else 0)
    seconds = hour * 3600 + minute * 60 + second
    if seconds > 86400 or minute > 59 or second > 60:
        return None
    if match["sign"]:
        offset = int(f"{match['sign']}1") * (int(match["hours"]) * 3600 + int(match["minutes"] or 0) * 60)
        return (seconds, offset) if abs(offset) <= 14 * 3600 else None
    return seconds, ABBREVIATIONS[match["zone"]] * 3600 if match["zone"] in ABBREVIATIONS else None


def month_number(name: str) -> int | None:
    """The month that a name or its abbreviation means, in any of the languages."""
    found = {number for spelling, number in _months() if spelling.startswith(fold(name))}
    return found.pop() if len(found) == 1 and len(name) >= 3 else None


def _date(text: str) -> tuple[Moment, str] | None:
    """The date at the start of the text, and what follows it."""
    if match := _NUMERIC.match(text) or _COMPACT.match(text):
        year_first = len(match[1]) == 4 or "년" in match[0]
        # No country writes the month first with points.
        order = "ymd" if year_first else "dmy" if match[0].count(".") >= 2 and len(match[3]) == 4 else ""
        return Moment(int(match[1]), int(match[2]), int(match[3]), order), text[match.end() :]
    for pattern in (_DAY_MONTH, _MONTH_DAY, _YEAR_MONTH):
        if (match := pattern.match(text)) and (month := month_number(match["month"])):
            return Moment(int(match["day"]), month, int(match["year"]), "dmy"), text[match.end() :]
    return None


def _compact_time(text: str) -> tuple[int, int | None] | None:
    """A time after a date that has no colons: 14, 1430, 143000Z or 14-30-00."""
    match = re.fullmatch(r"(\d\d?)(?:[-_]?(\d\d)(?:[-_]?(\d\d))?)?(z|\+\d{4})?", text)
    return time_of_day(f"{match[1]}:{match[2] or '00'}:{match[3] or '00'}{match[4] or ''}") if match else None


@cache
def _months() -> list[tuple[str, int]]:
    return [
        (fold(spelling), number)
        for language in languages()
        for number, month in enumerate(language.get("months", "").split(","), start=1)
        for spelling in month.split()
    ]
