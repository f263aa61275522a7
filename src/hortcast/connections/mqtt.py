"""Topics of an MQTT broker. Their messages are pushed, and wait in an inbox for the next round."""

import re
import secrets
import socket
import ssl
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from paho.mqtt.client import Client, MQTTMessage
from pydantic import AfterValidator, Field

from hortcast.connections.base import (
    Columns,
    Connection,
    Delivery,
    Found,
    Round,
    Text,
    address_with,
    as_export,
    origin_of,
)
from hortcast.connections.broker import PORTS, client_for
from hortcast.connections.payloads import sent_in
from hortcast.download import Unavailable
from hortcast.errors import InputError
from hortcast.messages import Message

_FILTER = re.compile(r"((\+|[^+#/\x00]*)/)*(\+|#|[^+#/\x00]*)")
_ANSWER_S, _LISTENING_S = 10, 0.5  # for a broker to take a subscription, and then to send what it retains


def _topic(topic: str) -> str:
    if not _FILTER.fullmatch(topic := topic.strip()) or not topic:
        raise InputError(Message("connections.bad_topic", topic=topic[:80]))
    return topic


class Mqtt(Connection):
    """``topics`` may hold the wildcards ``+`` and ``#``."""

    secret_fields = ("password",)
    quickest_s = 2
    is_remote = False

    kind: Literal["mqtt"]
    url: Annotated[Text, address_with(*PORTS)]
    topics: Annotated[list[Annotated[Text, AfterValidator(_topic)]], Field(min_length=1, max_length=100)]
    username: Text | None = None
    password: Text | None = None

    @property
    def source(self) -> str:
        """The broker."""
        return origin_of(self.url)

    def client(self, name: str, clean_session: bool) -> Client:
        """One for its broker."""
        return client_for(
            self.url, name, username=self.username, password=self.password, clean_session=clean_session
        )

    def found(self, turn: Round) -> list[Found]:
        """What the broker retains. Most senders show only once they next report."""
        client, found, answers = self.client(f"hortcast{secrets.token_hex(6)}", True), {}, []

        def on_message(client: Client, _: Any, message: MQTTMessage) -> None:
            sent = sent_in(message.topic, bytes(message.payload), turn.config.timezone or "UTC")
            for heading, value in sent.values.items() if sent else ():
                found[heading] = Found(heading, heading, f"{value:g}")

        client.on_connect = lambda client, _, flags, reason, more: (
            answers.append(refusal_of([reason]))
            if reason.is_failure
            else client.subscribe([(it, 0) for it in self.topics])
        )
        client.on_subscribe = lambda client, _, number, reasons, more: answers.append(refusal_of(reasons))
        client.on_message, client.suppress_exceptions = on_message, True
        try:
            client.reconnect()
            deadline = time.monotonic() + _ANSWER_S
            while not answers and time.monotonic() < deadline and not client.loop(0.1):
                pass
            deadline = time.monotonic() + _LISTENING_S
            while answers == [None] and time.monotonic() < deadline and not client.loop(0.1):
                pass
            client.disconnect()
        except (OSError, UnicodeError) as error:
            raise Unavailable(_cause_of(error)) from None
        if answers != [None]:
            raise Unavailable(
                (answers and answers[0]) or Message("connections.other_server", expected="MQTT")
            )
        return list(found.values())

    def deliveries(self, turn: Round) -> Iterator[Delivery]:
        """The inbox, as one export."""
        columns: Columns = defaultdict(dict)
        for heard in turn.inbox:
            for heading, value in heard.values.items():
                columns[heading][heard.time] = value
        if turn.inbox:
            yield Delivery(f"{turn.name}.csv", as_export(columns), {"heard": turn.inbox[-1].number})


def refusal_of(reasons: list[Any]) -> Message | None:
    """Why a broker would not connect or subscribe, if it would not."""
    refusals = (str(reason) for reason in reasons if reason.is_failure)
    return next((Message("connections.broker_refuses", reason=it) for it in refusals), None)


def _cause_of(error: Exception) -> Message:
    if isinstance(error, socket.gaierror | UnicodeError):
        return Message("download.no_such_host")
    if isinstance(error, ssl.SSLCertVerificationError):
        return Message("download.certificate")
    return Message(
        "download.refused" if isinstance(error, ConnectionRefusedError) else "download.unreachable"
    )
