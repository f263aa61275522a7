"""ENTSO-E's XML, and the JSON of exchanges and suppliers, rewritten as plain tables."""

import json
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.ingest.columns.table import Origin
from hortcast.ingest.files.layout import names_time
from hortcast.ingest.text.written_dates import moment
from hortcast.messages import Message
from hortcast.periods import HOUR

_MAX_XML = 2**25  # characters; a year of quarter-hours takes an eighth of it
_MAX_PERIODS = 500_000  # that it may declare, since one point can stand for any number
_DAY_AHEAD = "A01"  # of the kinds of contract; A07 is intraday
_EVERY_POINT, _CHANGES_ONLY = "A01", "A03"  # curve types
_OF_ALL_ROWS = re.compile(r"(?i)currency|unit|time_?zone")


def as_table(text: str, origin: Origin) -> str:
    """The text of a file of prices, in a form that the reader of exports takes."""
    if text.lstrip().startswith("<"):
        return _entsoe(text.strip(), origin)
    try:
        parts = list(_parts(json.loads(text)))
    except (ValueError, RecursionError):  # no JSON, or such as that reader will find fault with
        return text
    tables = [part for part in parts if isinstance(part, list)]
    if not tables:
        return text
    # Today and tomorrow may be two lists of one shape, beside others such as the day's means.
    shape = max(tables, key=len)[0].keys()
    said = {name: value for part in parts if isinstance(part, dict) for name, value in part.items()}
    return json.dumps([row | said | row for table in tables if table[0].keys() == shape for row in table])


def _parts(node: Any) -> Iterator[list[dict[str, Any]] | dict[str, str]]:
    """Each list of timed records in a JSON document, and what is said of them all, at whatever depth."""
    if isinstance(node, dict):
        yield {name: it for name, it in node.items() if isinstance(it, str) and _OF_ALL_ROWS.search(name)}
        columns = {name: it for name, it in node.items() if isinstance(it, list) and it}
        are_plain = not any(isinstance(it[0], dict | list) for it in columns.values())
        if are_plain and len(columns) > 1 and len(set(map(len, columns.values()))) == 1:
            yield [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        node = list(node.values())
    elif isinstance(node, list) and node and all(isinstance(row, dict) for row in node):
        cells = {name: str(it) for name, it in node[0].items() if not isinstance(it, dict)}
        is_timed = any(moment(cell) or (names_time(name) and cell.isdigit()) for name, cell in cells.items())
        if is_timed and not any(isinstance(it, list) and it for it in node[0].values()):
            yield node
            return
    for inner in node if isinstance(node, list) else ():
        yield from _parts(inner)


def _entsoe(text: str, origin: Origin) -> str:
    file = origin.file
    limits.check(file, "bytes", len(text), limits.sized(_MAX_XML))
    if "<!DOCTYPE" in text.upper():  # only there can an entity be declared
        raise InputError(Message("prices.has_doctype", file=file))
    try:
        document = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(Message("prices.bad_xml", file=file, cause=str(error))) from error
    rows: list[dict[str, Any]] = []
    for series in document.iterfind("{*}TimeSeries"):
        is_priced = series.find(".//{*}price.amount") is not None
        if is_priced and _field(series, "contract_MarketAgreement.type", _DAY_AHEAD) == _DAY_AHEAD:
            try:
                rows += _points(series, origin, len(rows))
            except InputError:
                raise
            except (ValueError, OverflowError) as error:
                raise InputError(Message("prices.bad_period", file=file)) from error
    if not rows:
        raise InputError(Message("prices.none_in_xml", file=file, reason=_field(document, "text")[:200]))
    table = pd.DataFrame(rows)
    # Where one auction has both, the hours are the coupled market's prices and the quarters another exchange's.
    hours = table.assign(hour=table["Start"].dt.floor("h")).groupby(["Area", "Sequence", "hour"])
    length = table["End"] - table["Start"]
    return table[length == length.groupby(hours.ngroup()).transform("max")].to_csv(index=False)


def _points(series: ElementTree.Element, origin: Origin, before: int) -> list[dict[str, Any]]:
    """A row for each position of each period. Raises ValueError for what the schema does not allow."""
    curve, rows = _field(series, "curveType", _EVERY_POINT), list[dict[str, Any]]()
    about = {
        "Area": _field(series, "in_Domain.mRID"),
        "Sequence": _field(series, "classificationSequence_AttributeInstanceComponent.position"),
        "Currency": _field(series, "currency_Unit.name"),
        "Unit": _field(series, "price_Measure_Unit.name", "MWh"),
    }
    for period in series.iterfind("{*}Period"):
        start, end = (pd.to_datetime(_field(period, edge), utc=True) for edge in ("start", "end"))
        step = pd.Timedelta(_field(period, "resolution"))
        if not HOUR / 60 <= step <= HOUR or curve not in (_EVERY_POINT, _CHANGES_ONLY):
            raise ValueError(curve, step)
        count, price = int((end - start) / step), ""
        limits.check(origin.file, "values", before + len(rows) + count, limits.sized(_MAX_PERIODS))
        points = period.findall("{*}Point")
        prices = {int(_field(point, "position")): _field(point, "price.amount") for point in points}
        if len(prices) < len(points) or not all(1 <= position <= count for position in prices):
            raise ValueError(count)
        for position, time in enumerate(pd.date_range(start, periods=count, freq=step), start=1):
            price = prices.get(position, price if curve == _CHANGES_ONLY else "")
            rows.append({"Start": time, "End": time + step, "Price": price, **about})
    return rows


def _field(element: ElementTree.Element, name: str, default: str = "") -> str:
    return element.findtext(f".//{{*}}{name}", "").strip() or default
