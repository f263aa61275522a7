"""``hortcast serve``."""

import os
import secrets
import socket
from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import Config, Device, Timezone
from hortcast.errors import InputError
from hortcast.messages import Message


def serve(
    store: Annotated[
        Path | None,
        typer.Option(help="The folder that keeps everything. By default, one in your data folder."),
    ] = None,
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
    import platformdirs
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
    store = store or platformdirs.user_data_path("hortcast", appauthor=False) / "store"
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
