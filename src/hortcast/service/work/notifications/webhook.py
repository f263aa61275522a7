"""The webhook: each alert as JSON, for a program."""

import logging
from typing import Any

import httpx

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.work.notifications.gateways import Undelivered, cause_in

PAYLOAD_VERSION = 1
_TIMEOUT_SECONDS = 5
# The statuses by which a receiver turns down one call, and would take another.
_OF_THE_PAYLOAD = (400, 413, 422)


class Webhook:
    """Its address may hold a secret, so it is in no error and no log."""

    def __init__(self, address: str) -> None:
        try:
            self._address = httpx.URL(address)
        except httpx.InvalidURL:
            raise InputError(Message("service.webhook_unreadable")) from None
        if self._address.scheme not in ("http", "https") or not self._address.host:
            raise InputError(Message("service.webhook_scheme"))
        self._client = httpx.Client(
            timeout=_TIMEOUT_SECONDS, limits=httpx.Limits(max_keepalive_connections=0)
        )
        logging.getLogger("httpx").addFilter(self._is_of_another)

    def send(self, payload: dict[str, Any]) -> None:
        """Call it once.

        Raises:
            Undelivered: Unless it answers with a success.
        """
        try:
            with self._client.stream("POST", self._address, json=payload) as reply:
                status = reply.status_code
        except httpx.HTTPError as error:
            raise Undelivered(cause_in(str(error))) from None
        if not httpx.codes.is_success(status):
            raise Undelivered(Message("delivery.webhook_status", status=status), status in _OF_THE_PAYLOAD)

    def close(self) -> None:
        """Release its client."""
        self._client.close()
        logging.getLogger("httpx").removeFilter(self._is_of_another)

    def _is_of_another(self, record: logging.LogRecord) -> bool:
        return str(self._address) not in record.getMessage()
