"""Which column and which rows of a table are this site's prices, and in what unit."""

import re

import numpy as np
import pyarrow as pa

from hortcast.config import Prices
from hortcast.errors import InputError
from hortcast.ingest.columns.table import Table
from hortcast.ingest.prices import money
from hortcast.ingest.text.cells import Numbers, distinct, holds_nothing, numbers, parsed
from hortcast.ingest.text.words import data_file, fold, key
from hortcast.messages import Message, Setting
from hortcast.quality.prices import DEAREST

_PRICE = re.compile(r"(?i)pri[cjsx]|preis|precio|tari|rate|per.kwh")
_TAX = re.compile(r"(?i)(?<![a-z])(vat|tax|btw|mwst|moms|mva|alv|tva|iva|ttc|gross|brutt?o)(?![a-z])")
INTRADAY = re.compile(r"(?i)intra.?day")
# The headings of columns that say whose a row is, or what it is in.
_AREA = re.compile(
    r"(?i)^((price|bidding|delivery).?)?(area|zone|bzn|region|payment.method)(.?(name|code))?$"
)
_SEQUENCE = re.compile(r"(?i)^sequence$")
_UNIT = re.compile(r"(?i)(currency|valuta|w[aä]hrung|unit|eenheid|einheit|enhed)(.?(name|code))?$")
_BESIDE_A_NUMBER = re.compile(r"[^\d\s.,'+−-][^\d+−-]*")
_NOT_PUBLISHED = "n/e"  # ENTSO-E's "not expected"


def labels(table: Table, heading: re.Pattern[str]) -> np.ndarray:
    """Each row's text in the columns of such a heading."""
    joined = np.full(len(table.cells[0]), "")
    for each, cells in zip(table.headings, table.cells, strict=True):
        if heading.search(each.label):
            joined = np.strings.strip(joined + " " + parsed(cells, lambda text: text[:80], str))
    return joined


def is_priced(label: str) -> bool:
    """Whether a heading speaks of a price or of money."""
    return bool(_PRICE.search(label) or money.currencies(label))


def price_column(table: Table, times: set[int], settings: Prices) -> tuple[str, Numbers]:
    """The label and the numbers of the one column, other than the ``times``, that holds the site's prices."""
    file, read = table.origin.file, {}
    for at, heading in enumerate(table.headings):
        is_label = _AREA.search(heading.label) or _SEQUENCE.search(heading.label)
        if at not in times and not is_label:
            read[heading.label] = _amounts(table, at)
    filled = [label for label, found in read.items() if not (found.are_text or holds_nothing(found.values))]
    if named := [label for label in filled if key(label) == key(settings.column or "")]:
        return named[0], read[named[0]]
    priced = list(filter(is_priced, read))
    left = [label for label in filled if label in priced or not priced]
    left = left or [label for label in filled if all(read[each].are_text for each in priced)]
    if not left:
        raise InputError(Message("prices.none", file=file))
    _require_currency(table, left, settings.currency)
    left = [label for label in left if not money.foreign(label, settings.currency)]
    left = [label for label in left if settings.area and _names(label, settings.area)] or left
    day_ahead = [label for label in left if not INTRADAY.search(label)]
    if len(day_ahead) == 1:
        return day_ahead[0], read[day_ahead[0]]
    columns = day_ahead or left
    choice = Setting(("prices", "column"), columns[0], assumed=columns)
    if not day_ahead:
        raise InputError(Message("prices.only_intraday", choice, file=file, columns=columns))
    code = "prices.with_or_without_tax" if any(map(_TAX.search, columns)) else "reading.several_prices"
    raise InputError(Message(code, choice, file=file, columns=columns))


def own_rows(table: Table, priced: np.ndarray, settings: Prices) -> np.ndarray:
    """Which rows are of the site's area, auction and currency. Only those that are ``priced`` raise a question."""
    file, areas, units = table.origin.file, labels(table, _AREA), labels(table, _UNIT)
    found = np.unique(areas[priced & (areas != "")]).tolist()
    own = [area for area in found if not settings.area or _names(area, settings.area)]
    if found and len(own) != 1:
        choice = Setting(("prices", "area"), found[0], assumed=found)
        raise InputError(Message("prices.which_area", choice, file=file, areas=found, own=settings.area))
    rows = np.isin(areas, [*own, ""])
    numbered = np.array([int(re.sub(r"\D", "", text) or 0) for text in labels(table, _SEQUENCE)], float)
    is_wanted = np.isin(numbered, (0, settings.sequence))  # most areas have one auction, without a number
    if not (rows & priced & is_wanted).any():
        other = int(numbered[rows & priced].min())
        choice = Setting(("prices", "sequence"), other)
        raise InputError(
            Message("prices.other_auction", choice, file=file, found=other, wanted=settings.sequence)
        )
    rows &= is_wanted
    ours = rows & np.isin(units, [unit for unit in set(units) if not money.foreign(unit, settings.currency)])
    return ours if (ours & priced).any() else rows


def per_kwh(table: Table, label: str, read: Numbers, rows: np.ndarray, settings: Prices) -> np.ndarray:
    """The prices of those ``rows`` for a kWh. What is said nearest to them counts, and their currency must be ours."""
    file, headings = table.origin.file, fold(" ".join(each.label for each in table.headings))
    usual = [unit for mark, unit in data_file("prices")["units"].items() if re.search(mark, headings)]
    units, values = labels(table, _UNIT)[rows], read.values[rows].copy()
    for unit in set(units[~np.isnan(values)]):
        own, alike = f"{label} {read.unit} {unit}", units == unit
        texts = [own, table.title, " ".join(usual)]
        texts += [] if any(map(money.kwh_priced, texts)) else [settings.file_unit or ""]
        in_money, sized = (next(filter(says, texts), "") for says in (money.currencies, money.kwh_priced))
        _require_currency(table, [in_money], settings.currency)
        in_hundredths = money.is_in_hundredths(in_money) or money.is_in_hundredths(sized)
        if not sized and (in_hundredths or np.nanmax(np.abs(values[alike])) >= DEAREST):
            example = Setting(("prices", "file_unit"), f"{settings.currency}/MWh")
            raise InputError(Message("reading.no_price_unit", example, file=file, column=label))
        values[alike] /= (money.kwh_priced(sized) or 1) * (100 if in_hundredths else 1)
    return values


def _require_currency(table: Table, texts: list[str], currency: str) -> None:
    """Refuse a table of which all these texts name other money."""
    stated = [money.foreign(text, currency) for text in texts]
    if all(stated):
        file = table.origin.file
        raise InputError(Message("reading.other_currency", file=file, stated=stated[0], currency=currency))


def _amounts(table: Table, column: int) -> Numbers:
    """A column's numbers, with the money that is typed beside them as their unit."""
    if column not in table.text_columns:
        return table.numbers(column)
    label, (texts, rows) = table.headings[column].label, distinct(table.cells[column])
    amounts = [text for text in texts if re.search(r"\d", text)]
    beside = {each.strip() for text in amounts for each in _BESIDE_A_NUMBER.findall(text)}
    typed = sorted(filter(money.currencies, beside))
    unit = typed[0] if len(typed) == 1 else ""
    bare = ["" if text in (_NOT_PUBLISHED, label) else text.replace(unit, "").strip() for text in texts]
    read = numbers(pa.array(bare).take(rows), table.decimal, [], (table.origin.file, label))
    return Numbers(read.values, " ".join(typed), read.unreadable, read.example)


def _names(text: str, area: str) -> bool:
    return bool(re.search(rf"(?<![a-z\d]){re.escape(fold(area))}(?![a-z\d])", fold(text)))
