"""The status, as every page opens with it; and the index of many houses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hortcast.crop.risk import LIKELY, WORTH_NAMING, chance
from hortcast.evaluation.status import Status, worst
from hortcast.glossary import TARGETS
from hortcast.messages import Message
from hortcast.report.page import Block, Card, Chance, Grid, Link, Note, Section


class Likeliest(NamedTuple):
    """A house's likeliest risk."""

    label: str
    probability: float
    statement: str


@dataclass(frozen=True)
class House:
    """A row of an index.

    Attributes:
        not_judged: How many of its risks are not.
        age_hours: That of its data.
        faults: The label and statement of each that is under way where its data ends.
    """

    link: Link
    status: Status
    risk: Likeliest | None = None
    not_judged: int = 0
    age_hours: float = 0
    faults: Sequence[tuple[str, str]] = ()

    @property
    def is_faulty(self) -> bool:
        """Whether a fault is under way now."""
        return bool(self.faults) and self.status.is_current

    @property
    def chance(self) -> float:
        """That of its likeliest risk, if its forecast is for now."""
        return self.risk.probability if self.risk and self.status.is_current else 0.0

    @property
    def needs_attention(self) -> bool:
        """Whether it is faulty, blind, stale or failed, or a risk is likelier than not."""
        return self.is_faulty or self.status.needs_attention or self.chance >= LIKELY


def status_section(statuses: Mapping[str, Status], more: Sequence[Block] = ()) -> Section:
    """The state of each target, the gravest first, under the headline of the climate's or else the gravest."""
    lead = statuses.get("climate") or worst(statuses.values())
    alike: dict[Status, list[str]] = {}
    for target, status in sorted(statuses.items(), key=lambda each: (each[0] != "climate", -each[1].rank)):
        alike.setdefault(status, []).append(target)
    blocks: list[Block] = []
    for status, targets in alike.items():
        names = [Message(f"report.target_{name}") if name in TARGETS else name for name in targets]
        text = Message("report.status_of", targets=names, status=status.message)
        blocks.append(text if status.state == "ok" else Note(text))
    is_partial = lead.state == "ok" and worst(statuses.values()).state != "ok"
    title = Message("report.status_title", headline=lead.headline, of_climate=is_partial)
    return Section(title, [*blocks, *more], state="untested" if is_partial else lead.state)


def by_attention(houses: Sequence[House]) -> list[House]:
    """What is happening now comes first: a faulty house, a blind one, or one at risk. Then the stale, and the calm."""

    def place(house: House) -> tuple[int, float]:
        if house.is_faulty:
            return -1, -house.chance
        if house.status.state == "partly_blind":
            return 0, -house.chance
        if house.chance >= LIKELY:
            return 1, -house.chance
        return (2, house.age_hours) if house.status.needs_attention else (3, -house.chance)

    return sorted(houses, key=place)


def index_sections(houses: Sequence[House]) -> list[Section]:
    """An index of many houses."""
    urgent = [_card(house) for house in by_attention(houses) if house.needs_attention]
    calm = [_card(house) for house in by_attention(houses) if not house.needs_attention]
    groups = {
        Message("report.needs_attention"): urgent,
        Message("report.other_houses" if urgent else "report.all_houses"): calm,
    }
    return [Section(title, [Grid(cards)]) for title, cards in groups.items() if cards]


def _card(house: House) -> Card:
    status = house.status
    if house.is_faulty:
        labels, statements = zip(*house.faults, strict=True)
        headline = Message("faults.labels", labels=labels)
        return Card(house.link, "failed", headline, Message.joined(*statements), _likeliest(house))
    return Card(house.link, status.state, status.headline, Message.joined(*status.reasons), _likeliest(house))


def _likeliest(house: House) -> Chance:
    if not house.risk or house.status.state == "failed":
        return Chance(Message("report.risks"), None, "")
    label, probability, statement = house.risk
    if not house.status.is_current:
        then = Message("report.risk_then", risk=label, chance=chance(probability))
        return Chance(Message("report.risks_for_now"), None, then if probability >= WORTH_NAMING else "")
    if probability >= WORTH_NAMING:
        return Chance(label, probability, statement)
    if house.not_judged:
        return Chance(
            Message("report.some_risks"), None, Message("report.others_unlikely", count=house.not_judged)
        )
    return Chance(Message("report.every_risk"), probability, "")
