"""Whether files that cover the same time are of one house.

Probes of one house move together and share one set of settings. Neighbours share the sun and the daily round too,
so it is the hourly changes beyond that round that tell. Meters and harvest logs can show neither.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from hortcast.glossary import CLIMATE, QUANTITIES, is_device
from hortcast.ingest.columns.names import VERDICTS, Rank
from hortcast.ingest.columns.table import Origin
from hortcast.ingest.grouping import grouped
from hortcast.ingest.series.joining import MUCH, are_rivals, identity_of, shared_span
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.text.words import concept_set, concepts, key
from hortcast.messages import Message, Setting
from hortcast.periods import DAY_HOURS
from hortcast.quality.grids import DAY_S, HOUR_S, binned
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question

# The mean difference up to which it does not matter to a forecast whether two sources are probes or houses.
NEGLIGIBLE = {"temp_air": 0.5, "relative_humidity": 3.0, "co2": 75.0}
COMPARED_S = 14 * DAY_S  # from the start of an overlap, so that later readings change no verdict
TELLING_S = 6 * HOUR_S  # of overlap, below which the values show nothing
# Correlations of hourly changes, as they are and without the daily round. See docs/reading.md for their record.
_TOGETHER, _TOGETHER_BEYOND_THE_ROUND = 0.8, 0.6
_SAME_SETTING = 1  # °C or %, by which two records of one device may differ
_FEW_PICKS = 2


@dataclass(frozen=True, eq=False)
class _File:
    """The series of one file or sheet that say something of the house itself."""

    origin: Origin
    series: list[Series]

    @cached_property
    def span(self) -> tuple[int, int]:
        return min(each.start for each in self.series), max(each.end for each in self.series)

    @cached_property
    def quantities(self) -> set[str | None]:
        return {each.meaning.quantity for each in self.series}

    @property
    def picks(self) -> list[Series]:
        return [each for each in self.series if each.meaning.quantity == "harvest"]

    def of(self, quantity: str) -> list[Series]:
        return [each for each in self.series if each.meaning.quantity == quantity and not each.daily]


def of_one_house(all_series: list[Series], log: ReadingLog) -> list[Series]:
    """The series without those of files that are, or may be, another house's. Corrections are applied."""
    by_origin = grouped(all_series, _export_of)
    telling = grouped((series for series in all_series if series.is_of_the_house), _export_of)
    files = [_File(own[0].origin, telling[export]) for export, own in by_origin.items() if export in telling]
    left = {
        export: "columns.of_other_house" for export, own in by_origin.items() if _said(own) == "other_house"
    }
    taken: list[_File] = []
    for file in sorted(files, key=lambda it: (it.origin.arrival, bool(_said(it.series)), *it.span)):
        export = _export_of(file.series[0])
        beside = [each for each in taken if each.span[1] >= file.span[0] and each.span[0] <= file.span[1]]
        if _said(file.series) == "correction":
            for pair in (pair for other in beside for pair in _alike(other, file)):
                _correct(*pair)
        elif not _said(file.series) and (question := _question(beside, file)):
            log.ask(question)
            left[export] = "columns.in_doubt"
        taken += [] if export in left else [file]
    for export, why in left.items():
        for series in by_origin[export]:
            series.entry.settle("ignored", Message(why))
    return [series for series in all_series if _export_of(series) not in left]


def _export_of(series: Series) -> tuple[str, int]:
    return str(series.origin), series.origin.arrival


def _said(own: list[Series]) -> str | None:
    return own[0].origin.overlap


def _question(others: list[_File], file: _File) -> Question | None:
    """None if the file has nothing in common with the others, or is seen to be of the house of any."""
    doubted = None
    for other in others:
        if (is_one := _is_one_house(other, file)) is True:
            return None
        doubted = doubted or (other if is_one is False else None)
    if doubted is None:
        return None
    first, origin = doubted.origin, file.origin
    quantities = tuple(name for name in QUANTITIES if name in doubted.quantities & file.quantities)
    folder = f"{origin.path.parent.name}/" if origin.pattern == first.pattern else ""
    answer = Setting(("files", folder + origin.pattern, "overlap"), "other_house")
    doubt = Message("columns.which_house", answer, other=first.file, quantities=quantities[:3])
    # What came later waits by itself, and the house goes on with what it had.
    return Question(doubt, ((origin.file, ""),), quantities if origin.arrival == first.arrival else ())


def _is_one_house(first: _File, second: _File) -> bool | None:
    """None if neither has anything that the other could be mixed with."""
    alike = list(_alike(first, second))
    rivals = [pair for pair in alike if are_rivals(*pair, however_short=True)]
    is_apart = first.origin.path.parent != second.origin.path.parent  # as a folder for each house is
    if is_apart and any(not one.meaning.is_mapped for one, _ in rivals):
        return False
    if any(is_device(one.meaning.quantity) for one, _ in rivals) or _are_set_otherwise(first, second):
        return False
    if (is_apart and rivals) or any(_share_a_setting(*pair) for pair in alike):
        return True
    repeated = {pair[0].meaning.quantity for pair in alike if pair not in rivals}
    probes = [
        found for name in CLIMATE if name not in repeated and (found := list(_probes(first, second, name)))
    ]
    if probes:  # CO₂ sensors differ too much to overrule the others
        judged = [found for found in probes if found[0][0].meaning.quantity != "co2"] or probes
        return all(any(_move_together(*pair) for pair in found) for found in judged)
    amounts = [pair for pair in rivals if pair[0].meaning.role in ("resource", "crop")]
    amounts += [pair for pair in product(first.picks, second.picks) if _take_turns(*pair)]
    return all(_are_named_apart(*pair) for pair in amounts) if amounts else None


