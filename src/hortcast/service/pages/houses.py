"""The pages about all houses: the overview, adding one, and comparing them."""

from starlette.requests import Request

from hortcast.messages import Message
from hortcast.periods import HOUR
from hortcast.report.comparison import comparison_section
from hortcast.report.page import Block, Link, Note, Part, Section
from hortcast.report.status import House, Likeliest, index_sections
from hortcast.service.access import actor_of
from hortcast.service.pages.fields import zone_field
from hortcast.service.pages.frame import page, part, reader_of
from hortcast.service.store import people
from hortcast.service.store.database import Entry
from hortcast.service.work.live import Live
from hortcast.service.work.showcase import is_simulated
from hortcast.steering.comparison.compare import Comparison

_TICKED = 12  # houses, before any are chosen


def overview(request: Request, live: Live) -> str:
    """First the houses that are at risk, blind or stale, and then the others by their likeliest risk."""
    actor, is_first_visit = actor_of(request), not people.has_owner(live.store)
    houses = [_house(live, entry) for entry in actor.visible(live.store)]
    if not houses and actor.may("administer"):
        return adding(request, live, Message("page.welcome"), is_first_visit)
    if not houses:
        sections = [Section(Message("page.houses"), [Note(Message("people.no_houses"))])]
        return page(request, Message("page.your_houses"), "", sections, renews=True)
    subtitle = Message(
        "page.overview", urgent=sum(house.needs_attention for house in houses), count=len(houses)
    )
    return page(
        request,
        Message("page.your_houses"),
        subtitle,
        index_sections(houses),
        renews=True,
        offers_account=is_first_visit,
    )


def adding(request: Request, live: Live, title: Message | None = None, offers_account: bool = False) -> str:
    """The form that makes a house, to be connected or from its exports."""
    form = Part("add.html", {"zone": zone_field(("timezone",), None, Message("page.its_time_zone"))})
    simulated = next((entry.name for entry in live.store.entries() if is_simulated(entry)), None)
    demo = (
        Link(Message("page.open_simulated"), f"sites/{simulated}/page")
        if simulated
        else Part("demo.html", {})
    )
    sections = [Section(Message("page.your_own_house"), [form]), Section(Message("page.no_exports"), [demo])]
    return page(
        request,
        title or Message("page.add_house"),
        Message("page.add_subtitle"),
        sections,
        offers_account=offers_account,
    )


def comparing(request: Request, live: Live) -> str:
    """The form that chooses houses and a period. Its script shows the comparison that the same address asks for."""
    actor, asked = actor_of(request), request.query_params
    names = [entry.name for entry in actor.visible(live.store)]
    chosen = [name for name in asked.getlist("site") if name in names] if asked else names[:_TICKED]
    blocks: list[Block] = [Part("compare.html", {"names": names, "chosen": chosen, "asked": asked})]
    if len(names) < 2:
        add = Link(Message("page.add_house"), "add") if actor.may("administer") else None
        blocks = [Message("page.takes_two"), add]
    sections = [Section(Message("page.houses_and_period"), blocks)]
    return page(request, Message("page.compare_houses"), Message("page.local_dates"), sections)


def comparison_part(request: Request, comparison: Comparison) -> str:
    """The answer to that form."""
    return part(request, comparison_section(comparison, reader_of(request)).blocks)


def _house(live: Live, entry: Entry) -> House:
    bulletin, link = live.bulletins.standing(entry), Link(entry.name, f"sites/{entry.name}/page")
    if not (climate := bulletin.climate):
        return House(link, bulletin.status())
    first = next(
        (Likeliest(risk.limit.label, risk.probability, risk.statement) for risk in climate.risks), None
    )
    age, faults = (
        (bulletin.now - climate.data_end) / HOUR,
        [(it.label, it.statement) for it in bulletin.faults],
    )
    return House(link, bulletin.status(), first, len(climate.not_judged), age, faults)
