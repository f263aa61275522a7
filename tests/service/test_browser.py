"""A grower's jobs, from an empty start, in Chromium at the width of a small phone."""

import io
import os
import re
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from playwright.sync_api import expect

import hortcast as hc

LONG_NAME = "W" * 64
WIDTH = 360


def fits(tab):
    return tab.evaluate("document.documentElement.scrollWidth") <= WIDTH


def download(tab, text):
    with tab.expect_download() as started:
        tab.click(f"text={text}")
    return started.value.path()


def save(tab, button):
    with tab.expect_navigation():
        button.click()
    expect(tab.locator("#flash")).to_contain_text("Saved")


def file_of(name, text):
    return {
        "name": name,
        "mimeType": "text/csv",
        "buffer": text if isinstance(text, bytes) else text.encode(),
    }


def test_the_simulated_house_is_forecast_asked_advised_reported_and_removed(tab):
    assert "hortcast-" not in tab.evaluate("document.cookie")
    tab.tap("text=Try the simulated house")
    expect(tab.locator(".lead")).to_contain_text("Tonight the house cools to about")
    coolest = float(tab.inner_text(".tile strong"))
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 22, 19)"
    chart = tab.locator(".plot").first
    chart.locator(".u-over").tap(position={"x": 180, "y": 50})
    expect(chart.locator(".readout")).to_have_text(re.compile(r"\w{3} \d\d:00Forecast \d\d\.\d °C \("))
    touched = chart.locator(".readout b").first.inner_text()
    chart.press("ArrowRight")
    expect(chart.locator(".readout b").first).not_to_have_text(touched)
    assert set(pd.read_csv(download(tab, "Heat forecast (CSV)"))["unit"]) == {"kWh/m²"}
    with tab.expect_navigation():
        tab.select_option("[data-cookie=hortcast-degrees]", "F")
    assert float(tab.inner_text(".tile strong")) == pytest.approx(1.8 * coolest + 32, abs=0.15)
    assert "°C" not in tab.inner_text("#part-2")
    assert set(pd.read_csv(download(tab, "Climate forecast (CSV)"))["unit"]) > {"°F"}
    assert fits(tab)
    assert tab.locator(".day").count() == 7
    assert tab.evaluate(
        "[...document.querySelectorAll('.day')].every(day => day.scrollWidth <= day.clientWidth)"
    )
    tab.click("text=Make the offline report")
    expect(tab.locator("progress")).to_be_visible()
    assert tab.server.get("/").status_code == 200

    with tab.expect_navigation():
        tab.click("nav >> text=What if and advice")
    for _ in range(3):
        tab.get_by_label("Night temperature").press("ArrowLeft")
    expect(tab.locator(".sliders b").first).to_have_text("−3 °F")
    expect(tab.locator("[data-job=whatIf] output")).to_have_attribute("aria-busy", "false")
    for title in ("Cost of", "Heat", "Mean temperature"):
        assert tab.locator(".tile", has_text=title).first.locator("strong").inner_text().startswith("−")
    tab.fill("[name=words]", "make it nice")
    tab.press("[name=words]", "Enter")
    expect(tab.get_by_role("alert")).to_contain_text("make it nice")
    tab.click("text=Ask for advice")
    expect(tab.locator(".action").first).to_contain_text("Lamps")
    assert "lamps" in pd.read_csv(download(tab, "Download the periods"))["setting"].tolist()
    assert fits(tab)

    tab.click("nav >> text=Forecast")
    expect(tab.get_by_text("Download the report")).to_be_visible(timeout=300_000)
    report = download(tab, "Download the report").read_text()
    assert re.search(r"Tonight the house cools to about [\d.]+ °F", report)
    assert "<script" not in report

    tab.click("nav >> text=Data and settings")
    for answer, left in (("Keep it", 1), ("Remove it", 0)):
        tab.click("text=Remove this house…")
        tab.click(f"dialog >> text={answer}")
        expect(tab.locator("dialog[open]")).to_have_count(0)
        assert len(tab.server.get("/sites").json()) == left
    expect(tab.locator("h1")).to_have_text("Welcome to hortcast")
    tab.click("text=Sign out")
    tab.goto(str(tab.server.base_url))
    expect(tab.locator("h1")).to_have_text("Sign in")


