import json

import pandas as pd

import hortcast as hc
from hortcast.ingest import survey
from hortcast.messages import Message, Reader
from hortcast.report.page import render
from hortcast.report.quality import quality_section

FORMULA, MARKUP = "=HYPERLINK(1)", "<img src=x onerror=alert(1)>"


def test_inspect_writes_json_hours_and_a_site_file(hortcast, write, climate, tmp_path):
    frame = climate().rename(columns={"temp_air": "Kastemperatuur"}).assign(**{FORMULA: 1.5, "Note": "ok"})
    frame.iloc[5, 0] = 99
    path, hours, settings = write(frame), tmp_path / "out/hours.csv", tmp_path / "out/site.toml"
    done = hortcast(
        "inspect", path, "--timezone", "Asia/Seoul", "--json", "--hourly", hours, "--write-config", settings
    )
    summary = json.loads(done.stdout)
    assert {column["column"]: column["status"] for column in summary["columns"]}.items() >= {
        "Kastemperatuur": "mapped",
        FORMULA: "kept",
        "Note": "ignored",
    }.items()
    assert summary["flags"] == [
        {"name": "temp_air", "cause": Message("quality.out_of_range"), "count": 1, "date": None}
    ]
    assert f",'{FORMULA}\n" in hours.read_text()
    pd.testing.assert_frame_equal(hc.read(hours).hourly, hc.read(path, config=settings).hourly, rtol=1e-5)


def test_inspect_shows_a_problem_and_overwrites_nothing(hortcast, write, climate):
    path = write(climate()[["radiation"]] + 400)
    before, (problem,) = path.read_bytes(), survey(path, "UTC").log.problems
    assert "quantities.sunless" in problem.codes
    shown = hortcast("inspect", path, "--timezone", "UTC")
    assert shown.returncode == 0
    assert problem in shown.stdout
    as_json = hortcast("inspect", path, "--timezone", "UTC", "--json")
    assert json.loads(as_json.stdout)["problems"] == [problem]
    assert "No forecast can be made" in as_json.stderr
    for option in ("--hourly", "--write-config"):
        refused = hortcast("inspect", path, "--timezone", "UTC", option, path)
        assert (refused.returncode, "Traceback" in refused.stderr, path.read_bytes()) == (2, False, before)


def test_the_reports_section_keeps_names_as_text(page, read, climate, tmp_path):
    frame = climate().assign(**{MARKUP: 1.0})
    frame.iloc[8:16, 0] = -99
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(render("Trial", "", [quality_section(read(frame), Reader("report"))]))
    text = page.locator("body").text_content()
    assert MARKUP in text
    assert str(tmp_path) not in text
    assert page.locator("img").count() == 0
    assert (
        page.locator("tr", has_text=Message("quality.out_of_range")).locator("td").all_text_contents()[2]
        == "8"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
