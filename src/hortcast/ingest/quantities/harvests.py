"""One harvest for each date and cultivar, from columns and rows of cultivars, classes and totals."""

from dataclasses import dataclass

import pandas as pd

from hortcast.ingest.quantities.conversion import Converted
from hortcast.ingest.series.joining import Channel, is_processed
from hortcast.ingest.text.words import key
from hortcast.quality.frames import ONLY_CULTIVAR
from hortcast.quality.grids import DAY, dates_of
from hortcast.quality.log import ReadingLog


@dataclass(frozen=True, eq=False)
class _Part:
    channel: Channel
    converted: Converted
    cultivar: str

    @property
    def picks(self) -> pd.Series:
        weights = pd.Series(self.converted.values, dates_of(self.converted.seconds // DAY))
        return weights.groupby(level=0).sum(min_count=1).dropna()

    @property
    def grade(self) -> tuple[str, ...]:
        """The quality class; empty for the whole harvest."""
        return self.channel.meaning.grade


def harvests_of(logs: list[tuple[Channel, Converted]], log: ReadingLog) -> pd.DataFrame | None:
    """The picks. Classes are summed, and a total is used in place of its classes but not of its cultivars."""
    parts = _with_cultivars(sorted(logs, key=lambda each: (is_processed(each[0].parts[0]), each[1].running)))
    named = [part for part in parts if part.cultivar]
    named_dates = pd.DatetimeIndex([]).append([part.picks.index for part in named])
    frames = []
    for cultivar in dict.fromkeys(part.cultivar for part in parts):
        own = [part for part in parts if part.cultivar == cultivar]
        covered = named_dates[:0] if cultivar else named_dates
        replicates = [
            _summed([part for part in own if part.channel.meaning.replicate == replicate], covered, log)
            for replicate in dict.fromkeys(part.channel.meaning.replicate for part in own)
        ]
        # Plants or plots that each give a weight per plant or per m² are samples of one crop.
        unit = own[0].channel.meaning.unit
        weights = pd.concat(replicates).groupby(level=0).sum() / (len(replicates) if unit and unit.per else 1)
        weights = weights[weights.abs() > 1e-9]  # a day on which nothing was picked is no pick
        frames.append(
            pd.DataFrame(
                {"date": weights.index, "cultivar": cultivar or ONLY_CULTIVAR, "harvest": weights.to_numpy()}
            )
        )
    return pd.concat(frames) if frames else None


def _with_cultivars(logs: list[tuple[Channel, Converted]]) -> list[_Part]:
    """Each log with its cultivar. Like logs in sheets or files of their own are named after those."""
    spelt: dict[str, str] = {}
    parts = []
    for channel, converted in logs:
        rivals = [
            other
            for other, _ in logs
            if other.label == channel.label and is_processed(other.parts[0]) == is_processed(channel.parts[0])
        ]
        origin = channel.parts[0].origin
        name = channel.meaning.cultivar or ((origin.sheet or origin.stem) if len(rivals) > 1 else "")
        parts.append(_Part(channel, converted, spelt.setdefault(key(name), name)))
    return parts


def _summed(parts: list[_Part], covered: pd.DatetimeIndex, log: ReadingLog) -> pd.Series:
    """One cultivar's picks, except on the ``covered`` dates."""
    grades: dict[tuple[str, ...], pd.Series] = {}
    for part in sorted(parts, key=lambda part: bool(part.grade)):
        taken = covered.append([grades[grade].index for grade in {(), part.grade} if grade in grades])
        new = part.picks.drop(taken, errors="ignore")
        grades[part.grade] = pd.concat([grades[part.grade], new]) if part.grade in grades else new
        if len(new):
            detail = [
                part.converted.detail,
                part.cultivar and f"cultivar {part.cultivar}",
                part.grade and "classes are summed",
            ]
            part.channel.record(
                log, "mapped", "harvest", part.converted.unit, "; ".join(str(each) for each in detail if each)
            )
        else:
            part.channel.record(log, "ignored", detail="another column holds the same harvest")
    return pd.concat(grades.values()).groupby(level=0).sum()
