"""The status, as every page opens with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hortcast.crop.risk import in_words
from hortcast.evaluation.status import HEADLINES, Status, worst
from hortcast.glossary import label
from hortcast.report.page import Block, Card, Chance, Grid, Link, Note, Section
from hortcast.report.units import METRIC, Units

WORTH_NAMING, LIKELY = 0.05, 0.5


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

    @property
    def needs_attention(self) -> bool:
        """Whether it is blind, stale or failed, or a risk is likelier than not."""
        return self.status.needs_attention or self.chance >= LIKELY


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
    return Section(
        scope + HEADLINES[lead.state].lower(),
        [*blocks, *more],
        state="untested" if scope == "Climate: " else lead.state,
    )


def by_attention(houses: Sequence[House]) -> list[House]:
    """Those that are without a forecast, out of date or blind, and then the others by their likeliest risk."""
    return sorted(
        houses, key=lambda house: (-house.status.rank * house.status.needs_attention, -house.chance)
    )


def index_sections(houses: Sequence[House], units: Units = METRIC) -> list[Section]:
    """An index of many houses."""
    groups: dict[str, list[Card]] = {"Needs attention": [], "The others, by risk": []}
    for house in by_attention(houses):
        status = house.status
        card = Card(
            house.link,
            status.state,
            HEADLINES[status.state],
            " ".join(status.reasons),
            _likeliest(house, units),
        )
        groups["Needs attention" if house.needs_attention else "The others, by risk"].append(card)
    if not groups["Needs attention"]:
        groups = {"Houses, by risk": groups["The others, by risk"]}
    return [Section(title, [Grid(cards)]) for title, cards in groups.items() if cards]


def _likeliest(house: House, units: Units) -> Chance:
    if not house.risks or house.status.state == "failed":
        return Chance("Risks", None, "")
    first = house.risks[0]
    worth_naming = first["probability"] >= WORTH_NAMING
    if not house.status.is_current:
        then = f"When the data ended: {first['label']}, {in_words(first['probability'])}"
        return Chance("Risks for now", None, then * worth_naming)
    if worth_naming:
        return Chance(first["label"], first["probability"], units.text(first["statement"]))
    if house.not_judged:
        return Chance(
            "Some risks",
            None,
            f"{house.not_judged} not judged; the other {len(house.risks)} have {in_words(0)} chance",
        )
    return Chance("Every risk", first["probability"], "")
