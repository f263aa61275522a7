"""One question has one answer: in JSON, CSV, metrics, the page, its report, what-if, the commands and the library."""

import html
import io
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

import hortcast as hc
from hortcast.crop.risk import chance
from hortcast.pipeline.ahead import outlook_for
from hortcast.pipeline.run import run
from hortcast.service.work import reports

DAYS = 26 * 24
PAGE = {"Accept": "text/html"}
AMERICAN = {"Cookie": "hortcast-degrees=F; hortcast-area=ft2"}
ONLY_ON_THE_PAGE = (
    "Your lamps are to burn",
    "Ask what if",
    "Find the house's place",
    "Connect its sensors, or",
    "What was done to the readings",
)


@pytest.fixture
def service(start, monkeypatch):
    """Its reports are made in this process, which is quicker."""
    monkeypatch.setattr(reports, "lone_process", lambda: ThreadPoolExecutor(1))
    monkeypatch.setattr(reports.os, "nice", lambda by: None)
    return start()


def damp(rows):
    """Nights near the limit for botrytis, so that its chance is neither 0 nor 1."""
    return rows.assign(**{rows.columns[1]: (rows.iloc[:, 1] + 1).clip(upper=99)})


def words(markup):
    """By the title of each section, its text without the charts, which a page and a file draw differently."""
    markup = re.sub(r"(?s)<svg.*?</svg>|<style.*?</style>|<div class=\"plot[^>]*>", "", markup)
    sections = {}
    for section in re.findall(r"(?s)<section.*?</section>", markup):
        lines = filter(
            None, (line.strip() for line in html.unescape(re.sub("<[^>]*>", "\n", section)).split("\n"))
        )
        title, *rest = lines
        sections[title] = rest[
            : next((at for at, line in enumerate(rest) if line.startswith(ONLY_ON_THE_PAGE)), None)
        ]
    return sections


def page_and_report(service, headers=None):
    service.live.settle()
    service.post("/sites/north/report", headers=headers)
    service.app.state.reports._jobs[1].page.result(300)
    page, report = (service.get(f"/sites/north/{part}", headers=headers).text for part in ("page", "report"))
    shown = {
        title: text for title, text in words(page).items() if title not in ("Add newer exports", "Downloads")
    }
    assert {"Tonight", "Crop risk", "The next 24 hours", "The week ahead"} < set(shown)
    assert shown == {title: words(report).get(title) for title in shown}
    return shown, report


def what_if(service, change="1 °C cooler", **options):
    return service.post("/sites/north/what-if", json={"scenarios": {"a": change}, "hours": 24}, **options)


def chances_everywhere(service):
    """Each risk's chance, which must be the same wherever it is given."""
    given = {risk["name"]: risk["probability"] for risk in service.get("/sites/north/risks").json()["risks"]}
    forecast = service.get("/sites/north/forecast/climate").json()
    assert {risk["name"]: risk["probability"] for risk in forecast["risks"]} == given
    families = text_string_to_metric_families(service.get("/metrics").text)
    (gauge,) = (family for family in families if family.name == "hortcast_risk_probability")
    assert {sample.labels["risk"]: sample.value for sample in gauge.samples} == given
    for hours in (24, 168):
        question = {"scenarios": {"a": "1 °C cooler"}, "hours": hours}
        answer = service.post("/sites/north/what-if", json=question).json()
        usual = {
            name[5:]: value / 100 for name, value in answer["as_usual"].items() if name.startswith("risk_")
        }
        assert (usual, answer["status"]) == (pytest.approx(given), forecast["status"])
    return given


