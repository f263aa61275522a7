"""Which columns say whose a row is: of which variable, sensor, farm, plot or cultivar."""

import re

import numpy as np
import pyarrow as pa

from hortcast.config import LABELS
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.files.layout import TIME_CONCEPTS
from hortcast.ingest.text.cells import distinct, is_value, is_yes
from hortcast.ingest.text.words import concepts, key
from hortcast.ingest.text.written_dates import time_of_day
from hortcast.quality.grids import aggregation

# The kinds of key, by the concept that names each; the first that fits a heading wins.
_KINDS = {
    "unit": "unit",
    "cultivar": "cultivar",
    "class": "class",
    "compartment": "compartment",
    "replicate": "plot",
    "tank": "unknown",
    "name": "name",
    "sensor": "sensor",
}
_KEY_WORDS = frozenset({*_KINDS, "id", "filler", "inside", "leaf", "housing"})
_METER_WORDS = {"meter", "teller", "zahler", "compteur", "contador", "maler"}
_BLAND = frozenset({"unknown", "number", "filler", "sensor", "housing", "position", "id", "other", "tank"})
_IN_A_TRIAL = {"block": "plot", "crop": "cultivar", "truss": "class"}
CHANNEL_WORDS = ("channel", "ch", "kanal", "port", "fport")
_DECIMAL = re.compile(r"-?\d*[.,]\d+")
_MAX_LABELS = 500  # distinct texts in a column that tells rows apart
_MOST_DOSES = 12  # different values of a column with a unit that names treatments, such as a rate of nitrogen
_SHARED = 0.1  # of the rows, above which a shared time is the table's shape and no slip
_SMOOTHER = 0.5  # of the steps between rows, which must be left once they are split by a column


def is_value_column(heading: Heading) -> bool:
    """Whether a column is named only "value" or the like."""
    said = concepts(heading.name)
    is_named_so = bool(said & {"value", "mean", "use"} or key(heading.name) == "reading")
    return is_named_so and said <= {"value", "filler", "mean", "sensor", "use"}


def is_telling(text: str) -> bool:
    """Whether a label says what its rows hold or where they are, and is no mere code or proper name."""
    return bool(concepts(text) - _BLAND) and not re.fullmatch(r"(?=.*\d)[0-9a-fA-F:-]{6,}", text)


def key_columns(table: Table, times: np.ndarray, used: tuple[int, ...], timed: bool) -> dict[int, str]:
    """The columns that tell rows apart, and of what kind each is: by the site file, their names or their values."""
    found, free = {}, []
    for column, heading in enumerate(table.headings):
        setting = setting_of(heading, table.origin.settings.columns)
        if setting and setting.quantity in LABELS:
            found[column] = setting.quantity
        elif column not in used and not setting and heading.label not in table.known:
            free.append(column)
    long = any(is_value_column(heading) for heading in table.headings)
    for column in free:
        kind = _named_kind(table.headings[column], long, timed)
        if kind and (kind := _as_values_bear_out(table, column, kind, times, timed or long, long)):
            found[column] = kind
    if any(_lacks_a_name(table.headings[column]) for column in free if column not in found):
        supplies = [
            column for column in table.text_columns if column in free and _names_a_supply(table, column)
        ]
        found = dict.fromkeys(supplies, "name") | found
    others = [at for at in free if at not in found and not is_value_column(table.headings[at])]
    is_harvest_log = any(meaning_of(heading).dimension == "mass" for heading in table.headings)
    for column in _telling_rows_apart(table, times, list(found), others):
        texts = table.texts(column)
        if is_harvest_log and not long:  # there, "LED" or "dry" names a treatment, and no quantity
            telling = any(concepts(text) & {"class", "marketable", "reject", "compartment"} for text in texts)
        else:
            telling = any(map(is_telling, texts)) or (long and "name" not in found.values())
        names = telling and _is_text(table.cells[column])
        is_plant = "leaf" in concepts(table.headings[column].name)
        found[column] = "name" if names else "plot" if is_plant else "unknown"
    is_usage = all("use" in concepts(each.name) for each in table.headings if is_value_column(each))
    if long and not is_usage and not {"name", "sensor"} & set(found.values()):
        # With no column called "name", the names are in the first column of text.
        unused = [column for column in others if column not in found and _is_text(table.cells[column])]
        found |= dict.fromkeys(unused[:1], "name")
    return dict(sorted(found.items()))


