"""The pages about all houses: the overview, adding one, and comparing them."""

from starlette.requests import Request

from hortcast.evaluation.status import Status
from hortcast.report.comparison import comparison_section
from hortcast.report.page import Block, Link, Part, Section
from hortcast.report.status import House, index_sections
from hortcast.service.pages.fields import zone_field
from hortcast.service.pages.frame import page, part, units_of
from hortcast.service.work.live import Live
from hortcast.steering.comparison.compare import Comparison


def overview(request: Request, live: Live) -> str:
    """First the houses that are at risk, blind or stale, and then the others by their likeliest risk."""
    houses = []
    for entry in live.store.entries():
        answer, link = live.standing(entry), Link(entry.name, f"sites/{entry.name}/page")
        status = Status.from_dict(answer["status"])
        houses.append(House(link, status, answer.get("risks", []), len(answer.get("not_judged", []))))
    if not houses:
        return adding(request, "Welcome to hortcast")
    count = sum(house.needs_attention for house in houses)
    verdict = (
        f"{count} of {len(houses)} need{'s' * (count == 1)} attention."
        if count
        else "None is at high risk, blind or out of date."
    )
    subtitle = f"{verdict} Risks are for the 24 hours from each one's last reading, in its own local time."
    return page(request, "Your houses", subtitle, index_sections(houses, units_of(request)))


def adding(request: Request, title: str = "Add a house") -> str:
    """The form that takes a new house's exports."""
    form = Part("add.html", {"zone": zone_field(("timezone",), None, "Its time zone")})
    subtitle = "Forecasts, crop risks and advice from your own exports. They stay on the computer that runs hortcast."
    return page(
        request,
        title,
        subtitle,
        [Section("Your own house", [form]), Section("No exports at hand?", [Part("demo.html", {})])],
    )


def comparing(request: Request, live: Live) -> str:
    """The form that chooses houses and a period."""
    names = [entry.name for entry in live.store.entries()]
    blocks: list[Block] = (
        [Part("compare.html", {"names": names})]
        if len(names) > 1
        else ["It takes two houses.", Link("Add a house", "add")]
    )
    return page(
        request,
        "Compare houses",
        "Dates are each house's local ones.",
        [Section("Houses and period", blocks)],
    )


def comparison_part(request: Request, comparison: Comparison) -> str:
    """The answer to that form."""
    return part(comparison_section(comparison, units_of(request)).blocks)
