"""The series of the one compartment that is read."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

from hortcast.errors import InputError
from hortcast.glossary import CLIMATE
from hortcast.ingest.columns.compartments import choose, identity
from hortcast.ingest.columns.names import Source
from hortcast.ingest.grouping import grouped
from hortcast.ingest.series.joining import are_rivals
from hortcast.ingest.series.series import Series
from hortcast.ingest.text.words import key
from hortcast.messages import ChooseCompartment, Message
from hortcast.quality.log import ReadingLog


def in_compartment(all_series: list[Series], wanted: str | None, log: ReadingLog) -> list[Series]:
    """The series of the chosen compartment, and those that serve all, such as the weather."""
    _name_sources_by_constants(all_series)
    _adopt_strays(all_series)
    named = [series for series in all_series if series.is_of_the_house and series.meaning.compartment]
    telling = [series for series in named if series.meaning.quantity in CLIMATE] or named
    names = [series.meaning.compartment for series in telling]
    if wanted and identity(wanted) not in map(identity, names):
        if (chosen_ones := _of_source_or_file(all_series, wanted)) is not None:
            return in_compartment(chosen_ones, None, log)
        if not telling:
            _require_no_choice(all_series, wanted, log)
    if not telling:
        return all_series
    chosen = identity(choose(names, wanted, telling[0].origin.file, log))
    own = {series.meaning.quantity for series in named if identity(series.meaning.compartment) == chosen}
    several = any(identity(name) != chosen for name in names)
    kept = []
    for series in all_series:
        meaning = series.meaning
        if meaning.compartment and identity(meaning.compartment) != chosen and not series.meaning.is_outdoors:
            series.entry.settle("ignored", Message("columns.of_other_compartment", name=meaning.compartment))
            continue
        # What the compartment measures for itself goes before what is measured for no compartment in particular.
        if several and not meaning.compartment and meaning.quantity in own and not meaning.is_mapped:
            series.meaning = replace(meaning, quantity=None)
        kept.append(series)
    return kept


def _alike(all_series: list[Series]) -> list[list[Series]]:
    """The inside series that share a column's name, each set by its first time."""
    filled = [series for series in all_series if series.is_of_the_house and len(series.seconds)]
    by_name = grouped(filled, lambda series: key(series.heading.label))
    return [sorted(group, key=lambda series: series.start) for group in by_name.values()]


def _rival_pairs(group: list[Series]) -> list[tuple[Series, Series]]:
    return [pair for pair in pairwise(group) if are_rivals(*pair)]


def _name_sources_by_constants(all_series: list[Series]) -> None:
    """A label that is the same all through each file, but differs between files of one time, names a source."""
    for group in _alike([series for series in all_series if series.constants]):
        differing = [
            column
            for one, other in _rival_pairs(group)
            for column, text in one.constants.items()
            if other.constants.get(column, text) != text
        ]
        for series in group if differing else ():
            source = Source("unknown", differing[0], series.constants.get(differing[0], ""))
            series.meaning = replace(series.meaning, sources=(*series.meaning.sources, source))


def _adopt_strays(all_series: list[Series]) -> None:
    """A mapped column that alone seems to name a compartment, by a word, names none."""
    sizes = Counter(identity(each.meaning.compartment) for each in all_series if each.meaning.compartment)
    for series in all_series if max(sizes.values(), default=0) > 1 else ():
        name = identity(series.meaning.compartment)
        if series.meaning.is_mapped and sizes[name] == 1 and name.isalpha() and len(name) > 1:
            series.meaning = replace(series.meaning, compartment="")


def _of_source_or_file(all_series: list[Series], wanted: str) -> list[Series] | None:
    """The series without the rivals of a device, sheet or file that is called ``wanted``; None if none is."""

    def names(series: Series) -> dict[str, str]:
        """By what each is named in: a column, or for a sheet or file the column that others hold too."""
        in_columns = {each.column: each.text for each in series.meaning.sources}
        return {f"{key(series.heading.label)} in": series.origin.name} | in_columns

    own = identity(wanted)
    ways = {way for series in all_series for way, name in names(series).items() if identity(name) == own}
    kept = []
    for series in all_series:
        others = [name for way, name in names(series).items() if way in ways and identity(name) != own]
        if others and not series.meaning.is_outdoors:
            series.entry.settle("ignored", Message("columns.of_other_source", name=others[0], wanted=wanted))
        else:
            kept.append(series)
    return kept if ways else None


def _require_no_choice(all_series: list[Series], wanted: str, log: ReadingLog) -> None:
    """With no compartment named, all that there is may be the one wanted, unless there are several to choose from."""
    if any(identity(wanted) in map(identity, series.origin.path.parent.parts) for series in all_series[:1]):
        return
    if any(note.code == "columns.compartment_read" for note in log.notes):
        return
    climate = [series for series in all_series if series.meaning.quantity in CLIMATE]
    choices = {source.text for series in climate for source in series.meaning.sources}
    choices = choices if len(choices) > 1 else set()
    for group in _alike(climate):
        choices |= {each.origin.name for pair in _rival_pairs(group) for each in pair}
    if len(choices) > 1:
        file, names = climate[0].origin.file, tuple(sorted(choices))
        raise InputError(
            Message("columns.no_such_source", ChooseCompartment(names), file=file, wanted=wanted, names=names)
        )
    log.note(Message("columns.no_compartments", wanted=wanted))
