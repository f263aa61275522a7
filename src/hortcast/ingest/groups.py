"""Long tables: rows that belong to different variables, sensors, compartments or cultivars."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from hortcast.ingest import limits
from hortcast.ingest.clock import carried_down
from hortcast.ingest.layout import TIME_CONCEPTS
from hortcast.ingest.numbers import distinct, is_value
from hortcast.ingest.table import Heading, Table
from hortcast.ingest.words import concepts, key

_KEYS = ("unit", "cultivar", "class", "compartment", "name", "sensor")
_KEY_WORDS = frozenset({*_KEYS, "id", "filler", "inside", "leaf"})
_MAX_TAGS = 500  # distinct texts in a column that tells rows apart


@dataclass(frozen=True, eq=False)
class Group:
    """The rows of one series, and what the key columns say of it, as (kind, text) pairs."""

    rows: np.ndarray
    keys: tuple[tuple[str, str], ...] = ()

    def said(self, kind: str) -> list[str]:
        """The texts of one kind of key."""
        return [text for each, text in self.keys if each == kind and text]

    def heading(self, column: Heading) -> Heading:
        """The heading that these rows of a column would have in a wide table."""
        if not self.keys:
            return column
        names = self.said("name") + self.said("sensor")
        extra = [f"class {re.sub(r'[^0-9A-Za-z가-힣]', '', text)}" for text in self.said("class")]
        if is_value_column(column) and names:
            column = replace(column, name=" ".join(names))
        else:
            extra = self.said("name") + [f"sensor {text}" for text in self.said("sensor")] + extra
        unit = next(iter(self.said("unit")), column.unit)
        return replace(column, qualifiers=(*column.qualifiers, *extra), unit=unit)


def is_value_column(heading: Heading) -> bool:
    """Whether a column is named only "value" or the like."""
    said = concepts(heading.name)
    return bool(said & {"value", "mean"} or key(heading.name) == "reading") and said <= {
        "value",
        "filler",
        "mean",
        "sensor",
    }


def key_columns(table: Table, times: np.ndarray, used: tuple[int, ...], timed: bool) -> dict[int, str]:
    """The columns that tell rows apart, and of what kind each is."""
    free = [column for column in range(len(table.cells)) if column not in used]
    long = any(is_value_column(table.headings[column]) for column in free)
    repeats = len(times) - len(np.unique(times)) if not (np.diff(times) > 0).all() else 0
    found = {}
    for column in free:
        heading, cells = table.headings[column], table.cells[column]
        if heading.label in table.origin.settings.columns or (
            not pa.types.is_string(cells.type) and not repeats
        ):
            continue
        said = concepts(heading.name)
        kind = (
            next((kind for kind in _KEYS if kind in said and said <= _KEY_WORDS), None)
            if not heading.unit
            else None
        )
        if kind is None and said <= {"id", "filler"} and long:
            kind = "name"
        tag = (
            kind is None
            and pa.types.is_string(cells.type)
            and not said & {"bookkeeping", "value", *TIME_CONCEPTS}
        )
        if not (kind or (tag and (long or repeats > 0.2 * len(times)))):
            continue
        texts, rows = distinct(cells)
        numeric = sum(map(is_value, texts)) > len(texts) / 2
        if kind and numeric and not (len(texts) <= _MAX_TAGS and _separates(times, rows, repeats)):
            continue
        if kind in ("name", "sensor") and not long and not (timed and _separates(times, rows, repeats)):
            continue
        if kind or (
            not numeric
            and len(texts) <= _MAX_TAGS
            and all(texts)
            and (timed or long)
            and _separates(times, rows, repeats)
        ):
            found[column] = kind or "name"
    if long and not {"name", "sensor"} & set(found.values()):
        # With no column called "name", the names are in the first column of text.
        texts = [column for column in free if column not in found and _is_text(table.cells[column])]
        found |= dict.fromkeys(
            [column for column in texts if not is_value_column(table.headings[column])][:1], "name"
        )
    return found


def groups_of(table: Table, rows: np.ndarray, keys: dict[int, str]) -> list[Group]:
    """The given rows, split by their keys. Spellings that differ only in case or accents are one key."""
    if not keys:
        return [Group(rows)]
    codes, spelt = [], []
    for column, kind in keys.items():
        texts, which = distinct(table.cells[column])
        first: dict[str, int] = {}
        same = np.array([first.setdefault(key(text) or text, number) for number, text in enumerate(texts)])[
            which
        ]
        if kind in ("cultivar", "compartment"):
            same = carried_down(same, np.array([not text for text in texts])[which])
        codes.append(same[rows])
        spelt.append(texts)
    order = np.lexsort(codes)
    table_of_codes = np.array(codes)[:, order]
    starts = np.flatnonzero(np.diff(table_of_codes, prepend=-1).any(axis=0))
    limits.check(str(table.origin), "series", len(starts), limits.MAX_COLUMNS)
    return [
        Group(
            part,
            tuple(
                (kind, texts[code])
                for kind, texts, code in zip(keys.values(), spelt, table_of_codes[:, start], strict=True)
            ),
        )
        for start, part in zip(starts, np.split(rows[order], starts[1:]), strict=True)
    ]


def _separates(times: np.ndarray, codes: np.ndarray, repeats: int) -> bool:
    """Whether rows with the same time often differ in this column."""
    if not repeats:
        return False
    order = np.lexsort([codes, times])
    differing = np.count_nonzero((np.diff(times[order]) == 0) & (np.diff(codes[order]) != 0))
    return differing >= max(1, 0.1 * repeats) and repeats > 0.1 * len(times)


def _is_text(cells: pa.Array) -> bool:
    first = next((cell for cell in cells[:20].to_pylist() if cell), None)
    return isinstance(first, str) and not is_value(first) and not re.match(r"\s*\d+[-/.]\d", first)
