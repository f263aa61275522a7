"""The page of one's own account."""

import pandas as pd
from starlette.requests import Request

from hortcast.messages import Message
from hortcast.report.page import Block, Part, Section
from hortcast.service.access import actor_of
from hortcast.service.pages.frame import page, part
from hortcast.service.pages.people import rights_of
from hortcast.service.passwords import SHORTEST
from hortcast.service.store import credentials
from hortcast.service.store.credentials import Token
from hortcast.service.work.live import Live


def own(request: Request, live: Live) -> str:
    """One's password, sessions and tokens; or for one who has no account, the form that makes it."""
    actor = actor_of(request)
    on_a_phone = Section(Message("people.on_a_phone"), [Message("people.add_to_home_screen")])
    if (person := actor.person) is None:
        return page(request, Message("page.account"), "", [on_a_phone], offers_account=True)
    houses = [entry.name for entry in actor.visible(live.store)]
    may_change = actor.may("change") or any(actor.may("change", name) for name in houses)
    allowed = {"view": True, "change": may_change, "administer": person.is_owner}
    tokens = {
        "tokens": [(token, _about(token)) for token in credentials.tokens_of(live.store, person)],
        "actions": {action: Message(f"people.token_to_{action}") for action in allowed if allowed[action]},
        "houses": houses,
    }
    sections = [
        Section(
            Message("people.password"), [Part("password.html", {"name": person.name, "shortest": SHORTEST})]
        )
    ]
    if count := credentials.other_sessions(live.store, person.id, actor.session, live.clock().timestamp()):
        blocks: list[Block] = [
            Message("people.signed_in_elsewhere", count=count),
            Part("sign-out-others.html", {"address": "account/sessions"}),
        ]
        sections.append(Section(Message("people.other_browsers"), blocks))
    sections += [on_a_phone, Section(Message("people.tokens"), [Part("tokens.html", tokens)])]
    subtitle = Message("people.you_are", name=person.name, rights=rights_of(person))
    return page(request, Message("page.account"), subtitle, sections)


def token_part(request: Request, token: Token, secret: str) -> str:
    """A new token, which is shown only this once."""
    return part(
        request, [Message("people.copy_token", label=token.label), Part("secret.html", {"secret": secret})]
    )


def _about(token: Token) -> Message:
    return Message(
        "people.token_is",
        action=Message(f"people.token_to_{token.action}"),
        site=token.site,
        made=pd.Timestamp(token.made_at, unit="s"),
        used=pd.Timestamp(token.used_at, unit="s") if token.used_at else None,
    )
