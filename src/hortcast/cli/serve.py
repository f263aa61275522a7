"""``hortcast serve``, ``backup`` and ``restore``."""

import os
import secrets
import socket
from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import Config, Device, Timezone
from hortcast.errors import InputError
from hortcast.messages import Message

Store = Annotated[
    Path | None, typer.Option(help="The folder that keeps everything. By default, one in your data folder.")
]


def serve(
    store: Store = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    timezone: Timezone = None,
    config: Config = None,
    device: Device = None,
    webhook: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="HORTCAST_WEBHOOK", help="Called when a risk passes its threshold."
        ),
    ] = None,
) -> None:
    """Serve the pages and the HTTP interface. New sites start with --timezone and --config."""
    # Requests run side by side, and each is too small to gain from threads of its own.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    import uvicorn

    from hortcast.config import load_config, zone_name
    from hortcast.service.app import create_app
    from hortcast.service.work.live import Live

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
    store = store or _usual_store()
    live = Live(store, defaults, webhook)
    if not (token := os.environ.get("HORTCAST_TOKEN", "").strip()):
        token = secrets.token_urlsafe(24)
        typer.echo(Message("command.token", token=token))
    app, address = (
        create_app(live, token),
        f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/",
    )
    typer.echo(Message("command.serving", address=address, store=store, code=app.state.sessions.code))
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def backup(file: Annotated[Path, typer.Argument(help="The new file to write.")], store: Store = None) -> None:
    """Copy the service's store to one file. The service may be running."""
    from hortcast.service.store.backups import back_up

    back_up(store or _usual_store(), file)
    typer.echo(Message("command.wrote", paths=[file]))


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")], store: Store = None
) -> None:
    """Put a backup in the place of the service's store, which is kept beside it. The service may be running."""
    from hortcast.service.store import backups

    store = store or _usual_store()
    typer.echo(Message("command.restored", backup=file, store=store, kept=backups.restore(file, store)))


def _usual_store() -> Path:
    import platformdirs

    return platformdirs.user_data_path("hortcast", appauthor=False) / "store"
