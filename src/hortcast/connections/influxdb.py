"""One measurement of InfluxDB 1, 2 or 3, by InfluxQL at ``/query``."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from hortcast.connections.base import (
    MOST_FOUND,
    PAST_DAYS,
    Columns,
    Connection,
    Delivery,
    Found,
    Position,
    Round,
    Text,
    address_with,
    as_export,
    fetch,
    number_in,
    origin_of,
)
from hortcast.download import Unavailable
from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, HOUR_S

_LATE_S = 3 * DAY_S  # for which a series that has stopped is asked about, since its writer may hold a backlog
_UNORDERED_S = HOUR_S  # before a series' last point, in which more may still be written
_CLOSEST_S = 10  # between the points that are kept of one series
_NAME, _STRING = '"', "'"  # InfluxQL's quotation marks
_FULL = 100_000  # readings, at which a delivery is sent on


class _Series(NamedTuple):
    field: str
    tags: dict[str, str]
    points: list[tuple[int, float]]

    def heading(self, common: dict[str, str]) -> str:
        """The field, with the tags that tell it from its like."""
        own = [f"{key} {value}" for key, value in sorted(self.tags.items()) if common.get(key, "") != value]
        return " ".join([self.field, *own])

    def beyond(self, recent: list[int]) -> tuple[dict[int, float], list[int]]:
        """Its points that are new beside the times of its last hour so far; and those times with them."""
        taken, news = {time // _CLOSEST_S for time in recent}, {}
        for time, value in self.points:
            if time // _CLOSEST_S not in taken and (not recent or time > recent[-1] - _UNORDERED_S):
                taken.add(time // _CLOSEST_S)
                news[time] = value
        times = sorted([*recent, *news])
        return news, [time for time in times if time > times[-1] - _UNORDERED_S - _CLOSEST_S]

    @property
    def name(self) -> str:
        """By which it is ticked."""
        return self.heading({})


class InfluxDB(Connection):
    """Series with different tags are never averaged. ``tags`` narrows the measurement to some of them."""

    secret_fields = ("password", "token")

    kind: Literal["influxdb"]
    url: Annotated[Text, address_with("http", "https")]
    database: Text
    measurement: Text
    tags: dict[Text, Text] = {}  # noqa: RUF012
    username: Text | None = None
    password: Text | None = None
    token: Text | None = None

    @property
    def source(self) -> str:
        """The server, database and measurement."""
        return " ".join([origin_of(self.url), self.database, self.measurement, *self.tags.values()])

    def found(self, turn: Round) -> list[Found]:
        """Each series, with its last point."""
        found = []
        for series in self._latest(turn.now):
            time, value = series.points[-1]
            found.append(Found(series.name, series.name, f"{value:g}", time, True))
        return found[:MOST_FOUND]

    def deliveries(self, turn: Round) -> Iterator[Delivery]:
        """A day is asked for at a time, since InfluxDB 3 Core reads no more than about three."""
        if self.take == []:
            return
        position = turn.position if self._covers(turn.position) else self._start(turn)
        recent, until, now = dict(position["recent"]), position["until"], int(turn.now)
        lasts = [times[-1] for name, times in recent.items() if self.takes(name)]
        since = max(min([until, *lasts]), until - _LATE_S) - _UNORDERED_S
        columns: Columns = defaultdict(dict)
        for start in range(since - since % _CLOSEST_S, now + 1, DAY_S):
            end = min(start + DAY_S, now + 1)
            for series in self._query(f"time >= {start}s AND time < {end}s"):
                if self.takes(series.name):
                    news, recent[series.name] = series.beyond(recent.get(series.name, []))
                    columns[series.heading(position["common"])].update(news)
            if end > now or sum(map(len, columns.values())) >= _FULL:
                reached = {"until": max(end, until), "recent": dict(recent), "take": self.take}
                yield Delivery(f"{turn.name}.csv", as_export(columns), position | reached)
                columns.clear()

    def _covers(self, position: Position) -> bool:
        """Whether all that is ticked has been read so far."""
        if not position or position["take"] is None:
            return bool(position)
        return self.take is not None and set(self.take) <= set(position["take"])

    def _start(self, turn: Round) -> Position:
        """Tags that every ticked series has stay out of the headings, where the reader would puzzle over them."""
        latest = [series for series in self._latest(turn.now) if self.takes(series.name)]
        common = dict(set.intersection(*(set(it.tags.items()) for it in latest))) if latest else {}
        end = max((series.points[-1][0] for series in latest), default=int(turn.now))
        return {"recent": {}, "common": common} | turn.position | {"until": end - PAST_DAYS * DAY_S}

    def _latest(self, now: float) -> list[_Series]:
        ending, recent = "ORDER BY time DESC LIMIT 100", f"time >= {int(now) - 2 * DAY_S}s"
        latest = self._query(recent, ending) or self._query(f"time <= {int(now)}s", ending)
        if not latest:
            raise InputError(Message("connections.no_points", measurement=self.measurement))
        return latest

    def _query(self, times: str, ending: str = "") -> list[_Series]:
        tags = [f"{_quoted(key, _NAME)} = {_quoted(value, _STRING)}" for key, value in self.tags.items()]
        where = " AND ".join([times, *tags])
        query = f"SELECT * FROM {_quoted(self.measurement, _NAME)} WHERE {where} GROUP BY * {ending}"
        secret = self.token or self.password
        reply = fetch(
            f"{self.url.rstrip('/')}/query",
            params={"db": self.database, "q": query, "epoch": "ms"},
            auth=(self.username or "hortcast", secret) if secret else None,
        )
        try:
            result = json.loads(reply.body)["results"][0]
            if "error" in result:  # which comes with the status 200
                raise Unavailable(Message("connections.influx_says", error=str(result["error"])[:200]))
            if result.get("partial"):
                raise Unavailable(Message("connections.influx_partial"))
            return [series for table in result.get("series", ()) for series in _series_in(table)]
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Unavailable(Message("connections.other_server", expected="InfluxDB")) from error


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark).replace("\n", "\\n") + mark


def _series_in(table: dict[str, Any]) -> Iterator[_Series]:
    tags = {key: value for key, value in table.get("tags", {}).items() if value}
    rows = sorted(table.get("values", ()), key=lambda row: row[0])
    for column, field in enumerate(table["columns"][1:], 1):
        numbers = ((int(row[0]) // 1000, number_in(row[column])) for row in rows if row[column] is not None)
        if points := [(time, number) for time, number in numbers if number is not None]:
            yield _Series(field, tags, points)