def _lacks_a_name(heading: Heading) -> bool:
    """Whether a column's heading says that it holds usage or values, but not of what."""
    return bool(concepts(heading.name) & {"use", "value"}) and meaning_of(heading).quantity is None


def _names_a_supply(table: Table, column: int) -> bool:
    """Whether a column says "Electricity", "Gas" or "Import", as in a utility's export."""
    texts = table.texts(column)
    supplies = {"electricity", "gas", "heat", "water", "import"}
    return len(texts) <= _MOST_DOSES and any(concepts(text) & supplies for text in texts)


def _named_kind(heading: Heading, long: bool, timed: bool) -> str | None:
    """The kind of key that a heading names."""
    said = concepts(heading.name)
    if heading.unit:
        return None
    if said - {"id", "name", "other"} == {"cumulative"} and key(heading.name).startswith(tuple(_METER_WORDS)):
        return "meter"
    if said in ({"marketable"}, {"reject"}):
        return "verdict"
    if not said <= _KEY_WORDS and key(heading.name) != "truss":
        return None
    if key(heading.name) in _IN_A_TRIAL:
        return "compartment" if timed and key(heading.name) == "block" else _IN_A_TRIAL[key(heading.name)]
    fallback = "plant" if "leaf" in said else "name" if long and said <= {"id", "filler"} else None
    return next((kind for concept, kind in _KINDS.items() if concept in said), fallback)


def _as_values_bear_out(
    table: Table, column: int, kind: str, times: np.ndarray, may_name: bool, long: bool
) -> str | None:
    """The kind of key that a column is, if it holds labels: "Greenhouse" or "Meter" may hold measurements."""
    texts, rows = distinct(table.cells[column])
    numeric = sum(map(is_value, texts[:_MAX_LABELS])) > len(texts[:_MAX_LABELS]) / 2
    said = concepts(table.headings[column].name)
    meant = {"plant": "plot", "meter": "sensor"}.get(kind, kind)
    if kind == "verdict":
        is_yes_or_no = all(is_yes(text) is not None for text in texts)
        return "class" if is_yes_or_no and _sharing(times, rows) < _sharing(times, 0 * rows) else None
    if not any(texts) or (kind == "plant" and numeric):  # "Plants" may count them
        return None
    if not numeric and (long or kind not in ("name", "plant")):
        return meant
    if len(texts) > _MAX_LABELS:
        return None
    whole = not any(map(_DECIMAL.fullmatch, texts))
    is_an_id = kind in ("compartment", "sensor", "meter") and "id" in said
    if whole and (is_an_id or kind == "plot" or (kind == "cultivar" and "cultivar" in said)):
        return meant
    if kind == "compartment" and len(texts) == 1 < len(rows) and "inside" not in said:
        return kind
    if _separates(times, rows) and (whole or (kind != "meter" and len(times) >= 4 * len(texts))):
        return meant if may_name or not numeric or kind != "name" else "unknown"
    # A radio's channels take turns too. Only the readings can show that a channel is a sensor.
    is_channel = key(table.headings[column].name) in CHANNEL_WORDS
    turns = whole and _takes_turns(times, rows, len(texts), 0.6)
    return meant if turns and may_name and not is_channel else None


def _telling_rows_apart(table: Table, times: np.ndarray, keys: list[int], others: list[int]) -> list[int]:
    """The columns that, whatever they are called, say which of several sources a row comes from."""
    codes = np.zeros(len(times), np.int64)
    for column in keys:
        codes = _combined(codes, distinct(table.cells[column])[1])
    shared = _sharing(times, codes)
    is_crowded = shared > _SHARED * len(times)
    labels = {column: rows for column in others if (rows := _labels(table, column, is_crowded)) is not None}
    if not is_crowded:
        taking_turns = (
            column
            for column, rows in labels.items()
            if _takes_turns(times, rows, rows.max() + 1, 0.3) and _smooths(table, times, rows, column, codes)
        )
        return sorted(taking_turns, key=lambda column: labels[column].max())[:1]
    found = []
    while shared > _SHARED * len(times) and labels:
        left = {column: _sharing(times, _combined(codes, rows)) for column, rows in labels.items()}
        best = min(
            left, key=lambda column: (left[column], not _is_text(table.cells[column]), labels[column].max())
        )
        if left[best] > (1 - _SHARED) * shared:
            break
        found.append(best)
        shared, codes = left[best], _combined(codes, labels.pop(best))
    # Numbers are labels only if the same few come back each time, and leave no two rows together.
    per_time = len(times) / len(np.unique(times))
    is_a_design = shared <= _SHARED * len(times) and codes.max() < 2 * per_time
    return [column for column in found if is_a_design or _is_text(table.cells[column])]


