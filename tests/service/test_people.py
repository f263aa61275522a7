"""Accounts, invitations, tokens, and what each kind of person may do."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import pytest
from argon2 import PasswordHasher
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from starlette.responses import Response
from typer.testing import CliRunner

from hortcast.cli import app as command
from hortcast.service import passwords
from hortcast.service.app import create_app
from hortcast.service.store import backups
from hortcast.service.store.database import Store

PAGE, PASSWORD = {"Accept": "text/html"}, "three wet tomatoes"
TWICE = {"password": PASSWORD, "again": PASSWORD}


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "_HASHER", PasswordHasher(1, 8, 1))


@pytest.fixture
def farm(service):
    for name in ("north", "south", "secret"):
        service.patch(f"/sites/{name}", json={"timezone": "UTC"}).raise_for_status()
    return service


def browser(service, address="192.0.2.1", token=None):
    """Another client of the same running service. Its address is only what the service is told."""
    headers = {"Authorization": f"Bearer {token}"} if token else {"Origin": "http://testserver"}
    client = TestClient(service.app, headers=headers, follow_redirects=False, client=(address, 1))
    client.portal = service.portal
    return client


def invite(owner, name, **rights):
    return owner.post("/people", json={"name": name} | rights).raise_for_status().json()


def joined(service, name, **rights):
    client, invited = browser(service), invite(service, name, **rights)
    assert client.post(invited["link"], data={"username": name} | TWICE).status_code == 303
    client.number = invited["id"]
    return client


def sign_in(client, name, password=PASSWORD, **more):
    return client.post("/sign-in", data={"username": name, "password": password} | more)


def program(service, maker, action, site=None):
    made = maker.post("/account/tokens", json={"label": "logger", "action": action, "site": site})
    client = browser(service, token=made.raise_for_status().json()["token"])
    client.made = made.json()
    return client


def houses(client):
    reply = client.get("/sites")
    return reply.json() if reply.is_success else reply.status_code


def test_only_the_printed_link_makes_the_first_account(service):
    client, account = browser(service), {"username": "Owner"} | TWICE
    assert "hortcast link --address http://testserver/" in client.get("/", headers=PAGE).text
    assert client.post("/account", json=account).status_code == 401
    assert client.post("/join", data=account).status_code == 404

    client.get("/sign-in", params={"code": service.app.state.sessions.code})
    by_link = dict(client.cookies)
    assert "Make my account" in client.get("/").text
    for fault in (
        {"again": "another one entirely"},
        {"password": "short", "again": "short"},
        {"username": " "},
    ):
        assert client.post("/account", json=account | fault).status_code == 422
    assert client.post("/account", json=account).status_code == 204
    assert "Make my account" not in client.get("/").text
    assert "You are Owner" in client.get("/account").text
    assert browser(service).get("/sites", headers={"Cookie": "=".join(*by_link.items())}).status_code == 401
    assert sign_in(browser(service), " owner ").status_code == 303


def needed_by(method, path):
    """The least kind of person that a route is for, as docs/running.md has it."""
    if path in ("/healthz", "/sign-in", "/join") or path.startswith("/static"):
        return "stranger"
    if path.startswith("/account") or (method, path) in ANYONES:
        return "outsider"
    if (method, path) in OWNERS or not path.startswith("/sites/{name}"):
        return "owner"
    part = path.removeprefix("/sites/{name}")
    if part.startswith("/connections/") or (part == "/connections" and method != "GET"):
        return "owner"
    is_viewing = part != "/change" if method == "GET" else part in ("/what-if", "/report")
    return "viewer" if is_viewing else "changer"


ANYONES = {
    *(("GET", path) for path in ("/", "/sites", "/compare", "/comparison", "/metrics", "/openapi.json")),
    ("POST", "/sign-out"),
}
OWNERS = {("DELETE", "/sites/{name}")}


def test_every_route_is_refused_to_all_who_lack_its_right_before_it_runs(farm, monkeypatch):
    kinds = {
        "stranger": browser(farm),
        "outsider": joined(farm, "outsider", change=["south"]),
        "viewer": joined(farm, "viewer", view=["north"], change=["south"]),
        "changer": joined(farm, "changer", change=["north"]),
        "owner": joined(farm, "owner", is_owner=True),
    }
    programs = {
        "outsider": program(farm, kinds["owner"], "change", "south"),
        "viewer": program(farm, kinds["owner"], "view"),
        "changer": program(farm, kinds["changer"], "change"),
        "owner": program(farm, kinds["owner"], "administer"),
    }
    routes = [
        (method, route.path)
        for route in iter_route_contexts(farm.app.routes)
        for method in route.methods or ()
    ]
    routes = [route for route in routes if route[0] != "HEAD"]
    routes += [("GET", "/added/later"), ("POST", "/sites"), ("GET", "/sites/{name}/connections/{id}")]
    routes += [("POST", "/sites/{name}/connections"), ("GET", "/messages"), ("PUT", "/recipients/{id}")]
    assert len(routes) > 55
    monkeypatch.setattr(farm.app.router, "middleware_stack", Response(status_code=299))

    order, wrong = list(kinds), []
    for method, path in routes:
        address, needed = re.sub(r"\{.*?\}", "1", path.replace("{name}", "north")), needed_by(method, path)
        for kind, client in (*kinds.items(), *programs.items()):
            expected = 299 if order.index(kind) >= order.index(needed) else 403
            if client in programs.values() and path.startswith(("/account", "/people")):
                expected = 403
            if expected == 403 and kind == "stranger":
                expected = 401
            if expected == 403 and kind == "outsider" and "{name}" in path:
                expected = 404
            if (status := client.request(method, address).status_code) != expected:
                wrong.append((kind, method, path, status))
    assert wrong == []


def test_a_house_that_is_not_shared_is_like_one_that_is_not_there(farm, greenhouse):
    for name in ("north", "south", "secret"):
        farm.send_rows(greenhouse.rows(0, 48), name, timezone="UTC").raise_for_status()
    viewer = joined(farm, "viewer", view=["north", "south"])
    for address in ("/", "/sites", "/compare", "/comparison", "/metrics", "/account"):
        shown = viewer.get(address).text
        assert ("south" in shown, "secret" in shown) == (True, False), address
    assert "secret" not in viewer.get("/comparison%0A").text
    assert "hortcast_sites 2.0" in viewer.get("/metrics").text
    assert "hortcast_requests" not in viewer.get("/metrics").text
    assert "hortcast_requests" in farm.get("/metrics").text

    for method, address in (
        ("GET", "/sites/NAME"),
        ("DELETE", "/sites/NAME"),
        ("POST", "/sites/NAME/readings"),
        ("GET", "/sites/NAME/connections/x"),
        ("GET", "/comparison?site=north&site=NAME"),
        ("GET", "/comparison?reference=NAME"),
    ):
        hidden, absent = (
            viewer.request(method, address.replace("NAME", name)) for name in ("secret", "absent")
        )
        assert (hidden.status_code, hidden.text.replace("secret", "absent")) == (
            absent.status_code,
            absent.text,
        )
    farm.put(f"/people/{viewer.number}", json={}).raise_for_status()
    assert viewer.get("/comparison").json()["codes"] == ["people.no_houses"]
    assert "No house is shared with you" in viewer.get("/").text


def test_rights_follow_a_name_however_it_is_composed_and_go_with_the_house(farm):
    composed, decomposed = "Caf\u00e9", "Cafe\u0301"
    farm.patch(f"/sites/{composed}", json={"timezone": "UTC"})
    changer = joined(farm, "changer", change=[decomposed])
    logger = program(farm, changer, "change", decomposed)
    assert changer.get(f"/sites/{decomposed}").json()["site"] == composed
    assert houses(logger) == [composed]
    farm.delete(f"/sites/{composed}")
    assert changer.patch(f"/sites/{composed}", json={"crop": "tomato"}).status_code == 404
    farm.patch(f"/sites/{composed}", json={"timezone": "UTC"})
    assert (houses(changer), houses(logger)) == ([], 401)


def test_a_house_that_is_removed_during_a_request_is_made_anew_only_by_an_owner(farm, monkeypatch):
    changer, amend = joined(farm, "changer", change=["north"]), farm.live.amend
    monkeypatch.setattr(farm.live, "amend", lambda name, *more: (farm.live.delete(name), amend(name, *more)))
    assert changer.patch("/sites/north", json={"crop": "tomato"}).status_code == 404
    assert "north" not in houses(farm)


def test_pages_show_only_the_controls_that_would_work(farm, greenhouse):
    farm.send_rows(greenhouse.rows(0, 9 * 24), "west").raise_for_status()
    hours = pd.date_range(greenhouse.now, periods=6, freq="h", name="time")
    farm.put(
        "/sites/west/plan", content=pd.DataFrame({"setpoint_heating": 15}, hours).to_csv()
    ).raise_for_status()

    def controls(client):
        pages = "".join(
            client.get(f"/sites/west/{tab}", headers=PAGE).raise_for_status().text
            for tab in ("page", "plans", "connections", "setup")
        )
        jobs = re.findall(r'data-job="(\w+)"[^>]*>(?=(?:(?!</form>).)*(?:<button|<input))', pages, re.DOTALL)
        return {
            *jobs,
            *re.findall(r"data-(fetches)=", pages),
            *re.findall(r'data-address="[./]*([^"]+)"', pages),
            *re.findall(r'href="../../(add|people|messages)"', pages),
        }

    viewing = controls(joined(farm, "viewer", view=["west"]))
    changing = controls(joined(farm, "changer", change=["west"]))
    assert viewing == {"whatIf", "report"}
    assert changing - viewing >= {"advise", "drop", "fetches", "removeDays", "removePlan", "settings", "undo"}
    assert changing - viewing >= {"place/search", "price-zone"}
    assert controls(farm) - changing == {"remove", "add", "people", "messages", "connections", "entsoe-token"}


def test_an_invitation_survives_previews_and_mistakes_and_works_once(farm):
    joined(farm, "taken", view=["north"])
    link, guest = invite(farm, "<b>Guest", view=["south"], change=["north"])["link"], browser(farm)
    for preview in (guest.get(link), guest.get(link)):
        assert "you may change “north”, and view “south”." in preview.text
        assert ("<b>" in preview.text, link[-20:] in preview.text) == (False, False)
        assert preview.headers["referrer-policy"] == "strict-origin"
    assert "named “Taken” already" in guest.post(link, data={"username": "Taken"} | TWICE).text
    assert (
        guest.post(link, data={"username": "x"} | TWICE, headers={"Origin": "http://other"}).status_code
        == 403
    )

    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda name: browser(farm).post(link, data={"username": name} | TWICE), "abcd")
    assert sorted(reply.status_code for reply in replies) == [303, 404, 404, 404]
    assert len(farm.get("/people").json()) == 2


def test_an_invitation_ends_when_it_is_old_replaced_withdrawn_or_its_maker_is_no_owner(farm, greenhouse):
    first, second, third = (joined(farm, name, is_owner=True) for name in "abc")
    old = invite(first, "old", is_owner=True)
    greenhouse.now += pd.Timedelta(days=7)
    ended = [
        old,
        *(
            invite(maker, name, is_owner=True)
            for maker, name in zip([first, first, second, third], "wxyz", strict=True)
        ),
    ]
    anew = invite(first, "W", view=["north"])
    first.delete(f"/people/{ended[2]['id']}").raise_for_status()
    first.delete(f"/people/{second.number}").raise_for_status()
    first.put(f"/people/{third.number}", json={"view": ["north"]}).raise_for_status()
    assert [browser(farm).get(each["link"]).status_code for each in (*ended, anew)] == [404] * 5 + [200]
    assert "has run out" in first.get("/people", headers=PAGE).text
    assert first.post("/people", json={"name": "nobody"}).json()["codes"] == ["people.tick_a_house"]
    assert first.post("/people", json={"name": "lost", "view": ["absent"]}).status_code == 404


def test_the_last_owner_stays(farm):
    owner = joined(farm, "owner", is_owner=True)
    invite(owner, "not yet", is_owner=True)
    for reply in (owner.delete(f"/people/{owner.number}"), farm.put(f"/people/{owner.number}", json={})):
        assert reply.json()["codes"] == ["people.last_owner"]
    joined(farm, "heir", is_owner=True)
    assert (owner.delete(f"/people/{owner.number}").status_code, houses(owner)) == (204, 401)


def test_a_token_never_allows_more_than_its_maker_may_now(farm):
    maker, other = (
        joined(farm, "maker", view=["south"], change=["north"]),
        joined(farm, "other", is_owner=True),
    )
    logger, reader = program(farm, maker, "change"), program(farm, maker, "view", "north")

    def writes(client):
        return [client.patch(f"/sites/{name}", json={}).status_code for name in ("north", "south", "secret")]

    assert (writes(logger), writes(reader)) == ([200, 403, 404], [403, 404, 404])
    for asked, status in (({"action": "administer"}, 403), ({"site": "secret"}, 404)):
        assert maker.post("/account/tokens", json={"label": "more"} | asked).status_code == status
    as_password = {"auth": ("", logger.made["token"])}
    assert [
        browser(farm).request(method, "/sites/north", **as_password).status_code
        for method in ("GET", "PATCH")
    ] == [200, 401]
    assert browser(farm).post("/sign-in", data={"token": logger.made["token"]}).status_code == 401
    farm.put(f"/people/{maker.number}", json={"view": ["south"]})
    assert (writes(logger), houses(reader)) == ([404, 403, 404], [])

    address = f"/account/tokens/{reader.made['id']}"
    assert [client.delete(address).status_code for client in (other, maker)] == [404, 204]
    assert (houses(reader), houses(logger)) == (401, ["south"])
    farm.delete(f"/people/{maker.number}")
    assert (houses(logger), houses(maker), sign_in(browser(farm), "maker").status_code) == (401, 401, 401)


def test_sign_ins_and_tokens_outlive_a_restart_and_only_their_hashes_are_stored(
    farm, start, greenhouse, tmp_path
):
    person, by_link, by_token = joined(farm, "person", view=["north"]), browser(farm), browser(farm)
    by_link.get("/sign-in", params={"code": farm.app.state.sessions.code})
    by_token.post("/sign-in", data={"token": farm.headers["Authorization"].split()[1]})
    token, link = program(farm, person, "view").made["token"], invite(farm, "guest", is_owner=True)["link"]
    cookies = [client.cookies for client in (person, by_link, by_token)]

    def statuses(service):
        clients = [browser(service) for _ in cookies]
        for client, own in zip(clients, cookies, strict=True):
            client.cookies = own
        return [client.get("/account").status_code for client in clients]

    service = start()
    assert (statuses(service), houses(browser(service, token=token))) == ([200] * 3, ["north"])
    stored = b"".join(file.read_bytes() for file in (tmp_path / "store").glob("*.sqlite*"))
    secrets = [PASSWORD, token, link.partition("=")[2], *(value for own in cookies for value in own.values())]
    assert (b"$argon2id$" in stored, [each for each in secrets if each.encode() in stored]) == (True, [])

    with_new_token = TestClient(create_app(service.live, "a new token"))
    assert statuses(with_new_token) == [200, 200, 401]
    service.delete("/people/sessions")
    for idle_days, expected in ((29, 200), (29, 200), (30, 401)):
        greenhouse.now += pd.Timedelta(days=idle_days)
        assert statuses(service) == [expected, 401, 401]


def test_a_new_password_signs_out_the_other_browsers(farm):
    here, there = joined(farm, "person", view=["north"]), browser(farm)
    sign_in(there, "person")
    logger, new = (
        program(farm, here, "view"),
        {"password": "caf\u00e9 au lait ", "again": "caf\u00e9 au lait "},
    )
    assert here.put("/account/password", json={"current": "wrong"} | new).status_code == 422
    assert houses(there) == ["north"]
    assert here.put("/account/password", json={"current": PASSWORD} | new).status_code == 204
    assert [houses(client) for client in (here, there, logger)] == [["north"], 401, ["north"]]
    assert [sign_in(there, "person", each).status_code for each in (PASSWORD, "cafe\u0301 au lait ")] == [
        401,
        303,
    ]
    here.delete("/account/sessions")
    assert [houses(client) for client in (here, there)] == [["north"], 401]


@pytest.mark.parametrize(
    ("asked", "location"),
    [("sites/a%20b/page?x=1", "./sites/a%20b/page?x=1"), ("//other.example", "./"), ("a\r\nb", "./")],
)
def test_signing_in_leads_on_to_the_page_that_was_asked_for_and_never_elsewhere(farm, asked, location):
    joined(farm, "owner", is_owner=True)
    assert (
        'name="next" value="sites/a%20b/page?x=1"'
        in browser(farm).get("/sites/a b/page?x=1", headers=PAGE).text
    )
    assert sign_in(browser(farm), "owner", next=asked).headers["location"] == location


@pytest.mark.parametrize("name", ["owner", "nobody"])
def test_a_stranger_gets_few_guesses_and_keeps_nobody_out(farm, greenhouse, name):
    joined(farm, "owner", is_owner=True)
    waits = []
    for number in range(26):
        stranger = browser(farm, f"2001:db8::{number}")  # all of one household
        if (reply := sign_in(stranger, name, "guess")).status_code == 429:
            assert sign_in(stranger, name).status_code == 429
            waits.append(int(reply.headers["retry-after"]))
            greenhouse.now += pd.Timedelta(seconds=waits[-1])
            reply = sign_in(stranger, name, "guess")
        assert "do not go together" in reply.text
    assert waits == [2**power for power in range(10)] + [900] * 11
    greenhouse.now += pd.Timedelta(minutes=1)
    assert sign_in(browser(farm), "owner").status_code == 303


def test_guesses_from_many_addresses_or_at_many_names_are_slowed_too(farm):
    joined(farm, "owner", is_owner=True)
    at_one = [sign_in(browser(farm, f"192.0.2.{number}"), "owner", "guess") for number in range(21)]
    from_one = [sign_in(browser(farm, "198.51.100.1"), f"name {number}", "guess") for number in range(21)]
    for replies in (at_one, from_one):
        assert [reply.status_code for reply in replies] == [401] * 20 + [429]
    typed = [browser(farm).post("/sign-in", data={"token": "guess"}).status_code for _ in range(6)]
    assert typed == [401] * 5 + [429]


def test_only_two_passwords_are_hashed_at_once(farm, monkeypatch):
    three_at_once, broken = threading.Barrier(3), []

    def matches(hashed, password):
        try:
            three_at_once.wait(0.3)
        except threading.BrokenBarrierError:
            broken.append(password)
        return False

    monkeypatch.setattr(passwords, "matches", matches)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: sign_in(browser(farm), name), "abc"))
    assert len(broken) == 3


def test_the_terminal_resets_a_password_and_gives_a_link_while_the_service_runs(farm, greenhouse, tmp_path):
    def run(*arguments, typed=None):
        return CliRunner().invoke(command, [*arguments, "--store", str(tmp_path / "store")], input=typed)

    greenhouse.now = pd.Timestamp.now("UTC")
    owner = joined(farm, "Owner", is_owner=True)
    assert [sign_in(browser(farm), "owner", "forgotten").status_code for _ in range(6)][-1] == 429
    assert "Give one of these names: 'Owner'" in str(run("reset-password").exception)
    assert "not the same" in str(run("reset-password", "owner", typed="a new password\nanother\n").exception)
    assert houses(owner) != 401
    done = run("reset-password", "owner", typed="a new password\n" * 2)
    assert (done.exit_code, houses(owner)) == (0, 401)
    assert sign_in(owner, "owner", "a new password").status_code == 303

    link = run("link", "--address", "http://testserver").output.split()[-1]
    assert browser(farm).get(link).status_code == 303
    greenhouse.now += pd.Timedelta(minutes=62)
    assert browser(farm).get(link).status_code == 401
    assert "no store" in str(CliRunner().invoke(command, ["link", "--store", str(tmp_path)]).exception)


def test_a_restore_lets_nobody_back_in_and_shuts_nobody_out(farm, tmp_path):
    gone, stays = (
        joined(farm, "gone", view=["north"]),
        joined(farm, "stays", view=["north", "south", "secret"]),
    )
    revoked = program(farm, stays, "view")
    backups.back_up(tmp_path / "store", backup := tmp_path / "backup.sqlite")
    farm.delete(f"/people/{gone.number}")
    stays.delete(f"/account/tokens/{revoked.made['id']}")
    farm.put(f"/people/{stays.number}", json={"view": ["north", "south"]})
    farm.delete("/sites/south")
    farm.patch("/sites/later", json={"timezone": "UTC"})
    came = joined(farm, "came", view=["north", "later"])
    logger = program(farm, came, "view", "north")

    backups.restore(backup, tmp_path / "store")
    assert [houses(each) for each in (gone, revoked, stays, came, logger)] == [
        401, 401, ["north", "south"], ["north"], ["north"]
    ]  # fmt: skip

    Store(tmp_path / "new computer").close()
    backups.restore(backup, tmp_path / "new computer")
    with closing(Store(tmp_path / "new computer")) as moved:
        assert moved.rows("SELECT name FROM people") == [("gone",), ("stays",)]
