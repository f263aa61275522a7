"""Keeps each house's sensors on an MQTT broker, where Home Assistant discovers them. Nothing is ever read or set."""

import json
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pandas as pd
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from hortcast.connections.broker import client_for
from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.store import outlets
from hortcast.service.store.database import Entry
from hortcast.service.store.outlets import Outlet
from hortcast.service.work.notifications.gateways import cause_in
from hortcast.service.work.notifications.sensors import EXPIRES_AFTER_S, Topics, configs_of, state_in
from hortcast.service.work.worker import Worker

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

_EVERY_HOUSE = ""  # which is no house's name
_REPEATED_EVERY = pd.Timedelta(seconds=EXPIRES_AFTER_S / 3)
# Home Assistant takes a while to listen for a new sensor. For so long, every tick repeats the readings.
_TO_LISTEN = pd.Timedelta(minutes=2)
_WAIT_S = 5  # for the broker's answer
_NOT_ALLOWED = (134, 135)  # MQTT's reasons: a bad user name or password, and not authorised


class Link:
    """One connection. ``configs`` has the descriptions that the broker holds, by topic, as far as it has said."""

    def __init__(self, outlet: Outlet, topics: Topics, worker: Worker) -> None:
        self.outlet, self.topics, self._worker = outlet, topics, worker
        self.configs: dict[str, bytes] = {}
        self.trouble: Message | None = None
        self.is_behind = False  # whether Home Assistant may lack what was last published
        self.has_answered = threading.Event()
        self.client = _client(outlet, topics.node)
        self.client.will_set(topics.availability, "offline", 1, retain=True)
        self.client.on_connect, self.client.on_message = self._on_connect, self._on_message
        self.client.loop_start()

    def describe(self, topic: str, config: bytes) -> None:
        """Have the broker hold a sensor's description. An empty one removes the sensor."""
        self._note(topic, config)
        self.client.publish(topic, config, 1, retain=True)

    def close(self, removes: bool) -> None:
        """Leave the sensors unavailable, or else remove them."""
        if self.client.is_connected():
            for topic in list(self.configs) if removes else ():
                self.describe(topic, b"")
            last = self.client.publish(self.topics.availability, "" if removes else "offline", 1, retain=True)
            with suppress(RuntimeError):  # the connection broke meanwhile, and the will says the same
                last.wait_for_publish(_WAIT_S)
        self.client.disconnect()
        self.client.loop_stop()

    def _on_connect(self, client: Client, data: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        self.trouble = _refusal(reason)
        if not self.trouble:
            self.configs.clear()  # the broker may have lost them
            client.subscribe([(self.topics.every_config, 0), (Topics.BIRTH, 0)])
            client.publish(self.topics.availability, "online", 1, retain=True)
            self._catch_up()
        self.has_answered.set()

    def _on_message(self, client: Client, data: Any, message: MQTTMessage) -> None:
        if message.topic != Topics.BIRTH:
            self._note(message.topic, bytes(message.payload))
        elif message.payload == b"online":
            self._catch_up()

    def _note(self, topic: str, config: bytes) -> None:
        if config:
            self.configs[topic] = config
        else:
            self.configs.pop(topic, None)

    def _catch_up(self) -> None:
        self.is_behind = True
        self._worker.ask(_EVERY_HOUSE)


class HomeAssistant:
    """Readings are not retained, or a broker would hand out old ones as new. So they are repeated instead."""

    def __init__(self, live: "Live") -> None:
        self._live, self._store, self.worker = live, live.store, Worker(self._publish)
        self._lock = threading.Lock()
        self._link: Link | None = None
        self._repeated_at: pd.Timestamp | None = None
        self._behind_at: pd.Timestamp | None = None

    @property
    def trouble(self) -> Message | None:
        """Why the sensors are not being published."""
        link = self._link
        if link and link.client.is_connected():
            return None
        return (link and link.trouble) or Message("outlets.not_connected")

    def set(self, outlet: Outlet | None) -> None:
        """Publish to a broker from now on, if it lets us in now. None removes the sensors."""
        if outlet:
            _try(outlet)
        outlets.save(self._store, "home_assistant", outlet)
        with self._lock:
            link = self._linked()
        if link:
            link.has_answered.wait(_WAIT_S)  # so that the page that follows does not find it unconnected

    def ask(self, name: str) -> None:
        """Note that a house has a new bulletin."""
        if self._link:
            self.worker.ask(name)

    def tick(self) -> None:
        """Follow the setting, remove the sensors of houses that are gone, and repeat the readings when that is due."""
        self.worker.ask(_EVERY_HOUSE)

    def close(self) -> None:
        """Turn the sensors unavailable."""
        with self._lock:
            if self._link:
                self._link.close(removes=False)

    def _publish(self, name: str) -> None:
        with self._lock:
            link = self._linked()
            if not (link and link.client.is_connected()):
                return
            if name == _EVERY_HOUSE:
                self._keep_up(link)
            else:
                self._publish_house(link, self._store.entry(name))

    def _keep_up(self, link: Link) -> None:
        entries, now = self._store.entries(), self._live.clock()
        numbers = {str(entry.id) for entry in entries}
        for topic in list(link.configs):
            if Topics.site_of(topic) not in numbers:
                link.describe(topic, b"")
        if link.is_behind:
            link.is_behind, self._behind_at = False, now
        if _is_within(_TO_LISTEN, self._behind_at, now) or not _is_within(
            _REPEATED_EVERY, self._repeated_at, now
        ):
            self._repeated_at = now
            for entry in entries:
                self._publish_house(link, entry)

    def _linked(self) -> Link | None:
        """That of the setting in the store, which a restore may have changed."""
        outlet, topics = (
            outlets.find(self._store, "home_assistant"),
            Topics(outlets.installation(self._store)),
        )
        if self._link and (self._link.outlet, self._link.topics.node) != (outlet, topics.node):
            self._link.close(removes=True)
            self._link = None
        if outlet and not self._link:
            self._link = Link(outlet, topics, self.worker)
        return self._link

    def _publish_house(self, link: Link, entry: Entry) -> None:
        wanted = {
            topic: json.dumps(config).encode() for topic, config in configs_of(entry, link.topics).items()
        }
        for topic in list(link.configs) if entry.settings else ():
            if topic not in wanted and Topics.site_of(topic) == str(entry.id):
                link.describe(topic, b"")
        for topic, config in wanted.items():
            if link.configs.get(topic) != config:
                link.describe(topic, config)
                link.is_behind = True
        link.client.publish(
            link.topics.state(entry), json.dumps(state_in(self._live.bulletins.standing(entry)))
        )


def _is_within(span: pd.Timedelta, time: pd.Timestamp | None, now: pd.Timestamp) -> bool:
    return time is not None and abs(now - time) < span


def _client(outlet: Outlet, name: str) -> Client:
    return client_for(outlet.url, name, username=outlet.username, password=outlet.password)


def _try(outlet: Outlet) -> None:
    client, answers = _client(outlet, ""), list[ReasonCode]()
    client.on_connect = lambda client, data, flags, reason, properties: answers.append(reason)
    try:
        client.reconnect()
    except (OSError, UnicodeError) as error:
        raise InputError(cause_in(str(error))) from None
    for _ in range(_WAIT_S):
        if client.loop(timeout=1) or answers:
            break
    client.disconnect()
    if refusal := _refusal(answers[0]) if answers else Message("outlets.no_broker"):
        raise InputError(refusal)


def _refusal(reason: ReasonCode) -> Message | None:
    if not reason.is_failure:
        return None
    return Message("outlets.not_allowed" if reason.value in _NOT_ALLOWED else "outlets.broker_refused")
