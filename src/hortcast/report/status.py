"""The status, as every page opens with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from hortcast.crop.risk import in_words
from hortcast.glossary import label
from hortcast.report.page import Block, Link, Note, Section, Table
from hortcast.status import HEADLINES, Status, worst

_WORTH_NAMING = 0.05


@dataclass(frozen=True)
class House:
    """A row of an index. ``risks`` are as in JSON, likeliest first; ``not_judged`` counts the others."""

    link: Link
    status: Status
    risks: Sequence[Mapping]
    not_judged: int = 0

    @property
    def chance(self) -> float:
        """That of its likeliest risk, if its forecast is for now."""
        return self.risks[0]["probability"] if self.risks and self.status.is_current else 0.0


def status_section(statuses: Mapping[str, Status], more: Sequence[Block] = ()) -> Section:
    """The state of each target, the gravest first, under the headline of the climate's or else the gravest."""
    lead = statuses.get("climate") or worst(statuses.values())
    alike: dict[Status, list[str]] = {}
    for target, status in sorted(statuses.items(), key=lambda each: (each[0] != "climate", -each[1].rank)):
        alike.setdefault(status, []).append(label(target).capitalize())
    blocks: list[Block] = []
    for status, targets in alike.items():
        text = f"{', '.join(targets)}: {status}"
        blocks.append(text if status.state == "ok" else Note(text))
    scope = "Climate: " if lead.state == "ok" and worst(statuses.values()).state != "ok" else "Status: "
    return Section(scope + HEADLINES[lead.state].lower(), [*blocks, *more])


def by_attention(houses: Sequence[House]) -> list[House]:
    """Those that are without a forecast, out of date or blind, and then the others by their likeliest risk."""
    return sorted(
        houses, key=lambda house: (-house.status.rank * house.status.needs_attention, -house.chance)
    )


def index_sections(houses: Sequence[House], noun: str) -> list[Section]:
    """The tables of an index of many houses."""
    ordered = by_attention(houses)
    sections = []
    for title, attention in (("Needs attention", True), ("By risk", False)):
        rows = [
            {noun: house.link, "Status": str(house.status), "Likeliest risk": _likeliest(house)}
            for house in ordered
            if house.status.needs_attention == attention
        ]
        sections += [Section(title, [Table(pd.DataFrame(rows))])] if rows else []
    return sections


def _likeliest(house: House) -> str:
    if not house.risks or house.status.state == "failed":
        return "Not judged"
    first = house.risks[0]
    worth_naming = first["probability"] >= _WORTH_NAMING
    if not house.status.is_current:
        return (
            "Not judged for now"
            + f". When the data ended: {first['label']}, {in_words(first['probability'])}" * worth_naming
        )
    if worth_naming:
        return f"{first['label']}: {first['statement']}"
    if house.not_judged:
        return f"{house.not_judged} not judged; the other {len(house.risks)} have {in_words(0)} chance"
    return f"Every risk has {in_words(0)} chance"
