"""The service under systemd, behind Caddy and on a phone. No unit is installed: `systemctl` is a stand-in."""

import getpass
import os
import re
import shlex
import socket
import ssl
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from hortcast.cli import app, systemd

DOCS = Path(__file__).parents[2] / "docs/running.md"
AWKWARD = "my 100%h $HOME ${x} é"
PASSWORD, WIDTH = "three wet tomatoes", 360


@pytest.fixture
def computer(tmp_path, monkeypatch, program):
    """Its only programs note how they were called, and fail if that holds the text of the file `fails`."""
    analyze, folder = program("systemd-analyze"), tmp_path / "bin"
    folder.mkdir()
    for name in ("systemctl", "loginctl"):
        (folder / name).write_text(
            f'#!/bin/sh\ncd "{tmp_path}"\necho "{name} $*" >>calls\nread -r fails <fails\n'
            'case "$*" in *"$fails"*) echo "It was refused." >&2; exit 1;; esac\n'
        )
        (folder / name).chmod(0o755)
    (tmp_path / "fails").write_text("never")
    for name in [name for name in os.environ if name.startswith(("HORTCAST_", "SUDO_"))]:
        monkeypatch.delenv(name)
    for name, value in (("PATH", "bin"), ("XDG_CONFIG_HOME", "config"), ("XDG_DATA_HOME", "data")):
        monkeypatch.setenv(name, str(tmp_path / value))
    monkeypatch.setattr(systemd, "SYSTEM_SETTINGS", tmp_path / "etc")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)

    def as_read(unit):
        """The command that systemd itself reads from a unit, which it must find no fault with."""
        verify = [analyze, "verify", f"--{unit.parent.name}", "--man=no", unit]
        options = {"capture_output": True, "text": True, "check": True}
        environment = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
        assert "hortcast.service" not in subprocess.run(verify, env=environment, **options).stderr
        dump = subprocess.run(verify, env=environment | {"SYSTEMD_LOG_LEVEL": "debug"}, **options).stdout
        return shlex.split(re.search("Command Line: (.*)", dump)[1].replace("\\$", "$"))

    return SimpleNamespace(
        run=lambda *arguments: CliRunner().invoke(app, ["service", *map(str, arguments)]),
        calls=lambda: (tmp_path / "calls").read_text().splitlines(),
        as_read=as_read,
        unit=tmp_path / "config/systemd/user/hortcast.service",
        variables=tmp_path / "config/hortcast/environment",
    )


def test_a_users_unit_is_installed_with_awkward_paths_and_removed(computer, tmp_path, monkeypatch):
    (python := tmp_path / AWKWARD / "python").parent.mkdir()
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HORTCAST_TOKEN", 'se"cr\\et$')
    store = f'{AWKWARD} "a" \\ ;'
    printed = computer.run("install", "--store", store, "--print").output
    assert not (tmp_path / "calls").exists()
    done = computer.run("install", "--store", store)
    assert computer.unit.read_text() == printed
    assert computer.as_read(computer.unit) == [
        *(str(python), "-P", "-m", "hortcast", "serve", "--no-link"),
        *("--store", str(tmp_path / store), "--host", "127.0.0.1", "--port", "8000"),
    ]
    assert {"Restart=on-failure", "WantedBy=default.target"} < set(printed.splitlines())
    assert "\nExecStart=:" in printed  # or systemd would read the $ when it starts the command
    assert f"loginctl enable-linger {getpass.getuser()}" in computer.calls()
    assert computer.calls()[-2:] == [
        f"systemctl --user {verb} hortcast.service" for verb in ("enable", "restart")
    ]
    assert 'se"cr' not in printed + done.output

    monkeypatch.delenv("HORTCAST_TOKEN")
    monkeypatch.setenv("HORTCAST_WEBHOOK", "http://127.0.0.1/hook")
    assert "HORTCAST_TOKEN and HORTCAST_WEBHOOK" in computer.run("install").output
    assert (
        computer.variables.read_text()
        == 'HORTCAST_TOKEN="se\\"cr\\\\et$"\nHORTCAST_WEBHOOK="http://127.0.0.1/hook"\n'
    )
    assert computer.variables.stat().st_mode & 0o077 == 0

    assert computer.run("remove").exit_code == 0
    assert "systemctl --user disable --now hortcast.service" in computer.calls()
    assert (computer.unit.exists(), computer.variables.exists()) == (False, False)
    assert computer.run("remove").exception.message.code == "command.not_installed"


