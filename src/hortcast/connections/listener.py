"""A lasting session at an MQTT broker, which keeps for it what is published while either side is down."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Generic, TypeVar, cast

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.matcher import MQTTMatcher

from hortcast.connections.mqtt import refusal_of
from hortcast.messages import Message

_BRIEF_S = 15 * 60  # of an outage, after which what was kept without a time of its own can no longer be dated
# Those come in one burst. It is over at the first lull, and on a broker that is never quiet after a while.
_LULL_S, _LONGEST_BURST_S = 0.5, 120
_Key = TypeVar("_Key", bound=Hashable)


class Listener(Generic[_Key]):
    """One client for all the connections to one broker.

    Args:
        hear: Stores a message for some connections, told whether it may be old. It is acknowledged only then.
        last_heard: When the broker last sent anything, before this listener began.
    """

    def __init__(
        self,
        client: Client,
        topics: Mapping[_Key, list[str]],
        hear: Callable[[set[_Key], str, bytes, bool], None],
        clock: Callable[[], float],
        last_heard: float,
    ) -> None:
        self.trouble: Message | None = None
        self.is_subscribed = threading.Event()
        self._client, self._hear, self._clock, self._last_heard = client, hear, clock, last_heard
        self._filters: dict[str, set[_Key]] = {}
        self._burst_began = self._backlog_until = 0.0
        self.listen_for(topics)
        client.manual_ack_set(True)
        client.suppress_exceptions = True  # a topic that is not UTF-8 must not end the thread
        client.on_connect, client.on_subscribe, client.on_message = (
            self._connected,
            self._subscribed,
            self._received,
        )
        client.on_connect_fail = client.on_disconnect = self._lost
        client.loop_start()

    def listen_for(self, topics: Mapping[_Key, list[str]]) -> None:
        """Let these be all the connections, each with its filters."""
        before, filters, matcher = set(self._filters), dict[str, set[_Key]](), MQTTMatcher()
        for key, own in topics.items():
            for topic in own:
                matcher[topic] = filters.setdefault(topic, set())
                filters[topic].add(key)
        self._filters, self._matcher = filters, matcher
        if dropped := before - set(filters):
            self._client.unsubscribe(list(dropped))
        if added := set(filters) - before:
            self.is_subscribed.clear()
            self._client.subscribe([(topic, 1) for topic in added])

    def close(self) -> None:
        """Leave the session at the broker."""
        self._client.disconnect()
        self._client.loop_stop()

    def _connected(self, client: Client, _: Any, flags: Any, reason: Any, more: Any) -> None:
        self.trouble = refusal_of([reason])
        if flags.session_present and self._clock() - self._last_heard > _BRIEF_S:
            self._burst_began = time.monotonic()
            self._backlog_until = self._burst_began + _LULL_S
        if self._filters and not reason.is_failure:
            client.subscribe([(topic, 1) for topic in self._filters])

    def _subscribed(self, client: Client, _: Any, number: int, reasons: list[Any], more: Any) -> None:
        self.trouble = refusal_of(reasons)
        self.is_subscribed.set()

    def _lost(self, *arguments: Any) -> None:
        self.trouble = self.trouble or Message("connections.broker_lost")

    def _received(self, client: Client, _: Any, message: MQTTMessage) -> None:
        is_backlog = time.monotonic() < self._backlog_until
        keys = set[_Key]().union(*self._matcher.iter_match(message.topic))
        try:
            self._hear(keys, message.topic, bytes(message.payload), message.retain or is_backlog)
        except Exception:
            logging.getLogger("hortcast").exception("A message from the broker could not be stored")
            self.trouble = Message("connections.message_not_stored")
            cast(socket.socket, client.socket()).shutdown(
                socket.SHUT_RDWR
            )  # so that the broker sends it again
            return
        client.ack(message.mid, message.qos)
        self._last_heard = self._clock()
        if is_backlog:
            self._backlog_until = min(time.monotonic() + _LULL_S, self._burst_began + _LONGEST_BURST_S)
