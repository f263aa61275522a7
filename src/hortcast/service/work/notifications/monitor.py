"""A sign of life for an outside monitor, which raises the alarm when that stops."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from hortcast import download
from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.store import outlets
from hortcast.service.store.outlets import Outlet
from hortcast.service.work.worker import Worker

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

_EVERY = pd.Timedelta(seconds=50)  # which makes it every third tick, or once a minute
STUCK_AFTER = pd.Timedelta(minutes=15)  # far longer than the forecasts of 200 houses take
_SECONDS, _MOST_BYTES = 10, 2**16


class Monitor:
    """``pinged_at`` is when it last took a ping, and ``trouble`` why it has not since."""

    def __init__(self, live: "Live") -> None:
        self._live, self.worker = live, Worker(self._ping)
        self.pinged_at: pd.Timestamp | None = None
        self.trouble: Message | None = None
        self._tried_at: pd.Timestamp | None = None
        self._overdue_since: dict[str, pd.Timestamp] = {}

    def set(self, outlet: Outlet | None) -> None:
        """Ping an address from now on, if it takes one now. None turns that off."""
        if outlet:
            ping(outlet)
        outlets.save(self._live.store, "monitor", outlet)
        self.trouble = None
        self.pinged_at = self._tried_at = self._live.clock() if outlet else None

    def tick(self, overdue: Iterable[str]) -> None:
        """Ping if it is time, unless any of the work that is ``overdue`` has been so for long."""
        now = self._live.clock()
        self._overdue_since = {work: self._overdue_since.get(work, now) for work in overdue}
        if any(now - since >= STUCK_AFTER for since in self._overdue_since.values()):
            self.trouble = Message("outlets.stuck")
        elif self._tried_at is None or abs(now - self._tried_at) >= _EVERY:
            self._tried_at = now
            self.worker.ask("monitor")

    def _ping(self, name: str) -> None:
        if outlet := outlets.find(self._live.store, "monitor"):
            try:
                ping(outlet)
            except InputError as error:
                self.trouble = error.message
            else:
                self.pinged_at, self.trouble = self._live.clock(), None


def ping(outlet: Outlet) -> None:
    """One GET, which must be taken."""
    reply = download.get(outlet.url, most_bytes=_MOST_BYTES, seconds=_SECONDS)
    # Healthchecks answers so, with status 200, for a check that it does not have.
    if reply.status == 404 or reply.body.strip() == b"OK (not found)":
        raise InputError(Message("outlets.monitor_unknown"))
    if not 200 <= reply.status < 300:
        raise InputError(Message("outlets.monitor_status", status=reply.status))