def test_under_sudo_a_system_unit_runs_as_whoever_called_it(computer, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    unit = tmp_path / "etc/systemd/system/hortcast.service"
    assert "safer not to run it as root" in computer.run("install").output
    assert computer.run("install", "--user", "no one").exception.message.code == "command.no_such_user"
    monkeypatch.setenv("SUDO_USER", "daemon")
    assert "safer" not in computer.run("install", "--timezone", "UTC").output
    assert {"User=daemon", "WantedBy=multi-user.target"} < set(unit.read_text().splitlines())
    assert str(Path("~daemon/.local/share/hortcast/store").expanduser()) in computer.as_read(unit)
    assert all(call.startswith("systemctl --system") for call in computer.calls())


@pytest.mark.parametrize(
    ("fails", "told"),
    [
        ("daemon-reload", "systemd cannot be reached"),
        ("enable-linger", "sudo loginctl"),
        ("restart", "journalctl"),
    ],
)
def test_an_install_that_fails_says_what_to_do(computer, tmp_path, fails, told):
    (tmp_path / "fails").write_text(fails)
    assert told in str(computer.run("install").exception)
    assert computer.unit.exists() == (fails == "restart")


def test_nothing_is_installed_without_systemd_or_over_a_unit_of_ones_own(computer, tmp_path):
    assert computer.run("install", "--store", "a\nb").exception.message.code == "command.not_for_a_unit"
    (tmp_path / "bin/systemctl").unlink()
    assert "systemd cannot be reached" in str(computer.run("install").exception)
    computer.unit.parent.mkdir(parents=True)
    computer.unit.write_text("[Service]")
    for verb in ("install", "remove"):
        assert computer.run(verb).exception.message.code == "command.not_our_unit"
    assert computer.unit.read_text() == "[Service]"


def test_the_units_command_says_when_it_is_ready_logs_no_secret_and_stops_cleanly(computer, new_server):
    server = new_server()
    computer.run("install", "--store", server.folder / "store", "--port", server.port)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := str(server.folder / "notify"))
        manager.settimeout(60)
        server.command = ["/usr/bin/env", f"NOTIFY_SOCKET={address}", *computer.as_read(computer.unit)]
        server.start()
        assert manager.recv(64) == b"READY=1"
    asked_for = shlex.split((server.folder / "log").read_text().partition("run: hortcast ")[2])
    link = CliRunner().invoke(app, asked_for).output.split()[-1]
    with httpx.Client(follow_redirects=True, timeout=60) as client:
        assert "Make my account" in client.get(link).text

    server.process.terminate()
    assert server.process.wait(60) == 0
    assert sorted(file.name for file in (server.folder / "store").iterdir()) == [
        "hortcast.lock",
        "hortcast.sqlite",
    ]
    log = (server.folder / "log").read_text()
    assert (len(log.splitlines()), "code=" in log, "token of this run" in log) == (3, False, False)


@pytest.fixture
def caddy(serve, new_server, program, until):
    """The documented Caddyfiles, on loopback and on Caddy's own certificates, which nothing is made to trust."""
    service, server = serve(), new_server()
    ports = server.port, server.free_port()
    sites = [
        re.sub(r"\w+\.example\.org", f"localhost:{port}", text).replace(":8000", f":{service.base_url.port}")
        for port, text in zip(
            ports, re.findall("```caddyfile\n(.*?)```", DOCS.read_text(), re.DOTALL), strict=True
        )
    ]
    options = (
        "admin off",
        "default_bind 127.0.0.1",
        "local_certs",
        "skip_install_trust",
        "auto_https disable_redirects",
    )
    (server.folder / "Caddyfile").write_text("\n".join(["{", *options, "}", *sites]))
    own_folders = [f"XDG_{kind}_HOME={server.folder}" for kind in ("DATA", "CONFIG")]
    server.command = ["env", *own_folders, program("caddy"), "run", "--config", "Caddyfile"]
    server.start()
    trust = ssl.create_default_context(
        cafile=until(lambda: next(server.folder.glob("caddy/pki/authorities/local/root.crt"), None))
    )

    def is_up():
        try:
            return httpx.get(f"https://localhost:{ports[0]}/healthz", verify=trust, timeout=60).is_success
        except httpx.TransportError:  # its certificate is still being made
            return False

    until(is_up)
    return SimpleNamespace(
        at_root=f"https://localhost:{ports[0]}/",
        under_path=f"https://localhost:{ports[1]}/hortcast/",
        trust=trust,
        service=service,
    )