@pytest.mark.long
def test_real_compartments_are_added_at_once_set_up_and_compared(tab, shared):
    folder, packed = shared / "data/cucumber-2018", io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for file in [folder / "meteo.csv", *folder.glob("[RS]*/*")]:
            archive.write(file, file.relative_to(folder))
    tab.fill("[name=name]", "Trial")
    assert tab.get_by_label("Its time zone").input_value() == '"Europe/Amsterdam"'
    tab.set_input_files("[type=file]", file_of("trial.zip", packed.getvalue()))
    tab.click("text=Add this house")
    tab.click("text=Add these")
    expect(tab.locator("h1")).to_have_text("Trial Reference")
    expect(tab.locator(".column", has_text="Tair").first).to_contain_text(
        re.compile(r"Temperature, \d\d\.\d to \d\d\.\d °C")
    )
    tab.locator("#settings").get_by_label("Crop", exact=False).first.select_option(label="Cucumber")
    tab.get_by_label("Floor area").fill("96")
    tab.get_by_label("Gas, a m³").fill("0.4")
    tab.get_by_label("Power, a kWh").fill("0.1")
    save(tab, tab.get_by_text("Save the settings"))
    site = hc.read(folder, config=download(tab, "Download the site file"))
    assert (site.config.crop, site.config.compartment, site.timezone) == (
        "cucumber",
        "Reference",
        "Europe/Amsterdam",
    )
    assert tab.server.get("/sites/Trial Sonoma").json()["settings"]["area_m2"] == 96
    assert fits(tab)

    tab.click("text=See the forecast")
    expect(tab.locator(".lead")).to_contain_text("There is no forecast for tonight")
    tab.click("nav >> text=Compare")
    expect(tab.locator("output table").first).to_contain_text("Trial Sonoma")
    expect(tab.locator(".bars")).to_contain_text(re.compile(r"Lamps\s*\+\d\d"))
    assert pd.read_csv(download(tab, "Download the table"))["cost_per_kg"].between(0.1, 10).all()
    assert fits(tab)

    def shows(period, first):
        expect(tab.locator("output .caption").first).to_contain_text(period)
        expect(tab.locator("[name=from]")).to_have_value(first)

    for first, last in (("2018-10-01", "2018-10-07"), ("2018-11-01", "2018-11-07")):
        tab.fill("[name=from]", first)
        tab.fill("[name=to]", last)
        with tab.expect_navigation():  # the second is sent while the first is still being worked out
            tab.click("button:text-is('Compare')")
    shows("From 1 November 2018 to 7 November", "2018-11-01")
    with tab.expect_navigation():
        tab.select_option("[data-cookie=hortcast-area]", "ft2")
    shows("From 1 November 2018 to 7 November", "2018-11-01")
    assert "heat (kWh/ft²)" in pd.read_csv(download(tab, "Download the table"))
    tab.go_back()
    shows("From 1 October 2018 to 7 October", "2018-10-01")