def _are_set_otherwise(first: _File, second: _File) -> bool:
    """Whether both have a kind of device, under any headings, and no two of those agree while either is in use."""

    def differ(one: Series, other: Series) -> bool:
        own, others = (_hourly(each, *shared_span(one, other)) for each in (one, other))
        differs = np.abs(own - others)[own + others > 0] > _SAME_SETTING
        return differs.sum() > max(TELLING_S // HOUR_S, MUCH * len(differs))

    for name in filter(is_device, first.quantities & second.quantities):
        # A setpoint as it was asked for is not the one in force.
        pairs = [
            (one, other)
            for one, other in product(first.of(name or ""), second.of(name or ""))
            if ("calculated" in one.meaning.concepts) == ("calculated" in other.meaning.concepts)
        ]
        if pairs and all(differ(*pair) for pair in pairs):
            return True
    return False


def _take_turns(one: Series, other: Series) -> bool:
    """Whether two logs of the same fruit cover the same weeks, with picks on other dates."""
    start, end = shared_span(one, other)
    dates = [
        np.unique(each.seconds[(each.seconds >= start) & (each.seconds <= end)] // DAY_S)
        for each in (one, other)
    ]
    fruit = {
        (key(it.cultivar), it.grade, it.sources, it.concepts & VERDICTS)
        for it in (one.meaning, other.meaning)
    }
    fewest = min(map(len, dates))
    return len(fruit) == 1 and fewest > _FEW_PICKS and len(np.intersect1d(dates[0], dates[1])) < fewest / 2


def _alike(first: _File, second: _File) -> Iterator[tuple[Series, Series]]:
    """The pairs of series that are the same column."""
    by_identity = {identity_of(each): each for each in first.series}
    return ((one, each) for each in second.series if (one := by_identity.get(identity_of(each))))


def _probes(first: _File, second: _File, name: str) -> Iterator[tuple[Series, Series]]:
    """The pairs of which one would be averaged with the other, or take its place."""
    came_together = first.origin.arrival == second.origin.arrival
    for one, other in product(first.of(name), second.of(name)):
        is_guess = [each.meaning.rank == Rank.GUESSED for each in (one, other)]
        yields = is_guess[0] != is_guess[1] and (is_guess[1] or came_together)
        start, end = shared_span(one, other)
        if not yields and one.is_processed == other.is_processed and start <= end:
            yield one, other


def _share_a_setting(one: Series, other: Series) -> bool:
    """Whether a device that is in both has moved meanwhile. One that stands still may do so in any house."""
    start, end = shared_span(one, other)
    values = one.values[(one.seconds >= start) & (one.seconds <= end)]
    return is_device(one.meaning.quantity) and len(np.unique(values[~np.isnan(values)])) > 2


def _move_together(one: Series, other: Series) -> bool:
    hours = pd.DataFrame(
        {place: _hourly(it, *shared_span(one, other)) for place, it in enumerate((one, other))}
    )
    if not (hours[0] - hours[1]).abs().mean() > NEGLIGIBLE[one.meaning.quantity or ""]:
        return True
    changes = hours.diff().dropna()
    by_hour = changes.groupby(changes.index % DAY_HOURS)
    beyond = changes - by_hour.transform("mean")
    has_no_round = len(changes) < 2 * DAY_HOURS - 1 or not (beyond.std() > 1e-6).any()
    return bool(
        changes.corr(min_periods=TELLING_S // HOUR_S - 1).iat[0, 1] >= _TOGETHER
        and (has_no_round or beyond.corr().iat[0, 1] >= _TOGETHER_BEYOND_THE_ROUND)
    )


def _hourly(series: Series, start: int, end: int) -> np.ndarray:
    """The means of the hours from ``start``, in the glossary's unit if the column states its own."""
    rows = slice(*np.searchsorted(series.seconds, [start, min(end + 1, start + COMPARED_S)]))
    name, unit, values = series.meaning.quantity or "", series.meaning.unit, series.values[rows]
    values = units.converted(values, unit, name) if unit else values
    return binned("", series.seconds[rows] // HOUR_S - start // HOUR_S, values, COMPARED_S // HOUR_S + 1)


def _are_named_apart(one: Series, other: Series) -> bool:
    """Whether the files of two meters or harvest logs are named for circuits, classes or cultivars."""
    names = [each.origin.name for each in (one, other)]
    if one.meaning.quantity != "harvest":
        return any("circuit" in concepts(name) for name in names)
    known = concept_set("cultivars")
    cultivars = [known & {key(word) for word in re.findall(r"[^\W\d_]+", name)} for name in names]
    return (
        one.origin.path == other.origin.path
        or any(concepts(name) & {*VERDICTS, "cultivar"} for name in names)
        or (all(cultivars) and cultivars[0] != cultivars[1])
    )


def _correct(old: Series, new: Series) -> None:
    _, replaced, given = np.intersect1d(old.seconds, new.seconds, return_indices=True)
    old.values = old.values.copy()
    old.values[replaced] = np.where(np.isnan(new.values[given]), old.values[replaced], new.values[given])
