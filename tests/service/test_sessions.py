import pytest
from hortcast.report.units import Units
from hortcast.service.wording import for_pages

import hortcast as hc
from hortcast.config import config_from
from hortcast.ingest import survey
from hortcast.service.pages.fields import asked_in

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
    asked = asked_in(
        'Say which in the site file:\n    date_order = "dmy"\n    area_m2 = 5000\n    columns."T 1" = "temp_air"'
    )
    assert asked.text == "Say which in the settings."
    assert [(field.key[-1], field.value) for field in asked.fields] == [
        ("date_order", None), ("area_m2", None), ("quantity", None)
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("metric", "imperial"),
    [
        ("more than 2 hours below 10 °C", "more than 2 hours below 50 °F"),
        ("within 1 °C of the dew point", "within 1.8 °F of the dew point"),
        (
            "lines 0.5 °C lower from 16:00; had -5 to 20 °C.",
            "lines 0.9 °F lower from 16:00; had 23 to 68 °F.",
        ),
    ],
)
def test_a_difference_in_temperature_is_not_converted_as_a_level(metric, imperial):
    assert Units(fahrenheit=True).text(metric) == imperial


def test_agreeing_with_a_question_keeps_what_the_reader_took(shared):
    log = hc.read(shared / "cases/f-then-c/logger-1.csv", "UTC").log
    (asked,) = [asked_in(text, (), log.columns) for text in log.questions]
    assert [field.value for field in asked.fields] == ["temp_air", "°F"]
    assert asked.text.endswith("If that is wrong, correct it.")


def test_several_devices_can_be_read_together_or_each_alone(shared):
    log = survey(shared / "cases/device-column-ignored.csv", "UTC").log
    ((field,),) = [asked_in(text).fields for text in (*log.problems, *log.questions) if "sources" in text]
    assert len(field.options) > 2
    for settings, _ in field.options:
        assert (
            hc.read(shared / "cases/device-column-ignored.csv", "UTC", config_from(settings))
            .hourly["temp_air"]
            .count()
        )


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("location.longitude: Field required.", "Longitude: give this too."),
        ("Give lamp_w_per_m2 under [equipment] in the site file.", "Give the lamps' power in the settings."),
        (
            "column 'temp_air': taken as temp_out. If that is wrong:",
            "column 'temp_air': taken as outside temperature. If that is wrong, correct it.",
        ),
    ],
)
def test_pages_speak_of_no_keys(message, shown):
    assert for_pages(message) == shown


def test_another_houses_export_is_refused_when_no_new_sensors_are_expected(service, greenhouse):
    rows = greenhouse.rows(0, 48).iloc[:, :2]
    service.send_rows(rows[:96])
    other = rows[96:].set_axis(["Air temp", "Rel. humidity"], axis=1)
    assert service.send_rows(other, new_sensors=False).status_code == 409
    assert service.send_rows(rows[96:], new_sensors=False).json()["new"] == 192
