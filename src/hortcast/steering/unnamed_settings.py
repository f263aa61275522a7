"""Columns that were kept under their own names, and may be a setting that steering lacks."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from hortcast.errors import InputError
from hortcast.glossary import PLAN
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.columns.table import Heading, column_setting
from hortcast.ingest.text import units
from hortcast.ingest.text.words import concepts
from hortcast.messages import Message
from hortcast.messages.message import within
from hortcast.periods import DAY_HOURS
from hortcast.site import Site

_RECENT_HOURS = 14 * DAY_HOURS
_HELD = 0.6  # of the hours, in which a setting is what it was an hour before. A measurement seldom is


class _Signs(NamedTuple):
    """A column may be the quantity if its name ``says`` any of these, and its values lie in this range."""

    says: set[str]
    low: float
    high: float


# The first that fits wins, so the narrower names come first.
_SIGNS = {
    "pipe_rail": _Signs({"pipe", "rail"}, 0, 95),
    "lamps": _Signs({"lamp", "light"}, 0, 100),
    "screen_energy": _Signs({"screen"}, 0, 100),
    "setpoint_co2": _Signs({"co2"}, 300, 2000),
    "setpoint_humidity": _Signs({"humidity"}, 50, 100),
    "setpoint_vent": _Signs({"vent", "cooling"}, 10, 40),
    "setpoint_heating": _Signs({"heat", "setpoint"}, 3, 30),
}
_NAMED = set().union(*(signs.says for signs in _SIGNS.values())) - {"setpoint"}
_NAMELESS = {"unknown", "number", "filler", "temperature", "air", "position", "circuit", "setpoint", "value"}
_NO_SETTING = {"outside", "cumulative", "total", "use", "diagnostic"}


def unnamed_settings(site: Site, wanted: Collection[str] = (*PLAN, "pipe_rail")) -> list[Message]:
    """For each of the ``wanted`` that the site lacks, a question about the likeliest column, with its answer."""
    recent = site.hourly.iloc[-_RECENT_HOURS:]
    has = {name for name in recent if recent[name].count()}
    if "heat" in site.daily or "pipe_grow" in has:  # a pipe only stands in for a meter
        has.add("pipe_rail")
    stated = [site.config.columns, *(file.columns for file in site.config.files.values())]
    found: dict[str, str] = {}
    kept = [entry for entry in site.log.columns if entry.status == "kept" and entry.name in has]
    for entry in sorted(kept, key=lambda entry: not concepts(entry.column) & (_NAMED | {"setpoint"})):
        if not any(setting_of(Heading(entry.column), columns) for columns in stated):
            quantity = _likeliest(entry.column, recent[entry.name].dropna().to_numpy(float))
            if quantity in wanted and quantity not in has:
                found.setdefault(quantity, entry.column)
    return [
        Message(
            "advice.may_be_setting",
            column_setting(found[quantity], quantity, assumed=quantity),
            column=found[quantity],
            quantity=quantity,
        )
        for quantity in _SIGNS
        if quantity in found
    ]


@contextmanager
def offering_columns(site: Site) -> Iterator[None]:
    """Have a refusal for want of a setting name the column that may be it."""
    try:
        yield
    except InputError as reason:
        lacks = [
            it for it in within(reason.message) if it.code in ("change.not_logged", "what_if.not_logged")
        ]
        if lacks and (offers := unnamed_settings(site, lacks[0].values["settings"])):
            raise InputError(Message.joined(reason.message, *offers)) from reason
        raise


def _likeliest(heading: str, values: np.ndarray) -> str:
    """Empty if it looks like no setting."""
    name, unit = units.split(heading)
    said = concepts(name)
    if said & _NO_SETTING or len(values) < DAY_HOURS or not values.any():
        return ""
    is_held = np.mean(np.diff(values) == 0) >= _HELD
    for quantity, signs in _SIGNS.items():
        if unit and not units.suits(quantity, unit):
            continue
        own = units.converted(values, unit, quantity) if unit else values
        fits = signs.low <= own.min() and own.max() <= signs.high
        if quantity == "pipe_rail":  # which follows the demand, and so is not held
            is_likely = bool(said & signs.says)
        elif said & _NAMED:
            is_likely = bool(said & signs.says & _NAMED) and (is_held or "setpoint" in said)
        else:
            is_likely = said <= _NAMELESS and _looks_like(quantity, own, is_held, "setpoint" in said)
        if fits and is_likely:
            return quantity
    return ""


def _looks_like(quantity: str, values: np.ndarray, is_held: bool, is_a_setpoint: bool) -> bool:
    """For a name that tells nothing: on and off by turns for lamps, and a few levels for the heating setpoint."""
    if quantity == "lamps":
        return is_held and values.min() == 0 and values.max() in (1, 100)
    return quantity == "setpoint_heating" and (is_a_setpoint or (is_held and bool(np.ptp(values))))
