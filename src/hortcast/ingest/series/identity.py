"""Long tables: rows that belong to different variables, sensors, compartments or cultivars."""

import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from hortcast.ingest import limits
from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.files.layout import TIME_CONCEPTS
from hortcast.ingest.text.cells import distinct, is_value
from hortcast.ingest.text.words import concepts, key
from hortcast.ingest.times.clock import carried_down

_KEYS = ("unit", "cultivar", "class", "compartment", "replicate", "name", "sensor")
_KEY_WORDS = frozenset({*_KEYS, "id", "filler", "inside", "leaf"})
_TAG = re.compile(r"\b\w+=")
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
        names = [_TAG.sub(_unless_a_name, text) for text in self.said("name") + self.said("sensor")]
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
    settled = table.origin.settings.columns
    free = [
        column
        for column, heading in enumerate(table.headings)
        if column not in used and heading.label not in settled
    ]
    long = any(is_value_column(table.headings[column]) for column in free)
    repeated = not (np.diff(times) > 0).all()
    found = {}
    for column in free:
        heading, cells = table.headings[column], table.cells[column]
        kind = _kind(heading, long)
        said = concepts(heading.name)
        is_tag = repeated and (timed or long) and not said & {"bookkeeping", "value", *TIME_CONCEPTS}
        if not kind and not (is_tag and pa.types.is_string(cells.type)):
            continue
        texts, rows = distinct(cells)
        numeric = sum(map(is_value, texts[:_MAX_TAGS])) > len(texts[:_MAX_TAGS]) / 2
        few = len(texts) <= _MAX_TAGS
        if kind is None:
            is_key = few and not numeric and all(texts) and _separates(times, rows)
        elif numeric or kind == "replicate" or (kind in ("name", "sensor") and not long):
            is_key = (
                few
                and (timed or kind not in ("name", "sensor"))
                and (_separates(times, rows) or _takes_turns(times, rows, texts))
            )
        else:
            is_key = True
        if is_key:
            found[column] = kind or "name"
    if long and not {"name", "sensor"} & set(found.values()):
        # With no column called "name", the names are in the first column of text.
        others = [
            column for column in free if column not in found and not is_value_column(table.headings[column])
        ]
        found |= dict.fromkeys([column for column in others if _is_text(table.cells[column])][:1], "name")
    return found


def groups_of(table: Table, rows: np.ndarray, keys: dict[int, str]) -> list[Group]:
    """The given rows, split by their keys. Spellings that differ only in case or accents are one key, the commonest."""
    if not keys:
        return [Group(rows)]
    codes, spelt = [], []
    for column, kind in keys.items():
        texts, which = distinct(table.cells[column])
        usual: dict[str, int] = {}
        for number in np.argsort(-np.bincount(which), kind="stable"):
            usual.setdefault(key(texts[number]) or texts[number], number)
        same = np.array([usual[key(text) or text] for text in texts])[which]
        if kind in ("cultivar", "compartment"):
            same = carried_down(same, np.array([not text for text in texts])[which])
        codes.append(same[rows])
        spelt.append([unicodedata.normalize("NFC", text) for text in texts])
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


def _unless_a_name(tag: re.Match[str]) -> str:
    """The key of a tag such as ``zone=2``, or nothing for one such as ``entity_id=``, which adds no meaning."""
    return "" if "name" in concepts(tag[0]) else tag[0]


def _kind(heading: Heading, long: bool) -> str | None:
    """The kind of key that a heading names."""
    said = concepts(heading.name)
    if heading.unit or not said <= _KEY_WORDS:
        return None
    fallback = "replicate" if "leaf" in said else "name" if long and said <= {"id", "filler"} else None
    return next((kind for kind in _KEYS if kind in said), fallback)


def _separates(times: np.ndarray, codes: np.ndarray) -> bool:
    """Whether many rows share their time, and often differ in this column."""
    order = np.lexsort([codes, times])
    shared = np.diff(times[order]) == 0
    differing = np.count_nonzero(shared & (np.diff(codes[order]) != 0))
    return bool(shared.sum() > 0.1 * len(times) and differing >= 0.1 * shared.sum())


def _takes_turns(times: np.ndarray, codes: np.ndarray, texts: list[str]) -> bool:
    """Whether a few labels alternate, as those of sensors that each report on their own beat."""
    changes = np.diff(codes[np.argsort(times, kind="stable")]) != 0
    labels = not any(re.fullmatch(r"-?\d*[.,]\d+", text) for text in texts)
    return labels and len(times) >= 4 * len(texts) and bool(changes.mean() > 0.6)


def _is_text(cells: pa.Array) -> bool:
    first = next((cell for cell in cells[:20].to_pylist() if cell), None)
    return isinstance(first, str) and not is_value(first) and not re.match(r"\s*\d+[-/.]\d", first)
