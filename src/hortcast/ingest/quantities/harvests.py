"""One marketable harvest for each date and cultivar, from columns and rows of cultivars, classes, plots and totals."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.ingest.columns.names import VERDICTS, Rank, Source
from hortcast.ingest.columns.table import column_setting, settings_for_one_of
from hortcast.ingest.grouping import grouped
from hortcast.ingest.quantities import arithmetic, totals
from hortcast.ingest.quantities.conversion import Converted, in_steps
from hortcast.ingest.quantities.unit_inference import Unsure
from hortcast.ingest.series.joining import Channel, places_of
from hortcast.ingest.text.words import concepts, key
from hortcast.messages import Message, Setting
from hortcast.quality.frames import ONLY_CULTIVAR
from hortcast.quality.grids import DAY_S, dates_of
from hortcast.quality.questions import Question
from hortcast.quality.records import SEASON_BREAK

_NONE = pd.Series(index=dates_of(np.array([], int)), dtype=float)
_SAME_SEASON = 0.1  # of the total: how far a running total and the picks beside it may differ
_LEAST_PEAK = 0.15  # kg/m², below which a crop's best week is a sample's and not the house's


@dataclass(frozen=True, eq=False)
class _Log:
    """One column's picks."""

    channel: Channel
    converted: Converted
    cultivar: str
    file_says: frozenset[str] = frozenset()

    @cached_property
    def picks(self) -> pd.Series:
        """By date; NaN for a pick of unknown weight."""
        weights = pd.Series(self.converted.values, dates_of(self.converted.seconds // DAY_S))
        by_date = (weights.dropna() if self.converted.running else weights).groupby(level=0)
        is_mean = self.channel.meaning.stated.combine == "mean"
        return by_date.mean() if is_mean else by_date.sum(skipna=False)

    @property
    def role(self) -> str:
        """``reject``, ``marketable``, ``grade``, or ``whole`` for a column that names no class."""
        said = self.channel.meaning.concepts | self.file_says
        named = [role for role in ("reject", "marketable") if role in said]
        graded = self.channel.meaning.grade and "reject" not in named
        return "grade" if graded else named[0] if named else "whole"

    @property
    def name(self) -> str:
        """What the site file calls it."""
        return "rejects" if self.role == "reject" else "harvest"

    @property
    def plot(self) -> tuple[Source, ...]:
        """Where it was picked. A row that is labelled as the plots' total or mean is of no one plot."""
        sources = self.channel.meaning.sources
        return () if any(concepts(each.text) in ({"total"}, {"mean"}) for each in sources) else sources

    @property
    def is_mapped(self) -> bool:
        """Whether the site file says that it is a harvest."""
        return self.channel.meaning.is_mapped

    def leave_out(self, why: Message) -> None:
        self.channel.settle("ignored", why)


def harvests_of(found: list[Converted], config: SiteConfig) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The marketable picks and the rejects, as ``date``, ``cultivar`` and ``harvest``. Raises ``Unsure``."""
    logs = _with_cultivars(found)
    for log in logs:
        _require_one_reading(log, config)
        steps = list(log.converted.steps)
        if log.cultivar:
            steps.append(Message("columns.cultivar", name=log.cultivar))
        if log.plot:
            steps.append(Message("columns.plot"))
        log.channel.settle("mapped", in_steps(steps), log.name, log.converted.unit)
    _require_known_classes(logs)
    logs = _without_unnamed_sums(logs)
    # A reject class that is all there is, and that the site file calls the harvest, is the harvest.
    if all(log.role == "reject" and log.channel.meaning.stated.quantity != "harvest" for log in logs):
        raise _unsure(Message("quantities.only_rejects", *_first_is_harvest(logs[:1])), logs[:1])
    by_cultivar = grouped(logs, lambda log: log.cultivar)
    crops = {cultivar: _over_plots(own, config, len(logs)) for cultivar, own in by_cultivar.items()}
    if "" in crops and len(crops) > 1:
        _weigh_total_against_cultivars(crops, logs)
    for cultivar in crops:
        used = [log.channel for log in by_cultivar[cultivar] if log.channel.entry.name == "harvest"]
        for series in (series for channel in used for series in channel.parts):
            series.entry.merged = len(used) > 1
    marketable, rejects = ({name: crop[part] for name, crop in crops.items()} for part in (0, 1))
    return _frame(marketable), _frame(rejects)


def _with_cultivars(found: list[Converted]) -> list[_Log]:
    """Each log with its cultivar, the surest first. Like logs in sheets or files of their own are named after those."""

    def kind(channel: Channel) -> tuple[object, ...]:
        return channel.label, channel.meaning.sources, channel.is_processed

    alike = grouped((each.channel for each in found), kind)
    spelt: dict[str, str] = {}
    logs = []
    for converted in found:
        channel = converted.channel
        origins = {str(each.origin) for each in alike[kind(channel)]}
        file = channel.origin.name if len(origins) > 1 else ""
        classes = concepts(file) & VERDICTS
        is_a_class = any(concepts(Path(name).stem) & VERDICTS for name in origins)
        name = channel.meaning.cultivar or ("" if is_a_class else file)
        logs.append(_Log(channel, converted, spelt.setdefault(key(name), name), classes))

    def doubt(log: _Log) -> tuple[object, ...]:
        meaning = log.channel.meaning
        per_house = meaning.unit is not None and meaning.unit.per != "area"
        return meaning.rank == Rank.GUESSED, log.channel.is_processed, log.converted.running, per_house

    return sorted(logs, key=doubt)


def _require_one_reading(log: _Log, config: SiteConfig) -> None:
    """Rows per m² or plant that share a date may be plots, which average, or batches or classes, which add up."""
    if not totals.is_a_sample(log.channel, config) or log.channel.meaning.stated.combine:
        return
    if unknown := next((source for source in log.plot if source.kind == "unknown"), None):
        doubt = Message("quantities.unknown_label", column_setting(unknown.column, "plot"))
        raise Unsure(Question(doubt, ((log.channel.origin.file, unknown.column),), ("harvest",)))
    has_times = any(series.step and series.step < DAY_S for series in log.channel.parts)
    rows_a_date = np.unique(log.converted.seconds // DAY_S, return_counts=True)[1]
    if not has_times and len(rows_a_date) > 1 and np.mean(rows_a_date > 1) > 0.5:
        raise _unsure(
            Message("quantities.plots_or_batches", log.channel.setting(log.name, combine="mean")), [log]
        )


def _require_known_classes(logs: list[_Log]) -> None:
    """A class that is named by a strange word, and not by a letter or a number, may be one that cannot be sold."""
    strange = [
        log
        for log in logs
        if log.role == "grade"
        and not log.is_mapped
        and any(len(word) > 3 and word in log.channel.meaning.grade for word in log.channel.meaning.unknown)
    ]
    if strange:
        sold = [log.channel.setting("harvest") for log in strange]
        raise _unsure(Message("quantities.strange_class", *sold), strange)


def _without_unnamed_sums(logs: list[_Log]) -> list[_Log]:
    """The logs, without a column that passes for a cultivar or class but is the sum of the others."""
    named = [
        log for log in logs if (log.cultivar or log.role == "grade") and log.role != "reject" and not log.plot
    ]
    if len(named) < 3:
        return logs
    whole, *others = sorted(named, key=lambda log: -log.picks.sum())
    beside = [log.picks.reindex(whole.picks.index, fill_value=0) for log in others]
    parts = arithmetic.parts_of(whole.picks, beside, against_its_name=True)
    if not parts or whole.channel.heading.tags:
        return logs
    whole.leave_out(Message("columns.sum_of", columns=[others[part].channel.label for part in parts]))
    return [log for log in logs if log is not whole]


def _over_plots(logs: list[_Log], config: SiteConfig, of_all: int) -> tuple[pd.Series, pd.Series]:
    """One cultivar's marketable picks and rejects, for the house."""
    plots = grouped(logs, lambda log: log.plot)
    unplotted = plots.pop((), [])
    overall = _marketable(unplotted, len(unplotted) == of_all)
    if not plots:
        return overall
    each = [_marketable(own, len(logs) == of_all) for own in plots.values()]
    first = next(iter(plots.values()))[0]
    if totals.is_a_sample(first.channel, config) and first.channel.meaning.stated.combine != "sum":
        picked = [sold.index.union(rejected.index) for sold, rejected in each]
        sold, rejected = (_mean_of_plots([plot[part] for plot in each], picked) for part in (0, 1))
    else:
        sold, rejected = (_added(plot[part] for plot in each) for part in (0, 1))
        may_be_samples = first.plot[0].kind == "plot" and first.channel.meaning.stated.combine != "sum"
        if may_be_samples and 0 < sold.rolling("7D").sum().max() < _LEAST_PEAK:
            added = first.channel.setting(first.name, combine="sum")
            raise _unsure(Message("quantities.small_plots", added, Setting(("plot_m2",), 2.5)), [first])
    for log in (log for log in unplotted if log.role != "reject" and log.picks.index.isin(sold.index).all()):
        log.leave_out(Message("columns.harvest_in_plots"))
    return _or_else(sold, overall[0]), _or_else(rejected, overall[1])


def _mean_of_plots(plots: list[pd.Series], picked: list[pd.Index]) -> pd.Series:
    """The mean over the plots in production. One without a row gave nothing; one not weighed is left out.

    They are counted as the most that one round of picking has that season, so a mistyped name adds no plot.
    """
    table = pd.concat([plot.reindex(_added(plots).index, fill_value=0) for plot in plots], axis=1)
    gaps = np.concatenate([np.diff(own.to_numpy()) for own in picked])
    a_round = np.median(gaps) if len(gaps) else np.timedelta64(SEASON_BREAK, "D")
    dates = np.unique(np.concatenate([own.to_numpy() for own in picked]))
    in_round = sum(own.searchsorted(dates + a_round) > own.searchsorted(dates) for own in picked)
    near = np.abs(table.index.to_numpy()[:, None] - dates) <= np.timedelta64(SEASON_BREAK, "D")
    weighed = (near * in_round).max(axis=1, initial=0) - table.isna().sum(axis=1)
    return table.sum(axis=1) / weighed.where(weighed > 0)


def _marketable(logs: list[_Log], is_all: bool) -> tuple[pd.Series, pd.Series]:
    """What one plot's columns say was sold, and rejected."""
    if is_all and all(log.role == "reject" for log in logs):
        for log in logs:
            log.channel.settle("mapped", Message("columns.as_stated"), "harvest", log.converted.unit)
        return _classes(logs, "reject"), _NONE
    whole, stated, graded, rejected = (
        _classes(logs, role) for role in ("whole", "marketable", "grade", "reject")
    )
    if len(whole) and len(rejected):
        net = whole - rejected.reindex(whole.index, fill_value=0)
        says_total = any("total" in log.channel.meaning.concepts for log in logs if log.role == "whole")
        gaps = [arithmetic.gap(each, graded) for each in (net, whole)]
        # A total counts the rejects in, unless the classes show that it does not. A bare "yield" is what was sold.
        whole = net if (gaps[0] < gaps[1] if min(gaps) <= arithmetic.ROUNDING else says_total) else whole
    elif len(whole) and len(stated):
        rejected = (whole - stated).dropna().clip(lower=0)
    sold = stated.combine_first(_or_else(whole, graded))
    ranks = ("marketable", "whole", "grade")
    for log in (log for log in logs if log.role in ranks):
        better = [each for each in logs if each.role in ranks[: ranks.index(log.role)]]
        if better and log.picks.index.isin(_added(each.picks for each in better).index).all():
            code = "columns.with_rejects" if log.role == "whole" else "columns.counted_in"
            log.leave_out(Message(code, column=better[0].channel.label))
    return sold, rejected


def _classes(logs: list[_Log], role: str) -> pd.Series:
    """The sum of the classes of one role. Of columns for the same class, one counts."""
    classes: dict[object, list[_Log]] = {}
    for log in (log for log in logs if log.role == role):
        # Each kind of reject has a word of its own.
        kind = frozenset(key(word) for word in log.channel.label.split() if "reject" in concepts(word))
        classes.setdefault((log.channel.meaning.grade, kind), []).append(log)
    each = [_one_class(own) for own in classes.values()]
    if role == "reject" and len(each) > 2:  # one may be all the rejects, beside their kinds
        largest, *kinds = sorted(each, key=lambda picks: -picks.sum())
        each = [largest] if arithmetic.parts_of(largest, kinds, against_its_name=False) else each
    return _added(each)


def _one_class(logs: list[_Log]) -> pd.Series:
    first, picks, added = logs[0], logs[0].picks, [logs[0]]
    for log in logs[1:]:
        both = picks.dropna().index.intersection(log.picks.dropna().index)
        yields = first.is_mapped and log.channel.meaning.rank == Rank.GUESSED
        if not len(both) or yields or _repeats(first, log, both):
            if log.picks.index.isin(picks.index).all():
                log.leave_out(Message("columns.same_harvest", column=first.channel.label))
            picks = _or_else(picks, log.picks)
        elif first.is_mapped and log.is_mapped:
            added.append(log)
        else:
            rivals = sorted(logs, key=lambda each: not each.is_mapped)
            raise _unsure(Message("quantities.harvests_differ", *_first_is_harvest(rivals)), rivals)
    if len(added) == 1:
        return picks
    ways = {log.channel.meaning.stated.combine for log in added} - {None}
    unit = first.channel.meaning.unit
    if not ways and unit and unit.per:
        stated = first.channel.meaning.stated.model_dump(exclude_none=True)
        summed = Setting(("columns", first.channel.column), stated | {"combine": "sum"}, assumed=stated)
        raise _unsure(Message("quantities.plots_or_classes", summed), added)
    return _added([picks, *(log.picks for log in added[1:])]) / (len(added) if "mean" in ways else 1)


def _repeats(first: _Log, second: _Log, dates: pd.Index) -> bool:
    """Whether a log is another's picks again: worked up, as a running total, or in another unit."""
    one, other = first.picks[dates], second.picks[dates]
    is_worked_up = second.channel.is_processed and not first.channel.is_processed
    one_runs = first.converted.running != second.converted.running
    if is_worked_up or (one_runs and abs(one.sum() - other.sum()) <= _SAME_SEASON * one.sum()):
        return True
    in_two_units = first.channel.basis != second.channel.basis
    return arithmetic.same(one, other) or (in_two_units and arithmetic.proportional(one, other))


def _weigh_total_against_cultivars(crops: dict[str, tuple[pd.Series, pd.Series]], logs: list[_Log]) -> None:
    """A column that names no cultivar must be their sum or mean. Otherwise their names may be no cultivars."""
    sold, rejected = crops[""]
    together = _added(crop[0] for name, crop in crops.items() if name)
    if not sold.index.isin(together.index).any():
        return
    bare = [log for log in logs if not log.cultivar and log.role != "reject"]
    named = [log for log in logs if log.cultivar and log.role != "reject"]
    with_rejects = together + _added(crop[1] for crop in crops.values()).reindex(together.index, fill_value=0)
    mean = together / (len(crops) - 1)
    is_theirs = any(arithmetic.same(sold, each) for each in (together, mean, with_rejects))
    mapped = [any(log.is_mapped for log in side) for side in (bare, named)]
    from_rows = all(
        log.cultivar in log.channel.heading.tags or log.channel.meaning.stated.cultivar for log in named
    )
    if is_theirs or mapped == [False, True] or (from_rows and not mapped[0]):
        crops[""] = sold.drop(together.index, errors="ignore"), rejected
        for log in bare if not len(crops[""][0]) else ():
            log.leave_out(Message("columns.harvest_in_cultivars"))
    elif mapped == [True, False] or any(log.role == "marketable" for log in bare):
        for log in named:
            log.leave_out(Message("columns.no_part_of", column=bare[0].channel.label))
            crops.pop(log.cultivar, None)
    elif not all(mapped):
        rivals = bare[:1] + named
        raise _unsure(Message("quantities.not_their_total", *_first_is_harvest(rivals)), rivals)


def _first_is_harvest(logs: list[_Log]) -> list[Setting]:
    """The settings that make the first log the harvest, and set the others aside."""
    settings = settings_for_one_of([log.channel.column for log in logs], "harvest")
    return settings[1:] if logs[0].is_mapped else settings


def _unsure(doubt: Message, logs: list[_Log]) -> Unsure:
    return Unsure(Question(doubt, places_of(log.channel for log in logs), ("harvest",)))


def _added(picks: Iterable[pd.Series]) -> pd.Series:
    """By date; unknown where any part is."""
    return pd.concat([_NONE, *picks]).groupby(level=0).sum(skipna=False)


def _or_else(picks: pd.Series, others: pd.Series) -> pd.Series:
    """The picks, and on the dates that they lack, the others."""
    return pd.concat([picks, others.drop(picks.index, errors="ignore")]).sort_index()


def _frame(crops: dict[str, pd.Series]) -> pd.DataFrame:
    # Nothing picked is no pick.
    picked = {name: picks[~(picks.abs() <= 1e-9)] for name, picks in crops.items()}
    return pd.concat(
        pd.DataFrame({"date": picks.index, "cultivar": name or ONLY_CULTIVAR, "harvest": picks.to_numpy()})
        for name, picks in picked.items()
    )
