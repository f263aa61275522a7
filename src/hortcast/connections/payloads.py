"""What an MQTT message says, as Zigbee2MQTT, ESPHome, Tasmota and The Things Stack write it; and when it was so."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from hortcast.connections.base import number_in
from hortcast.quality.grids import DAY_S, HOUR_S

_LONGEST, _DEEPEST, _MOST_VALUES = 2**16, 4, 200  # bytes of a message, levels of its JSON, and numbers in it
_STAMPS = ("last_seen", "time", "timestamp", "ts", "datetime", "received_at")
_OF_THE_DEVICE = re.compile(
    r"link_?quality|rssi|snr|batt?(ery.*|_?v|_status)?|voltage|elapsed|update|device|uptime.*|wifi.*|id|"
    r".*(_calibration|_count)",
    re.I,
)
_PLUMBING = {"zigbee2mqtt", "tele", "stat", "sensor", "state", "binary_sensor", "switch", "number", "esphome"}
_NO_READINGS = re.compile(
    r"^(hortcast|homeassistant)/|/(bridge/.*|set|get|command|availability|status|debug|lwt)$", re.I
)
_SET_CLOCK = datetime(2010, 1, 1, tzinfo=UTC).timestamp()  # one that was never set starts in 1970 or 2000
_AHEAD_S = 300  # by which a sender's clock may run ahead
_ZONE_STEP_S, _ZONE_ERROR_S, _PACE_ERROR_S = HOUR_S // 2, 120, 30


@dataclass(frozen=True)
class Sent:
    """One message.

    Attributes:
        values: By heading.
        numbers: Those, and what it tells of the device itself, such as the quality of its link.
        stamp: Its own time, in UTC seconds.
        names_zone: Whether that had an offset. If not, it was read on the house's clock.
        is_cached: Whether its sender repeats old values unasked, as Zigbee2MQTT does.
    """

    values: dict[str, float]
    numbers: dict[str, float]
    stamp: float | None = None
    names_zone: bool = True
    is_cached: bool = False


class Last(NamedTuple):
    """What is remembered of a topic. ``shift`` is how far its sender's clock is behind the house's."""

    arrived: float
    values: dict[str, float]
    numbers: dict[str, float]
    stamp: float | None = None
    shift: float = 0
    time: float | None = None


def sent_in(topic: str, payload: bytes, timezone: str) -> Sent | None:
    """None if it holds no reading."""
    if len(payload) > _LONGEST or _NO_READINGS.search(topic):
        return None
    text = payload.decode(errors="replace")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError):
        content = text
    device = " ".join(part for part in topic.split("/") if part.lower() not in _PLUMBING)
    if not isinstance(content, dict):
        number, is_own = number_in(content), _OF_THE_DEVICE.fullmatch(device.rpartition(" ")[2])
        return None if number is None or is_own else Sent({device or topic: number}, {topic: number})
    stamp = _stamp_in(content, timezone)
    if isinstance(uplink := content.get("uplink_message"), dict):
        device, content = topic.split("/")[-2:][0], uplink.get("decoded_payload")
    fields = dict(_fields_in(content, (), _DEEPEST))
    is_cached = topic.startswith("zigbee2mqtt") or ("linkquality",) in fields
    degrees = content.get("TempUnit", "C" if is_cached else None) if fields else None
    values = {}
    for path, number in fields.items():
        if not any(map(_OF_THE_DEVICE.fullmatch, path)):
            has_degrees = degrees in ("C", "F") and re.search("temperature$|dewpoint", path[-1], re.I)
            values[" ".join([device, *path]).strip() + (f" (°{degrees})" if has_degrees else "")] = number
    if not 0 < len(values) <= _MOST_VALUES:
        return None
    numbers = {" ".join(path): number for path, number in fields.items() if path != ("elapsed",)}
    return Sent(values, numbers, *stamp, is_cached)


def dated(sent: Sent, last: Last | None, is_old: bool, now: float) -> tuple[float | None, Last]:
    """When a message's values were measured, or None if they are no news; and what to remember of it.

    Args:
        is_old: Whether the broker had kept it, so that it may be of any age.
    """
    time, shift = None, last.shift if last else 0
    if sent.stamp is None:
        time = None if is_old or _is_resent(sent, last, now) else now
    elif not (last and (last.stamp, last.values) == (sent.stamp, sent.values)):
        shift = 0 if sent.names_zone else shift if is_old else _shift_of(sent.stamp, last, now)
        time = sent.stamp + shift
        if time > now + _AHEAD_S:
            time = None if is_old else now
    return time, Last(
        now, sent.values, sent.numbers, sent.stamp, shift, time or (last.time if last else None)
    )


def _is_resent(sent: Sent, last: Last | None, now: float) -> bool:
    """Other senders do measure one value twice, so with them only a repeat after a long silence is doubted."""
    if last is None or not sent.numbers.items() <= last.numbers.items():
        return False
    return sent.is_cached or now - last.arrived > HOUR_S


def _shift_of(stamp: float, last: Last | None, now: float) -> float:
    """A clock that runs, but is some whole half hours off, is set to another zone. Tasmota's is until it is told."""
    lag = now - stamp
    whole = _ZONE_STEP_S * round(lag / _ZONE_STEP_S)
    keeps_pace = last is None or last.stamp is None or abs(lag - (last.arrived - last.stamp)) < _PACE_ERROR_S
    is_as_before = last is not None and whole == last.shift
    is_a_zone = abs(lag - whole) < _ZONE_ERROR_S and abs(whole) < DAY_S
    return whole if is_a_zone and (keeps_pace or is_as_before) else 0


def _stamp_in(content: dict[str, Any], timezone: str) -> tuple[float | None, bool]:
    """ISO 8601, or seconds or milliseconds since 1970; and whether it says which zone it is in."""
    keys = {key.lower(): value for key, value in content.items()}
    for given in (keys[key] for key in _STAMPS if key in keys):
        names_zone = True
        if (seconds := number_in(given)) is not None:
            seconds = seconds / 1000 if seconds > 100 * _SET_CLOCK else seconds
        else:
            try:
                time = datetime.fromisoformat(given)
            except (TypeError, ValueError):
                continue
            names_zone = time.tzinfo is not None
            seconds = (time if names_zone else time.replace(tzinfo=ZoneInfo(timezone))).timestamp()
        if seconds > _SET_CLOCK:
            return seconds, names_zone
    return None, True


def _fields_in(content: Any, path: tuple[str, ...], depth: int) -> Iterator[tuple[tuple[str, ...], float]]:
    for key, value in content.items() if isinstance(content, dict) and depth else ():
        if isinstance(value, dict):
            yield from _fields_in(value, (*path, key), depth - 1)
        elif key.lower() not in _STAMPS and (number := number_in(value)) is not None:
            yield (*path, key.encode(errors="replace").decode()), number
