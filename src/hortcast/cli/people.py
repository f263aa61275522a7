"""``hortcast link`` and ``reset-password``: the ways in for whoever can read the store."""

import time
from contextlib import closing
from typing import Annotated

import typer

from hortcast.cli.serve import USUAL_HOST, USUAL_PORT, Store, address_of, usual_store
from hortcast.errors import InputError
from hortcast.messages import Message

_LINK_S = 3600


def link(
    store: Store = None,
    address: Annotated[str, typer.Option(help="Where you open hortcast.")] = address_of(
        USUAL_HOST, USUAL_PORT
    ),
) -> None:
    """Print a link that signs you in for the next hour, as an owner. The service may be running."""
    from hortcast.service.passwords import digest, new_secret
    from hortcast.service.store import credentials
    from hortcast.service.store.beside import StoreBeside

    if not address.startswith(("http://", "https://")):
        raise InputError(Message("command.not_an_address"))
    with closing(StoreBeside(store or usual_store())) as opened:
        credentials.add_link(opened, digest(code := new_secret()), time.time() + _LINK_S)
    typer.echo(Message("command.link_lasts"))
    typer.echo(Message("command.link", address=f"{address.rstrip('/')}/", code=code))


def reset_password(
    name: Annotated[str, typer.Argument(help="Whose. Without it, the names are listed.")] = "",
    store: Store = None,
) -> None:
    """Give someone a new password, which you are asked for. The service may be running."""
    from hortcast.service import passwords
    from hortcast.service.store import credentials, people
    from hortcast.service.store.beside import StoreBeside

    store = store or usual_store()
    with closing(StoreBeside(store)) as opened:
        if not (names := [person.name for person in people.everyone(opened) if person.password]):
            raise InputError(Message("command.no_accounts", store=store))
        if not (person := people.named(opened, name)):
            raise InputError(Message("command.whose_password", name=name, names=names))
        password = typer.prompt(Message("command.new_password", name=person.name), hide_input=True)
        again = typer.prompt(Message("people.again"), hide_input=True)
        people.set_password(opened, person, passwords.hash_of(password, again))
        tokens = len(credentials.tokens_of(opened, person))
    typer.echo(Message("command.password_set", name=person.name, tokens=tokens))
