"""Aranet Cloud's JSON. A reading gives its sensor, metric and unit as numbers, which the reply's ``links`` name."""

from collections import defaultdict
from typing import Any

from hortcast.ingest.columns.table import Origin
from hortcast.ingest.files.vendors import Vendor, register

_KEYS = {"sensor", "metric", "unit", "value", "time"}


def _rows_of(content: Any, origin: Origin) -> list[list[Any]] | None:
    if not (isinstance(content, dict) and isinstance(content.get("links"), dict)):
        return None
    try:
        names = {(kind, it["rel"]): it["name"] for kind, links in content["links"].items() for it in links}
        by_time: dict[str, dict[str, Any]] = defaultdict(dict)
        for reading in content["readings"]:
            sensor, metric, unit = (names.get((kind, reading[kind])) for kind in ("sensor", "metric", "unit"))
            if not (metric and reading.keys() >= _KEYS):
                return None
            probe = f" probe {reading['probe']}" if reading.get("probe") else ""
            heading = f"{sensor or reading['sensor']} {metric}{probe}" + (f" ({unit})" if unit else "")
            by_time[reading["time"]][heading] = reading["value"]
    except (LookupError, TypeError):
        return None
    headings = sorted(set().union(*by_time.values()))
    rows = [[time, *map(own.get, headings)] for time, own in by_time.items()]
    return [["time", *headings], *rows] if rows else None


register(Vendor(rows_of=_rows_of))
