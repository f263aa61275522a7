"""The pages for those who are not signed in."""

from collections.abc import Mapping
from urllib.parse import quote

from starlette.requests import Request

from hortcast.messages import Message
from hortcast.report.page import Note, Part, Section
from hortcast.service.pages.frame import page, root_of
from hortcast.service.pages.people import rights_of
from hortcast.service.passwords import SHORTEST
from hortcast.service.store import people


def sign_in_page(
    request: Request, cause: Message | None = None, typed: Mapping[str, str] | None = None
) -> str:
    """The ways in. Each leads on to the page that was asked for. Of what was ``typed``, no secret is shown again."""
    typed = typed or {}
    values = {
        "root": root_of(request),
        "next": typed.get("next") or _asked_for(request),
        "name": typed.get("username", ""),
        "address": str(request.base_url),
    }
    note = Note(cause) if cause else None
    by_link = Part("sign-in-by-link.html", values)
    if people.has_owner(request.app.state.live.store):
        sections = [
            Section(Message("people.with_account"), [note, Part("sign-in.html", values)]),
            Section(Message("people.without_account"), [by_link]),
        ]
    else:
        sections = [Section(Message("people.first_time"), [note, Message("people.no_account_yet"), by_link])]
    return page(request, Message("people.sign_in"), "", sections)


def join_page(request: Request, invited: people.Person, name: str, cause: Message | None = None) -> str:
    """What an invitation is to, and the form that accepts it."""
    blocks = [
        Note(cause) if cause else None,
        Message("people.invited_to", rights=rights_of(invited)),
        Part("join.html", {"name": name, "shortest": SHORTEST}),
    ]
    sections = [Section(Message("people.make_account"), blocks)]
    return page(request, Message("people.invited"), "", sections)


def _asked_for(request: Request) -> str:
    """Relative to the overview. Nothing for an address that cannot be opened again, or that holds a secret."""
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    if request.method != "GET" or path in ("/sign-in", "/join"):
        return ""
    return quote(path.lstrip("/")) + (f"?{query}" if query else "")
