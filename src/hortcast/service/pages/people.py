"""The owners' pages about people."""

from starlette.requests import Request

from hortcast.messages import Message
from hortcast.report.page import Block, Note, Part, Section
from hortcast.service.access import actor_of
from hortcast.service.pages.frame import page, part
from hortcast.service.store import credentials, people
from hortcast.service.store.people import Person
from hortcast.service.work.live import Live

_ONLY_HERE = ("127.0.0.1", "localhost", "::1")


def everyone(request: Request, live: Live) -> str:
    """Those who have an account or are invited, and the form that invites another."""
    listed = [(person, _about(person, live)) for person in people.everyone(live.store)]
    sections = [
        Section(Message("people.who_has_access"), [Part("people.html", {"people": listed})])
        if listed
        else None,
        Section(Message("people.invite"), [Part("invite.html", {"houses": _houses(live)})]),
    ]
    if count := credentials.other_sessions(
        live.store, None, actor_of(request).session, live.clock().timestamp()
    ):
        blocks: list[Block] = [
            Message("people.browsers_without_account", count=count),
            Part("sign-out-others.html", {"address": "people/sessions"}),
        ]
        sections.append(Section(Message("people.without_account"), blocks))
    return page(
        request, Message("page.people"), "", sections, offers_account=not people.has_owner(live.store)
    )


def one(request: Request, live: Live, person: Person) -> str:
    """The forms that change someone's rights, and remove them."""
    values = {"person": person, "houses": _houses(live)}
    sections = [
        Section(Message("people.rights"), [Part("rights.html", values)]),
        Section(
            Message("people.remove", is_invited=not person.password), [Part("remove-person.html", values)]
        ),
    ]
    return page(request, person.name, _about(person, live), sections)


def invitation_part(request: Request, person: Person, link: str, days: int) -> str:
    """The link, which is shown only this once."""
    blocks: list[Block] = [
        Message("people.send_link", name=person.name, days=days),
        Part("secret.html", {"secret": link}),
        Note(Message("people.link_only_here")) if request.base_url.hostname in _ONLY_HERE else None,
    ]
    return part(request, blocks)


def rights_of(person: Person) -> Message:
    """What someone may do, to follow "may"."""
    if person.is_owner:
        return Message("people.do_everything")
    return Message("people.do_some", viewed=person.houses_to("view"), changed=person.houses_to("change"))


def _about(person: Person, live: Live) -> Message:
    rights = Message("people.may", rights=rights_of(person))
    if person.invited_until is None:
        return rights
    is_open = person.invited_until > live.clock().timestamp()
    return Message.joined(Message("people.not_joined" if is_open else "people.too_late"), rights)


def _houses(live: Live) -> list[str]:
    return [entry.name for entry in live.store.entries()]
