"""Which meters add up to a house's heat, electricity or water, so that nothing is missed or counted twice.

Meters are sorted into views of the whole: the tariffs of one supply, the circuits, the boilers, or a main meter
alone. Those of one view add up. Views never do: they must agree, or one must be seen to hold the others.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hortcast.ingest.columns.table import column_setting
from hortcast.ingest.quantities import arithmetic
from hortcast.ingest.quantities.conversion import Converted
from hortcast.ingest.quantities.probes import choice_of_source
from hortcast.ingest.quantities.unit_inference import Unsure
from hortcast.ingest.series.joining import Channel, places_of
from hortcast.ingest.text.words import concept_set, words
from hortcast.ingest.times.zones import to_wall
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, HOUR_S
from hortcast.quality.questions import Question

_CIRCUITS = concept_set("circuits")
_MARKS = _CIRCUITS | {"part", "source", "number", "position"}
_KINDS = ("whole", "tariffs", "sources", "circuits")
_LOSSES = 0.25  # of the mean: how far fuel and heat, or a supply and its circuits, may differ
_LONGEST_NUMBER = 2  # digits of a circuit's number; a longer one is a meter's own
_LEAST_HOURS = 23  # of a whole day


def marks_of(channel: Channel) -> frozenset[str]:
    """The words that tell a meter from the others of its quantity. A main meter has none."""
    series, meaning = channel.parts[0], channel.meaning
    marks = {word.text for word in meaning.words if word.concepts & _MARKS}
    in_file = words(series.origin.name)
    if any("circuit" in word.concepts for word in in_file):  # a file for each circuit
        marks |= {word.text for word in in_file if word.concepts & _MARKS}
    return frozenset({*marks, *meaning.unknown, *series.heading.tags})


def whole_days(amounts: pd.Series, timezone: str) -> pd.Series:
    """The totals of local days from those of hours, both by their start in seconds."""
    days = to_wall(amounts.index.to_numpy(np.int64), timezone) // DAY_S * DAY_S
    return amounts.groupby(days).sum(min_count=_LEAST_HOURS).dropna()


@dataclass(frozen=True, eq=False)
class Meter:
    """A column of amounts by the hour or the day."""

    channel: Channel
    converted: Converted
    timezone: str

    @cached_property
    def amounts(self) -> pd.Series:
        """By the start of each period, in seconds."""
        return pd.Series(self.converted.values, self.converted.seconds).dropna()

    @cached_property
    def by_day(self) -> pd.Series:
        """The totals of whole local days."""
        return self.amounts if self.channel.daily else whole_days(self.amounts, self.timezone)

    @cached_property
    def marks(self) -> frozenset[str]:
        """See ``marks_of``."""
        return marks_of(self.channel) or frozenset([self.channel.label] if self.newly_mapped else [])

    @property
    def newly_mapped(self) -> bool:
        """Whether only the site file says what it measures."""
        return self.channel.meaning.is_mapped and self.channel.meaning.rank_by_name is None

    @property
    def kind(self) -> str:
        """What it is a part of: the ``tariffs``, the ``sources`` or the ``circuits``. A ``whole`` is no part."""
        said = self.channel.meaning.concepts
        if not self.marks:
            return "whole"
        if "source" in said:
            return "sources"
        is_tariff = "part" in said and not (said & _CIRCUITS or self.channel.meaning.unknown)
        return "tariffs" if is_tariff else "circuits"

    @property
    def is_known_part(self) -> bool:
        """Whether its name or the site file shows it to be a part, and not a main meter with a name of its own."""
        meaning = self.channel.meaning
        numbers = [
            digits.lstrip("0") for mark in self.marks if (digits := "".join(filter(str.isdigit, mark)))
        ]
        numbered = not meaning.unknown and any(len(number) <= _LONGEST_NUMBER for number in numbers)
        return bool(meaning.concepts & _MARKS - {"number"}) or numbered or meaning.is_mapped

    @property
    def is_gas(self) -> bool:
        """Whether it measures fuel, and not heat."""
        in_volume = self.converted.quantity == "heat" and self.channel.meaning.dimension == "volume"
        return in_volume or "gas" in self.channel.meaning.concepts


View = list[Meter]


def views_to_use(meters: list[Meter]) -> tuple[list[View], dict[Channel, Message]]:
    """The meters to add up, by the hour or the day or both, and why each other is not used. Raises ``Unsure``."""
    _refuse_treatments(meters)
    left: dict[Channel, Message] = {}
    distinct: list[Meter] = []
    for meter in sorted(meters, key=_preference):
        if twin := next((each for each in distinct if _repeats(each, meter)), None):
            left[meter.channel] = Message("columns.repeats", column=twin.channel.label)
        else:
            distinct.append(meter)
    sums = []
    for whole in sorted(distinct, key=lambda meter: -meter.amounts.mean()):
        others = [it for it in distinct if it is not whole and it.channel.daily == whole.channel.daily]
        if whole not in distinct or not others:
            continue
        amounts = [each.amounts for each in others]
        for position in arithmetic.parts_of(whole.amounts, amounts, against_its_name=whole.is_known_part):
            left[others[position].channel] = Message("columns.counted_in", column=whole.channel.label)
            distinct.remove(others[position])
            sums.append(whole)
    if all(meter.channel.meaning.is_mapped for meter in distinct) and len(distinct) > 1:
        by_grain = [[meter for meter in distinct if meter.channel.daily == daily] for daily in (False, True)]
        return (by_grain if all(by_grain) and _agree(*by_grain) else [distinct]), left
    views = _views(distinct)
    for main in views:
        rivals = [view for view in views if view is not main]
        if _adds_up(main) and all(_agree(main, view) or _holds(main, view, sums) for view in rivals):
            # The same by the day fills the days on which the hours have gaps.
            also = [view for view in rivals if _is_daily(view) != _is_daily(main) and _agree(main, view)][:1]
            for view in (view for view in rivals if view not in also):
                code = "columns.measures_the_same" if _agree(main, view) else "columns.part_of"
                left |= {meter.channel: Message(code, column=main[0].channel.label) for meter in view}
            return [main, *also], left
    raise Unsure(_question(distinct))


def _refuse_treatments(meters: list[Meter]) -> None:
    """Amounts per m² of several treatments or houses are each a whole one's, and never add up."""
    per_area = [meter.channel for meter in meters if meter.channel.basis and meter.channel.basis[1]]
    sources = [source for each in per_area for source in each.meaning.sources if source.kind != "sensor"]
    if len({source.text for source in sources}) > 1:
        doubt = Message("quantities.sources_per_area", choice=choice_of_source(sources))
        about = ((per_area[0].origin.file, sources[0].column),)
        raise Unsure(Question(doubt, about, (meters[0].converted.quantity,)))