def test_questions_are_answered_by_choosing_and_the_next_export_needs_one_drop(tab, greenhouse):
    rows = greenhouse.rows(0, 9 * 24).iloc[:, :2].set_axis(["Zq7", "RH"], axis=1)
    rows["RH"] = rows["RH"].clip(93, 99) + rows["Zq7"] / 100
    rows.index += (
        pd.Timestamp.now("Europe/Amsterdam").tz_localize(None).floor("h")
        - rows.index[-1]
        - pd.Timedelta("15min")
    )
    first, second = (part.to_csv() for part in (rows[:-96], rows[-96:]))
    tab.fill("[name=name]", LONG_NAME)
    tab.set_input_files(
        "[type=file]", [file_of("week 1.csv", first), file_of("<i>notes.csv", "nothing to see")]
    )
    tab.click("text=Add this house")
    expect(tab.locator(".file", has_text="<i>notes.csv was not read").get_by_role("alert")).to_contain_text(
        "no rows of data"
    )
    tab.click("text=Go on with what was read")
    expect(tab.locator("#flash")).to_contain_text("Not read: <i>notes.csv")
    tab.locator(".question").get_by_label("“Zq7” is").select_option(label="Temperature")
    tab.get_by_label("Its unit").first.select_option(label="°C")
    tab.get_by_label("Floor area").fill("600")
    save(tab, tab.get_by_text("Use this answer"))
    assert tab.get_by_label("Floor area").input_value() == "600"
    expect(tab.locator(".question")).to_have_count(0)

    tab.click("nav >> text=Forecast")
    expect(tab.locator(".status h2")).to_contain_text("out of date")
    carried = tab.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'week 2.csv')); return data }",
        second,
    )
    tab.dispatch_event(".dropzone", "drop", {"dataTransfer": carried})
    expect(tab.locator("#flash")).to_have_text("Read 1 file, with 192 new readings.")
    expect(tab.locator(".lead")).to_contain_text("is high")
    assert fits(tab)
    tab.click("nav >> text=Houses")
    risk = tab.locator("#part-1 .chance.high b").bounding_box()
    assert (tab.inner_text("#part-1 h2"), risk["x"] + risk["width"] <= WIDTH, fits(tab)) == (
        "Needs attention",
        True,
        True,
    )


def test_ambiguous_dates_are_settled_beside_the_drop_zone(tab, greenhouse):
    rows = greenhouse.rows(0, 20).iloc[:, :2].shift(21, "D")
    tab.set_input_files("[type=file]", file_of("north.csv", rows.to_csv(date_format="%d/%m/%Y %H:%M")))
    tab.click("text=Add this house")
    tab.get_by_label("Dates are written").select_option(index=1)
    expect(tab.locator(".preview")).to_contain_text("3 February 2025")
    tab.click("text=Use this answer")
    expect(tab.locator("h1")).to_have_text("north")
    assert tab.server.get("/sites/north").json()["settings"]["files"] == {"north.csv": {"date_order": "dmy"}}


def test_a_trial_is_answered_by_choosing_and_numbers_are_typed_as_at_home(tab, trial):
    for name, content in trial.items():
        tab.server.post(
            "/sites/trial/readings", params={"filename": name}, content=content
        ).raise_for_status()
    tab.goto(f"{tab.server.base_url}sites/trial/setup")
    asked, answer = tab.locator(".question"), tab.get_by_text("Use this answer")
    asked.get_by_label("Its unit").select_option(label="g/plot")
    save(tab, answer)
    asked.get_by_label("Area of a plot").fill("2,5")
    save(tab, answer)
    expect(asked.locator(".preview")).to_contain_text("Harvest: 0.29 kg/m² a pick")
    save(tab, answer)
    asked.get_by_label("Its unit").select_option(label="kJ/m²")
    expect(asked.locator(".preview")).to_contain_text("Heat: 0.90 kWh/m² a day")
    assert fits(tab)
    save(tab, answer)
    expect(asked).to_have_count(0)

    card = tab.locator(".column", has_text="Tensio 1")
    card.get_by_text("Change").click()
    card.get_by_text("For which of the 112?").click()
    card.get_by_label("All of them").uncheck()
    card.get_by_label("Tensio 7", exact=True).check()
    card.get_by_label("These columns are").select_option(label="Nothing of use: leave it out")
    save(tab, card.get_by_text("Save"))
    given = tab.locator(".answer", has_text="“Tensio 7”: Nothing of use")
    given.get_by_text("Change").click()
    with tab.expect_navigation():
        given.get_by_text("Take it back").click()

    tab.get_by_label("Floor area").fill("10.000")
    tab.get_by_label("Gas, a m³").fill("0,35")
    tab.get_by_label("Power, a kWh").fill("35")
    tab.click("text=Save the settings")
    expect(tab.get_by_role("alert")).to_contain_text("35 is unusually much")
    save(tab, tab.get_by_text("It is right: save it"))
    saved = tab.server.get("/sites/trial").json()["settings"]
    assert (saved["area_m2"], saved["prices"]) == (10_000, {"gas_per_m3": 0.35, "electricity_per_kwh": 35})
    assert len(saved["columns"]) == 16


