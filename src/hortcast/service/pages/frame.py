"""What is around every page, who reads it, and pages that say what went wrong."""

from collections.abc import Sequence
from typing import Any

from starlette.requests import Request

from hortcast.messages import Allow, Message, Reader
from hortcast.messages.catalogue import entries
from hortcast.report.page import Block, Note, Part, Section, templates
from hortcast.service.access import actor_of
from hortcast.service.pages.fields import compartments_in, fields_for
from hortcast.service.pages.questions import one_at_a_time, remedies_of
from hortcast.service.pages.unit_lists import units_by_quantity
from hortcast.service.passwords import SHORTEST

_TABS = ("page", "plans", "week", "connections", "setup")
_TITLES = {
    403: "people.not_allowed",
    404: "page.not_found",
    405: "page.not_found",
    500: "page.went_wrong",
    507: "page.disk_full",
}


def wants_page(request: Request) -> bool:
    """Whether HTML is asked for by name."""
    return "text/html" in request.headers.get("accept", "")


def is_from_script(request: Request) -> bool:
    """Whether a page's own script sent it."""
    return request.headers.get("x-requested-with") == "hortcast"


def reader_of(request: Request) -> Reader:
    """With the units that the page's own script has noted in cookies. A program sends none."""
    cookies = request.cookies
    return Reader("page", cookies.get("hortcast-degrees") == "F", cookies.get("hortcast-area") == "ft2")


def root_of(request: Request) -> str:
    """The way up to the overview. Every address is relative, so the service may sit under a proxy's path."""
    return "../" * (request.scope["path"].count("/") - 1) or "./"


def page(
    request: Request,
    title: str,
    subtitle: str,
    sections: Sequence[Section | None],
    timezone: str | None = None,
    **more: Any,
) -> str:
    """A whole page, which says when it was made on the clock of a house's ``timezone``, or else of the browser.

    With a ``house`` and a ``tab``, it has that house's tabs. One that ``renews`` keeps itself up to date.
    One that ``offers_account`` starts with the form that makes one, for whoever is signed in without.
    """
    frame = {
        "root": root_of(request),
        "tabs": {tab: Message(f"page.tab_{tab}") for tab in _TABS},
        "now": request.app.state.live.clock().tz_convert(timezone or "UTC"),
        "on_browsers_clock": timezone is None,
        "script_words": entries("script"),
        "units": units_by_quantity(),
        "actor": actor_of(request),
        "shortest_password": SHORTEST,
        "live": True,
        "signed_in": "actor" in request.scope,
    }
    template = templates(reader_of(request), "hortcast.service").get_template("live.html")
    return template.render(
        frame | more, title=title, subtitle=subtitle, sections=list(filter(None, sections))
    )


def part(request: Request, blocks: Sequence[Block]) -> str:
    """Some blocks, for a script to put into a page."""
    return templates(reader_of(request), "hortcast.service").get_template("part.html").render(blocks=blocks)


def error_page(request: Request, status: int, message: Message) -> str:
    """The cause and a way back; for a script's request, the cause and the controls that mend it."""
    if is_from_script(request):
        first, *others = one_at_a_time(message)
        # Nothing is saved of how a file of prices is written, and a patch is about no file.
        remedies = remedies_of(first) if request.method == "POST" else first.remedies
        values = {
            "message": first,
            "more": len(others),
            "fields": fields_for(first, remedies),
            "compartments": compartments_in(first),
            "allows": [remedy.parameter for remedy in remedies if isinstance(remedy, Allow)],
        }
        return part(request, [Part("refusal.html", values)])
    cause = Message("page.no_such_page") if status in (404, 405) else message
    blocks: list[Block] = [Note(cause), Part("back.html", {"root": root_of(request)})]
    return page(
        request,
        Message(_TITLES.get(status, "page.did_not_work")),
        "",
        [Section(Message("page.what_happened"), blocks)],
    )
