"""What a site keeps by the hour for the time ahead: its plan, and its prices of power."""

from typing import Any, Literal

import pandas as pd

from hortcast.errors import Damaged, InputError
from hortcast.messages import Message
from hortcast.periods import HOUR, step_starts
from hortcast.plan import Plan
from hortcast.quality.grids import seconds_of
from hortcast.service.store.database import Entry, Store
from hortcast.steering.scenarios import MOST_HOURS
from hortcast.storage.files import jsonable
from hortcast.storage.packing import pack, unpack

Kind = Literal["plan", "prices"]


def save(store: Store, entry: Entry, kind: Kind, hours: pd.DataFrame | None) -> None:
    """Put some hours in the place of the site's present ones; None removes those."""
    if hours is not None and hours.index[-1] - hours.index[0] >= MOST_HOURS * HOUR:
        raise InputError(Message(f"service.too_long_{kind}", most=MOST_HOURS))
    with store.transaction():
        store.rows("DELETE FROM schedules WHERE site = ? AND kind = ?", entry.id, kind)
        if hours is not None:
            arrays = {name: column.to_numpy() for name, column in hours.items()}
            content = pack({}, arrays | {"time": seconds_of(pd.DatetimeIndex(hours.index))})
            store.rows("INSERT INTO schedules VALUES (?, ?, ?)", entry.id, kind, content)
        store.touch(entry)


def stored(store: Store, entry: Entry, kind: Kind, since: pd.Timestamp) -> pd.DataFrame | None:
    """The site's rows from ``since`` on, if it has any that go so far."""
    for (content,) in store.rows("SELECT content FROM schedules WHERE site = ? AND kind = ?", entry.id, kind):
        try:
            arrays = unpack(content)[1]
        except Damaged as error:
            raise Damaged(Message(f"service.stored_{kind}_damaged", site=entry.name)) from error
        times = pd.to_datetime(arrays.pop("time"), unit="s", utc=True).rename("time")
        if len(ahead := pd.DataFrame(arrays, times).sort_index(axis=1).loc[since:]):
            return ahead
    return None


def drop_if_damaged(store: Store, entry: Entry, kind: Kind) -> None:
    """Make way for new hours, which are checked against a site that must first be loaded."""
    try:
        stored(store, entry, kind, pd.Timestamp(0, tz="UTC"))
    except Damaged:
        save(store, entry, kind, None)


def plan_of(store: Store, entry: Entry, since: pd.Timestamp) -> Plan | None:
    """The site's plan from the hour ``since`` on. It is kept by the quarter-hour if it was given so."""
    rows = stored(store, entry, "plan", since)
    if rows is None:
        return None
    return Plan(rows.groupby(step_starts(rows.index, entry.timezone or "UTC")).mean(), rows)


def as_rows(hours: pd.DataFrame, timezone: str) -> list[dict[str, Any]]:
    """Hours as JSON has them, with local times."""
    return jsonable(hours.tz_convert(timezone).reset_index().to_dict("records"))


def from_rows(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """The hours that gave ``as_rows``, in UTC."""
    frame = pd.DataFrame(rows)
    return frame.set_index(pd.to_datetime(frame.pop("time"), utc=True)).astype(float)
