"""``hortcast service install`` and ``remove``: a user's own unit, or for root one of the system."""

import getpass
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from hortcast.cli.options import Config, Timezone
from hortcast.cli.serve import USUAL_HOST, USUAL_PORT, Host, Store, address_of, link_command, usual_store
from hortcast.errors import InputError
from hortcast.messages import Message

SYSTEM_SETTINGS = Path("/etc")
_NAME = "hortcast.service"
_MARK = "# Written by `hortcast service install`, which replaces it. Keep changes of your own in `systemctl edit`."
# The colon keeps systemd from reading $ in the command, and -P keeps Python from importing from the home folder.
# Only the main process is sent SIGTERM, since it ends its helpers itself. A large store may take minutes to migrate.
_UNIT = """{mark}
[Unit]
Description=hortcast, forecasts for greenhouses
StartLimitIntervalSec=0
{after}
[Service]
Type=notify
ExecStart=:{command}
EnvironmentFile=-%E/hortcast/environment
{user}Restart=on-failure
RestartSec=10
TimeoutStartSec=10min
KillMode=mixed
NoNewPrivileges=yes
UMask=0077

[Install]
WantedBy={target}
"""


def install(
    store: Store = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = USUAL_PORT,
    host: Host = USUAL_HOST,
    timezone: Timezone = None,
    config: Config = None,
    user: Annotated[
        str | None, typer.Option(help="For root: whom it runs as. By default, whoever called sudo.")
    ] = None,
    only_print: Annotated[bool, typer.Option("--print", help="Print the unit, and install nothing.")] = False,
) -> None:
    """Run `serve` now, after a failure, and whenever this computer starts. It keeps the HORTCAST_ variables."""
    from hortcast.config import load_config, zone_name

    if user and not _is_root():
        raise InputError(Message("command.user_needs_root"))
    user = (user or os.environ.get("SUDO_USER") or "root") if _is_root() else None
    usual = _usual_store_of(user) if user not in (None, "root") else usual_store()
    store = (store or usual).absolute()
    options = ["--store", str(store), "--host", host, "--port", str(port)]
    if timezone:
        options += ["--timezone", zone_name(timezone)]
    if config:
        load_config(config)  # so that a fault is told here, and not in the log
        options += ["--config", str(config.absolute())]
    unit = _unit(options, user)
    if only_print:
        typer.echo(unit, nl=False)
        return
    _put_in_place(unit)
    address = address_of(host, port)
    values = {"user": user or getpass.getuser(), "address": address, "store": store, "journal": _journal()}
    typer.echo(Message("command.installed", **values))
    if names := re.findall(r"(?m)^\w+(?==)", "\n".join(_variables())):
        typer.echo(Message("command.variables_kept", names=names, path=_variables_path()))
    if user == "root":
        typer.echo(Message("command.runs_as_root"))
    typer.echo(Message("command.get_a_link", command=link_command(store, address)))


def remove() -> None:
    """Stop the service, and remove its unit and its variables. The store stays."""
    if not _unit_path().exists():
        raise InputError(Message("command.not_installed", path=_unit_path()))
    _require_own_unit()
    _systemctl("disable", "--now", _NAME)
    _unit_path().unlink()
    _variables_path().unlink(missing_ok=True)
    _systemctl("daemon-reload")
    typer.echo(Message("command.removed"))


def _unit(options: list[str], user: str | None) -> str:
    """A system's unit if it runs as a ``user``."""
    if re.search(r"""["'\\]""", sys.executable):
        raise InputError(Message("command.python_path", path=sys.executable))
    command = [sys.executable, "-P", "-m", "hortcast", "serve", "--no-link", *options]
    return _UNIT.format(
        mark=_MARK,
        after="Wants=network-online.target\nAfter=network-online.target\n" if user else "",
        command=" ".join(map(_as_argument, command)),
        user=f"User={user}\n" if user else "",
        target="multi-user.target" if user else "default.target",
    )


