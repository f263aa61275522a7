"""A fault as it is told, and all those of one house."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from hortcast.faults.episodes import Sign
from hortcast.glossary import FAULT_KINDS, FaultKind
from hortcast.messages import API, Message, Reader

Mark = Literal["meant", "mended"]


@dataclass(frozen=True)
class Cost:
    """What a fault costs a day, at the rate of its last hours. Whatever cannot be told is None.

    Attributes:
        heat: The kWh/m² that the house takes more.
        growth: The share of its growth that the crop loses.
        money: For the whole house, or for a m² if its area is not known.
    """

    heat: float | None
    growth: float | None
    money: float | None
    message: Message


@dataclass(frozen=True, eq=False, repr=False)
class Fault:
    """Something in the house that does not act as logged. Times are on the site's clock.

    Attributes:
        sign: How it is known: ``sudden``, or over days as a ``drift``, an ``unmoved`` vent or a rise in ``heat_use``.
        start, last_seen: From when and until when the readings show it.
        known_at: When the readings first sufficed to tell.
        end: When they showed it to be over; None while it lasts.
        label, statement, check: Its name, what is seen and what that may mean, and what to look at.
        variable, unit: The reading that shows it best.
        evidence: That reading by the hour: ``measured``, ``expected``, the ``low`` and ``high`` of nine hours in
            ten, and any ``setpoint`` that it falls short of.
        mark, marked_by: What the grower has said of it, and the site file's key that says so.
    """

    kind: FaultKind
    sign: Sign
    start: pd.Timestamp
    known_at: pd.Timestamp
    last_seen: pd.Timestamp
    end: pd.Timestamp | None
    label: Message
    statement: Message
    check: Message
    cost: Cost
    variable: str
    unit: str
    evidence: pd.DataFrame
    mark: Mark | None = None
    marked_by: str | None = None

    def __repr__(self) -> str:
        return f"<Fault {self.kind}: {self.statement}>"

    @property
    def topic(self) -> str:
        """What all faults of its kind and sign share."""
        return self.kind if self.sign == "sudden" else f"{self.kind}-{self.sign}"

    @property
    def id(self) -> str:
        """By which it is marked."""
        return f"{self.topic}-{self.known_at.tz_convert('UTC'):%Y%m%dT%H%M}"

    @property
    def is_under_way(self) -> bool:
        """Whether it lasts, and has not been marked."""
        return self.end is None and self.mark is None

    def to_dict(self, reader: Reader = API) -> dict[str, Any]:
        """Without its evidence, in the types that JSON has."""
        times = {name: getattr(self, name) for name in ("start", "end", "known_at", "last_seen")}
        cost = {name: getattr(self.cost, name) for name in ("heat", "growth", "money")}
        return {
            "id": self.id,
            "kind": self.kind,
            "sign": self.sign,
            **{name: time and time.isoformat() for name, time in times.items()},
            "mark": self.mark,
            **{name: reader.words(getattr(self, name)) for name in ("label", "statement", "check")},
            "cost_a_day": cost | {"statement": reader.words(self.cost.message)},
        }


class Diagnosis(list[Fault]):
    """A list of faults, which also says what an empty one is worth.

    Attributes:
        watched: The kinds that would have been noticed in the last hour. With none, the house is not judged.
        lack: Why it is not.
    """

    def __init__(
        self, faults: Iterable[Fault] = (), watched: tuple[FaultKind, ...] = (), lack: Message | None = None
    ) -> None:
        super().__init__(faults)
        self.watched, self.lack = watched, lack

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self), self.scope])

    @property
    def under_way(self) -> list[Fault]:
        """Those that last and have not been marked, likeliest first."""
        return [fault for fault in self if fault.is_under_way]

    @property
    def scope(self) -> Message:
        """What is watched, and what is not."""
        if not self.watched:
            return Message("faults.not_watched", reason=self.lack)
        watched, others = (
            [
                Message(f"faults.part_{kind}")
                for kind in FAULT_KINDS[:-1]
                if (kind in self.watched) == is_watched
            ]
            for is_watched in (True, False)
        )
        return Message("faults.watched", watched=watched, others=others)

    def to_dict(self, reader: Reader = API) -> dict[str, Any]:
        """The same in the types that JSON has."""
        faults = [fault.to_dict(reader) for fault in self]
        return {"faults": faults, "watched": list(self.watched), "scope": reader.words(self.scope)}