def test_a_new_house_asks_about_a_neighbours_file_and_keeps_no_answer_about_a_skipped_one(tab, greenhouse):
    rows = greenhouse.rows(0, 96).iloc[:, :2]
    other = rows.shift(150).bfill() + 3
    files = [("north.csv", rows.to_csv()), ("south.csv", other.to_csv())]
    files.append(("odd.csv", "Zeit A,Zeit B,Tair\n" + "".join(f"{row},{row + 1},20\n" for row in range(9))))
    tab.set_input_files("[type=file]", [file_of(*each) for each in files])
    tab.click("text=Add this house")
    expect(tab.get_by_role("button", name="A correction")).to_be_visible()
    assert fits(tab)
    tab.get_by_role("button", name="Another house").click()
    expect(tab.get_by_role("link", name="Add it as a house of its own")).to_be_visible()
    tab.get_by_label("The column with the times").select_option(label="Zeit A")
    tab.click("text=Use this answer")
    tab.click("text=Go on with what was read")
    about = tab.server.get("/sites/north").json()
    assert (about["readings"], about["settings"]) == (rows.size, {"timezone": "Europe/Amsterdam"})


def test_a_question_about_prices_is_answered_beside_their_drop_zone(tab, greenhouse):
    rows = greenhouse.rows(0, 9 * 24).iloc[:, :2]
    rows["Lamps (%)"] = 100 * (rows.index.hour < 8)
    tab.server.patch("/sites/north", json={"equipment": {"lamp_w_per_m2": 80}})
    tab.server.post("/sites/north/readings", content=up_to_now(rows)).raise_for_status()
    tab.goto(f"{tab.server.base_url}sites/north/plans")
    tab.click("text=Prices of power")
    hours = pd.date_range(pd.Timestamp.now("UTC").floor("h"), periods=6, freq="h", name="Time")
    tab.set_input_files(
        "[type=file]", file_of("p.csv", pd.DataFrame({"Price": range(90, 96)}, hours).to_csv())
    )
    tab.get_by_label("Unit, such as").select_option(label="EUR/MWh")
    expect(tab.locator(".preview")).to_contain_text("0.0900 to 0.0950 EUR/kWh")
    tab.click("text=Use this answer")
    expect(tab.locator("#flash")).to_contain_text("prices for 6 hours")


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the data folder set by XDG_DATA_HOME")
def test_without_a_store_the_users_data_folder_is_taken(tmp_path):
    command, environment = (
        [sys.executable, "-m", "hortcast", "serve", "--port", "0"],
        os.environ | {"XDG_DATA_HOME": str(tmp_path)},
    )
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        link = next(line for line in process.stdout if "sign in" in line)
        process.kill()
    assert re.search(r"http://127\.0\.0\.1:\d+/sign-in\?code=\S{20}", link)
    assert (tmp_path / "hortcast/store/hortcast.sqlite").exists()


def test_like_named_files_are_all_read_and_mistakes_are_asked_about_or_undone(tab, greenhouse):
    rows = greenhouse.rows(0, 72).iloc[:, :2]
    tab.set_input_files(
        "[type=file]", [file_of("climate.csv", part.to_csv()) for part in (rows[:96], rows[96:200])]
    )
    tab.click("text=Add this house")
    expect(tab.locator("#flash")).to_contain_text("Read 2 files, with 400 new readings.")
    tab.set_input_files("[type=file]", file_of("site.toml", "crop = 'lettuce'"))  # the question is dismissed
    expect(tab.get_by_role("alert")).to_have_text("The settings are as they were.")
    tab.set_input_files(
        "[type=file]", file_of("other.csv", rows[200:].set_axis(["Air temp", "RH"], axis=1).to_csv())
    )
    with tab.expect_navigation():
        tab.click("text=Another sensor, meter or cultivar of this house")
    tab.click("text=Remove only some days")
    for field in ("The first day", "The last day"):
        tab.get_by_label(field).fill("2025-01-15")
    tab.once("dialog", lambda dialog: dialog.accept())
    tab.click("text=Remove these days")
    expect(tab.locator("#flash")).to_have_text("Removed 192 readings.")