def _as_argument(text: str) -> str:
    """By systemd.syntax(7), and with % kept from being a specifier."""
    if re.fullmatch(r"[\w./:-]+", text, re.ASCII):
        return text
    return _quoted(text, repr(text)).replace("%", "%%")


def _quoted(text: str, what: str) -> str:
    """As a command line and a file of variables both read it. An error names it by ``what``, as it may be a secret."""
    if not text.isprintable():
        raise InputError(Message("command.not_for_a_unit", what=what))
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _put_in_place(unit: str) -> None:
    from hortcast.storage.files import write_text

    _require_own_unit()
    try:
        _systemctl("daemon-reload")
    except InputError as error:
        cause, is_users = (
            error.message.values["cause"],
            not _is_root() and Path("/run/systemd/system").is_dir(),
        )
        raise InputError(
            Message("command.no_user_systemd" if is_users else "command.no_systemd", cause=cause)
        ) from error
    if not _is_root():
        _linger()
    _keep_variables()
    write_text(_unit_path(), unit)
    _systemctl("daemon-reload")
    _systemctl("enable", _NAME)
    try:
        _systemctl("restart", _NAME)
    except InputError as error:
        raise InputError(Message("command.did_not_start", journal=_journal())) from error


def _linger() -> None:
    """Without this, a user's units run only while that user is logged in."""
    user = getpass.getuser()
    try:
        if _run("loginctl", "show-user", user, "--property=Linger").strip() != "Linger=yes":
            _run("loginctl", "enable-linger", user)
    except InputError as error:
        raise InputError(
            Message("command.cannot_linger", cause=error.message.values["cause"], user=user)
        ) from error


def _keep_variables() -> None:
    """In a file that only its owner can read, since anyone can read a unit. Those that are not set now stay."""
    from hortcast.storage.files import replacing

    given = {name: value for name, value in os.environ.items() if name.startswith("HORTCAST_")}
    lines = [line for line in _variables() if line.partition("=")[0].strip() not in given]
    lines += [f"{name}={_quoted(value.strip(), name)}" for name, value in sorted(given.items())]
    with replacing(_variables_path()) as scratch:
        scratch.touch(0o600)
        scratch.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def _variables() -> list[str]:
    return _variables_path().read_text("utf-8").splitlines() if _variables_path().exists() else []


def _require_own_unit() -> None:
    if (path := _unit_path()).exists() and not path.read_bytes().startswith(_MARK.encode()):
        raise InputError(Message("command.not_our_unit", path=path))


def _usual_store_of(user: str) -> Path:
    """That which ``hortcast serve`` gives this user, unless they have moved their data folder."""
    import pwd

    try:
        return Path(pwd.getpwnam(user).pw_dir, ".local/share/hortcast/store")
    except KeyError as error:
        raise InputError(Message("command.no_such_user", user=user)) from error


def _is_root() -> bool:
    return sys.platform == "linux" and os.geteuid() == 0


def _settings_folder() -> Path:
    """What %E stands for in a unit."""
    import platformdirs

    return SYSTEM_SETTINGS if _is_root() else platformdirs.user_config_path()


def _unit_path() -> Path:
    return _settings_folder() / "systemd" / ("system" if _is_root() else "user") / _NAME


def _variables_path() -> Path:
    return _settings_folder() / "hortcast/environment"


def _journal() -> str:
    return "journalctl --unit hortcast" if _is_root() else "journalctl --user-unit hortcast"


def _systemctl(*arguments: str) -> None:
    _run("systemctl", "--system" if _is_root() else "--user", *arguments)


def _run(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except subprocess.CalledProcessError as error:
        cause = error.stderr.strip()
    except OSError as error:
        cause = f"{command[0]}: {error.strerror}"
    raise InputError(Message("command.systemd_failed", command=shlex.join(command), cause=cause))
