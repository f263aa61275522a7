"""What is around every page, the reader's units, and pages that say what went wrong."""

import re
from collections.abc import Sequence
from typing import Any

from starlette.requests import Request

from hortcast.report.page import Block, Note, Part, Section, templates
from hortcast.report.units import Units
from hortcast.service.pages.fields import asked_in
from hortcast.service.wording import for_pages

TABS = {"page": "Forecast", "plans": "What if and advice", "setup": "Data and settings"}
_TITLES = {404: "Not found", 405: "Not found", 500: "Something went wrong", 507: "The disk is full"}


def wants_page(request: Request) -> bool:
    """Whether HTML is asked for by name."""
    return "text/html" in request.headers.get("accept", "")


def units_of(request: Request) -> Units:
    """As the page's own script has noted them in cookies."""
    return Units(
        request.cookies.get("hortcast-degrees") == "F", request.cookies.get("hortcast-area") == "ft2"
    )


def root_of(request: Request) -> str:
    """The way up to the overview. Every address is relative, so the service may sit under a proxy's path."""
    return "../" * (request.url.path.count("/") - 1) or "./"


def page(request: Request, title: str, subtitle: str, sections: Sequence[Section], **more: Any) -> str:
    """A whole page. With a ``house`` and a ``tab``, it has that house's tabs."""
    frame = {
        "root": root_of(request),
        "units": units_of(request),
        "tabs": TABS,
        "live": True,
        "signed_in": True,
    }
    return (
        templates("hortcast.service", for_pages)
        .get_template("live.html")
        .render(frame | more, title=title, subtitle=subtitle, sections=sections)
    )


def part(blocks: Sequence[Block]) -> str:
    """Some blocks, for a script to put into a page."""
    return templates("hortcast.service", for_pages).get_template("part.html").render(blocks=blocks)


def sign_in_page(request: Request, was_wrong: bool = False) -> str:
    """What a browser without a session gets."""
    wrong = [
        Note("That did not sign you in. A link lasts only until the service is started again.")
    ] * was_wrong
    form = Part("sign-in.html", {"root": root_of(request)})
    return page(request, "Sign in", "", [Section("You are signed out", [*wrong, form])], signed_in=False)


def error_page(request: Request, status: int, message: str, compartments: Sequence[str]) -> str:
    """The cause and a way back; for a script's request, the cause and the fields that mend it."""
    asked = asked_in(message, compartments)
    if request.headers.get("x-requested-with") == "hortcast":
        return part(
            [
                Part(
                    "refusal.html",
                    {
                        "asked": asked,
                        "compartments": compartments,
                        "allows": next(iter(re.findall(r"\?(corrects|new_sensors)=true", message)), None),
                    },
                )
            ]
        )
    text = "There is no such page or house. It may have been removed." if status in (404, 405) else asked.text
    back = Part("back.html", {"root": root_of(request)})
    return page(
        request, _TITLES.get(status, "That did not work"), "", [Section("What happened", [Note(text), back])]
    )