def up_to_now(rows):
    last = pd.Timestamp.now("UTC").tz_localize(None).floor("h") - pd.Timedelta("15min")
    return rows.set_axis(rows.index + (last - rows.index[-1])).to_csv()


def test_an_open_overview_renews_itself_and_turns_grey_when_it_cannot(tab, greenhouse):
    rows = greenhouse.rows(0, 96).iloc[:, :2]
    tab.server.post("/sites/north/readings", content=up_to_now(rows)).raise_for_status()
    tab.clock.install()
    tab.goto(str(tab.server.base_url))
    expect(tab.locator("#made")).to_contain_text(f"{pd.Timestamp.now('Europe/Amsterdam'):%B %Y at %H}:")
    tab.server.post("/sites/south/readings", content=rows.to_csv()).raise_for_status()
    tab.clock.fast_forward("01:01")
    expect(tab.locator(".house")).to_have_count(2)
    expect(tab.locator("#outdated")).to_be_hidden()
    tab.server.process.kill()
    tab.server.process.wait()
    tab.clock.fast_forward("01:01")
    expect(tab.locator("#outdated")).to_be_visible()
    assert "grayscale" in tab.evaluate("getComputedStyle(document.querySelector('main')).filter")


def test_a_loggers_house_has_only_controls_that_work_and_they_hold_their_state(tab, greenhouse):
    rows = greenhouse.rows(0, 9 * 24).iloc[:, :2]
    tab.server.post("/sites/north/readings", content=up_to_now(rows)).raise_for_status()
    tab.goto(f"{tab.server.base_url}sites/north/page")
    expect(tab.locator(".chance.unjudged")).to_have_count(0)
    expect(tab.get_by_text("Not judged, for want of a sensor: CO₂ depletion.")).to_be_visible()
    tab.click("nav >> text=What if and advice")
    assert tab.locator("main button").all_inner_texts() == [
        "Ask for advice",
        "Show the effect",
        "Start again",
    ]
    assert tab.locator("[type=range], [type=file]").count() == 1

    slider, effect = tab.get_by_label("Night temperature"), tab.locator(".tile", has_text="Mean temperature")
    tab.route("**/what-if", lambda route: route.abort())
    slider.fill("-2")
    expect(tab.get_by_role("alert")).to_contain_text("could not be sent")
    tab.unroute("**/what-if")
    tab.click("text=Show the effect")
    answer = effect.inner_text()
    assert "–" not in tab.locator(".tile strong").all_inner_texts()
    tab.click("nav >> text=Data and settings")
    tab.go_back()
    expect(tab.locator(".sliders b")).to_have_text("−2 °C")
    expect(slider).to_have_value("-2")
    expect(effect).to_have_text(answer, use_inner_text=True)
    with tab.expect_navigation():
        tab.select_option("[data-cookie=hortcast-degrees]", "F")
    expect(tab.locator(".sliders b")).to_have_text("−4 °F")

    hours = pd.date_range(pd.Timestamp.now("UTC").floor("h"), periods=6, freq="h", name="time")
    plan = pd.DataFrame({"setpoint_heating": 15}, hours).to_csv()
    tab.server.put("/sites/north/plan", content=plan).raise_for_status()
    tab.reload()
    tab.click("text=Remove the plan")
    expect(tab.locator("#flash")).to_contain_text("The plan is removed")
    assert tab.server.get("/sites/north/plan").json()["plan"] is None

    tab.click("nav >> text=Data and settings")
    tab.server.delete("/sites/north").raise_for_status()
    tab.get_by_label("Floor area").fill("600")
    tab.click("text=Save the settings")
    expect(tab.get_by_role("alert")).to_contain_text("It may have been removed")
    assert tab.server.get("/sites").json() == []
