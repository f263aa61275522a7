"""The webhook: one call when a risk passes its threshold or can no longer be judged, and no more until that ends."""

import time
from typing import Any

import httpx
import pandas as pd

from hortcast.crop.limits import limits_for
from hortcast.errors import InputError
from hortcast.evaluation.status import HEADLINES, Status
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
            raise InputError(f"The webhook is not an address: {error}") from error
        if self._address.scheme not in ("http", "https") or not self._address.host:
            raise InputError("The webhook must be an address that starts with https:// or http://.")
        self._store = store

    def announce(self, entry: Entry, answer: dict[str, Any], now: pd.Timestamp) -> None:
        """Send what is new in a site's standing. What fails is tried again at the next forecast."""
        raised = {row[0] for row in self._store.rows("SELECT risk FROM alerts WHERE site = ?", entry.id)}
        status = Status.from_dict(answer["status"])
        if not self._tell_status(entry, status, raised, now) or not status.is_current:
            return
        limits = limits_for(entry.config.crop, entry.config.risks)
        for risk in answer["risks"]:
            name, chance = risk["name"], risk["probability"]
            if name not in limits:
                continue
            if (
                name in raised and chance < limits[name].alert_at / 2
            ):  # half, so that a wobble stays one alert
                self._store.rows("DELETE FROM alerts WHERE site = ? AND risk = ?", entry.id, name)
            elif name not in raised and chance >= limits[name].alert_at:
                event = f"{entry.name}/{name}/{answer['origin']}"
                payload = {
                    "status": answer["status"],
                    "version": PAYLOAD_VERSION,
                    "id": event,
                    "site": entry.name,
                    "origin": answer["origin"],
                }
                if not self._send(payload | risk):
                    return
                self._store.rows("INSERT INTO alerts VALUES (?, ?)", entry.id, name)

    def _tell_status(self, entry: Entry, status: Status, raised: set[str], now: pd.Timestamp) -> bool:
        """Say so when a site that was being watched no longer is in full, and when it is again."""
        before = next((mark for mark in raised if mark.startswith(_MARK)), None)
        mark = _MARK + (status.state if status.needs_attention else "watched")
        if mark == before or (before is None and not status.is_current):
            return True
        if before is not None or status.needs_attention:
            about = {
                "name": "status",
                "label": HEADLINES[status.state],
                "probability": None,
                "statement": str(status),
            }
            event = {
                "version": PAYLOAD_VERSION,
                "id": f"{entry.name}/status/{now.isoformat()}",
                "site": entry.name,
            }
            if not self._send({"status": status.to_dict()} | event | about):
                return False
        with self._store.transaction():
            self._store.rows("DELETE FROM alerts WHERE site = ? AND risk = ?", entry.id, before)
            self._store.rows("INSERT INTO alerts VALUES (?, ?)", entry.id, mark)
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
