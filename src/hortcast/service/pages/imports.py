"""A house's imports, and a picture of the days that its readings cover."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hortcast.messages import Message
from hortcast.periods import DAY
from hortcast.quality.grids import DAY_S
from hortcast.report.page import Link, Part, Section
from hortcast.service.store.database import Entry, Store
from hortcast.service.store.imports import Imports
from hortcast.service.store.readings import Readings
from hortcast.service.work.history import summary_of

_LISTED = 10  # on one page
_KINDS = ("inside", "outside", "settings", "resource", "crop", "other")
_AS_KIND = {"control": "settings", "setpoint": "settings"}


class _Axis(NamedTuple):
    """The days from ``first`` to ``last``, since 1970."""

    first: int
    last: int

    def bar(self, first: float, last: float) -> tuple[float, float]:
        """Where a stretch of whole days starts, and its length, as shares of the axis."""
        start, end = (
            np.clip((day - self.first) / (self.last + 1 - self.first), 0, 1) for day in (first, last + 1)
        )
        return round(start, 4), round(end - start, 4)


def imports_section(store: Store, entry: Entry, readings: Readings, before: int | None) -> Section | None:
    """The latest imports, or those ``before`` one, each with the button that takes it back."""
    offset_s = int(pd.Timestamp.now(entry.timezone or "UTC").utcoffset().total_seconds())
    listed, by_kind = Imports(store, entry.id).latest_by_day(_LISTED + 1, before, offset_s), defaultdict(set)
    latest = [made for _, made in listed]
    for series, days in readings.days_held().items():
        role = readings.columns[series].meaning(entry.config).role or "other"
        by_kind[_AS_KIND.get(role, role)].update(days)
    if not (latest or by_kind):
        return None
    every = set().union(*by_kind.values()) or {latest[0].first // DAY_S, latest[0].last // DAY_S}
    axis = _Axis(min(every), max(every))
    values: dict[str, Any] = {
        "ends": [pd.Timestamp(0) + day * DAY for day in axis],
        "covered": {
            Message(f"imports.kind_{kind}"): [axis.bar(run[0], run[-1]) for run in _runs(by_kind[kind])]
            for kind in _KINDS
            if kind in by_kind
        },
        "imports": [
            _shown(summary_of(made, entry, readings), since, axis) for since, made in listed[:_LISTED]
        ],
    }
    older = (
        Link(Message("imports.older"), f"setup?before={latest[-2].number}#imports")
        if latest[_LISTED:]
        else None
    )
    return Section(Message("imports.title"), [Part("imports.html", values), older])


def _shown(made: dict[str, Any], since: int, axis: _Axis) -> dict[str, Any]:
    name = made["filename"] or Message(f"imports.name_of_{made['kind']}")
    if made["connection"]:
        name = Message("imports.brought_in_a_day", connection=made["connection"], day=made["received_at"])
    return made | {
        "name": name,
        "undone_at": f"{made['id']}?since={since}" if made["connection"] else made["id"],
        "bar": axis.bar(*(made[end].tz_localize(None).timestamp() // DAY_S for end in ("from", "to"))),
    }


def _runs(days: set[int]) -> list[np.ndarray]:
    ordered = np.array(sorted(days))
    return np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
