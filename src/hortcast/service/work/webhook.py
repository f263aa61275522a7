"""The webhook: one call when a risk passes its threshold or can no longer be judged, and no more until that ends."""

import time
from typing import Any

import httpx
import pandas as pd

from hortcast.errors import InputError
from hortcast.evaluation.status import Status
from hortcast.messages import API, Message
from hortcast.pipeline.bulletin import Bulletin
from hortcast.service.store import told
from hortcast.service.store.database import Entry, Store
from hortcast.service.work.worker import logger

PAYLOAD_VERSION = 1
_MARK = "status: "  # of the row that keeps the last status that was told
_PAUSES = (0, 1, 4)  # seconds before each attempt
_TIMEOUT_SECONDS = 5


class Webhook:
    """Which risks have been announced is in the store, so a restart repeats none."""

    def __init__(self, store: Store, address: str) -> None:
        try:
            self._address = httpx.URL(address)
        except httpx.InvalidURL as error:
            raise InputError(Message("service.webhook_unreadable", cause=str(error))) from error
        if self._address.scheme not in ("http", "https") or not self._address.host:
            raise InputError(Message("service.webhook_scheme"))
        self._store = store

    def announce(self, entry: Entry, bulletin: Bulletin) -> None:
        """Send what is new in a site's standing. What fails is tried again at the next forecast."""
        raised, status, climate = told.alerts(self._store, entry), bulletin.status(), bulletin.climate
        if not self._tell_status(entry, status, raised, bulletin.now) or not (climate and status.is_current):
            return
        origin = climate.data_end.isoformat()
        about = {"status": status.to_dict(), "version": PAYLOAD_VERSION, "site": entry.name, "origin": origin}
        for risk in climate.risks:
            # It ends at half its threshold, so that a wobble stays one alert.
            if risk.name in raised and risk.probability < risk.limit.alert_at / 2:
                told.replace_alert(self._store, entry, risk.name, None)
            elif risk.name not in raised and risk.probability >= risk.limit.alert_at:
                if not self._send(about | {"id": f"{entry.name}/{risk.name}/{origin}"} | risk.summary()):
                    return
                told.replace_alert(self._store, entry, None, risk.name)

    def _tell_status(self, entry: Entry, status: Status, raised: set[str], now: pd.Timestamp) -> bool:
        """Say so when a site that was being watched no longer is in full, and when it is again."""
        before = next((mark for mark in raised if mark.startswith(_MARK)), None)
        mark = _MARK + (status.state if status.needs_attention else "watched")
        if mark == before or (before is None and not status.is_current):
            return True
        if before is not None or status.needs_attention:
            about = {
                "name": "status",
                "label": status.headline,
                "probability": None,
                "statement": API.words(status.message),
            }
            event = {
                "version": PAYLOAD_VERSION,
                "id": f"{entry.name}/status/{now.isoformat()}",
                "site": entry.name,
            }
            if not self._send({"status": status.to_dict()} | event | about):
                return False
        told.replace_alert(self._store, entry, before, mark)
        return True

    def _send(self, payload: dict[str, Any]) -> bool:
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                with httpx.stream("POST", self._address, json=payload, timeout=_TIMEOUT_SECONDS) as reply:
                    if reply.is_success:
                        return True
                    cause = f"status {reply.status_code}"
            except httpx.HTTPError as error:
                cause = type(error).__name__  # the address may hold a secret, so it is never logged
        logger.warning("The webhook did not take alert %s: %s", payload["id"], cause)
        return False
