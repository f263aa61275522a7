"""``hortcast serve``, ``backup`` and ``restore``."""

import gc
import os
import re
import secrets
import shlex
import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import Config, Device, Timezone
from hortcast.errors import InputError
from hortcast.messages import Message

Store = Annotated[
    Path | None, typer.Option(help="The folder that keeps everything. By default, one in your data folder.")
]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
USUAL_HOST, USUAL_PORT = "127.0.0.1", 8000
_OBJECTS_BETWEEN_COLLECTIONS = 700  # as Python 3.11 has it, since garbage must not pile up over months
_GRACE_S = 20  # for requests that are under way at a stop


def serve(
    store: Store = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = USUAL_PORT,
    host: Host = USUAL_HOST,
    timezone: Timezone = None,
    config: Config = None,
    device: Device = None,
    webhook: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="HORTCAST_WEBHOOK", help="Called when a risk passes its threshold."
        ),
    ] = None,
    no_link: Annotated[
        bool, typer.Option("--no-link", help="Print no token and no link, for output that goes to a log.")
    ] = False,
) -> None:
    """Serve the pages and the HTTP interface. New sites start with --timezone and --config."""
    # Requests run side by side, and each is too small to gain from threads of its own.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    import uvicorn

    from hortcast.config import load_config, zone_name
    from hortcast.service.app import create_app
    from hortcast.service.work.live import Live

    gc.freeze()  # the libraries are here to stay
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    defaults = load_config(config)
    if timezone:
        defaults = defaults.model_copy(update={"timezone": zone_name(timezone)})
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InputError(
            Message("command.cannot_listen", host=host, port=port, cause=error.strerror)
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small reply waits 40 ms
    store = store or usual_store()
    live = Live(store, defaults, webhook)
    given = os.environ.get("HORTCAST_TOKEN", "").strip()
    token, address = given or secrets.token_urlsafe(24), address_of(host, listener.getsockname()[1])
    app = create_app(live, token)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_GRACE_S))
    # uvicorn repeats the signal once it has shut down, which would otherwise kill the process.
    signal.signal(signal.SIGTERM, server.handle_exit)
    if not (given or no_link):
        typer.echo(Message("command.token", token=token))
    typer.echo(Message("command.serving", address=address, store=store))
    if no_link:
        typer.echo(Message("command.get_a_link", command=link_command(store.absolute(), address)))
    else:
        typer.echo(Message("command.link", address=address, code=app.state.sessions.code))
    _tell_systemd_ready()
    server.run([listener])


def backup(file: Annotated[Path, typer.Argument(help="The new file to write.")], store: Store = None) -> None:
    """Copy the service's store to one file. The service may be running."""
    from hortcast.service.store.backups import back_up

    back_up(store or usual_store(), file)
    typer.echo(Message("command.wrote", paths=[file]))


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")], store: Store = None
) -> None:
    """Put a backup in the place of the service's store, which is kept beside it. The service may be running."""
    from hortcast.service.store import backups

    store = store or usual_store()
    typer.echo(Message("command.restored", backup=file, store=store, kept=backups.restore(file, store)))


def usual_store() -> Path:
    """Where the store is unless another is given."""
    import platformdirs

    return platformdirs.user_data_path("hortcast", appauthor=False) / "store"


def address_of(host: str, port: int) -> str:
    """That of the overview."""
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def link_command(store: Path, address: str) -> str:
    """What to type for a link that signs in to that service."""
    return shlex.join(["hortcast", "link", "--store", str(store), "--address", address])


def _tell_systemd_ready() -> None:
    """By the protocol of sd_notify(3), so that ``systemctl start`` waits for this and tells of a failure."""
    if address := os.environ.pop("NOTIFY_SOCKET", ""):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(b"READY=1", re.sub("^@", "\0", address))
