"""A long table's rows, split by its key columns, and what those say of each part."""

import re
import unicodedata
from dataclasses import dataclass, replace
from operator import getitem
from typing import NamedTuple

import numpy as np

from hortcast.glossary import QUANTITIES
from hortcast.ingest import limits
from hortcast.ingest.columns.names import VERDICTS, Meaning, Rank, Source, meaning_of, outside_twins
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.columns.table import Heading, Table, column_setting
from hortcast.ingest.series.identity import is_telling, is_value_column
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.text.cells import carried_down, distinct, is_yes
from hortcast.ingest.text.words import concepts, key
from hortcast.messages import Message

_STATISTICS = ("lsd", "hsd", "sem", "sd", "cv", "stderr", "pvalue", "anova")
_SOURCES = ("sensor", "plot", "unknown")
_TAG = re.compile(r"\b\w+=")


class Label(NamedTuple):
    """What one key column says of a group. It ``varies`` if it says something else of another."""

    kind: str
    column: str
    text: str
    varies: bool


@dataclass(frozen=True, eq=False)
class Group:
    """The rows of one source, and their labels. A ``mapped`` column keeps the name that the site file gives."""

    rows: np.ndarray
    labels: tuple[Label, ...] = ()
    mapped: frozenset[str] = frozenset()

    def said(self, kind: str) -> list[str]:
        """The texts of one kind of key."""
        return [label.text for label in self.labels if label.kind == kind and label.text]

    def heading(self, column: Heading) -> Heading:
        """The heading that these rows of a column would have in a wide table."""
        if not self.labels:
            return column
        named, holds_values = self.said("name"), is_value_column(column)
        sensors = [it for it in self.labels if it.kind == "sensor" and it.text and (it.varies or not named)]
        nameless = holds_values and not named
        naming = [each.text for each in sensors if nameless or is_telling(each.text) or _is_a_word(each)]
        extra = [_as_a_class(label) for label in self.labels if label.kind == "class" and label.text]
        if holds_values and column.name not in self.mapped and (names := named + naming):
            column = replace(column, name=" ".join(_TAG.sub(_unless_a_name, text) for text in names))
        else:
            extra = named + [f"sensor {text}" for text in naming] + extra
        tags = [f"sensor {each.text}" for each in sensors if each.varies and each.text not in naming]
        tags += self.said("cultivar")
        tags += [each.text for each in self.labels if each.kind in ("plot", "unknown") and each.varies]
        unit, quantity = next(iter(self.said("unit")), column.unit), meaning_of(column).quantity
        # Beside several columns, a column of units is that of those that it suits.
        if quantity and (parsed := units.parse(unit)) and not units.suits(quantity, parsed):
            unit = column.unit
        return Heading(column.name, (*column.qualifiers, *extra), unit, tuple(filter(None, tags)))

    def meaning(self, meaning: Meaning) -> Meaning:
        """A column's meaning, with what the labels add to it."""
        if not self.labels:
            return meaning
        if any(key(text) in _STATISTICS for text in self.said("plot") + self.said("cultivar")):
            return replace(meaning, ignored=Message("columns.statistic"))
        sources = tuple(Source(it.kind, it.column, it.text) for it in self.labels if it.kind in _SOURCES)
        compartment = " ".join(self.said("compartment")) or meaning.compartment
        meaning = replace(meaning, sources=meaning.sources + sources, compartment=compartment)
        if concepts(compartment) == {"outside"} and meaning.quantity in outside_twins():
            rank = min(meaning.rank, Rank.EXPLICIT)
            meaning = replace(meaning, quantity=outside_twins()[meaning.quantity], rank=rank)
        cultivar = " ".join(self.said("cultivar"))
        if concepts(cultivar) == {"total"}:
            return replace(meaning, concepts=meaning.concepts | {"total"})
        if cultivar and meaning.quantity == "harvest" and not meaning.stated.cultivar:
            # Where the rows name the cultivar, a strange word in the heading is something else.
            is_strange = meaning.cultivar and not meaning.is_mapped
            return replace(meaning, cultivar=cultivar, rank=Rank.GUESSED if is_strange else meaning.rank)
        return meaning