def test_under_a_stored_plan_the_report_and_what_if_say_what_the_page_says(service, greenhouse):
    service.send_rows(damp(greenhouse.rows(0, DAYS)))
    service.patch("/sites/north", json={"crop": "tomato"})
    service.live.settle()
    usual = chances_everywhere(service)
    times = pd.date_range(greenhouse.now, periods=48, freq="h", name="time")
    plan = pd.DataFrame({"setpoint_heating": 10, "lamps": 0}, times)
    service.put("/sites/north/plan", content=plan.to_csv()).raise_for_status()
    shown, report = page_and_report(service)
    planned = chances_everywhere(service)
    assert planned["cold"] > usual["cold"] + 0.05
    assert (
        f"{chance(planned['cold'])} chance of more than 2 hours below 13 °C".casefold()
        in " ".join(shown["Crop risk"]).casefold()
    )
    assert "It is under a plan" in report  # so no explanation shows the figures of another forecast

    answer = service.get("/sites/north/forecast/climate").json()
    table = pd.read_csv(io.StringIO(service.get("/sites/north/forecast/climate?format=csv").text))
    np.testing.assert_allclose(table["q50"], [row["q50"] for row in answer["forecast"]], rtol=1e-5)
    assert (
        f"{table['q50'][0]:.1f} ({table['q05'][0]:.1f} to {table['q95'][0]:.1f})"
        in shown["The next 24 hours"]
    )
    mean = shown["Tonight"][shown["Tonight"].index("Mean temperature") + 1]
    assert f"Without the change: {mean} °C" in what_if(service, headers=PAGE).text


def test_a_dead_humidity_sensor_gives_no_figure_anywhere(service, greenhouse):
    rows = greenhouse.rows(0, 12 * 24)
    rows.iloc[-40:, 1] = np.nan
    service.send_rows(rows)
    shown, report = page_and_report(service)
    assert "botrytis" not in chances_everywhere(service)
    assert "Dampest" not in report
    assert not any(line.startswith("Hours at risk ") for line in shown["The week ahead"])
    assert not any(line.startswith("Humidity ") for line in words(report)["What drives these forecasts"])
    for step in ("15min", "1h", "1D"):
        units = service.get("/sites/north/forecast/climate", params={"step": step}).json()["units"]
        assert not {"relative_humidity", "vpd", "hours_at_risk"} & set(units)
    answer = what_if(service).json()
    assert "relative_humidity" in answer["not_judged"].keys() - {row["quantity"] for row in answer["effects"]}


def test_a_house_is_proven_by_its_own_past_as_the_command_and_the_library_prove_it(
    start, greenhouse, tmp_path
):
    service, rows = start(), damp(greenhouse.rows(0, DAYS))
    service.send_rows(rows)
    service.live.settle()
    answer = service.get("/sites/north/forecast/climate").json()
    assert answer["status"] == {"state": "ok", "reasons": []}
    assert answer["score"]["temp_air"]["replayed"] == answer["score"]["temp_air"]["forecasts"] > 15
    assert (
        service.get(
            "/sites/north/forecast/climate", params={"at": greenhouse.at(DAYS - 1).isoformat()}
        ).status_code
        == 404
    )

    rows.to_csv(tmp_path / "climate.csv")
    site = hc.read(tmp_path / "climate.csv", greenhouse.zone)
    summary = run(site, tmp_path / "out", model="pretrained", now=greenhouse.now)
    written, served = pd.read_csv(tmp_path / "out/forecast-climate.csv"), pd.DataFrame(answer["forecast"])
    np.testing.assert_allclose(
        written.iloc[:, 2:], served[served["variable"].isin(written["variable"])].iloc[:, 2:], atol=6e-3
    )
    assert summary["status"] == answer["status"]
    for name, score in summary["climate"]["score"].items():
        assert [score["mae"], score["coverage"]] == pytest.approx(
            [answer["score"][name][key] for key in ("mae", "coverage_90")], rel=1e-4
        )
    given = {risk["name"]: risk["probability"] for risk in summary["risks"]["risks"]}
    assert 0.1 < given["botrytis"] < 0.9
    assert chances_everywhere(service) == given
    effects = hc.what_if(site, {"a": "1 °C cooler"}, outlook_for(site)[0])
    assert effects.quantities["risk_botrytis"].usual == pytest.approx(100 * given["botrytis"])

    assert start().get("/sites/north/forecast/climate").json() == answer  # it is not replayed again