def _labels(table: Table, column: int, numbers_too: bool) -> np.ndarray | None:
    """Which label each row has, if the column could hold labels at all."""
    heading, cells = table.headings[column], table.cells[column]
    said = concepts(heading.name)
    may_be_numbered = numbers_too or "id" in said or key(heading.name) in CHANNEL_WORDS
    if not (may_be_numbered or pa.types.is_string(cells.type)) or said & {"value", *TIME_CONCEPTS}:
        return None
    meaning = meaning_of(heading)
    if meaning.quantity or (meaning.unit and not numbers_too) or "diagnostic" in said:
        return None
    texts, rows = distinct(cells)
    blank = np.array([not text for text in texts])[rows]
    has_decimals = any(map(_DECIMAL.fullmatch, texts))
    is_label = 1 < len(texts) <= min(_MAX_LABELS, len(rows) / 2) and blank.mean() < 0.05 and not has_decimals
    is_a_clock = any(":" in text and time_of_day(text) for text in texts[:3])
    return rows if is_label and not is_a_clock and not (meaning.unit and len(texts) > _MOST_DOSES) else None


def _combined(codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.unique(codes * (rows.max() + 1) + rows, return_inverse=True)[1]


def _sharing(times: np.ndarray, codes: np.ndarray) -> int:
    """How many rows have the time and the code of another."""
    if (np.diff(times) > 0).all():
        return 0
    order = np.lexsort([codes, times])
    return int(np.count_nonzero((np.diff(times[order]) == 0) & (np.diff(codes[order]) == 0)))


def _separates(times: np.ndarray, codes: np.ndarray) -> bool:
    """Whether many rows share their time, and often differ in this column."""
    shared = _sharing(times, np.zeros_like(codes))
    return shared > _SHARED * len(times) and _sharing(times, codes) <= (1 - _SHARED) * shared


def _takes_turns(times: np.ndarray, codes: np.ndarray, labels: int, least_share: float) -> bool:
    """Whether a few labels alternate, as those of sensors that each report on their own beat."""
    changes = np.diff(codes[np.argsort(times, kind="stable")]) != 0
    return len(times) >= 4 * labels and bool(changes.mean() > least_share)


def _smooths(table: Table, times: np.ndarray, codes: np.ndarray, column: int, known: np.ndarray) -> bool:
    """Whether some measurement that zigzags from row to row runs smoothly once the rows are split by ``codes``."""
    split = _combined(known, codes)

    def roughness(values: np.ndarray, groups: np.ndarray) -> float:
        order = np.lexsort([times, groups])
        order = order[~np.isnan(values[order])]
        steps = np.abs(np.diff(values[order]))[np.diff(groups[order]) == 0]
        return float(steps.mean()) if len(steps) else 0.0

    for other, heading in enumerate(table.headings):
        # Amounts zigzag by themselves, and any column that follows from them, as their cost does, would smooth them.
        quantity = meaning_of(heading).quantity
        is_amount = aggregation(quantity) == "sum" if quantity else "use" in concepts(heading.name)
        if other != column and not is_amount and (quantity or is_value_column(heading)):
            values = table.numbers(other).values
            if 0 < roughness(values, split) < _SMOOTHER * roughness(values, known):
                return True
    return False


def _is_text(cells: pa.Array) -> bool:
    first = next((cell for cell in cells[:20].to_pylist() if cell), None)
    return isinstance(first, str) and not is_value(first) and not re.match(r"\s*\d+[-/.]\d", first)