def groups_of(table: Table, rows: np.ndarray, keys: dict[int, str], times: np.ndarray) -> list[Group]:
    """The given rows, split by their keys. Spellings that differ only in case or accents are one key, the commonest."""
    if not keys:
        return [Group(rows)]
    codes, labels = [], []
    for column, kind in keys.items():
        texts, which = distinct(table.cells[column])
        texts = _without_tariffs(texts, which[rows], times[rows]) if kind == "name" else texts
        usual: dict[str, int] = {}
        for number in np.argsort(-np.bincount(which), kind="stable"):
            usual.setdefault(_plain(texts[number]), number)
        same = np.array([usual[_plain(text)] for text in texts])[which]
        if kind in ("cultivar", "compartment", "plot"):
            same = carried_down(same, np.array([not text for text in texts])[which])
        codes.append(same[rows])
        varies = bool(np.ptp(same[rows]))
        name = table.headings[column].label
        labels.append([Label(kind, name, unicodedata.normalize("NFC", text), varies) for text in texts])
    order = np.lexsort(codes)
    table_of_codes = np.array(codes)[:, order]
    starts = np.flatnonzero(np.diff(table_of_codes, prepend=-1).any(axis=0))
    limits.check(table.origin.file, "series", len(starts), limits.MAX_COLUMNS)
    mapped = frozenset(
        each.name for each in table.headings if setting_of(each, table.origin.settings.columns)
    )
    return [
        Group(part, tuple(map(getitem, labels, table_of_codes[:, start])), mapped)
        for start, part in zip(starts, np.split(rows[order], starts[1:]), strict=True)
    ]


def mapped_as_one(all_series: list[Series]) -> Message | None:
    """The fault if one line of the site file, for a column of values, gives series of other names one quantity."""
    by_line: dict[int, dict[tuple[str, ...], Series]] = {}
    for series in all_series:
        heading, columns = series.heading, series.origin.settings.columns
        if series.meaning.stated.quantity in QUANTITIES and is_value_column(heading):
            line = setting_of(heading, columns)
            names = [
                text for text in heading.qualifiers if is_telling(text) or not text.startswith("sensor ")
            ]
            if names and line is setting_of(Heading(heading.name), columns):
                by_line.setdefault(id(line), {})[tuple(names)] = series
    for named in by_line.values():
        others = [series for names, series in named.items() if not _says_its_quantity(names, series)]
        if others and len(named) > 1:
            first, labels = others[0], [each.heading.untagged.label for each in others]
            kept = [column_setting(label, "keep") for label in labels]
            file, column, quantity = first.origin.file, first.heading.name, first.meaning.quantity
            return Message(
                "columns.mapped_as_one", *kept, file=file, column=column, quantity=quantity, series=labels
            )
    return None


def _says_its_quantity(names: tuple[str, ...], series: Series) -> bool:
    quantity, unit = series.meaning.quantity, series.meaning.unit
    heading = Heading(" ".join(names), unit=unit.text if unit else "")
    return meaning_of(heading, harvest=quantity == "harvest").quantity == quantity


def _as_a_class(label: Label) -> str:
    """The words for a class in a heading. Under "Marketable", a class is a yes or a no."""
    asks = concepts(label.column) & VERDICTS
    if asks and (answer := is_yes(label.text)) is not None:
        return "marketable" if answer == ("marketable" in asks) else "rejects"
    if concepts(label.text) <= {"marketable", "reject", "total"}:
        return label.text
    return "class " + (label.text if is_telling(label.text) else re.sub(r"[\W_]", "", label.text))


def _without_tariffs(texts: list[str], which: np.ndarray, times: np.ndarray) -> list[str]:
    """Names without their tariffs, if those only take turns: then each row is all that was used at its time."""
    plain = [" ".join(word for word in text.split() if not _is_a_tariff(word)) for text in texts]
    if plain == texts or not any(concepts(text) & {"electricity", "import"} for text in plain):
        return texts
    rows = np.column_stack([times, np.unique(plain, return_inverse=True)[1][which]])
    return plain if all(plain) and len(np.unique(rows, axis=0)) >= 0.99 * len(rows) else texts


def _is_a_tariff(word: str) -> bool:
    return concepts(word) == {"part"} or key(word) in ("day", "dag", "night", "nacht")


def _plain(text: str) -> str:
    """A label without its spelling. Marks between digits count: plot 1.12 is not plot 11.2."""
    return key(re.sub(r"(?<=\d)\W(?=\d)", "x", text)) or text


def _is_a_word(label: Label) -> bool:
    """Whether one of several sensors is named as "fridge" is, and may then be anywhere."""
    return label.varies and len(label.text) > 2 and not re.search(r"\d", label.text)


def _unless_a_name(tag: re.Match[str]) -> str:
    """The key of a tag such as ``zone=2``, or nothing for one such as ``entity_id=``, which adds no meaning."""
    return "" if "name" in concepts(tag[0]) else tag[0]
