"""From the brokers into the inbox."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from hortcast.connections.listener import Listener
from hortcast.connections.mqtt import Mqtt
from hortcast.connections.payloads import dated, sent_in
from hortcast.errors import Damaged
from hortcast.messages import Message
from hortcast.service.store import connections
from hortcast.service.store.connections import Link
from hortcast.service.store.database import Store, UnknownSite

_GLANCE_S = 600  # between the messages that are remembered of a topic which is not ticked
_SUBSCRIBING_S = 5


class Hearing:
    """One session for each broker and account, however many houses listen there."""

    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self._store, self._clock = store, clock
        self._links: dict[int, Link] = {}
        self._listeners: dict[str, Listener[int]] = {}
        self._sessions: dict[int, str] = {}
        self._settings: dict[int, str] = {}

    def listen_for(self, links: list[Link]) -> None:
        """Let these be all the connections that there are."""
        self._links, settings = {it.id: it for it in links}, {it.id: it.settings for it in links}
        if settings == self._settings:
            return
        wanted: dict[str, dict[int, Mqtt]] = defaultdict(dict)
        for link in links:
            with suppress(Damaged):  # which its round tells of
                if isinstance(connection := link.connection, Mqtt):
                    wanted[self._session_of(connection)][link.id] = connection
        for session in self._listeners.keys() - wanted.keys():
            (listener := self._listeners.pop(session)).listen_for({})
            listener.close()
        for session, own in wanted.items():
            topics = {number: connection.topics for number, connection in own.items()}
            if session in self._listeners:
                self._listeners[session].listen_for(topics)
            else:
                arrivals = [last.arrived for number in own for last in connections.lasts(self._store, number)]
                client = next(iter(own.values())).client(session, clean_session=False)
                self._listeners[session] = Listener(
                    client, topics, self._hear, self._clock, max(arrivals, default=0)
                )
        self._sessions = {number: session for session, own in wanted.items() for number in own}
        self._settings = settings

    def wait_for(self, link: Link) -> None:
        """Return once what is published to a connection's topics will be heard."""
        if listener := self._listener_of(link):
            listener.is_subscribed.wait(_SUBSCRIBING_S)

    def trouble_of(self, link: Link) -> Message | None:
        """Why its broker is not heard, if it is not."""
        listener = self._listener_of(link)
        return listener.trouble if listener else None

    def close(self) -> None:
        """The brokers keep what comes until the next start."""
        for listener in self._listeners.values():
            listener.close()

    def _listener_of(self, link: Link) -> Listener[int] | None:
        return self._listeners.get(self._sessions.get(link.id, ""))

    def _session_of(self, connection: Mqtt) -> str:
        """In the 23 letters and digits that every broker must take."""
        own = connections.listener_name(self._store)
        account = repr((own, connection.url, connection.username, connection.password))
        return f"hortcast{own}{hashlib.sha256(account.encode()).hexdigest()[:7]}"

    def _hear(self, numbers: set[int], topic: str, payload: bytes, is_old: bool) -> None:
        for link in filter(None, map(self._links.get, numbers)):
            if not (sent := sent_in(topic, payload, link.timezone or "UTC")):
                continue
            now, last = self._clock(), next(iter(connections.lasts(self._store, link.id, topic)), None)
            ticked = {name: value for name, value in sent.values.items() if link.connection.takes(name)}
            if not ticked:
                is_seen = last and now - last.arrived < _GLANCE_S and sent.values.keys() <= last.values.keys()
                if is_seen or not (last or connections.has_room(self._store, link.id)):
                    continue
            time, last = dated(sent, last, is_old, now)
            with suppress(UnknownSite):  # it has just been removed
                connections.hear(self._store, link.id, topic, last, time, ticked)
