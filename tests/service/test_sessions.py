import re

import pytest

import hortcast as hc
from hortcast.config import config_from
from hortcast.ingest import survey
from hortcast.messages import ChooseCompartment, Message, Setting
from hortcast.service.pages.fields import fields_for

PAGE = {"Accept": "text/html"}


@pytest.fixture
def browser(service):
    """Signed in by the link, with no token."""
    del service.headers["Authorization"]
    service.signing_in = service.get(
        "/sign-in", params={"code": service.app.state.sessions.code}, follow_redirects=False
    )
    return service


def test_the_link_gives_a_cookie_that_scripts_cannot_read_and_signing_out_ends_it(browser):
    cookie = browser.signing_in.headers["set-cookie"].lower()
    assert ("httponly" in cookie, "samesite=lax" in cookie) == (True, True)
    kept = dict(browser.cookies)
    assert browser.get("/sites").status_code == 200
    browser.post("/sign-out", headers={"Origin": "http://testserver"})
    browser.cookies.update(kept)
    assert browser.get("/sites").status_code == 401
    assert "Sign in" in browser.get("/", headers=PAGE).text
    assert "set-cookie" not in browser.get("/sign-in", params={"code": "wrong é"}).headers


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://testserver:81"}, 403),
        ({"Origin": "http://testserver", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://testserver"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_a_session_writes_only_from_the_services_own_pages(browser, headers, status):
    assert browser.patch("/sites/north", json={"crop": "tomato"}, headers=headers).status_code == status
    assert browser.get("/sites").json() == ["north"] * (status == 200)


@pytest.mark.parametrize(
    "address", ["/nowhere", "/sites/gone/page", "/sites/a*b/setup", "/comparison?from=never"]
)
def test_errors_are_pages_with_a_way_back_for_people_and_json_for_programs(browser, address):
    page = browser.get(address, headers=PAGE)
    assert (page.status_code in (404, 422), "Back to your houses" in page.text) == (True, True)
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert "detail" in browser.get(address).json()


def test_settings_change_one_at_a_time_and_make_an_ordinary_site_file(service):
    service.patch("/sites/north", json={"crop": "tomato", "prices": {"gas_per_m3": 0.4, "co2_per_kg": 0.1}})
    service.patch(
        "/sites/north", json={"prices": {"co2_per_kg": None}, "columns": {'a "b"': {"quantity": "keep"}}}
    )
    assert "area_m2" in service.patch("/sites/north", json={"area_m2": -1}).json()["detail"]
    settings = service.put("/sites/south", content=service.get("/sites/north/site.toml").text).json()[
        "settings"
    ]
    assert (settings["prices"], settings["columns"]) == ({"gas_per_m3": 0.4}, {'a "b"': {"quantity": "keep"}})


def test_an_example_in_a_question_is_not_chosen_for_the_user():
    examples = (
        Setting(("date_order",), "dmy"),
        Setting(("area_m2",), 5000),
        Setting(("columns", "T 1"), "temp_air"),
    )
    assert [(field.key[-1], field.value) for field in fields_for(Message("common.off", *examples))] == [
        ("date_order", None), ("area_m2", None), ("quantity", None), ("unit", None)
    ]  # fmt: skip


def test_a_file_without_a_known_time_column_offers_its_headings(service):
    headers = {"X-Requested-With": "hortcast"} | PAGE
    text = "Zeit A,Zeit B,Tair\n" + "".join(f"{row},{row + 1},20\n" for row in range(9))
    refusal = service.post("/sites/north/readings?timezone=UTC", content=text, headers=headers).text
    assert "The column with the times" in refusal
    assert ">Zeit A</option>" in refusal
    assert "time_column" not in re.sub("<[^>]*>", "", refusal)


def test_agreeing_with_a_question_keeps_what_the_reader_took(shared):
    log = hc.read(shared / "cases/f-then-c/logger-1.csv", "UTC").log
    (question,) = log.questions
    assert [field.value for field in fields_for(question)] == ["temp_air", "°F"]


def test_several_devices_can_be_read_together_or_each_alone(shared):
    log = survey(shared / "cases/device-column-ignored.csv", "UTC").log
    ((field,),) = [
        fields_for(each)
        for each in (*log.problems, *log.questions)
        if ChooseCompartment in map(type, each.remedies)
    ]
    assert len(field.options) > 2
    for settings, _ in field.options:
        assert (
            hc.read(shared / "cases/device-column-ignored.csv", "UTC", config_from(settings))
            .hourly["temp_air"]
            .count()
        )


def test_a_faulty_setting_is_named_by_its_key_to_a_program_and_in_words_on_a_page(service):
    patch = {"location": {"latitude": 52}}
    assert "location.longitude" in service.patch("/sites/north", json=patch).json()["detail"]
    shown = service.patch("/sites/north", json=patch, headers={"X-Requested-With": "hortcast"} | PAGE).text
    assert "Longitude: give this too." in shown


@pytest.mark.parametrize("origin", ["http://[", "http://[::1", "null", "", "://testserver"])
def test_a_malformed_origin_is_a_foreign_one(browser, origin):
    assert (
        browser.patch("/sites/north", json={"crop": "tomato"}, headers={"Origin": origin}).status_code == 403
    )


def test_another_houses_export_is_refused_when_no_new_sensors_are_expected(service, greenhouse):
    rows = greenhouse.rows(0, 48).iloc[:, :2]
    service.send_rows(rows[:96])
    other = rows[96:].set_axis(["Air temp", "Rel. humidity"], axis=1)
    assert service.send_rows(other, new_sensors=False).status_code == 409
    assert service.send_rows(rows[96:], new_sensors=False).json()["new"] == 192