def test_a_replay_follows_the_past_when_that_is_removed_or_filled_in(service, greenhouse):
    def state():
        service.live.settle()
        return service.get("/sites/north").json()["status"]["state"]

    rows = greenhouse.rows(0, DAYS)
    service.send_rows(rows[-5 * 96 :])
    assert state() == "untested"
    service.send_rows(rows)
    assert state() == "ok"
    service.delete(
        "/sites/north/readings", params={"from": "2025-01-01", "to": greenhouse.at(DAYS - 100).isoformat()}
    )
    assert state() == "untested"
    assert service.live.store.rows("SELECT count(*) FROM forecasts WHERE is_replayed") == [(0,)]


@pytest.mark.long
def test_pages_reports_and_downloads_follow_the_chosen_units(service, greenhouse):
    greenhouse.now = pd.Timestamp("2026-02-10", tz=greenhouse.zone)
    name = service.post("/demo").json()["site"]
    service.live.store.rows("UPDATE sites SET name = 'north' WHERE name = ?", name)
    service.patch("/sites/north", json={"area_m2": None})
    number = service.post("/sites/north/advice").json()["id"]
    report = page_and_report(service, AMERICAN)[1]
    parts = [
        service.get("/sites/north/plans", headers=AMERICAN).text,
        service.post("/sites/north/advice", headers=AMERICAN | PAGE).text,
        what_if(service, "heating -25", headers=AMERICAN | PAGE).text,
        what_if(service, "heating -12", headers=AMERICAN | PAGE).text,
        report.partition("<h2>Data quality")[0],  # which tells the units that the files were written in
    ]
    for text in parts:
        assert (
            re.findall(
                r".{0,60}(?:°C|(?<!mol)/m²|\de-\d\d\b)",
                re.sub(r"(?s)<style.*?</style>|<nav.*?</nav>|<[^>]*>", " ", text),
            )
            == []
        )

    def table(address, headers=None):
        return pd.read_csv(io.StringIO(service.get(f"/sites/north/{address}", headers=headers).text))

    metric, american = (
        table("forecast/climate?format=csv", each).query("variable == 'temp_air'")
        for each in (None, AMERICAN)
    )
    assert (set(american["unit"]), american["q50"].tolist()) == (
        {"°F"},
        pytest.approx(1.8 * metric["q50"] + 32, abs=1e-3),
    )
    metric, american = (table("forecast/heat?format=csv", each) for each in (None, AMERICAN))
    assert (set(american["unit"]), american["q50"].tolist()) == (
        {"kWh/ft²"},
        pytest.approx(0.0929 * metric["q50"], rel=1e-3),
    )
    plan = service.get(f"/sites/north/advice/{number}/plan.csv", headers=AMERICAN).text
    stored = pd.DataFrame(service.put("/sites/north/plan", content=plan).json()["plan"])
    assert stored["setpoint_heating"].tolist() == pytest.approx(
        table(f"advice/{number}/plan.csv")["setpoint_heating"], abs=0.01
    )


def test_degrees_without_a_unit_are_those_that_the_page_shows(service, greenhouse):
    service.send_rows(greenhouse.rows(0, 10 * 24))
    service.live.settle()
    for headers, stated in ((PAGE, "2 °C cooler"), (PAGE | AMERICAN, "2 °F cooler")):
        assert (
            what_if(service, "2 degrees cooler", headers=headers).text
            == what_if(service, stated, headers=headers).text
        )


def test_openapi_describes_every_answer_in_json(service):
    description = service.get("/openapi.json").json()
    for address, methods in description["paths"].items():
        for method, operation in methods.items():
            (success,) = (reply for status, reply in operation["responses"].items() if status.startswith("2"))
            if schema := success.get("content", {}).get("application/json"):
                assert "$ref" in json.dumps(schema) or address in ("/sites", "/healthz"), (method, address)
    assert "q95" in description["components"]["schemas"]["Quantiles"]["required"]
