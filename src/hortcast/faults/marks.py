"""What a grower has said of faults, as the site file keeps it: by a fault's id, ``meant`` or ``mended``."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from hortcast.config import marked_at
from hortcast.faults.fault import Fault, Mark
from hortcast.periods import DAY

# What was meant may come back each night. The mark holds for a return so soon after its end, and for so long in all.
_MEANT_AGAIN, _MEANT_AT_MOST = 2 * DAY, 21 * DAY


def first_that_bears_on(marks: Mapping[str, Mark], since: pd.Timestamp) -> pd.Timestamp:
    """From when faults must be known, to tell which of those ``since`` some time are marked."""
    meant = [pd.Timestamp(marked_at(key)[1]) for key, mark in marks.items() if mark == "meant"]
    return min([since, *(time for time in meant if since - time < _MEANT_AT_MOST)])


def is_named(fault: Fault, key: str) -> bool:
    """An id names a time within its fault, so it outlasts a correction that moves the fault by an hour."""
    topic, time = marked_at(key)
    return fault.topic == topic and fault.start <= time and (fault.end is None or time <= fault.end)


def marked(faults: list[Fault], marks: Mapping[str, Mark]) -> list[Fault]:
    """The same with their marks."""
    keys: dict[Fault, str] = {}
    for key in sorted(marks):
        (topic, time), reach = marked_at(key), None
        for fault in sorted((each for each in faults if each.topic == topic), key=lambda each: each.known_at):
            if is_named(fault, key) or (
                reach and fault.start <= reach and fault.known_at < time + _MEANT_AT_MOST
            ):
                keys[fault] = key
                reach = fault.end + _MEANT_AGAIN if fault.end and marks[key] == "meant" else None
    return [replace(it, mark=marks[keys[it]], marked_by=keys[it]) if it in keys else it for it in faults]
