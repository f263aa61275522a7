"""Entities of Home Assistant: their recent states from its history, and their past from its hourly statistics."""

import json
from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from hortcast.connections.base import (
    MOST_BYTES,
    MOST_FOUND,
    PAST_DAYS,
    PATIENCE_S,
    Columns,
    Connection,
    Delivery,
    Found,
    Round,
    Text,
    address_with,
    as_export,
    fetch,
    iso,
    origin_of,
)
from hortcast.connections.states import Hold, State, values_of
from hortcast.download import Unavailable
from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, HOUR_S

_HISTORY_S = 10 * DAY_S  # for which it keeps states, unless it is told otherwise
_UNWRITTEN_S = 60  # of history that is asked for again, since its recorder writes every few seconds
_OF_A_GREENHOUSE = ("greenhouse", "glasshouse", "tunnel", "kas_", "gewachshaus", "serre", "invernadero")
Entity = Annotated[str, Field(pattern=r"^[a-z0-9_]+\.[a-z0-9_]+$", max_length=255)]


class HomeAssistant(Connection):
    """The ``token`` is a long-lived one, and a user who may only read will do."""

    secret_fields = ("token",)
    ticks_field = "entities"

    kind: Literal["home_assistant"]
    url: Annotated[Text, address_with("http", "https")]
    token: Text
    entities: Annotated[list[Entity], Field(max_length=200)] = []  # noqa: RUF012
    take: None = None

    @property
    def source(self) -> str:
        """The server."""
        return origin_of(self.url)

    def found(self, turn: Round) -> list[Found]:
        """The entities that have a number, or are on or off."""
        states = self._states()
        unknown = [entity for entity in self.entities if entity not in states]
        untried = [entity for entity in unknown if entity not in turn.position]
        if untried and not self._statistics(untried, turn.now - PAST_DAYS * DAY_S, turn.now):
            raise InputError(Message("connections.unknown_entities", entities=untried))
        found = [Found(entity, entity) for entity in unknown]
        for entity, state in states.items():
            if values_of(state) or entity in self.entities:
                about = state["attributes"]
                latest = f"{state['state']} {about.get('unit_of_measurement') or ''}".strip()
                is_likely = any(word in entity for word in _OF_A_GREENHOUSE) and "hortcast" not in entity
                found.append(
                    Found(
                        entity, str(about.get("friendly_name") or entity), latest, _time_of(state), is_likely
                    )
                )
        return sorted(found, key=lambda it: (it.name not in self.entities, not it.is_likely, it.label))[
            :MOST_FOUND
        ]

    def deliveries(self, turn: Round) -> Iterator[Delivery]:
        """First what is older than its history, and then a day at a time. Each entity has its own position."""
        if not self.entities:
            return
        states, now = self._states(), turn.now
        position = {
            entity: deepcopy(turn.position.get(entity, {"until": now - PAST_DAYS * DAY_S, "holds": {}}))
            for entity in self.entities
        }
        while (start := min(own["until"] for own in position.values())) < now:
            oldest = (now - _HISTORY_S) // HOUR_S * HOUR_S
            end = oldest if start < oldest else min(start // HOUR_S * HOUR_S + DAY_S, now)
            due = [entity for entity in self.entities if position[entity]["until"] < end]
            statistics = self._statistics(due, start, end) if end - start > HOUR_S else {}
            columns: Columns = defaultdict(dict)
            for entity in due:
                own = position[entity]
                history = self._history(entity, own["until"] - _UNWRITTEN_S, end) if start >= oldest else []
                # Statistics hold a dead sensor's last state too, so they serve only where the states are gone.
                covered = min(map(_time_of, history), default=end)
                hours = [it for it in statistics.get(entity, ()) if own["until"] <= it["start"] / 1000]
                _add_hours(
                    columns, states.get(entity, {"entity_id": entity, "attributes": {}}), hours, covered
                )
                _add_states(columns, own, history, end)
                own["until"] = end
            yield Delivery(f"{turn.name}.csv", as_export(columns), deepcopy(position))
        if gone := [entity for entity in self.entities if entity not in states]:
            raise InputError(Message("connections.unknown_entities", entities=gone))

    def _states(self) -> dict[str, State]:
        return {state["entity_id"]: state for state in self._get("states")}

    def _history(self, entity: str, start: float, end: float) -> list[State]:
        query = {"filter_entity_id": entity, "end_time": iso(end + 1), "significant_changes_only": 0}
        rows = [row for rows in self._get(f"history/period/{iso(start)}", query, depth=2) for row in rows]
        # The state at the start comes first, and is stamped with that time, whenever it really began.
        return [row | {"is_restamped": _time_of(row) <= int(start)} for row in rows]

    def _get(self, path: str, query: dict[str, Any] | None = None, depth: int = 1) -> list[Any]:
        address, headers = (
            f"{self.url.rstrip('/')}/api/{path}",
            {"Authorization": f"Bearer {self.token.strip()}"},
        )
        body = fetch(address, params=query, headers=headers).body
        try:
            content = json.loads(body)
            for state in content if depth == 1 else (row for rows in content for row in rows):
                _time_of(state), state["entity_id"], state["state"], state["attributes"].keys()
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Unavailable(Message("connections.other_server", expected="Home Assistant")) from error
        return content

    def _statistics(self, entities: list[str], start: float, end: float) -> dict[str, list[dict[str, Any]]]:
        address = f"ws{self.url.rstrip('/').removeprefix('http')}/api/websocket"
        question = {"type": "recorder/statistics_during_period", "period": "hour", "types": ["mean", "state"]}
        question |= {"start_time": iso(start), "end_time": iso(end)}
        statistics: dict[str, list[dict[str, Any]]] = {}
        try:
            with connect(address, open_timeout=PATIENCE_S, max_size=MOST_BYTES) as socket:
                socket.recv(PATIENCE_S)
                socket.send(json.dumps({"type": "auth", "access_token": self.token.strip()}))
                socket.recv(PATIENCE_S)
                for number, entity in enumerate(entities, 1):
                    socket.send(json.dumps(question | {"id": number, "statistic_ids": [entity]}))
                    statistics |= json.loads(socket.recv(PATIENCE_S))["result"]
        except (OSError, WebSocketException, ValueError, LookupError, TypeError):
            raise Unavailable(Message("connections.no_statistics")) from None
        return statistics


def _time_of(state: State) -> float:
    return datetime.fromisoformat(state["last_updated"]).timestamp()


def _add_hours(columns: Columns, state: State, hours: list[dict[str, Any]], until: float) -> None:
    """A level's mean stands at its hour's start, and a meter's reading at its end."""
    for hour in hours:
        time, value = (
            (hour["start"], hour["mean"])
            if hour.get("mean") is not None
            else (hour["end"], hour.get("state"))
        )
        if hour["end"] / 1000 <= until:
            for heading, number in values_of(state | {"state": value}).items():
                columns[heading][int(time) // 1000] = number


def _add_states(columns: Columns, own: dict[str, Any], history: list[State], end: float) -> None:
    """Lay an entity's states out in time, and leave in its position what still holds at the ``end``."""
    holds = {heading: Hold(*stored) for heading, stored in own["holds"].items()}
    for state in history:
        time, values = _time_of(state), values_of(state)
        if time <= own.get("seen", 0) or (state["is_restamped"] and holds):
            continue
        own["seen"] = time
        for heading in holds.keys() | values.keys():
            hold = holds.setdefault(heading, Hold.of(state, heading))
            columns[heading].update(hold.meet(time, values.get(heading), state["is_restamped"]))
    for heading, hold in holds.items():
        columns[heading].update(hold.last_until(end))
    own["holds"] = {heading: hold.stored for heading, hold in holds.items()}