def _preference(meter: Meter) -> tuple[int, ...]:
    """What sorts first is used: heat before fuel, a total before a part, amounts before readings or rates."""
    meaning = meter.channel.meaning
    what = not meaning.is_mapped, meter.is_gas, _KINDS.index(meter.kind), "total" not in meaning.concepts
    per_house = meaning.unit is not None and not meaning.unit.per
    return *what, meaning.dimension == "power", per_house, meter.converted.running


def _repeats(first: Meter, second: Meter) -> bool:
    """Whether two columns are one meter's. Two equal circuits are not, and nor are two that the user adds up."""
    if first.channel.daily != second.channel.daily:
        return False
    two_parts = first.marks and second.marks and first.marks != second.marks
    if first.converted.running != second.converted.running:
        # Readings may be taken at either end of the period whose usage stands beside them.
        step = DAY_S if first.channel.daily else HOUR_S
        shifted = (second.amounts.set_axis(second.amounts.index + lag) for lag in (0, step, -step))
        one_meter = not two_parts or first.amounts.nunique() > 2
        return one_meter and any(arithmetic.same(first.amounts, amounts) for amounts in shifted)
    is_alike = first.marks == second.marks and first.is_gas == second.is_gas
    if is_alike and first.channel.basis != second.channel.basis:
        return arithmetic.proportional(first.amounts, second.amounts)
    return not two_parts and arithmetic.same(first.amounts, second.amounts)


def _views(meters: list[Meter]) -> list[View]:
    grouped: dict[tuple[object, ...], View] = {}
    for meter in meters:
        alone = meter if meter.kind == "whole" else None
        grouped.setdefault((meter.kind, meter.is_gas, alone, meter.channel.daily), []).append(meter)
    for (*what, daily), view in list(grouped.items()):
        # Some circuits may be logged by the hour, and others by the day.
        hourly = grouped.get((*what, False), []) if daily else []
        are_others = not {each.marks for each in hourly} & {each.marks for each in view}
        if hourly and are_others and not _agree(hourly, view):
            hourly += grouped.pop((*what, daily))
    return list(grouped.values())


def _is_daily(view: View) -> bool:
    return any(meter.channel.daily for meter in view)


def _total(view: View, daily: bool) -> pd.Series:
    amounts = [meter.by_day if daily else meter.amounts for meter in view]
    return pd.concat(amounts, axis=1).sum(axis=1, skipna=False)


def _totals(first: View, second: View) -> tuple[pd.Series, pd.Series]:
    """Both views' totals: by the day where there are enough, since a buffer tank moves heat between hours."""
    days = _total(first, True), _total(second, True)
    daily = _is_daily(first + second) or len(days[0].dropna().index.intersection(days[1].dropna().index)) > 1
    return days if daily else (_total(first, False), _total(second, False))


def _adds_up(view: View) -> bool:
    """Whether a view's meters are surely apart: none may be the whole, or a part of another."""
    if len(view) == 1:
        return True
    nested = any(one is not other and one.marks <= other.marks for one in view for other in view)
    strange = [meter for meter in view if not meter.is_known_part]
    may_be_main = (
        arithmetic.covers(*_totals([one], [it for it in view if it is not one])) for one in strange
    )
    return not nested and len(strange) < len(view) and not any(may_be_main)


def _agree(first: View, second: View) -> bool:
    def sort(view: View) -> tuple[object, ...]:
        return view[0].kind == "sources", view[0].is_gas, view[0].channel.meaning.dimension, _is_daily(view)

    tolerance = arithmetic.ROUNDING if sort(first) == sort(second) else _LOSSES
    return arithmetic.gap(*_totals(first, second)) <= tolerance


def _holds(main: View, view: View, sums: list[Meter]) -> bool:
    """Whether a view is some meters behind a main one. A total that is exactly its other parts has no room for more."""
    large, small = main[0], view[0]
    is_their_total = "total" in large.channel.meaning.concepts - small.channel.meaning.concepts
    if small.kind == "whole" and not is_their_total:
        return False
    is_main = large.kind in ("whole", "tariffs") or (large.kind, small.kind) == ("sources", "circuits")
    has_room = large not in sums and not any(meter.newly_mapped for meter in view)
    return is_main and has_room and arithmetic.covers(*_totals(main, view))


def _question(meters: list[Meter]) -> Question:
    quantity = meters[0].converted.quantity
    unmapped = [meter.channel for meter in meters if not meter.channel.meaning.is_mapped]
    added = [column_setting(channel.label, quantity) for channel in unmapped]
    about = places_of(meter.channel for meter in meters)
    return Question(Message("quantities.may_overlap", *added, quantity=quantity), about, (quantity,))