def test_from_the_first_visit_to_an_invited_phone_behind_caddy(caddy, loopback, program, tmp_path):
    with sync_playwright() as playwright:
        # Chromium installs nothing from a private window, nor from a page whose certificate it objects to.
        phone = playwright.chromium.launch_persistent_context(
            tmp_path / "profile",
            executable_path=program("chromium"),
            args=["--ignore-certificate-errors"],
            viewport={"width": WIDTH, "height": 740},
        )
        phone.set_default_timeout(45_000)
        tab, errors = phone.new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))

        def press(text):
            assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTH
            with tab.expect_navigation():
                tab.get_by_role("button", name=text, exact=True).click()

        def make_account(name):
            for field, value in (("username", name), ("password", PASSWORD), ("again", PASSWORD)):
                tab.fill(f"[name={field}]", value)
            press("Make my account")

        tab.goto(caddy.under_path.rstrip("/"))
        expect(tab.locator("code")).to_have_text(f"hortcast link --address {caddy.under_path}")
        devtools = phone.new_cdp_session(tab)
        assert devtools.send("Page.getInstallabilityErrors")["installabilityErrors"] == []
        manifest = devtools.send("Page.getAppManifest")
        assert (manifest["errors"], manifest["manifest"]["startUrl"]) == ([], caddy.under_path)
        icon = httpx.get(
            tab.evaluate("document.querySelector('[rel=apple-touch-icon]').href"), verify=caddy.trust
        )
        assert icon.content.startswith(b"\x89PNG")

        tab.goto(caddy.service.link.replace(str(caddy.service.base_url), caddy.under_path))
        make_account("Owner")
        (cookie,) = phone.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["path"]) == (True, True, "/hortcast/")
        tab.get_by_label("Its name").fill("North house")
        press("Connect its sensors")
        assert tab.url == f"{caddy.under_path}sites/North%20house/connections"

        tab.goto(f"{caddy.under_path}people")
        tab.get_by_label("Their name").fill("Adviser")
        tab.get_by_label("View North house").check()
        tab.click("text=Make the link")
        link = tab.inner_text(".secret code")
        assert link.startswith(f"{caddy.under_path}join?code=")
        press("Sign out")
        assert phone.cookies() == []
        tab.goto(link)
        make_account("Adviser")
        assert tab.locator(".bar .links a").all_inner_texts() == ["Houses", "Compare"]
        press("Sign out")
        tab.goto(f"{caddy.under_path}sites/North house/page")
        tab.get_by_label("Your name").fill("adviser")
        tab.get_by_label("Password").fill(PASSWORD)
        press("Sign in")
        expect(tab.locator("h1")).to_have_text("North house")
        assert errors == []

    with httpx.Client(
        base_url=caddy.at_root, verify=caddy.trust, headers={"Origin": caddy.at_root[:-1]}
    ) as owner:
        reply = owner.post("sign-in", data={"username": "Owner", "password": PASSWORD})
        assert "; Secure" in reply.headers["set-cookie"]
        invitation = {"name": "Heir", "is_owner": True}
        assert owner.post("people", json=invitation).json()["link"].startswith(f"{caddy.at_root}join?code=")
        assert (
            owner.post("people", json=invitation, headers={"Origin": "https://localhost"}).status_code == 403
        )

    loopback.replies = [(200, b"{}")]
    recipient = {"url": loopback.address.replace("http", "ntfy") + "topic?mode=private"}
    with httpx.Client(headers=caddy.service.headers, verify=caddy.trust) as owners_program:
        for name, address in (("one", caddy.at_root), ("other", caddy.under_path)):
            assert owners_program.put(f"{address}recipients/{name}", json=recipient).json()["link"] == address
